# SPDX-License-Identifier: GPL-2.0-only
"""Each mistake gets one clear line or a partial report, and the target is never harmed."""

import os
import resource
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from support import machine, usage
from support.cli import CLEAN, CONTENDED, CTL, TARGETS, UNTIL_TOLD, Case, wait_until

NOBODY = 65534


class Usage(Case):
    def test_bad_command_lines(self):
        for arguments, phrase in [
            ([], "give a command"),
            (["frobnicate"], "'frobnicate'"),
            (["--format", "json", "doctor"], "command comes first"),
            (["attach"], "process ids or names"),
            (["attach", ","], "','"),
            (["attach", "0"], "'0'"),
            (["attach", "99999999999"], "not a process id"),
            (["attach", "--bogus"], "'--bogus'"),
            (["attach", "-z"], "'-z'"),
            (["attach", "--duration"], "needs a value"),
            (["run"], "takes a command"),
            (["run", "--duration", "-1", "true"], "'-1'"),
            (["run", "--duration", "nan", "true"], "'nan'"),
            (["run", "--budget", "0", "true"], "--budget"),
            (["run", "--format", "xml", "true"], "'xml'"),
            (["run", "--fail-on", "false_sharing,typo", "true"], "'typo'"),
            (["doctor", "--budget", "1"], "does not take --budget"),
            (["doctor", "extra"], "no arguments"),
            (["diff", "--rejudge"], "does not take --rejudge"),
            (["help", "frobnicate"], "'frobnicate'"),
        ]:
            with self.subTest(arguments):
                self.assert_one_line(self.ctl(*arguments, status=2), phrase, "--help")


@machine.needs_sampling
class Refusals(Case):
    def test_no_such_process_keeps_the_old_report(self):
        self.report_path.write_text("precious")
        beyond = int(Path("/proc/sys/kernel/pid_max").read_text()) + 1
        self.assert_one_line(self.ctl("attach", beyond, *self.to_json, status=1), "no such process")
        self.assertEqual(self.report_path.read_text(), "precious")

    def test_zombie(self):
        target = self.start("true")
        wait_until(lambda: ") Z " in Path(f"/proc/{target.pid}/stat").read_text())
        self.assert_one_line(self.ctl("attach", target.pid, status=1), "already exited")

    def test_no_such_command_leaves_no_report(self):
        outputs = self.ctl("run", *self.to_json, "--", self.scratch / "absent", status=1)
        self.assert_one_line(outputs, "No such file")
        self.assertFalse(self.report_path.exists())

    def test_unwritable_output_stops_before_the_command_runs(self):
        outputs = self.ctl("run", "-o", self.scratch / "no" / "file", "--", "echo", "ran", status=1)
        self.assert_one_line(outputs, "cannot write the report")

    def test_full_disk_does_not_lose_the_report(self):
        out, err = self.ctl("run", "-o", "/dev/full", "--", "true", status=1)
        self.assertIn("No space left", err)
        self.assertIn("Samples:", err)
        self.assertEqual(out, "")

    @unittest.skipUnless(os.geteuid() == 0, "needs root, to become another user")
    def test_another_users_process(self):
        target = self.start("sleep", 60)
        self.scratch.chmod(0o755)
        ctl = self.start(shutil.copy(CTL, self.scratch), "attach", target.pid, user=NOBODY, group=NOBODY)
        outputs = self.finish(ctl, 1)
        self.assert_one_line(outputs)
        self.assertRegex(outputs[1], "CAP_PERFMON|perf_event_paranoid")

    def test_too_few_descriptors(self):
        target = self.start(CONTENDED.with_name("oversubscribed"), 60)
        wait_until(lambda: len(os.listdir(f"/proc/{target.pid}/task")) > 8)
        outputs = self.ctl(
            "attach",
            target.pid,
            status=1,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (10, 10)),
        )
        self.assert_one_line(outputs, "EMFILE", "ulimit -n")

    def test_idle_target_is_not_called_clean(self):
        target = self.start("sleep", 60)
        self.finish(self.attach(target, "--duration", 0.2))
        self.assertEqual(self.report()["detectors"]["sharing"]["state"], "too_few_samples")


