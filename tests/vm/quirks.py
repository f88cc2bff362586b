# SPDX-License-Identifier: GPL-2.0-only
"""Where Intel's cores differ, and what happens when their counters are short. For a FindingCase."""

import contextlib
import sqlite3
import tempfile
from pathlib import Path

from case import PARAMETERS
from findings import LONG_PLAYER, PLAYER

# That of every sample in frequency mode: see pmu/pmu_counters.c.
PERIOD = 10000


class SourceTests:
    def test_locked_loads_count_once_whether_or_not_the_precise_event_sees_them(self):
        self.load("skylake")
        for seen in (0, 1):
            self.guest.run(f"echo {seen} >{PARAMETERS}/snoops_count_locked")
            script, report = self.watch_player(player="player -l 60 0 1")
            self.assertEqual(report["samples"]["hitm"], script.hitm, report)
            self.assertEqual(self.the_false_sharing(report, "pebs", "module")["hitm"], script.hitm)

    def test_lunar_lake_has_hitm_from_outside_the_l3_and_none_for_clean_lines(self):
        self.load("lunar_lake")
        script, report = self.watch_player(player="player -c 60 0 1")
        self.assert_hitm_finding(script, report, "pebs", "module")
        # The precise event has taken samples of its own, and the timer may add a few.
        self.assertGreaterEqual(report["samples"]["loads"], script.loads + script.count("local_hitm"))
        _, report = self.watch_player(player="player -r 60 0 1")
        self.assertEqual((report["samples"]["hitm"], report["findings"]), (0, []))

    def test_sierra_forest_takes_no_forward_for_remote_dram(self):
        self.load("sierra_forest")
        self.assert_hitm_finding(*self.watch_player(), "pebs", "module")
        script, report = self.watch_player(player="player -r 60 0 1")
        levels = report["samples"]["load_levels"]
        self.assertEqual((levels["remote_cache"], levels.get("remote_dram", 0)), (script.count("remote_forward"), 0))


class ShortageTests:
    def test_stores_are_sampled_while_counter_0_is_held(self):
        self.load("granite_rapids")
        self.hold_counters(0b1)
        for transport in ("module", "bpf", "perf"):
            script, report = self.watch_player(f"--transport {transport} --record run.db")
            # The report's count also has the stores that the timer happens to find.
            stores = self.take_recorded("SELECT count(*) FROM accesses WHERE origin = 'hardware' AND op = 'write'")
            self.assertEqual(stores, [script.stores], transport)
            self.assertGreaterEqual(report["samples"]["stores"], script.stores, transport)
            self.assertIn("holds counter 0", " ".join(report["warnings"]))
            self.assert_hitm_finding(script, report, "pebs", transport)

    def test_flags_of_loads_stand_in_for_a_hitm_event_without_a_counter(self):
        """Only the loads can use the upper four counters."""
        self.load("icelake")
        self.hold_counters(0b1111)
        script, report = self.watch_player(player=LONG_PLAYER)
        self.assertEqual(report["samples"]["hitm"], script.hitm, report)
        self.assert_went_without_counter(report, "stores")

    def test_pebs_without_a_counter_is_no_clean_result(self):
        self.load("skylake", module=False)
        self.hold_counters()
        self.assert_went_without_counter(self.watch_player("--transport perf", LONG_PLAYER)[1], "loads")

    def take_recorded(self, query):
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "run.db")
        path.write_bytes(self.guest.fetch("run.db"))
        self.guest.run("rm run.db")
        with contextlib.closing(sqlite3.connect(path)) as recording:
            return [value for (value,) in recording.execute(query)]

    def recorded_periods(self, transport, player):
        self.watch_player(f"--transport {transport} --record run.db", player)
        return self.take_recorded("SELECT period FROM samples WHERE period")

    def test_samples_of_multiplexed_events_stand_for_more(self):
        """Three events take turns on one counter, so a sample stands for about three periods."""
        self.load("skylake", module=False)
        # A thread's event on one CPU is idle while the thread is on another, and that is no multiplexing.
        self.assertLess(min(self.recorded_periods("perf", PLAYER)), 1.2 * PERIOD)
        self.hold_counters(0b1110)
        for transport in ("bpf", "perf"):
            periods = self.recorded_periods(transport, "player 800 0 1")
            self.assertGreater(sum(periods) / len(periods), 1.5 * PERIOD, transport)
