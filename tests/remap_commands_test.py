# SPDX-License-Identifier: GPL-2.0-only
"""fix --sharing, fix --undo, and run --fix with the method remap. Each workload checks its own sums as it ends."""

import ctypes
import json
import os
import re
import select
import shutil
import subprocess
import unittest
from pathlib import Path

from support import corpus, machine
from support.cli import CONTENDED, CTL, PATIENCE, TARGETS, UNTIL_TOLD, wait_until
from support.programs import ProgramCase
from support.repair import build_id_of, output_of, report_blaming, sites_in
from support.workloads import BUILD, SOURCES

HEAP = BUILD / "workloads/linear_regression"
TRIALS = TARGETS / "remap_trials"
SYS_USERFAULTFD = 323


def cannot_remap():
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 9):
        return "needs Linux 6.9"
    if re.search(r"^Seccomp:\t[^0]", Path("/proc/self/status").read_text(), re.M):
        return "the tests run under seccomp"
    fd = ctypes.CDLL(None).syscall(SYS_USERFAULTFD, 0)
    return "needs a userfaultfd" if fd < 0 else os.close(fd)


def thread_names(pid):
    return [path.read_text().strip() for path in Path(f"/proc/{pid}/task").glob("*/comm")]


def report_on(program, shift=0):
    """Blames the locked additions, as binutils sees them."""
    listing = output_of("objdump", "-d", "-F", "-w", "-j", ".text", program)
    start = re.search(r"^(\w+) <.*> \(File Offset: (\w+)\):", listing, re.M)
    shift += int(start[2], 16) - int(start[1], 16)
    instructions = [{"path": str(program), "build_id": build_id_of(program), "offset": hex(int(at, 16) + shift)}
                    for at in re.findall(r"^ *(\w+):\t.*\tlock x?add", listing, re.M)]
    repair = {"method": "remap", "instructions": instructions}
    finding = {"id": "1", "kind": "false_sharing", "process": program.name[:15], "repair": repair}
    return {"schema": 1, "findings": [finding]}


def report_with_two_methods():
    report = report_on(TRIALS)
    report["findings"] += [{**report_blaming(sites_in(TRIALS, "blamed"))["findings"][0], "id": "2"}]
    return report


class Recorded(ProgramCase):
    def test_what_no_program_file_would_change_is_the_reason(self):
        """These recordings' programs are absent, so their instructions are unknown too."""
        for name, reason in (("postgres_xid_scan", "several processes"), ("own_stack", "a stack"),
                             ("openmp_large", "more pages"), ("ccbench_independent", "no instruction")):
            with self.subTest(name):
                (finding,) = corpus.rejudge(corpus.unpack(name, self.scratch))["findings"]
                self.assertIsNone(finding["repair"]["live"])
                self.assertIn(reason, finding["repair"]["live_reason"])

    def test_an_absent_program_is_not_said_to_lack_a_build_id(self):
        (finding,) = corpus.rejudge(corpus.unpack("histogram", self.scratch))["findings"]
        self.assertIn("no file that could be read", finding["repair"]["reason"])


@machine.needs_contention
@unittest.skipIf(cannot_remap(), cannot_remap())
class RemapCase(ProgramCase):
    def assert_measured(self, remap):
        """Whether it gains depends on where the host puts the CPUs."""
        self.assertIn((remap["kept"], remap["refusal"]), [(True, None), (False, "no_gain")], remap)
        self.assertEqual(remap["gain"]["verdict"] == "faster", remap["kept"])
        self.assertLessEqual(remap["gain"]["speedup_low"], remap["gain"]["speedup_high"])
        self.assertGreaterEqual(remap["groups"], 2)


class Live(RemapCase):
    def begin(self, program):
        target = self.start(program, UNTIL_TOLD, stdin=subprocess.PIPE)
        wait_until(lambda: len(os.listdir(f"/proc/{target.pid}/task")) > 2)
        return target

    def fix(self, target, *options):
        ctl = self.start(CTL, "fix", target.pid, "--budget", 10, *self.to_json, *options)
        _, err = ctl.communicate(timeout=PATIENCE)
        self.assertEqual(err, "")
        return ctl.returncode, self.report()

    def repair_and_undo(self, program, storage):
        target = self.begin(program)
        status, result = self.fix(target, "--sharing")
        self.assertEqual(result["findings"][0]["object"]["storage"], storage)
        self.assert_measured(result["remap"])
        kept = result["remap"]["kept"]
        self.assertEqual(status, 0 if kept else 1)
        if kept:
            status, result = self.fix(target, "--sharing")
            self.assertEqual((status, result["earlier_repair"], result["findings"]), (0, "in_place", None))
            self.ctl("attach", target.pid, "--duration", 0.1, *self.to_json)
            self.assertIn(f"fix {target.pid} --undo", " ".join(self.report()["warnings"]))
        status, result = self.fix(target, "--undo")
        self.assertEqual((status, result["earlier_repair"] == "in_place"), (0, kept))
        self.assertNotEqual(self.fix(target, "--undo")[1]["earlier_repair"], "in_place")
        self.finish(target)

    def test_globals(self):
        self.repair_and_undo(CONTENDED, "global")

    def test_the_heap(self):
        self.repair_and_undo(HEAP, "heap")

    def test_a_dry_run_changes_nothing(self):
        target = self.begin(CONTENDED)
        maps = Path(f"/proc/{target.pid}/maps")
        before = maps.read_text(), thread_names(target.pid)
        status, result = self.fix(target, "--sharing", "--dry-run")
        self.assertEqual((status, *map(result["remap"].get, ("kept", "refusal", "gain"))), (0, False, None, None))
        offsets = [{place["offset"] for place in report["findings"][0]["repair"]["instructions"]}
                   for report in (result, report_on(CONTENDED))]
        self.assertEqual(*offsets)
        self.assertIn("nothing to undo", self.ctl("fix", target.pid, "--undo")[0])
        self.assertEqual((maps.read_text(), thread_names(target.pid)), before)
        self.finish(target)

    def test_what_is_out_of_reach_is_left(self):
        cases = ("ccbench_true_share", 0, "same bytes"), ("ccbench_bitmask", 0, "same bytes"), ("own_stack", 1, "stack")
        for name, expected, reason in cases:
            with self.subTest(name):
                target = self.begin(BUILD / "workloads" / name)
                status, result = self.fix(target, "--sharing")
                repair = result["findings"][0]["repair"]
                self.assertEqual((status, result["remap"]), (expected, None))
                self.assertEqual((repair["live"], repair["method"]), (None, None))
                self.assertIn(reason, repair["live_reason"])
                self.assertNotIn("memwatch-agent", thread_names(target.pid))
                self.finish(target)

    def test_sharing_that_is_left_is_not_called_absent(self):
        cases = ((TRIALS, "shared", "shared memory"), (TRIALS, "file", "from a file"),
                 (TARGETS / "shapes", "readers", "may sleep on"))
        for program, way, reason in cases:
            with self.subTest(way):
                self.set_environment(WAY=way)
                target = self.begin(program)
                out, _ = self.ctl("fix", target.pid, "--sharing", "--budget", 10, status=1)
                self.assertRegex(" ".join(out.split()), f"Left: [^.]*{reason}.* is out of reach")
                self.finish(target)

    def test_a_program_without_a_build_id_can_be_repaired_only_live(self):
        target = self.begin(self.compile(SOURCES / "ccbench_independent.c", "-Wl,--build-id=none"))
        _, result = self.fix(target, "--sharing", "--dry-run")
        repair = result["findings"][0]["repair"]
        self.assertEqual((repair["live"], repair["method"], result["remap"]["refusal"]), ("remap", None, None))
        self.assertIn("no build id", repair["reason"])
        self.finish(target)


