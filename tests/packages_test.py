# SPDX-License-Identifier: GPL-2.0-only
"""The Debian and RPM packages, unpacked. tests/vm installs the former, and tests/builds the latter."""

import functools
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import machine, marks
from support.demo import DemoCase
from support.workloads import BUILD, ROOT

NAMES = ("memwatch", "memwatch-dkms")
# Each system has names of its own for the licence and the changelog.
NOTICES = ("usr/share/licenses/", "/copyright", "/changelog.gz", "/CHANGELOG.md", "usr/lib/.build-id/")


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{done.args}: status {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


@functools.cache
def _unpacked():
    if not shutil.which("dpkg-deb"):
        raise unittest.SkipTest("this is not Debian")
    keeper = tempfile.TemporaryDirectory()
    folder = Path(keeper.name)
    call(ROOT / "dist/build-debs", folder, BUILD, env=os.environ | {"DPKG_DEB_COMPRESSOR_TYPE": "none"})
    call(ROOT / "dist/build-rpms", folder, BUILD)
    for name in NAMES:
        (deb,), (rpm,) = folder.glob(f"{name}_*.deb"), folder.glob(f"{name}-[0-9]*.rpm")
        for kind in ("deb", "rpm"):
            (folder / kind / name).mkdir(parents=True)
        call("dpkg-deb", "-x", deb.rename(folder / f"{name}.deb"), folder / "deb" / name)
        call(
            "bash",
            "-o",
            "pipefail",
            "-c",
            'rpm2archive -n - <"$0" | tar -xpC "$1"',
            rpm.rename(folder / f"{name}.rpm"),
            folder / "rpm" / name,
        )
    return keeper


def unpacked():
    return Path(_unpacked().name)


def ask_rpm(name, *options):
    return call("rpm", "--dbpath", unpacked() / "database", "-qp", *options, unpacked() / f"{name}.rpm")


# Live, so that it shares the packages with the next class.
@marks.live
class Contents(unittest.TestCase):
    maxDiff = None

    def files(self, kind, name):
        root, files = unpacked() / kind / name, {}
        for path in root.rglob("*"):
            place = str(path.relative_to(root))
            if path.is_file() and not any(part in place for part in NOTICES):
                # Debian 12 still has its units in /lib.
                place = f"usr/{place}" if place.startswith("lib/") else place
                files[place] = path.readlink() if path.is_symlink() else oct(path.stat().st_mode)
        return files

    def test_both_have_the_same_files(self):
        for name in NAMES:
            self.assertGreater(len(self.files("deb", name)), 10)
            self.assertEqual(self.files("rpm", name), self.files("deb", name))

    def test_both_have_the_same_version_and_keep_changed_settings(self):
        deb = unpacked() / "memwatch.deb"
        self.assertEqual(ask_rpm("memwatch", "--qf", "%{VERSION}\n"), call("dpkg-deb", "-f", deb, "Version"))
        self.assertEqual(ask_rpm("memwatch", "--configfiles"), call("dpkg-deb", "-I", deb, "conffiles"))
        self.assertIn(
            "cn /etc/memwatch/memwatchd.conf\n", ask_rpm("memwatch", "--qf", "[%{FILEFLAGS:fflags} %{FILENAMES}\n]")
        )

    @unittest.skipUnless(shutil.which("shellcheck"), "shellcheck is not installed")
    def test_the_scriptlets_pass_shellcheck(self):
        for name, tags in zip(NAMES, (("POSTIN", "PREUN", "POSTUN"), ("POSTTRANS", "PREUN"))):
            for tag in tags:
                script = ask_rpm(name, "--qf", f"%{{{tag}}}")
                self.assertRegex(script, "systemctl|dkms")
                call("shellcheck", "--shell=sh", "-", input=script)


@machine.needs_contention
class Finding(DemoCase):
    def test_deb(self):
        self.assert_works(unpacked() / "deb/memwatch/usr")

    def test_rpm(self):
        self.assert_works(unpacked() / "rpm/memwatch/usr")
