# SPDX-License-Identifier: GPL-2.0-only
"""A run that could not have seen a problem reads neither as clean nor as a fix, and passes no gate."""

import contextlib
import json
import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
import unittest

import dram_test
import perf_stat_test
import report_test
from diff_test import DiffCase, edited
from recording_test import FIXTURE, query
from support import cli, machine, programs, service
from support.cli import CLEAN, CONTENDED, TARGETS
from support.perf_data import Recording

ONE_CORE = ("taskset", "-c", min(os.sched_getaffinity(0)))
# The kernel takes these events off a process that runs a setuid program.
PER_THREAD = ("--transport", "perf")
# One thread that runs for a second of CPU time.
BUSY_LOOP = "import time\nwhile time.process_time() < 1: sum(range(10000))"
BUSY = (sys.executable, "-S", "-c", BUSY_LOOP)

# Counts down for about a second, and exits. It needs no 32-bit C library.
I386 = """
.globl _start
_start: mov $2000000000, %ecx
0: dec %ecx
jnz 0b
mov $1, %eax
xor %ebx, %ebx
int $0x80
"""


class GateCase(DiffCase, programs.ProgramCase):
    def assert_inconclusive(self, *command, phrase, state="inconclusive", options=()):
        """By one rule in `run`, `report` and `diff`, and in every format."""
        _, err = self.ctl("run", *self.to_json, *options, "--fail-on", "false_sharing", "--", *command, status=1)
        report = self.report()
        sharing = report["detectors"]["sharing"]
        self.assertEqual(sharing["state"], state, report)
        self.assertIn(phrase, sharing["reason"])
        self.assertIn(phrase, err)
        self.assertEqual(report["gate"], {"result": "inconclusive", "unchecked": {"sharing": sharing["reason"]}})
        text, _ = self.ctl("report", self.report_path, "--fail-on", "any", status=1)
        self.assertRegex(text, r"Gate: +inconclusive")
        self.assertNotIn("No false or true sharing", text)
        self.assertEqual(self.statuses(FIXTURE, report, "--fail-on", "any", status=1), ["unverified"])
        return report


@machine.needs_sampling
class Runs(GateCase):
    def test_too_brief(self):
        self.assert_inconclusive("true", phrase="of the 100 needed", state="too_few_samples")

    def test_it_goes_before_the_status_of_the_command(self):
        self.ctl("run", "--fail-on", "any", "--", "sh", "-c", "exit 5", status=1)
        self.ctl("run", *self.to_json, "--", "sh", "-c", "exit 5", status=5)
        self.assertIsNone(self.report()["gate"])

    def test_attach(self):
        self.finish(self.attach(self.start("sleep", 60), "--duration", 0.1, "--fail-on", "any"), status=1)
        self.assertEqual(self.report()["gate"]["result"], "inconclusive")

    def test_32_bits(self):
        program = self.scratch / "i386"
        command = ["gcc", "-m32", "-nostdlib", "-static", "-x", "assembler", "-", "-o", program]
        subprocess.run(command, input=I386, text=True, check=True)
        try:
            self.start(program).kill()
        except OSError as refusal:
            self.skipTest(f"the kernel runs no 32-bit programs: {refusal}")
        self.assert_inconclusive(program, phrase="64-bit", state="unavailable")

    def test_one_core(self):
        self.assert_inconclusive(*ONE_CORE, CONTENDED, 1, phrase="one core")
        self.assert_inconclusive(*ONE_CORE, CLEAN, 1, phrase="one core")

    def test_one_core_for_a_runtime_that_then_runs_one_thread(self):
        self.set_environment(THREADS=1)
        self.assert_inconclusive(*ONE_CORE, TARGETS / "many_slots", 1, phrase="one core")

    def test_a_single_thread_needs_no_second_core(self):
        self.ctl("run", *self.to_json, "--fail-on", "false_sharing", "--", *ONE_CORE, *BUSY)
        self.assertEqual(self.report()["gate"], {"result": "passed", "unchecked": {}})

    @unittest.skipUnless(os.geteuid(), "root may sample the kernel; kernel_test.py has this for another user")
    def test_mostly_in_the_kernel(self):
        self.set_environment(STEPS=100)
        report = self.assert_inconclusive(TARGETS / "shared_file", 2, phrase="in the kernel")
        self.assertGreaterEqual(report["account"]["not_examined"], 0.5)
        self.assertEqual(report["detectors"]["memory_bound"]["state"], "inconclusive")

    def test_a_smaller_share_in_the_kernel_is_in_the_headline(self):
        clean = edited(self.run_report("true"), detectors__sharing={"state": "ok"}, account__not_examined=0.2)
        text, _ = self.ctl("report", self.save("clean.json", clean), "--fail-on", "false_sharing")
        self.assertIn("20% of the CPU time was not examined", text.split("\n\n")[0])

    @service.needs_root
    def test_setuid(self):
        program = service.setuid_copy(self, CONTENDED)
        self.assert_inconclusive("sh", "-c", f"{CLEAN} 0.5; {program} 0.3; true", phrase="setuid", options=PER_THREAD)
        # With memwatch stopped, the process has gone before the record of its loss is read.
        unheard = f"{CLEAN} 0.5; kill -STOP $PPID; {program} 0.3; kill -CONT $PPID"
        self.assert_inconclusive("sh", "-c", unheard, phrase="setuid", options=PER_THREAD)
        self.assert_inconclusive(program, 0.3, phrase="setuid", options=PER_THREAD)