@machine.needs_contention
class Mishaps(Case):
    def test_target_exits(self):
        target = self.start(CONTENDED, UNTIL_TOLD, stdin=subprocess.PIPE)
        self.the_finding(self.end_once_found(self.attach(target), target))

    def test_target_execs(self):
        target = self.start("sh", "-c", f"read go; exec {CONTENDED} {UNTIL_TOLD}", stdin=subprocess.PIPE)
        ctl = self.attach(target)
        print(file=target.stdin, flush=True)
        self.assertEqual(self.the_finding(self.end_once_found(ctl, target))["pid"], target.pid)

    def test_target_is_stopped(self):
        target = self.start(CONTENDED, 60)
        ctl = self.attach(target)
        ctl.stderr.readline()
        target.send_signal(signal.SIGSTOP)
        time.sleep(0.3)
        ctl.send_signal(signal.SIGINT)
        self.finish(ctl)
        self.the_finding(self.report())
        self.assertIn(") T ", Path(f"/proc/{target.pid}/stat").read_text())

    def test_target_survives_sigkill_at_any_moment(self):
        target = self.start(CONTENDED, UNTIL_TOLD, stdin=subprocess.PIPE)
        for round in range(12):
            ctl = self.attach(target)
            time.sleep(0.004 * round)
            ctl.kill()
        self.assertIn("rate", self.finish(target)[0])

    def test_command_survives_sigkill(self):
        ctl = self.begin_run(CONTENDED, UNTIL_TOLD)
        self.hear(ctl, "sharing in")
        ctl.kill()
        ctl.wait()
        ctl.stdin.close()
        self.assertIn("rate", ctl.stdout.read())

    def test_stripped_binary(self):
        stripped = self.scratch / "stripped"
        self.finish(self.start("strip", "-o", stripped, CONTENDED))
        finding = self.the_finding(self.run_until_found(stripped, UNTIL_TOLD))
        for access in finding["accesses"]:
            self.assertEqual((access["module"], access["function"], access["line"]), ("stripped", None, None))
        self.assertIn("build with -g", " ".join(self.ctl("report", self.report_path)[0].split()))
        self.assertEqual(finding["id"], self.the_finding(self.run_until_found(CONTENDED, UNTIL_TOLD))["id"])

    def test_deleted_binary(self):
        copy = shutil.copy(CONTENDED, self.scratch)
        target = self.start(copy, UNTIL_TOLD, stdin=subprocess.PIPE)
        os.unlink(copy)
        self.assertIsNotNone(self.the_finding(self.end_once_found(self.attach(target), target))["accesses"][0]["line"])

    def test_breakpoints_refused(self):
        finding = self.the_finding(self.run_until_found(TARGETS / "debug_registers_taken", UNTIL_TOLD))
        self.assertEqual(finding["evidence"], ["stall"])
        self.assertIn("ENOSPC", finding["evidence_missing"]["watchpoint"])

    def test_unconfirmed_suspects_are_not_called_clean(self):
        report = self.run_report(CLEAN, 1, options=["--no-breakpoints"])
        self.assertEqual((report["findings"], report["breakpoints"]["hits"]), ([], 0))
        self.assertGreater(report["detectors"]["sharing"]["undecided"], 0)

    def test_lost_records_are_counted(self):
        target = self.start(TARGETS / "mapping_flood", UNTIL_TOLD, stdin=subprocess.PIPE)
        ctl = self.attach(target, "--transport", "perf")
        ctl.send_signal(signal.SIGSTOP)
        usage.wait_for_work(target, 1)
        ctl.send_signal(signal.SIGCONT)
        usage.wait_for_work(target, 0.2)
        self.finish(target)
        self.finish(ctl)
        self.assertGreater(self.report()["samples"]["lost"], 0)

    def test_lost_exit_record_does_not_hang(self):
        target = self.start(TARGETS / "mapping_flood", 1)
        ctl = self.attach(target, "--transport", "perf")
        ctl.send_signal(signal.SIGSTOP)
        self.finish(target)
        ctl.send_signal(signal.SIGCONT)
        self.finish(ctl)
