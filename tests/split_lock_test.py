# SPDX-License-Identifier: GPL-2.0-only
"""A split lock stalls the whole machine, so only one test makes any, and only a few hundred."""

import json
import re
import subprocess

from recording_test import query
from support import machine
from support.cli import TARGETS, Case
from support.perf_data import L1, LOCKED, Recording, Sample
from support.programs import marked_line

PROGRAM = TARGETS / "split_lock"
BASE = 0x5555_0000_0000


def tool(*command):
    return subprocess.check_output([*command, PROGRAM], text=True)


class SplitCase(Case):
    def assert_names_it(self, report):
        finding = self.the_finding(report, "split_lock")
        (access,) = finding["accesses"]
        self.assertEqual((access["field"], access["offset"], access["size"]), ("header.sequence", 60, 8))
        self.assertEqual(f"split_lock.c:{access['line']}", marked_line("split_lock.c", "split"))
        self.assertIn("`header.sequence` at an address that is a multiple of 8", finding["advice"])


class Recorded(SplitCase):
    def report_on(self, offset, path=PROGRAM, status=0):
        header = int(re.search(r"^(\w+) b header$", tool("nm"), re.M)[1], 16)
        ip = int(re.search(r"^ *(\w+):.*lock incq", tool("objdump", "--disassemble=advance"), re.M)[1], 16)
        with open(self.scratch / "perf.data", "wb") as out, Recording(out) as recording:
            recording.comm(100, "split_lock")
            segments = re.findall(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) (...)", tool("readelf", "-lW"))
            for start, address, size, flags in segments:
                recording.mmap(100, BASE + int(address, 16), int(size, 16), str(path), offset=int(start, 16),
                               prot=flags.lower().replace("e", "x"))
            recording.samples(Sample(100, 100, 0, 1000 + i, BASE + ip, BASE + header + offset, 900, source=L1 | LOCKED)
                              for i in range(200))
        self.ctl("report", out.name, *self.to_json, "--fail-on", "split_lock", status=status)
        return self.report()

    def test_it_names_the_field_and_the_line(self):
        self.assert_names_it(self.report_on(60, status=3))
        self.assertIn("its 8 bytes start at byte 60", " ".join(self.ctl("report", self.report_path)[0].split()))

    def test_one_that_ends_with_its_line_is_none(self):
        self.assertEqual(self.report_on(56)["findings"], [])

    def test_without_the_program_its_width_is_unknown(self):
        report = self.report_on(62, "/no/such/program", status=1)
        self.assertEqual((report["findings"], report["detectors"]["split_locks"]["state"]), ([], "inconclusive"))


@machine.needs_sampling
class Live(SplitCase):
    def test_aligned_ones_are_none(self):
        report = self.run_report(PROGRAM, "whole", 1, options=["--budget", 100])
        self.assertEqual((report["findings"], report["detectors"]["split_locks"]["state"]), ([], "ok"))

    def test_a_few_hundred_are_found_and_recorded(self):
        recording = self.scratch / "run.db"
        self.run_report(PROGRAM, "split", 400, options=["--record", recording, "--budget", 100])
        if not query(recording, "SELECT 1 FROM accesses WHERE origin = 'timer' AND function = 'advance' AND address"):
            self.skipTest("400 split locks are so brief that the timer has interrupted none")
        self.assert_names_it(self.report())
        self.assert_names_it(json.loads(self.ctl("report", "--rejudge", recording, "--format", "json")[0]))