@machine.needs_contention
class Crowds(GateCase):
    def test_more_threads_than_cores(self):
        for count in (64, 256):
            self.set_environment(THREADS=count)
            command = [cli.CTL, "run", *self.to_json, "--fail-on", "false_sharing", "--", TARGETS / "many_slots", "2"]
            status = subprocess.run(command, capture_output=True).returncode
            self.assertEqual(status, 3 if self.report()["findings"] else 1, self.report())

    def test_without_breakpoints(self):
        self.ctl("run", *self.to_json, "--no-breakpoints", "--fail-on", "any", "--", CLEAN, 1, status=1)
        self.assertIn("neither confirmed", self.report()["gate"]["unchecked"]["sharing"])


class Files(GateCase, dram_test.DramCase):
    def gate(self, path, kinds, status):
        return json.loads(self.ctl("report", path, "--format", "json", "--fail-on", kinds, status=status)[0])["gate"]

    def perf_data(self, samples, lost=0):
        with open(self.scratch / "perf.data", "wb") as out, Recording(out) as recording:
            recording.comm(report_test.PID, "server")
            recording.samples(samples)
            if lost:
                recording.lost(lost, time=10**10)
        return self.scratch / "perf.data"

    def test_no_memory_samples(self):
        self.assertIn("no memory samples", self.gate(self.perf_data([]), "any", 1)["unchecked"]["sharing"])

    def test_recorded_on_one_core(self):
        quiet = [sample._replace(hitm=False) for sample in report_test.exchange((0, 8))]
        self.assertEqual(self.gate(self.perf_data(quiet), "false_sharing", 0)["result"], "passed")
        confined = self.perf_data(sample._replace(cpu=0) for sample in quiet)
        self.assertIn("one core", self.gate(confined, "false_sharing", 1)["unchecked"]["sharing"])

    def test_a_perf_data_that_shows_a_part(self):
        quiet = [sample._replace(hitm=False) for sample in report_test.exchange((0, 8))]
        in_kernel = [sample._replace(addr=sample.addr | 0xFFFF8 << 44) for sample in quiet]
        path = self.perf_data(quiet + 3 * in_kernel)
        self.assertIn("75% of the load latency", self.gate(path, "any", 1)["unchecked"]["sharing"])
        self.assertIn("lost", self.gate(self.perf_data(quiet, lost=5000), "any", 1)["unchecked"]["sharing"])
        path = self.perf_data(quiet)
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
        self.assertIn("cut", self.gate(path, "any", 1)["unchecked"]["sharing"])

    def test_each_named_detector_must_have_worked(self):
        path = self.perf_data(report_test.exchange((0, 8)))
        self.assertEqual(self.gate(path, "true_sharing", 0), {"result": "passed", "unchecked": {}})
        self.assertEqual(list(self.gate(path, "true_sharing,numa_imbalance", 1)["unchecked"]), ["numa"])
        self.assertEqual(self.gate(path, "false_sharing,numa_imbalance", 3)["result"], "failed")

    def test_perf_stat(self):
        path = self.scratch / "counts.csv"
        path.write_text(perf_stat_test.text_of(perf_stat_test.rows([perf_stat_test.BALANCED] * 2)))
        self.assertEqual(self.gate(path, "any", 0)["result"], "passed")
        self.assertEqual(list(self.gate(path, "false_sharing", 1)["unchecked"]), ["sharing"])

    def test_a_released_report_with_undecided_suspects(self):
        found = json.loads(query(FIXTURE, "SELECT value FROM meta WHERE key = 'report'")[0][0])
        clean = edited(found, findings=[])
        undecided = self.save("undecided.json", edited(clean, detectors__sharing__undecided=2))
        self.assertEqual(self.gate(self.save("clean.json", clean), "any", 0)["result"], "passed")
        self.assertEqual(self.gate(undecided, "any", 1)["result"], "inconclusive")
        self.assertIn("Gate: inconclusive", self.ctl("diff", FIXTURE, undecided, "--fail-on", "any", status=1)[0])

    def test_an_unfinished_recording(self):
        path = shutil.copy(FIXTURE, self.scratch)
        with contextlib.closing(sqlite3.connect(path)) as db, db:
            db.execute("UPDATE meta SET value = 0 WHERE key = 'complete'")
        self.assertIn("not finished", self.gate(path, "true_sharing", 1)["unchecked"]["sharing"])


