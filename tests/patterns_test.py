# SPDX-License-Identifier: GPL-2.0-only
"""Access patterns of real programs, on this machine. tests/unit/walk_test.c has the logic."""

import json
import re
import subprocess

from support import cli, machine, walks


@machine.needs_contention
class Patterns(cli.Case):
    def assert_told(self, name):
        walk, recording = walks.WALKS[name], self.scratch / "run.db"
        report = self.run_report(walk.build(self.scratch), walks.large_kib(), 1, options=["--record", recording])
        self.assertIsNone(walk.fault_in(report), report["findings"])
        finding = walks.memory_bound(report)[0]
        self.assertIn(f"{name}.c:{finding['accesses'][0]['line']}", finding["advice"])
        self.assertGreater(finding["cost"]["speedup"], 1)
        again = walks.memory_bound(json.loads(self.ctl("report", "--rejudge", recording, "--format", "json")[0]))[0]
        for key in "pattern", "stride_bytes", "run_bytes", "chain_length", "line_use", "advice":
            self.assertEqual(again[key], finding[key], key)
        return finding, " ".join(self.ctl("report", self.report_path)[0].split())

    def test_one_field_of_a_wide_struct(self):
        finding, text = self.assert_told("wide_struct")
        self.assertEqual((finding["stride_bytes"], finding["accesses"][0]["pattern"]), (224, "strided"))
        self.assertIn("uses 8 of each 64 bytes that it fetches: `balance`", text)

    def test_a_list_of_small_blocks(self):
        self.assertIn("many small blocks (struct node, 40 bytes each", self.assert_told("list")[1])

    def test_runs_behind_shuffled_pointers(self):
        self.assertAlmostEqual(self.assert_told("pointer_shuffle")[0]["run_bytes"], 128, delta=32)

    def test_a_load_that_the_compiler_gave_no_line_gets_that_of_its_use(self):
        walk, program = walks.WALKS["wide_struct"], self.scratch / "unlined"
        (line,) = walk.lines
        code = subprocess.check_output(["clang", "-O1", "-g", "-D_GNU_SOURCE", "-S", "-o-", walk.source], text=True)
        load = rf"(\t\.loc\t\d+) {line} .*\n(\t\w+\t\w*\(%.*\n)"
        code, count = re.subn(load, rf"\1 0 0\n\2\1 {line} 0\n", code)
        self.assertTrue(count)
        subprocess.run(["clang", "-x", "assembler", "-o", program, "-"], input=code, text=True, check=True)
        report = self.run_report(program, walks.large_kib(), 0.5)
        self.assertIsNone(walk.fault_in(report), report["findings"])
