# SPDX-License-Identifier: GPL-2.0-only
"""The demo's bug, for a memwatchctl that was installed or copied somewhere."""

import subprocess

from . import cli
from .programs import fields_of
from .workloads import ROOT


class DemoCase(cli.Case):
    budget = None

    def build_demo(self, program, *flags):
        """It runs until it is stopped, so that a slow machine only takes longer."""
        source = self.scratch / "server_stats.c"
        source.write_text(
            (ROOT / "tools/demo" / source.name).read_text().replace("RUN_SECONDS 2", f"RUN_SECONDS {cli.PATIENCE}")
        )
        subprocess.run(["gcc", "-O2", "-g", "-pthread", *flags, source, "-o", program], check=True)
        return program

    def finding_from(self, *command):
        """The command is a `run` that writes to self.report_path."""
        ctl = self.start(*command, cwd=self.scratch)
        self.hear_in_full(ctl)
        ctl.terminate()
        self.finish(ctl, 128 + 15)
        return self.the_finding(self.report(), "false_sharing")

    def assert_is_the_demos(self, finding):
        self.assertEqual(finding["object"]["name"], "stats")
        self.assertEqual(fields_of(finding), {"stats.requests_received", "stats.replies_sent"})

    def assert_works(self, prefix):
        """What is installed under the prefix finds the bug, and preloads its own library."""
        ctl = prefix / "bin/memwatchctl"
        self.assert_is_the_demos(
            self.finding_from(ctl, "run", *self.to_json, "--", self.build_demo(self.scratch / "demo"))
        )
        maps = subprocess.run(
            [ctl, "run", "--", "cat", "/proc/self/maps"], cwd=self.scratch, capture_output=True, text=True
        )
        self.assertIn(f"{prefix}/lib/memwatch/libmemwatch-alloc.so", maps.stdout)
