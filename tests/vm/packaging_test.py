# SPDX-License-Identifier: GPL-2.0-only
"""The ways of building the module that no guest exercises."""

import re
import shutil
import tempfile
import unittest
from pathlib import Path

import build


class Packaging(unittest.TestCase):
    def test_dkms(self):
        headers = (build.kernel("6.12") / "build").resolve()
        release = headers.name.removeprefix("linux-headers-")
        version = re.search(r'PACKAGE_VERSION="(.*)"', (build.ROOT / "dkms.conf").read_text()).group(1)
        scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        source = scratch / "src" / f"memwatch-{version}"
        for directory in ("module", "uapi"):
            shutil.copytree(build.ROOT / directory, source / directory)
        for file in ("Kbuild", "dkms.conf"):
            shutil.copy(build.ROOT / file, source)
        (scratch / "dkms").mkdir()

        trees = ["--dkmstree", scratch / "dkms", "--sourcetree", source.parent, "--installtree", scratch / "modules"]
        # Under its real name, dkms might find this machine's sign-file, and make itself a key for it.
        alias = f"guest-{release}"
        build.call("/usr/sbin/dkms", "build", f"memwatch/{version}", "-k", alias, "--kernelsourcedir", headers, *trees)
        (module,) = scratch.glob(f"dkms/memwatch/{version}/{alias}/*/module/memwatch.ko*")
        self.assertEqual(build.call("/sbin/modinfo", "-F", "vermagic", module).split()[0], release)

    def test_sparse(self):
        # They share a tree, so they must not run at once.
        build.module("6.1")
        build.make_for_kernel("6.1", "module-sparse")
