# SPDX-License-Identifier: GPL-2.0-only
"""What attach, run and doctor promise."""

import contextlib
import json
import os
import pty
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from support import machine, marks
from support.cli import CLEAN, CONTENDED, CTL, HEARING_TWICE, TARGETS, UNTIL_TOLD, Case, wait_until
from support.workloads import BUILD, ROOT


@machine.needs_sampling
class Run(Case):
    @marks.smoke
    def test_status_is_the_commands(self):
        self.ctl("run", "--", "sh", "-c", "exit 7", status=7)
        self.ctl("run", "--", "sh", "-c", "kill -TERM $$", status=128 + signal.SIGTERM)

    def test_command_gets_its_input_arguments_and_settings(self):
        script = 'cat; echo "$0"; ulimit -Sn; grep -E "^Sig(Blk|Ign)" /proc/self/status; ls /proc/self/fd'
        outputs = []
        for wrapper in ([], [CTL, "run", *self.to_json]):
            limited = ["sh", "-c", 'ulimit -Sn 200; exec "$@"', "sh"]
            process = self.start(*limited, *wrapper, "sh", "-c", script, "--format", stdin=subprocess.PIPE)
            outputs.append(process.communicate("input\n")[0])
        self.assertIn("input\n--format\n200\n", outputs[0])
        self.assertEqual(outputs[1], outputs[0])

    def test_duration_ends_the_watch_but_not_the_command(self):
        out, _ = self.ctl("run", "-o", "-", "--duration", 0.1, "--", "sh", "-c", "sleep 1; echo finished")
        self.assertRegex(out, r"(?s)Samples:.*finished\n$")

    def test_sigterm_is_passed_on(self):
        ctl = self.start(CTL, "run", "--", "sh", "-c", "echo up; exec sleep 60")
        ctl.stdout.readline()
        ctl.terminate()
        self.assertIn("Samples:", self.finish(ctl, 128 + signal.SIGTERM)[1])

    def test_doctor(self):
        checks = json.loads(self.ctl("doctor", "--format", "json")[0])["checks"]
        self.assertEqual(checks["timer"]["state"], "ok")
        if not list(Path("/sys/bus/event_source/devices").glob("[ua]*_[iu]mc*")):
            self.assertIn("no memory-controller PMU", checks["memory_controllers"]["detail"])
            self.assertTrue(checks["memory_controllers"]["remedy"])
        self.assertRegex(self.ctl("doctor")[0], r"Timer samples +yes")


