# SPDX-License-Identifier: GPL-2.0-only
"""The simulated machine: whether it behaves like a real one, and what memwatch makes of its programs."""

import json
import statistics
import subprocess

from support import cli, corpus, marks
from support.workloads import BUILD

SIM = BUILD / "sim"


def simulate(*arguments):
    done = subprocess.run([SIM, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode in (0, 1) and not done.stderr, done
    return done.stdout.splitlines()


def typical(side, figure):
    return statistics.median(window[figure] for window in side["windows"])


class Likeness(cli.Case):
    """Each recording is of a real program on two cores, which tests/sim/compare.c has a script for."""

    def compare(self, name):
        real, simulated = map(json.loads, simulate("-r", corpus.unpack(name, self.scratch)))
        self.assertEqual((simulated["state"], simulated["findings"].keys()), ("ok", real["findings"].keys()))
        self.assertGreaterEqual(len(real["windows"]), 2)
        # Real traps are less even than simulated ones, and slower in a window than when they were measured.
        for figure, tolerance in ("hits", 0.1), ("handovers", 0.75), ("span_us", 0.5):
            self.assertAlmostEqual(typical(simulated, figure), typical(real, figure), msg=figure,
                                   delta=tolerance * typical(real, figure))
        return real, simulated

    def test_stalls_windows_and_verdicts_agree(self):
        for name in ("rust_adjacent_atomics", "rust_shared_counter", "silent_padded_atomic", "spear_increment",
                     "spear_reader_writer"):
            with self.subTest(name):
                real, simulated = self.compare(name)
                self.assertAlmostEqual(simulated["stall_share"], real["stall_share"], delta=0.15)
                for kind, cost in real["findings"].items():
                    self.assertAlmostEqual(simulated["findings"][kind], cost, delta=0.15)

    def test_a_load_that_a_real_core_overlaps_with_work_agrees_but_for_its_cost(self):
        real, simulated = self.compare("store_beside_reader")
        self.assertGreater(simulated["stall_share"], real["stall_share"])


class Scenarios(cli.Case):
    def assert_right(self, cores, only=None):
        names = only or simulate("-l")
        lines = simulate("-c", cores, *names)
        self.assertEqual(len(lines), len(names))
        self.assertEqual([line for line in lines if not line.startswith("right")], [])

    def test_on_2_cores(self):
        self.assert_right(2, only=[name for name in simulate("-l") if name != "sleepy-stores"])

    def test_few_bursts_on_2_cores_give_the_kind_if_not_the_whole_cost(self):
        (line,) = simulate("-c", 2, "sleepy-stores")
        self.assertIn(" found=false_sharing:", line)

    def test_on_8_cores(self):
        self.assert_right(8)

    def test_on_64_cores(self):
        self.assert_right(64)

    @marks.slow
    def test_on_512_cores(self):
        """Those that strain a limit of the detector. tests/bench/run simulated has the others."""
        self.assert_right(512, only=["slots-smt", "quiet-pairs", "hot-lock", "many-lines", "crowd-4", "read-only"])

    def test_hundreds_of_threads_that_queue_for_one_counter_all_count_as_users(self):
        (line,) = simulate("-c", 512, "-s", 100, "-d", 0.5, "shared-counter")
        self.assertTrue(line.startswith("right"), line)

    def test_lines_of_a_crowd_are_watched_until_two_of_their_users_run_at_once(self):
        (line,) = simulate("-c", 512, "-s", 9, "crowd-32")
        self.assertTrue(line.startswith("right"), line)

    def test_a_specimen_is_not_cleared_before_its_quiet_writer_and_its_reader_were_watched_together(self):
        (line,) = simulate("-c", 64, "-s", 5, "quiet-pairs")
        self.assertTrue(line.startswith("right"), line)

    def test_threads_that_mostly_sleep_are_not_cleared_in_their_absence(self):
        for cores, seed, name in (2, 3, "sleepy-pairs"), (512, 1, "sleepy-pairs"), (8, 6, "sleepy-stores"):
            (line,) = simulate("-c", cores, "-s", seed, name)
            self.assertTrue(line.startswith("right"), line)

    def test_a_seed_decides_the_run_whether_or_not_it_is_traced(self):
        first, other = simulate("-c", 8, "-n", 2, "crowd-4")
        self.assertEqual(simulate("-c", 8, "-ttt", "crowd-4")[-1], first)
        self.assertNotEqual(first.partition("true=")[2], other.partition("true=")[2])

    def test_a_miss_is_called_wrong(self):
        (line,) = simulate("-c", 2, "-d", 0.01, "slots-plain")
        self.assertTrue(line.startswith("WRONG:missed"), line)
