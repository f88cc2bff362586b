# SPDX-License-Identifier: GPL-2.0-only
"""Which kernels DKMS tries to build the module for. tests/vm/other-kernels installs it on real ones."""

import subprocess
import tempfile
import unittest
from pathlib import Path

import build

# The one failure of `dkms build` after which a package's install goes on.
SKIPPED = 77
NEEDED_OPTIONS = ["PERF_EVENTS", "TRACEPOINTS", "CGROUPS", "NET"]


class Dkms(unittest.TestCase):
    def outcome(self, release, options=NEEDED_OPTIONS):
        """With headers that build nothing, but show that they were asked to."""
        with tempfile.TemporaryDirectory() as scratch:
            headers = Path(scratch, "headers")
            (headers / "include").mkdir(parents=True)
            (headers / ".config").write_text("".join(f"CONFIG_{option}=y\n" for option in options))
            (headers / "Makefile").write_text("modules:\n\ttouch tried\nclean:\n")
            command = build.dkms_build_command(Path(scratch), release, headers)
            done = subprocess.run(command, capture_output=True, text=True)
            if (headers / "tried").exists():
                return "tried"
            return "skipped" if done.returncode == SKIPPED else done

    def test_kernels_that_the_module_is_for_are_tried(self):
        for release in "5.14.0-503.11.1.el9_5.x86_64", "5.15.0-130-generic", "6.17.0-5-generic", "7.3-amd64":
            self.assertEqual(self.outcome(release), "tried", release)

    def test_older_and_newer_kernels_are_skipped(self):
        for release in "4.18.0-553.el8_10.x86_64", "5.4.0-200-generic", "5.13.19", "7.4.0", "7.30.0":
            self.assertEqual(self.outcome(release), "skipped", release)

    def test_a_kernel_without_a_needed_option_is_skipped(self):
        for missing in NEEDED_OPTIONS:
            self.assertEqual(self.outcome("6.12.0", set(NEEDED_OPTIONS) - {missing}), "skipped", missing)
