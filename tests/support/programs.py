# SPDX-License-Identifier: GPL-2.0-only
"""Test programs that are built, changed or set up for one test."""

import contextlib
import os
import shutil
import subprocess
import unittest.mock

from . import cli
from .workloads import BUILD, ROOT, SOURCES

TARGET_SOURCES = ROOT / "tests" / "targets"


def marked_line(name, mark):
    """As a report gives it."""
    lines = (TARGET_SOURCES / name).read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if line.endswith(f"/* {mark} */")]
    return f"{name}:{number}"


def place_of(frame):
    return f"{frame['file'].rpartition('/')[2]}:{frame['line']}"


def fields_of(finding):
    return {access["field"] for access in finding["accesses"]}


@contextlib.contextmanager
def spinners(count):
    """Other processes that keep the CPUs busy. They die with this one, however it ends."""
    command = ["setpriv", "--pdeathsig", "KILL", "sh", "-c", "while :; do :; done"]
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
        yield


class ProgramCase(cli.Case):
    def compile(self, source, *flags, compiler="gcc", name="program"):
        if not shutil.which(compiler):
            self.skipTest(f"{compiler} is not installed")
        program = self.scratch / name
        common = ["-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{SOURCES}"]
        harness = SOURCES / "harness.c" if "-shared" in flags else BUILD / "workloads/harness.o"
        subprocess.run([compiler, *common, source, harness, *flags, "-o", program], check=True)
        return program

    def set_environment(self, **variables):
        self.enterContext(unittest.mock.patch.dict(os.environ, {k: str(v) for k, v in variables.items()}))

    def find(self, *command, options=(), kind="false_sharing"):
        """Stops the command at its first finding, so that a slow machine only takes longer."""
        ctl = self.start(cli.CTL, "run", *self.to_json, *options, "--", *command, cli.PATIENCE)
        return self.finding_of(ctl, kind, status=128 + 15)

    def finding_of(self, ctl, kind="false_sharing", status=0):
        self.hear_in_full(ctl)
        ctl.terminate()
        self.finish(ctl, status)
        return self.the_finding(self.report(), kind)
