# SPDX-License-Identifier: GPL-2.0-only
"""What the build asks of a system. tests/builds has whole builds on other ones."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import marks, toolchains
from support.workloads import BUILD, ROOT


@marks.slow
class Requirements(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def make(self, *arguments, **variables):
        environment = {name: value for name, value in os.environ.items() if name not in ("WERROR", "MAKEFLAGS")}
        command = ["make", "-s", "-C", ROOT, f"BUILD={self.scratch}/build", *arguments]
        return subprocess.run(command, env=environment | variables, capture_output=True, text=True)

    def missing(self, *arguments, **variables):
        done = self.make("-j4", *arguments, **variables)
        head, _, *rows, _, failure = done.stderr.splitlines()
        self.assertEqual((done.returncode, list(self.scratch.glob("build/**/*.o"))), (2, []))
        self.assertIn("cannot be built without", head)
        self.assertIn("Error 1", failure)
        return {row[:48].strip() for row in rows}

    def test_one_message_names_all_that_is_missing(self):
        modules = self.scratch / "modules"
        modules.mkdir()
        for folder in (
            subprocess.check_output(["pkg-config", "--variable=pc_path", "pkg-config"], text=True).strip().split(":")
        ):
            for path in Path(folder).glob("*.pc"):
                shutil.copy(path, modules)
        (modules / "hwloc.pc").unlink()
        (modules / "inih.pc").unlink()
        (modules / "libbpf.pc").write_text("Name: libbpf\nDescription: Ubuntu 22.04's\nVersion: 0.5.0\n")
        (self.scratch / "csv.h").write_text("#error\n")
        common = {"hwloc 2.1", "inih", "libcsv"}
        arguments = ("CLANG=no-clang", f"CPPFLAGS=-I{self.scratch}")
        self.assertEqual(
            self.missing(*arguments, PKG_CONFIG_LIBDIR=modules), common | {"for BPF: clang 12", "for BPF: libbpf 1.0"}
        )
        self.assertEqual(self.missing(*arguments, "WITH_BPF=no", PKG_CONFIG_LIBDIR=modules), common)

    def test_missing_tools(self):
        names = {row.split(",")[0] for row in self.missing("CC=no-cc", "PKG_CONFIG=no-pkg-config")}
        self.assertEqual(names, {"gcc 11", "pkg-config"})

    def test_too_old_a_system(self):
        missing = self.missing(f"CC=gcc --sysroot={toolchains.sysroot('2.17')}")
        self.assertLessEqual({"glibc 2.28", "the headers of Linux 4.18", "for BPF: the headers of Linux 5.17"}, missing)

    def test_the_manual_gives_each_version(self):
        manual = (ROOT / "docs/install.md").read_text()
        for name, version in re.findall(r"need_module (\S+) ([\d.]+) ", (ROOT / "scripts/requirements").read_text()):
            self.assertIn(f"{name} {version}", manual)

    def test_warnings_are_errors_only_on_request(self):
        self.assertNotIn("-Werror", self.make("-n", "all", "demo").stdout)
        commands = self.make("-n", "all", WERROR="-Werror").stdout.splitlines()
        self.assertEqual({"-Werror" in command for command in commands if " -c " in command}, {True})

    def test_all_compiles_against_the_oldest_headers(self):
        root, libraries = toolchains.sysroot("2.28"), toolchains.libraries()
        flags = shlex.split(self.make("print-cppflags", "WITH_BPF=no").stdout)
        sources = sorted(
            set(re.findall(r"\b(?:lib|tools|daemon)/\S+\.c\b", self.make("-n", "all", "WITH_BPF=no").stdout))
        )
        self.assertGreater(len(sources), 500)
        command = [
            "gcc",
            f"--sysroot={root}",
            *flags,
            "-isystem",
            libraries / "include",
            "-Werror",
            "-fsyntax-only",
            *sources,
        ]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        self.assertEqual(
            (done.returncode, done.stderr), (0, ""), "lib/base/compat.h is the place for what older systems lack"
        )

    def test_the_preloaded_libraries_need_only_glibc_2_17(self):
        def symbols(path, kinds):
            lines = subprocess.check_output(["nm", "-D", path], text=True).splitlines()
            return {line.split()[-1] for line in lines if line.split()[-2] in kinds}

        folder = toolchains.sysroot("2.17") / "lib64"
        offered = {
            name.partition("@")[0]
            for file in ("libc.so.6", "ld-linux-x86-64.so.2")
            for name in symbols(folder / file, "BDTWi")
        }
        for name in ("alloc", "repair"):
            self.assertEqual(symbols(BUILD / f"libmemwatch-{name}.so", "U") - offered, set())