@machine.needs_sampling
class Stats(service.ServiceCase):
    def test_each_detector_has_its_own_state(self):
        self.serve()
        target = self.start(*ONE_CORE, CONTENDED, 300)
        self.ctl("attach", target.pid, "--keep")
        self.wait_for(lambda: self.stats(target).get("memory_bound") == "ok")
        stats = self.stats(target)
        self.assertEqual((stats["sharing"], stats["findings"]), ("inconclusive", "unavailable"))


@machine.needs_sampling
@service.needs_root
class OtherWaysIn(service.ServiceCase):
    def assert_gate(self, *arguments, result, status):
        self.ctl(arguments[0], *self.to_json, "--fail-on", "false_sharing", *arguments[1:], status=status)
        self.assertEqual(self.report()["gate"]["result"], result)

    def ends_in_setuid(self):
        return "sh", "-c", f"{CLEAN} 0.5; exec {service.setuid_copy(self, CONTENDED)} 0.7"

    def test_attach_to_a_target_that_turns_setuid(self):
        self.assert_gate("attach", *PER_THREAD, self.start(*self.ends_in_setuid()).pid, result="inconclusive", status=1)
        self.assertIn("setuid", self.report()["gate"]["unchecked"]["sharing"])

    def test_the_service_runs_a_command_that_turns_setuid(self):
        self.serve()
        self.assert_gate("run", *PER_THREAD, "--", *self.ends_in_setuid(), result="inconclusive", status=1)
        self.assertIn("setuid", self.report()["gate"]["unchecked"]["sharing"])

    def test_an_idle_setuid_child_is_no_reason_for_doubt(self):
        script = f"{service.setuid_copy(self, shutil.which('sleep'))} 0.3; exec {shlex.join(BUSY)}"
        self.assert_gate("run", *PER_THREAD, "--", "sh", "-c", script, result="passed", status=0)

    def test_a_clean_cgroup(self):
        group = self.make_cgroup()
        self.start("awk", "BEGIN { for (;;) i++ }", preexec_fn=group.enter)
        self.assert_gate("attach", "--cgroup", group.path, "--duration", 1, result="passed", status=0)