@machine.needs_contention
class Findings(Case):
    def test_the_gain_follows_from_the_machine_profile(self):
        costs = {use: {"alone_ns": 40, "contended_ns": 40, "spread": 0} for use in ("read", "update", "locked")}
        profile = self.scratch / "machine.json"
        profile.write_text(json.dumps({"machine_profile": 1, "cpus": 2, "line_costs": costs}))
        report = self.run_until_found(TARGETS / "two_globals", UNTIL_TOLD, options=["--machine", profile])
        cost = self.the_finding(report)["cost"]
        # By this profile, a locked add takes as long on a line of its own.
        self.assertEqual(cost["speedup"], 1)

    def test_doctor_tests_itself(self):
        doctor = self.start(CTL, "doctor", "--self-test", "--format", "json")
        checks = json.loads(doctor.communicate()[0])["checks"]
        self.assertEqual(checks["test_timer_perf"]["state"], "ok", checks["test_timer_perf"])
        self.assertEqual(doctor.returncode, any(check["state"] == "failed" for check in checks.values()))
        for test, facility in [("hardware_perf", "memory_sampling"), ("stalls", "stall_counters"), ("controllers", "memory_controllers")]:
            self.assertEqual(checks[f"test_{test}"]["state"] == "unavailable", checks[facility]["state"] == "unavailable")

    @marks.smoke
    def test_json_contract(self):
        report = self.run_until_found(TARGETS / "two_globals", UNTIL_TOLD)
        self.assertEqual((report["schema"], report["sampler"], report["transport"]), (1, "timer", "perf" if machine.cannot_filter() else "bpf"))
        samples = report["samples"]
        self.assertIsNone(samples["hitm"])
        self.assertEqual(samples["loads"] + samples["stores"], samples["memory"])
        self.assertTrue(0 < samples["memory"] <= samples["total"])

        finding = self.the_finding(report)
        self.assertEqual(finding["evidence"], ["stall", "watchpoint"])
        self.assertEqual(finding["scope"], "inter_object")
        self.assertEqual(int(finding["line_address"], 16) % 64, 0)
        self.assertTrue(0.01 <= finding["cost"]["time_share"] <= 1)
        low, high = finding["cost"]["speedup_range"]
        self.assertTrue(1 <= low <= finding["cost"]["speedup"] <= high, finding["cost"])
        self.assertIsNone(finding["cost"]["no_speedup"])
        self.assertEqual(
            finding["object"],
            {"storage": "global", "name": "apples", "type": None, "size": 8, "allocated_at": None},
        )
        self.assertCountEqual(
            [(a["variable"], a["op"], a["offset"], a["size"], a["function"], a["field"]) for a in finding["accesses"]],
            [("apples", "write", 0, 8, "worker", None), ("pears", "write", 8, 8, "worker", None)],
        )
        self.assertIn("`pears`", finding["advice"])
        self.assertEqual(finding["process"], '?[2J"\\??')

    @marks.smoke
    def test_text_report(self):
        ctl = self.start(CTL, "run", "-o", "-", "--", BUILD / "demo" / "server_stats")
        err = self.hear(ctl, "sharing in")
        ctl.terminate()
        out, _ = self.finish(ctl, 128 + signal.SIGTERM)
        self.assertRegex(err, r"^False sharing in the global `stats`.*server_stats\.c:\d+")
        self.assertRegex(out, r"1\. False sharing: up to \d+% of CPU time")
        self.assertRegex(out, r"tid \d+ +W{8}\.{56}\n +tid \d+ +\.{8}W{8}\.{48}\n")
        self.assertRegex(out, r"server_stats\.c:\d+ in sender\n +\| stats\.replies_sent\+\+;\n +writes stats.replies_sent \(bytes 8-15\)\n")
        self.assertRegex(out, r"(?s)Fix: .*alignas\(64\)")
        self.assertNotIn("\033", out + err)

    def test_demo(self):
        out, _ = self.finish(self.start(ROOT / "scripts" / "demo"))
        self.assertRegex(out, r"(?s)1\. False sharing.*No false or true sharing.*times as fast")

    def test_fail_on(self):
        self.run_until_found(CONTENDED, UNTIL_TOLD, options=["--fail-on", "true_sharing,false_sharing"], status=3)
        self.run_until_found(CONTENDED, UNTIL_TOLD, options=["--fail-on", "true_sharing"])
        self.assertEqual(self.assert_clean(CLEAN, options=["--fail-on", "any"])["gate"]["result"], "passed")

    def test_later_children_are_followed(self):
        report = self.run_until_found("sh", "-c", f"{CLEAN} 0.2; {CONTENDED} {UNTIL_TOLD}; true")
        self.assertNotEqual(self.the_finding(report)["pid"], report["target"]["pid"])

    @marks.smoke
    def test_existing_children_are_followed(self):
        target = self.start(BUILD / "workloads" / "postgres_xid_scan", UNTIL_TOLD, stdin=subprocess.PIPE)
        children = Path(f"/proc/{target.pid}/task/{target.pid}/children")
        wait_until(lambda: len(children.read_text().split()) == 2)
        finding = self.the_finding(self.end_once_found(self.attach(target), target))
        self.assertEqual(finding["object"]["storage"], "shared")
        self.assertEqual(len({access["pid"] for access in finding["accesses"]}), 2)

    def test_rewritten_jit_code(self):
        finding = self.the_finding(self.run_until_found(TARGETS / "jit", UNTIL_TOLD))
        self.assertEqual(finding["object"]["name"], "counters")
        self.assertEqual({access["module"] for access in finding["accesses"]}, {None})
        self.assertIn("by a JIT", finding["repair"]["live_reason"])

    def test_lines_that_are_visited_once(self):
        """The threads also truly share their positions, which may be found first and cost more."""
        ctl = self.begin_run(TARGETS / "one_pass", UNTIL_TOLD, options=HEARING_TWICE)
        self.hear(ctl, "sharing in `uint64_t` in heap memory")
        self.finish(ctl)
        findings = [f for f in self.report()["findings"] if f["kind"].endswith("_sharing") and f["object"]["storage"] == "heap"]
        self.assertEqual([(f["kind"], f["many_lines"]) for f in findings], [("false_sharing", True)])

    def test_library_access_names_its_caller(self):
        finding = self.run_until_found(BUILD / "workloads" / "mutex_counter", UNTIL_TOLD)["findings"][0]
        self.assertTrue(any("mutex_lock" in (access["via"] or "") for access in finding["accesses"]))
        self.assertEqual({access["function"] for access in finding["accesses"]}, {"worker"})

    @unittest.skipUnless(os.geteuid() == 0, "needs root, to become another user")
    def test_without_root(self):
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
            self.skipTest("kernel.perf_event_paranoid is above 2")
        self.scratch.chmod(0o755)
        ctl, program = (shutil.copy(path, self.scratch) for path in (CTL, CONTENDED))
        run = self.start(ctl, "run", "-o", "-", "--", program, UNTIL_TOLD, stdin=subprocess.PIPE, user=65534, group=65534)
        self.hear(run, "sharing in")
        self.assertRegex(self.finish(run)[0], r"(?s)1\. False sharing.*ccbench_independent\.c:")

    def test_terminal_shows_progress_and_ctrl_c_reports(self):
        target = self.start(CONTENDED, 60)
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        ctl = self.start(
            *["setsid", "--ctty", CTL, "attach", target.pid],
            **dict.fromkeys(["stdin", "stdout", "stderr"], terminal),
            env=os.environ | {"TERM": "xterm"},
        )
        os.close(terminal)
        screen = b""
        while b"1 found" not in screen and b"Watching for 30 s" not in screen:
            screen += os.read(keyboard, 4096)
        os.write(keyboard, b"\x03")
        with contextlib.suppress(OSError):
            while True:
                screen += os.read(keyboard, 4096)
        self.finish(ctl)
        self.assertRegex(screen.decode(), r"(?s)so far.*1 found.*1\. False sharing")
        self.assertIsNone(target.poll())
