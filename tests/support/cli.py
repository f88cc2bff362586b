# SPDX-License-Identifier: GPL-2.0-only
"""Driving memwatchctl, built with ASan and UBSan, as a user would."""

import json
import math
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

from . import evidence, usage, workloads
from .evidence import PATIENCE, wait_until
from .workloads import BUILD

CTL = BUILD / "sanitized" / "memwatchctl"
CONTENDED = BUILD / "workloads" / "ccbench_independent"
CLEAN = BUILD / "workloads" / "ccbench_independent-fixed"
TARGETS = BUILD / "targets"

# A finding is announced as soon as it is sure. Its lesser accesses and fields are in after this much more CPU time.
CPU_SECONDS_FOR_DETAILS = 0.4

# After a headline, memwatch rests until the budget has paid for naming it.
HEARING_TWICE = ("--budget", 25)

# In the place of a workload's duration, it makes the workload run until its standard input is closed.
UNTIL_TOLD = "-"


def is_watching(ctl):
    """The calibration has one ring. With one for each CPU, it next sleeps once it has attached to the target."""
    has_rings = Path(f"/proc/{ctl.pid}/maps").read_text().count("[perf_event]") > 1
    return has_rings and Path(f"/proc/{ctl.pid}/stat").read_text().rpartition(")")[2].split()[0] == "S"


class Case(unittest.TestCase):
    # Kinds of finding that the target may rightly have beside the one that a test is about.
    incidental_kinds = ()
    # In percent, for each `run` and `attach` of CTL that gives none; None leaves the default. Under the sanitizers,
    # memwatch's own work can use up all of the default, and a verdict then takes minutes.
    budget = 5

    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.report_path = self.scratch / "report.json"
        self.to_json = ["--format", "json", "--output", self.report_path]

    def with_budget(self, words):
        for at, (program, command) in enumerate(zip(words, words[1:]), 2):
            is_sanitized = program.endswith(f"/{CTL.name}") and program != str(workloads.CTL)
            if self.budget and is_sanitized and command in ("run", "attach"):
                return [*words[:at], f"--budget={self.budget}", *words[at:]]
        return words

    def start(self, *command, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        process = self.enterContext(subprocess.Popen(self.with_budget([str(word) for word in command]), **options))
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0):
        out, err = process.communicate(timeout=PATIENCE)
        self.assertEqual(process.returncode, status, err)
        self.assertNotIn("Sanitizer", err or "")
        return out, err

    def ctl(self, *arguments, status=0, **options):
        return self.finish(self.start(CTL, *arguments, **options), status)

    def attach(self, target, *options):
        ctl = self.start(CTL, "attach", target.pid, *self.to_json, *options)
        wait_until(lambda: ctl.poll() is not None or is_watching(ctl))
        return ctl

    def report(self):
        return json.loads(self.report_path.read_text())

    def run_report(self, *command, options=()):
        self.ctl("run", *self.to_json, *options, "--", *command)
        return self.report()

    def begin_run(self, *command, options=(), program=CTL):
        """Starts `run` on a command that lasts UNTIL_TOLD. finish() closes the input, and so ends it."""
        return self.start(program, "run", *self.to_json, *options, "--", *command, stdin=subprocess.PIPE)

    def hear(self, ctl, phrase):
        """Reads what memwatchctl announces, up to the line with the phrase. Returns all of that."""
        heard = ""
        watchdog = threading.Timer(2 * PATIENCE, ctl.terminate)
        watchdog.start()
        try:
            for line in ctl.stderr:
                heard += line
                if phrase in line:
                    return heard
        finally:
            watchdog.cancel()
            watchdog.join()
        report = self.report_path.read_text() if self.report_path.exists() else ""
        self.fail(f"it ended without saying: {phrase}\n{heard}{report}")

    def hear_in_full(self, ctl, more_seconds=CPU_SECONDS_FOR_DETAILS):
        """Waits for a finding of sharing, and then for its details, unless the target ends first."""

        def cpu_seconds():
            try:
                return usage.cpu_seconds_of_pid(pid) * (pid != ctl.pid) + usage.cpu_seconds_below(pid)
            except (FileNotFoundError, ProcessLookupError):
                return math.inf

        pid = int(next(filter(str.isdigit, ctl.args))) if ctl.args[1] == "attach" else ctl.pid
        self.hear(ctl, "sharing in")
        goal = cpu_seconds() + more_seconds
        wait_until(lambda: ctl.poll() is not None or cpu_seconds() >= goal)

    def run_until_found(self, *command, options=(), status=0):
        """Ends a command that lasts UNTIL_TOLD once sharing is announced, so that a slow machine only takes longer."""
        ctl = self.begin_run(*command, options=options)
        self.hear_in_full(ctl)
        self.finish(ctl, status)
        return self.report()

    def end_once_found(self, ctl, target):
        """The same for a target that memwatchctl is attached to. It needs a pipe as its input."""
        self.hear_in_full(ctl)
        self.finish(target)
        self.finish(ctl)
        return self.report()

    def assert_clean(self, *command, options=()):
        """The command takes its duration last. It gets longer runs while memwatch says that it cannot tell."""

        def check(seconds):
            ctl = self.start(CTL, "run", *self.to_json, *options, "--", *command, seconds)
            _, err = ctl.communicate(timeout=PATIENCE)
            report = self.report()
            self.assertEqual(report["findings"], [])
            evidence.require_verdict(report)
            # Only now, since --fail-on makes an inconclusive run fail.
            self.assertEqual(ctl.returncode, 0, err)
            return report

        return evidence.with_enough_time(check)

    def the_finding(self, report, kind="false_sharing"):
        findings = [finding for finding in report["findings"] if finding["kind"] not in self.incidental_kinds]
        self.assertEqual([finding["kind"] for finding in findings], [kind], report)
        return findings[0]

    def assert_one_line(self, outputs, *phrases):
        out, err = outputs
        self.assertEqual(out, "")
        self.assertEqual(len(err.splitlines()), 1, err)
        for phrase in phrases:
            self.assertIn(phrase, err)
