# SPDX-License-Identifier: GPL-2.0-only
"""Whole builds: from a clone, against older systems, and with a newer compiler."""

import os
import subprocess

from support import toolchains
from support.demo import DemoCase
from support.workloads import ROOT


class FromScratch(DemoCase):
    def make(self, tree, *arguments):
        done = subprocess.run(
            ["make", "-s", f"-j{os.cpu_count()}", "-C", tree, *arguments], capture_output=True, text=True
        )
        self.assertEqual(done.returncode, 0, done.stderr)

    def install_with(self, compiler, *arguments):
        """This machine's libraries need its own glibc, so only memwatch's use of the other one is checked."""
        prefix, libraries = self.scratch / "prefix", toolchains.libraries()
        self.make(
            ROOT,
            "install",
            f"BUILD={self.scratch}/build",
            f"PREFIX={prefix}",
            f"SYSCONFDIR={prefix}/etc",
            f"CC={compiler}",
            f"CPPFLAGS=-isystem {libraries}/include",
            f"LDFLAGS=-L{libraries}/lib -Wl,--allow-shlib-undefined",
            *arguments,
        )
        return prefix

    def test_install_from_a_git_url(self):
        clone, prefix = self.scratch / "clone", self.scratch / "prefix"
        subprocess.run(
            ["git", "-c", "advice.detachedHead=false", "clone", "-q", "--depth=1", ROOT.as_uri(), clone], check=True
        )
        self.make(clone, "install", f"PREFIX={prefix}", f"SYSCONFDIR={prefix}/etc")
        subprocess.run(["rm", "-rf", clone], check=True)
        self.assert_works(prefix)

    def test_glibc_2_28_and_linux_4_18_without_bpf(self):
        root = toolchains.sysroot("2.28")
        prefix = self.install_with(
            f"gcc --sysroot={root} -B{root}/usr/lib64 -L{root}/lib64", "CFLAGS=-O0", "WITH_BPF=no", "CLANG=false"
        )
        self.assert_works(prefix)
        refused = subprocess.run(
            [prefix / "bin/memwatchctl", "run", "--transport=bpf", "--", "true"], capture_output=True, text=True
        )
        self.assertIn("built without BPF", refused.stderr)

    def test_gcc_11_glibc_2_34_and_linux_5_14_of_rhel_9(self):
        self.assert_works(self.install_with(toolchains.rhel_9_gcc(), "CFLAGS=-O0"))

    def test_clang(self):
        """As a user would, since it warns of more than gcc."""
        self.assert_works(self.install_with("clang", "CFLAGS=-O0", "WERROR="))

    def test_newest_gcc(self):
        """Its glibc is newer than this machine's, so the programs run with that one."""
        gcc = toolchains.newest_gcc()
        glibc = gcc.parents[1] / toolchains.TRIPLE / "sysroot/lib64"
        paths = f"--dynamic-linker={glibc}/ld-linux-x86-64.so.2,--disable-new-dtags"
        paths += f",-rpath={glibc}:/usr/lib/x86_64-linux-gnu"
        self.assert_works(self.install_with(f"{gcc} -Wl,{paths}"))
