# SPDX-License-Identifier: GPL-2.0-only
"""make install and what it installs, in a scratch directory. tests/vm has the Debian packages."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import machine, marks
from support.demo import DemoCase
from support.workloads import ROOT

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
CONFIG = "etc/memwatch/memwatchd.conf"
UNIT = "lib/systemd/system/memwatchd.service"
PLATFORMS = ("x86_64", "haswell", "xeon_phi", "i586", "i686")
PROGRAMS = {"bin/memwatchctl", "sbin/memwatchd", "share/memwatch/slurm/epilog", "share/memwatch/slurm/prolog"}
DATA = {
    UNIT,
    "include/memwatch.h",
    "include/memwatch_netlink.h",
    "lib/memwatch/libmemwatch-32.so",
    *(
        f"lib/memwatch/{folder}libmemwatch-{name}.so"
        for folder in ("", "platform/", *(f"platform/{name}/" for name in PLATFORMS))
        for name in ("alloc", "repair")
    ),
    "share/bash-completion/completions/memwatchctl",
    "share/bash-completion/completions/memwatchd",
    "share/man/man1/memwatchctl.1",
    "share/man/man5/memwatchd.conf.5",
    "share/man/man8/memwatchd.8",
    *(f"share/memwatch/examples/{path.name}" for path in (ROOT / "examples").iterdir()),
    "share/memwatch/grafana/memwatch.json",
    "share/memwatch/kubernetes/memwatch.yaml",
    "share/memwatch/prometheus/alerts.yml",
}


def needs(program):
    return unittest.skipUnless(shutil.which(program), f"{program} is not installed")


def attempt(*command, **options):
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)


def output_of(*command, **options):
    """A warning is a failure too."""
    done = attempt(*command, **options)
    assert (done.returncode, done.stderr) == (0, ""), f"{done.args}: status {done.returncode}\n{done.stderr}"
    return done.stdout


def make(target, **variables):
    output_of("make", "-s", "-C", ROOT, target, *(f"{name}={value}" for name, value in variables.items()))


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


@marks.slow
class Staging(unittest.TestCase):
    def setUp(self):
        self.stage = Path(self.enterContext(tempfile.TemporaryDirectory()), "a stage")

    def modes(self):
        files = (path for path in self.stage.rglob("*") if path.is_file())
        return {str(path.relative_to(self.stage)): path.stat().st_mode & 0o7777 for path in files}

    def test_destdir_and_prefix(self):
        make("install", DESTDIR=self.stage, PREFIX="/opt/mw")
        expected = {f"opt/mw/{name}": 0o755 if name in PROGRAMS else 0o644 for name in PROGRAMS | DATA}
        self.assertEqual(self.modes(), expected | {CONFIG: 0o644})
        unit = (self.stage / "opt/mw" / UNIT).read_text()
        self.assertEqual(set(re.findall(r"^Exec\w+=(\S*memwatchd)", unit, re.M)), {"/opt/mw/sbin/memwatchd"})

        make("uninstall", DESTDIR=self.stage, PREFIX="/opt/mw")
        self.assertEqual(list(self.stage.rglob("*memwatch*")) + list(self.modes()), [])

    def test_changed_settings_stay(self):
        make("install", DESTDIR=self.stage)
        (self.stage / CONFIG).write_text("scan = off\n")
        for target in ("install", "uninstall"):
            make(target, DESTDIR=self.stage)
            self.assertEqual((self.stage / CONFIG).read_text(), "scan = off\n")
        self.assertEqual(list(self.modes()), [CONFIG])

    def test_embedded_files_survive_link_time_optimisation(self):
        """Several distributions build so by default."""
        source = """
            #include <stdio.h>
            #include "base/embed.h"
            MW_EMBED(text, "LICENSE");
            __attribute__((noinline)) void one(void) { fputs(text, stdout); }
            int main(void) { one(); fputs(text, stdout); }
        """
        program = self.stage.with_name("program")
        output_of("gcc", "-O2", "-flto=2", "-flto-partition=max", "-Ilib", "-xc", "-o", program, "-", input=source, cwd=ROOT)
        self.assertEqual(output_of(program), 2 * (ROOT / "LICENSE").read_text())


@marks.slow
class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.prefix = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        make("install", PREFIX=cls.prefix, SYSCONFDIR=cls.prefix / "etc")
        cls.ctl, cls.daemon = cls.prefix / "bin/memwatchctl", cls.prefix / "sbin/memwatchd"
        cls.commands = set(re.findall(r"^  ([a-z][a-z-]+) ", output_of(cls.ctl, "--help"), re.M))
        cls.ctl_options = options_in("".join(output_of(cls.ctl, "help", command).partition("Examples:")[0] for command in cls.commands))
        cls.daemon_options = options_in(output_of(cls.daemon, "--help"))

    def page(self, name):
        (path,) = self.prefix.glob(f"share/man/*/{name}")
        # Not through man, which may be a stub on a minimal system.
        return output_of("groff", "-man", "-ww", "-Tascii", "-P-cbou", path)

    def complete(self, line):
        if not BASH_COMPLETION.exists():
            self.skipTest("bash-completion is not installed")
        words = re.split(r" |(=)", line)
        words = [word for word in words if word is not None]
        script = f"""
            . {BASH_COMPLETION}
            . {self.prefix}/share/bash-completion/completions/{words[0]}
            COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
            COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)}
            PATH={self.ctl.parent}:$PATH
            compopt() {{ :; }}
            _{words[0]}
            echo "${{COMPREPLY[@]}}"
        """
        return set(output_of("bash", "-c", script, cwd=self.prefix).split())

    @needs("groff")
    def test_page_of_memwatchctl(self):
        page = self.page("memwatchctl.1")
        section = page[page.index("\nCOMMANDS") : page.index("\nOPTIONS")]
        self.assertEqual(set(re.findall(r"^ {7}([a-z][a-z-]+)", section, re.M)), self.commands)
        self.assertEqual(options_in(page), self.ctl_options | {"--version"})

    @needs("groff")
    def test_page_of_memwatchd(self):
        page = self.page("memwatchd.8")
        self.assertEqual(options_in(page[: page.index("\nSIGNALS")]), self.daemon_options)

    @needs("groff")
    def test_page_and_file_give_every_default(self):
        page = self.page("memwatchd.conf.5")
        in_page = re.findall(r"^ {7}(\w+ =.*)", page[page.index("\nSETTINGS") : page.index("\nEXAMPLES")], re.M)
        in_file = re.findall(r"^#(\w+ =.*)", (self.prefix / CONFIG).read_text(), re.M)
        self.assertEqual(sorted(in_page), sorted(in_file))

        defaults = output_of(self.daemon, "--check", "--config", self.prefix / CONFIG)
        # It leaves out the lists that are empty.
        self.assertLessEqual(set(defaults.splitlines()), set(in_page))
        (self.prefix / "from-page").write_text("\n".join(in_page))
        self.assertEqual(output_of(self.daemon, "--check", "--config", self.prefix / "from-page"), defaults)

    def test_completion_offers_what_each_command_takes(self):
        self.assertEqual(self.complete("memwatchctl "), self.commands | {"help"})
        self.assertEqual(self.complete("memwatchctl help "), self.commands)
        self.assertEqual(self.complete("memwatchd --"), self.daemon_options)
        for command in self.commands:
            # The unknown option ends each attempt before it does anything.
            refusals = {o: attempt(self.ctl, command, o, "--unknown", "--unknown").stderr for o in self.ctl_options}
            taken = {option for option, refusal in refusals.items() if "does not take" not in refusal}
            self.assertEqual(self.complete(f"memwatchctl {command} --"), taken, command)

    def test_completion_of_values(self):
        cases = {
            "memwatchctl attach --format ": {"text", "json", "html"},
            "memwatchctl attach --sampler=p": {"pebs"},
            "memwatchctl run --fail-on true_sharing,f": {"true_sharing,false_sharing"},
            "memwatchctl run --budget ": set(),
            "memwatchctl report sb": {"sbin"},
            "memwatchctl run -- shopt": {"shopt"},
            "memwatchd --config etc/memwatch/": {CONFIG},
        }
        self.assertEqual({line: self.complete(line) for line in cases}, cases)
        self.assertIn(str(os.getpid()), self.complete("memwatchctl attach "))

    @needs("systemd-analyze")
    def test_unit(self):
        self.assertIn(f"ExecStart={self.daemon} --config {self.prefix / CONFIG}\n", (self.prefix / UNIT).read_text())
        self.assertEqual(output_of("systemd-analyze", "verify", "--man=no", self.prefix / UNIT), "")

    def test_headers_compile_alone(self):
        for header in self.prefix.glob("include/*"):
            output_of("cc", "-Wall", "-fsyntax-only", "-xc", header)

    def test_versions_agree(self):
        version = output_of(self.ctl, "--version").split()[1]
        self.assertIn(f'PACKAGE_VERSION="{version}"', (ROOT / "dkms.conf").read_text())
        self.assertTrue((ROOT / "debian/changelog").read_text().startswith(f"memwatch ({version}) "))


@machine.needs_contention
class Running(DemoCase):
    """tests/builds does the same from a clone."""

    def setUp(self):
        super().setUp()
        self.prefix = self.scratch / "prefix"
        make("install", PREFIX=self.prefix, SYSCONFDIR=self.prefix / "etc")

    def test_it_finds_the_demos_bug(self):
        self.assert_works(self.prefix)

    @unittest.skipIf(os.geteuid(), "giving a file away takes root")
    def test_another_users_library_is_not_preloaded(self):
        def assert_refused():
            done = attempt(self.prefix / "bin/memwatchctl", "run", "--", "cat", "/proc/self/maps")
            self.assertIn("being another user's", done.stderr)
            self.assertNotIn("libmemwatch", done.stdout)

        folder = self.prefix / "lib/memwatch"
        library = folder / "libmemwatch-alloc.so"
        library.symlink_to(library.rename(folder / "libmemwatch-real.so"))
        for path in (library, library.resolve(), folder / "platform", folder):
            os.lchown(path, 4321, 4321)
            assert_refused()
            os.lchown(path, 0, 0)
        folder.chmod(0o1777)
        assert_refused()
        folder.chmod(0o755)
        library.resolve().rename(library)