class InANewRun(RemapCase):
    def blaming(self, report):
        blame = self.scratch / "blame.json"
        blame.write_text(json.dumps(report))
        return ["run", "--fix", blame, *self.to_json, "--"]

    def repair(self, report, *command, **how):
        return self.ctl(*self.blaming(report), *command, **how)

    def assert_repaired(self, report, *command):
        """A run gets longer only if it ended before the attempt did."""
        for seconds in 1.5, 6, 24:
            self.repair(report, *command, seconds)
            (outcome,) = [each for each in self.report()["repairs"] if each["method"] == "remap"]
            if "ended before" not in (outcome["problem"] or ""):
                break
        self.assert_measured(outcome["remap"])
        self.assertEqual(outcome["remap"]["processes"], outcome["remap"]["kept"])
        self.assertIn("Measured:", self.ctl("report", self.report_path)[0])

    def test_globals_of_a_descendant(self):
        self.assert_repaired(report_on(CONTENDED), "sh", "-c", '"$0" "$1" || exit', CONTENDED)

    def test_the_heap_from_a_real_report(self):
        self.find(HEAP)
        self.assert_repaired(self.report(), HEAP)

    def test_a_static_program(self):
        program = self.compile(SOURCES / "ccbench_independent.c", "-static", "-Wl,--build-id")
        self.find(program)
        self.assert_repaired(self.report(), program)

    def test_beside_another_method(self):
        self.assert_repaired(report_with_two_methods(), TRIALS)
        other = self.report()["repairs"][1]
        self.assertEqual((other["method"], other["blocks"], other["problem"]), ("isolate", 1, None))

    def test_a_foiled_attempt_is_made_again(self):
        for way in "idle", "protect":
            with self.subTest(way):
                self.set_environment(WAY=way)
                ctl = self.start(CTL, *self.blaming(report_on(TRIALS)), TRIALS, UNTIL_TOLD, stdin=subprocess.PIPE)
                select.select([ctl.stdout], [], [], PATIENCE)
                self.assertIn("again", self.finish(ctl)[0])

    def test_seccomp_stops_the_command_unless_another_repair_remains(self):
        def run_confined(report, status):
            confined = TARGETS / "confined", "filter-reboot", "exec"
            return self.finish(self.start(*confined, CTL, *self.blaming(report), TRIALS, 0.05), status)

        self.assert_one_line(run_confined(report_on(TRIALS), 1), "its repair is to remap bytes", "seccomp")
        run_confined(report_with_two_methods(), 0)
        remap, other = self.report()["repairs"]
        self.assertIn("seccomp", remap["problem"])
        self.assertEqual((other["blocks"], other["problem"]), (1, None))

    def test_a_wrong_offset_does_no_harm(self):
        for shift in 1, 3, 1 << 40:
            with self.subTest(shift):
                self.repair(report_on(CONTENDED, shift), CONTENDED, 0.4)
                (outcome,) = self.report()["repairs"]
                self.assertFalse(outcome["remap"]["kept"])
                self.assertTrue(outcome["problem"])

    def test_another_build_is_left_alone(self):
        report = report_on(CONTENDED)
        self.assert_one_line(self.repair(report, TARGETS / "queue", status=1), "it is about ccbench")
        for place in report["findings"][0]["repair"]["instructions"]:
            place["build_id"] = "ab" * 20
        self.assert_one_line(self.repair(report, CONTENDED, status=1), "has been rebuilt")
        for place in report["findings"][0]["repair"]["instructions"]:
            place["path"] = "/absent"
        self.repair(report, "sh", "-c", '"$0" 0.3', shutil.copy(CONTENDED, self.scratch))
        self.assertIn("no process was seen", self.report()["repairs"][0]["problem"])
