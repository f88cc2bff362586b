# SPDX-License-Identifier: GPL-2.0-only
"""rpm itself installs, upgrades and removes the packages, in the Debian guest under systemd."""

import re
import sys
import tempfile
import unittest
from pathlib import Path

from support.workloads import BUILD, ROOT

sys.path.append(str(ROOT / "tests/vm"))
import build  # noqa: E402
import qemu  # noqa: E402

CONFIG = "/etc/memwatch/memwatchd.conf"
# Its database is empty, so it knows of none of the guest's libraries.
RPM = "LD_LIBRARY_PATH=/opt/rpm /opt/rpm/rpm --nodeps"


class Scriptlets(unittest.TestCase):
    def test_install_upgrade_and_remove(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        build.call(ROOT / "dist/build-rpms", folder, BUILD)
        libraries = re.findall(r"=> (\S+)", build.call("ldd", "/usr/bin/rpm"))
        files = qemu.placed("/packages", folder.iterdir()) | qemu.placed("/opt/rpm", ["/usr/bin/rpm", *libraries])
        guest = qemu.DebianGuest(files | qemu.placed("/usr/lib/rpm", ["/usr/lib/rpm/macros", "/usr/lib/rpm/rpmrc"]))
        self.addCleanup(guest.close)

        def show(name):
            return guest.run(f"systemctl show memwatchd --value -p {name}").strip()

        # Without the kernel's headers DKMS builds nothing, which would take minutes here.
        guest.run(f"rm -f /lib/modules/*/build; {RPM} -i /packages/*.rpm")
        self.assertEqual((show("ActiveState"), show("UnitFileState")), ("active", "enabled"))
        self.assertIn("added", guest.run("dkms status memwatch"))

        first = show("MainPID")
        guest.run(f"echo 'scan = off' >>{CONFIG}; {RPM} -U --force /packages/*.rpm")
        self.assertNotIn(show("MainPID"), (first, "0"))
        self.assertIn("\nscan = off\n", guest.run(f"cat {CONFIG}"))
        self.assertIn("added", guest.run("dkms status memwatch"))

        guest.run(f"systemctl disable --now memwatchd; {RPM} -U --force /packages/memwatch-0*.rpm")
        self.assertEqual((show("ActiveState"), show("UnitFileState")), ("inactive", "disabled"))

        guest.run(f"systemctl enable --now memwatchd; {RPM} -e memwatch memwatch-dkms")
        self.assertEqual((show("ActiveState"), show("LoadState")), ("inactive", "not-found"))
        self.assertEqual(guest.run("dkms status memwatch; find /etc/systemd /usr/lib -name '*memwatch*'"), "")
        guest.run(f"test -d /var/lib/memwatch && test -f {CONFIG}.rpmsave")
