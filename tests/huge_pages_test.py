# SPDX-License-Identifier: GPL-2.0-only
"""fix --huge-pages, and run --fix with huge pages. tests/unit/collapse_test.c has the kinds of memory."""

import ctypes
import json
import subprocess
import unittest
from pathlib import Path

from support import cgroup, evidence, machine, tables
from support.cli import CTL, PATIENCE, Case, wait_until
from support.repair import sites_in
from support.tables import MIB, PROGRAM

PR_SET_THP_DISABLE = 41
SMALL_MIB = 32
needs_collapse = unittest.skipIf(tables.cannot_collapse(), tables.cannot_collapse())
needs_no_limit = unittest.skipIf(cgroup.is_memory_limited(), "the library advises nothing under a memory limit")
needs_limit = unittest.skipUnless(cgroup.memory_parent(), "no cgroup with a memory limit can be made")


def beyond_the_cache_mib():
    sizes = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    return max([128, *(2 * int(path.read_text().rstrip("K\n")) >> 10 for path in sizes)])


def turn_huge_pages_off():
    ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)


class TableCase(Case):
    def start_table(self, *command, **how):
        process = self.start(*command, stdin=subprocess.PIPE, **how)
        tables.hear(process)
        return process


@machine.needs_sampling
@needs_collapse
class Live(TableCase):
    def fix(self, target, *options, status=0):
        def check(seconds):
            ctl = self.start(CTL, "fix", target.pid, "--huge-pages", "--duration", seconds, "--budget", 5, *options)
            out, err = ctl.communicate(timeout=PATIENCE)
            if "cannot tell which memory" in err:
                raise evidence.Undecided(err)
            self.assertEqual(ctl.returncode, status, err)
            return out

        return evidence.with_enough_time(check, 0.4)

    def collapse_of(self, target, *options, **how):
        self.fix(target, *options, *self.to_json, **how)
        (collapse,) = self.report()["collapses"]
        return collapse

    def test_a_dry_run_and_then_the_repair(self):
        size = beyond_the_cache_mib() * MIB
        target = self.start_table(PROGRAM, "block", size // MIB)
        tables.tell(target, PATIENCE)
        resident = tables.anonymous_bytes(target.pid)
        planned = self.collapse_of(target, "--dry-run")
        self.assertAlmostEqual(planned["collapsed_bytes"], size, delta=4 * MIB)
        self.assertEqual((tables.huge_bytes(target.pid), planned["after"], self.report()["seconds"]), (0, None, None))

        self.assertRegex(self.fix(target), r"(?s)Collapsed .* into huge pages.*Extra memory: .*Before: .*After: ")
        self.assertGreater(tables.huge_bytes(target.pid), 0.9 * size)
        self.assertLess(tables.anonymous_bytes(target.pid) - resident, 2 * MIB)

    @needs_limit
    def test_it_keeps_away_from_a_cgroups_limit(self):
        mib, limit = beyond_the_cache_mib(), self.enterContext(cgroup.MemoryLimit())
        limit.set((mib + 8 + mib // 32) * MIB)
        target = self.start_table(*limit.prefix, PROGRAM, "block", mib)
        tables.tell(target, PATIENCE)
        collapse = self.collapse_of(target, status=1)
        self.assertEqual(self.report()["stopped_by"], "cgroup_limit")
        self.assertEqual((collapse["collapsed_bytes"], tables.huge_bytes(target.pid)), (0, 0))
        self.assertAlmostEqual(collapse["left_bytes"]["cgroup_limit"], mib * MIB, delta=4 * MIB)

    @needs_limit
    def test_under_a_limit_nothing_grows_however_far_that_is(self):
        mib, limit = beyond_the_cache_mib(), self.enterContext(cgroup.MemoryLimit())
        limit.set(2 * mib * MIB)
        target = self.start_table(*limit.prefix, PROGRAM, "gappy", mib)
        tables.tell(target, PATIENCE)
        collapse = self.collapse_of(target, status=1)
        self.assertEqual((collapse["collapsed_bytes"], tables.huge_bytes(target.pid)), (0, 0))
        self.assertGreater(collapse["left_bytes"]["sparse"], mib * MIB // 2)

    def test_refusals(self):
        unwilling = self.start("sleep", PATIENCE, preexec_fn=turn_huge_pages_off)
        self.assert_one_line(self.ctl("fix", unwilling.pid, "--huge-pages", status=1), "PR_SET_THP_DISABLE")
        willing = self.start("sleep", PATIENCE)
        powerless = self.start("setpriv", "--bounding-set", "-sys_nice", CTL, "fix", willing.pid, "--huge-pages")
        self.assert_one_line(self.finish(powerless, 1), "CAP_SYS_NICE")
        self.assert_one_line(self.ctl("fix", unwilling.pid, "--huge-pages", "--numa", status=2), "one at a time")


@machine.needs_sampling
@needs_collapse
class FromTheStart(TableCase):
    def blame(self, function=None, storage="heap"):
        sites = [{"calls": calls} for calls in sites_in(PROGRAM, function)] if function else []
        finding = {"id": "1", "kind": "memory_bound", "process": PROGRAM.name, "object": {"storage": storage}}
        path = self.scratch / "blame.json"
        finding["repair"] = {"method": "huge_pages", "sites": sites}
        path.write_text(json.dumps({"schema": 1, "findings": [finding]}))
        return path

    def repair(self, blame, layout, prefix=(), mib=SMALL_MIB, wanted_mib=0):
        """How much is in huge pages once that is `wanted_mib`, and the outcome."""
        ctl = self.start_table(CTL, "run", "--fix", blame, *self.to_json, "--", *prefix, PROGRAM, layout, mib)
        pid = tables.table_below(ctl)
        wait_until(lambda: tables.huge_bytes(pid) >= wanted_mib * MIB)
        huge = tables.huge_bytes(pid)
        self.finish(ctl)
        return huge, self.report()["repairs"][0]

    @needs_no_limit
    def test_each_way_to_get_a_large_block(self):
        for layout in "block", "zeroed", "aligned", "populated", "grown":
            with self.subTest(layout):
                huge, outcome = self.repair(self.blame(f"make_{layout}"), layout)
                self.assertGreaterEqual(huge, SMALL_MIB * MIB * (0.25 if layout == "grown" else 0.75))
                self.assertTrue(outcome["blocks"] and not outcome["problem"], outcome)

    @needs_no_limit
    def test_other_sites_are_left_alone(self):
        huge, outcome = self.repair(self.blame("make_zeroed"), "block")
        self.assertEqual((huge, outcome["blocks"]), (0, 0))

    def test_globals_and_small_blocks_are_collapsed(self):
        for layout, storage in ("global", "global"), ("nodes", "heap"):
            with self.subTest(layout):
                _, outcome = self.repair(self.blame(storage=storage), layout, wanted_mib=SMALL_MIB - 4)
                self.assertGreaterEqual(outcome["collapsed_bytes"], (SMALL_MIB - 6) * MIB)
                self.assertIn("collapsed into huge pages", self.ctl("report", self.report_path)[0])

    @needs_limit
    @needs_no_limit
    def test_a_block_that_could_outgrow_the_limit_stays_small(self):
        limit = self.enterContext(cgroup.MemoryLimit())
        limit.set(100 * MIB)
        huge, outcome = self.repair(self.blame("make_sparse"), "sparse", limit.prefix, mib=128)
        self.assertEqual((huge, outcome["blocks"]), (0, 0))
        self.assertIn("cgroup's memory limit", outcome["problem"])

    @needs_limit
    def test_under_a_limit_a_large_block_is_collapsed_instead(self):
        limit = self.enterContext(cgroup.MemoryLimit())
        limit.set(1024 * MIB)
        command = ["run", "--fix", self.blame("make_block"), *self.to_json, "--", PROGRAM, "block", SMALL_MIB]
        ctl = self.start_table(*limit.prefix, CTL, *command)
        wait_until(lambda: tables.huge_bytes(tables.table_below(ctl)) >= SMALL_MIB * MIB // 2)
        self.finish(ctl)
        (outcome,) = self.report()["repairs"]
        self.assertTrue(outcome["collapsed_bytes"] and not outcome["blocks"], outcome)

    def test_a_process_with_a_conflicting_stride_is_not_collapsed(self):
        path = self.blame()
        report = json.loads(path.read_text())
        columns = {"id": "2", "pattern": "strided", "stride_bytes": 8192, "set_conflicts": True, "repair": {}}
        report["findings"].append(report["findings"][0] | columns)
        path.write_text(json.dumps(report))
        self.assert_one_line(self.ctl("run", "--fix", path, PROGRAM, status=1), "stride conflicts")

    def test_huge_pages_that_are_turned_off_stay_off(self):
        refused = self.ctl("run", "--fix", self.blame("make_block"), PROGRAM, status=1, preexec_fn=turn_huge_pages_off)
        self.assert_one_line(refused, "PR_SET_THP_DISABLE")
