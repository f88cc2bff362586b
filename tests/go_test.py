# SPDX-License-Identifier: GPL-2.0-only
"""Go programs: their names, goroutines that change threads, and fixes that compile."""

import os
import random
import re
import shutil
import subprocess
import unittest

from support import cli, machine, workloads
from support.programs import TARGET_SOURCES, ProgramCase, fields_of

SOURCES = TARGET_SOURCES / "go"
# Another Go can be tried by putting it first in PATH.
ENVIRONMENT = {"GOCACHE": str(workloads.CACHE / "go"), "GOPROXY": "off", "GOTOOLCHAIN": "local", "GOFLAGS": ""}
STRIP = "-ldflags=-s -w"


def lines_with(source, mark):
    return {number for number, line in enumerate(source.read_text().splitlines(), 1) if line.endswith(f"// {mark}")}


@machine.needs_contention
@unittest.skipUnless(shutil.which("go"), "go is not installed")
class Go(ProgramCase):
    def setUp(self):
        super().setUp()
        self.set_environment(RUN_S=cli.PATIENCE, **ENVIRONMENT)

    def build(self, name, *flags, more=()):
        self.source = self.scratch / name
        if not self.source.exists():
            shutil.copy(SOURCES / name, self.source)
        subprocess.run(["go", "build", "-o", "program", *flags, name, *more], cwd=self.scratch, check=True)
        return self.scratch / "program"

    def assert_lines(self, finding, mark):
        """Of the writes, since a closure that lies beside the data may be read from anywhere."""
        places = {(os.path.basename(each["file"]), each["line"]) for each in finding["accesses"]
                  if each["op"] != "read"}
        self.assertTrue(places)
        self.assertLessEqual(places, {(self.source.name, line) for line in lines_with(self.source, mark)})

    def assert_patch_works(self, finding):
        """The source is as it was afterwards."""
        fix, before = finding["fix"], self.source.read_text()
        self.assertTrue(fix["patch"], fix["patch_missing"])
        subprocess.run(["patch", "-sp1", "--fuzz=0"], input=fix["patch"], cwd=fix["patch_directory"], text=True,
                       check=True)
        self.assertEqual(subprocess.check_output(["gofmt", "-d", self.source], text=True), "")
        subprocess.run(["go", "build", "-o", "patched", self.source.name], cwd=self.scratch, check=True)
        status = (self.scratch / "program").stat()
        self.source.write_text(before)
        os.utime(self.source, ns=(status.st_atime_ns, status.st_mtime_ns))

    def test_shards_of_a_map(self):
        finding = self.find(self.build("shard_map.go"))
        self.assertEqual({each["field"] for each in finding["accesses"] if each["op"] == "write"}, {"shard.guard"})
        self.assertEqual((finding["language"], finding["fix"]["shape"]), ("go", "separate_allocations"))
        self.assertRegex(finding["repair"]["live_reason"], "^Go places")
        self.assertEqual((finding["object"]["storage"], finding["object"]["type"]), ("heap", "main.shard"))
        line = int(finding["object"]["allocated_at"].removeprefix("shard_map.go:"))
        self.assertIn("new(shard)", self.source.read_text().splitlines()[line - 1])
        self.assert_lines(finding, "HOT")
        self.assertIn("`_ [32]byte` at the end of `shard`", finding["advice"])
        self.assert_patch_works(finding)
        pasted, count = re.subn(r"(?ms)^type shard struct \{.*?^\}\n", lambda _: finding["fix"]["code"],
                                self.source.read_text())
        self.assertEqual(count, 1)
        self.source.write_text(pasted)
        self.build("shard_map.go")

    def test_layouts(self):
        program = self.build("shapes.go")
        cases = [
            ("fields", "fields", "independent_fields", "heap", r"stats\.(reads|writes)"),
            ("pointers", "count", "independent_fields", "heap", r"worker\.(done|bytes)"),
            ("generic", "generic", "independent_fields", "heap", r"box\.(in|out)"),
            ("slice", "slice", "thread_slots", "heap", r"counters\[[01]?\]"),
            ("array", "run", "thread_slots", "global", r"perCPU\[[01]\]\.done"),
            ("pool", "pool", "thread_slots", "heap", r"worker\.done"),
            ("captured", "captured", "separate_variables", "heap", "left|middle|right"),
            ("globals", "globals", "separate_variables", "global", "count[ABC]"),
            ("checked", "checked", "read_mostly_beside_hot", "heap", r"apart\.lanes\[0?\]\.n"),
        ]
        for mode, mark, shape, storage, field in cases:
            with self.subTest(mode):
                finding = self.find(program, mode)
                self.assertEqual((finding["fix"]["shape"], finding["object"]["storage"]), (shape, storage))
                for access in finding["accesses"]:
                    if access["op"] != "read":
                        self.assertRegex(access["field"], f"^({field})$")
                self.assert_lines(finding, mark)
                self.assert_patch_works(finding)

    def test_a_counter(self):
        finding = self.find(self.build("shapes.go"), "counter", kind="true_sharing")
        self.assertEqual((finding["object"]["name"], finding["fix"]["shape"]), ("requests", "hot_counter"))
        with self.source.open("a") as source:
            source.write(finding["fix"]["code"])
        self.build("shapes.go")

    def test_goroutines_that_change_threads(self):
        """The scheduler's own lock may be found too."""
        ctl = self.start(cli.CTL, "run", *self.to_json, *cli.HEARING_TWICE, "--", self.build("shapes.go"), "hop")
        self.hear(ctl, "in main.hop.func1")
        ctl.terminate()
        self.finish(ctl, 128 + 15)
        (finding,) = [each for each in workloads.sharing_in(self.report()) if "worker.done" in fields_of(each)]
        self.assertEqual(finding["kind"], "false_sharing")
        owners = {(access["offset"], access["tid"]) for access in finding["accesses"]}
        self.assertEqual(len(owners), len(dict(owners)), "a slot is shown on two threads")

    def test_one_goroutine_that_changes_threads(self):
        self.set_environment(RUN_S=1.5)
        for finding in workloads.sharing_in(self.run_report(self.build("shapes.go"), "hopone")):
            self.assertNotIn("worker.done", fields_of(finding))

    def test_a_stripped_program(self):
        finding = self.find(self.build("shapes.go", STRIP), "shards")
        self.assert_lines(finding, "shards")
        writes = [access for access in finding["accesses"] if access["op"] != "read"]
        self.assertEqual({access["function"] for access in writes}, {"main.(*shard).get"})
        self.assertIn("sync.(*RWMutex).RUnlock", {access["via"] for access in writes})
        self.assertEqual({access["callers"][1]["function"] for access in writes if access["callers"]},
                         {"main.repeat.func1"})
        self.assertEqual((finding["object"]["storage"], fields_of(finding)), ("heap", {None}))

    def test_a_program_with_c_in_it(self):
        """The C linker leaves the table of functions no section, and the heap comes from the C library."""
        (self.scratch / "with_c.go").write_text('package main\n\nimport "C"\n')
        finding = self.find(self.build("shapes.go", "-buildmode=pie", STRIP, more=["with_c.go"]), "shards")
        self.assert_lines(finding, "shards")
        self.assertEqual((finding["object"]["storage"], finding["object"]["allocated_at"]), ("heap", None))

    def test_a_damaged_table_of_functions(self):
        program, recording = self.build("shapes.go", STRIP), self.scratch / "recording.db"
        self.find(program, "shards", options=["--record", recording])
        sections = subprocess.check_output(["readelf", "-SW", program], text=True)
        start, size = (int(word, 16) for word in re.search(r"\.gopclntab +\w+ +\w+ (\w+) (\w+)", sections).groups())
        whole, status, dice = program.read_bytes(), program.stat(), random.Random(1)
        for spared, one_in in [(0, 4), (72, 4), (72, 64), (size // 4, 16), (size // 2, 16)]:
            damaged = bytearray(whole)
            for at in dice.sample(range(start + spared, start + size), (size - spared) // one_in):
                damaged[at] = dice.choice([0, 1, 0x7f, 0x80, 0xff])
            program.write_bytes(damaged)
            os.utime(program, ns=(status.st_atime_ns, status.st_mtime_ns))
            self.ctl("report", "--rejudge", *self.to_json, recording)
            self.assertNotIn("reads the debug info", self.the_finding(self.report())["debug_info_missing"] or "")
