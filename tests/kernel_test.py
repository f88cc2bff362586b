# SPDX-License-Identifier: GPL-2.0-only
"""Sharing inside the kernel, and where a program's time there goes. tests/vm/kernel.py has the module's part."""

import json
import os
import re
import subprocess
import unittest
from pathlib import Path

from rejudge_test import stream_of
from support import evidence, machine
from support.cli import CTL, TARGETS, UNTIL_TOLD
from support.perf_data import STORE, Recording, Sample
from support.programs import ProgramCase, marked_line, place_of
from support.service import AS_NOBODY, ServiceCase, needs_root

CALLS = TARGETS / "system_calls"
KERNEL_ADDRESS = re.compile(r"ff[0-9a-f]{14}", re.I)
# In LEB128, as a recording would have it: ten bytes, of which the last two hold the address's top byte.
STORED_KERNEL_ADDRESS = re.compile(rb"[\x80-\xff]{8}\xff\x01")
OPEN_FILES_COUNT = {"file.f_count", "file.f_ref"}

needs_kernel = unittest.skipIf(machine.cannot_see_kernel(), machine.cannot_see_kernel())


def addresses_in(json_text):
    """Ids are as long, and may start like one."""
    return KERNEL_ADDRESS.findall(re.sub(r'"(id|site)": ?"\w+"', "", json_text))


def of_open_file(report):
    return [finding for finding in report["findings"] if finding["object"]["type"] == "struct file"]


@needs_kernel
@machine.needs_contention
class Live(ProgramCase):
    def watch(self, call, how="shared", options=()):
        return self.run_until_found(CALLS, call, how, UNTIL_TOLD, options=options)

    def assert_names_the_count(self, report, call):
        (finding,) = of_open_file(report)
        self.assertEqual((finding["object"]["storage"], finding["fix"]["shape"]), ("kernel", "one_descriptor"))
        counting = [access for access in finding["accesses"] if access["field"] in OPEN_FILES_COUNT]
        self.assertIn("fput", {access["function"] for access in counting}, finding)
        self.assertEqual({place_of(access["origin"]) for access in counting}, {marked_line("system_calls.c", call)})
        self.assertIn(marked_line("system_calls.c", call),
                      {place_of(caller) for access in counting for caller in access["callers"] if caller["file"]})
        self.assertEqual({access["entry"] for access in counting}, {call})
        self.assertEqual(addresses_in(self.report_path.read_text()), [])
        return finding

    def test_one_descriptor_through_each_transport(self):
        for transport in ["perf"] + ["bpf"] * (not machine.cannot_use_bpf()):
            with self.subTest(transport):
                finding = self.assert_names_the_count(self.watch("poll", options=["--transport", transport]), "poll")
                self.assertEqual(finding["role"], "reference_count")

    def test_a_line_joins_processes(self):
        finding = self.assert_names_the_count(self.watch("poll", "forked"), "poll")
        self.assertEqual(len({access["pid"] for access in finding["accesses"]}), 2)

    def test_a_recording_gives_the_same_finding_and_holds_no_address(self):
        recording = self.scratch / "run.db"
        findings = of_open_file(self.watch("poll", options=["--record", recording]))
        again = json.loads(self.ctl("report", "--rejudge", recording, "--format", "json")[0])
        self.assertEqual(of_open_file(again), findings)
        self.assertEqual(len(findings), 1)
        text = int(re.search(r"^(\w+) T _stext$", Path("/proc/kallsyms").read_text(), re.M)[1], 16)
        stream = stream_of(recording)
        stored = [sum((byte & 0x7F) << 7 * i for i, byte in enumerate(found))
                  for found in STORED_KERNEL_ADDRESS.findall(stream)]
        self.assertEqual([hex(value) for value in stored if 0 <= value - text < 1 << 30], [])

    def test_uncontended_calls_are_no_finding(self):
        for call in ("pread", "write", "getppid"):
            with self.subTest(call):
                self.assert_clean(CALLS, call, "own")

    def test_faults_say_where_their_time_goes(self):
        report = self.run_report(CALLS, "fault", "own", 1.5)
        entries = {(entry["entry"], place_of(entry["origin"]))
                   for entry in report["kernel"]["entries"] if entry["origin"]["file"]}
        self.assertIn(("page fault", marked_line("system_calls.c", "fault")), entries)
        self.assertIn(("munmap", marked_line("system_calls.c", "munmap")), entries)
        self.assertTrue(report["kernel"]["functions"])
        text, _ = self.ctl("report", self.report_path)
        self.assertRegex(text, r"Kernel: +\d+% in (page fault|munmap), for system_calls.c")


@needs_root
@machine.needs_contention
class OrdinaryUser(ServiceCase):
    def command(self, *options):
        return [self.share(CTL), "run", *options, "--format", "json", "-o", "-", "--",
                self.share(CALLS), "poll", "shared"]

    def test_alone_the_kernel_is_not_examined_and_it_says_why(self):
        def watch(seconds):
            out, _ = self.finish(self.start(*self.command("--no-service"), seconds, **AS_NOBODY))
            report = json.loads(out[out.index("{"):])
            self.assertEqual(report["findings"], [])
            if report["account"]["not_examined"] is None:
                raise evidence.Undecided("the run was too short for an account")
            return report

        report = evidence.with_enough_time(watch, 0.7)
        self.assertGreater(report["account"]["not_examined"], 0.5)
        self.assertNotEqual(report["detectors"]["sharing"]["state"], "ok")
        self.assertIn("sudo", report["kernel"]["not_examined"])

    @needs_kernel
    def test_the_service_gives_names_and_no_address(self):
        self.serve()
        self.subscribe()
        ctl = self.start(*self.command(), UNTIL_TOLD, stdin=subprocess.PIPE, **AS_NOBODY)
        opened = self.wait_for_event("open")
        out, _ = self.finish(ctl)
        report = json.loads(out[out.index("{"):])
        self.assertEqual((len(of_open_file(report)), opened["object"]["storage"]), (1, "kernel"))
        self.assertEqual(place_of(report["kernel"]["entries"][0]["origin"]), marked_line("system_calls.c", "poll"))
        self.assertEqual(addresses_in(out + json.dumps(opened)), [])


class PerfData(ServiceCase):
    LINE, CODE = 0xFFFF888123456780, 0xFFFFFFFF81234560

    def write(self):
        """Two processes write to neighbouring words of one line of some other machine's kernel."""
        path = self.scratch / "perf.data"
        with open(path, "wb") as out, Recording(out) as recording:
            for pid in (100, 101):
                recording.comm(pid, "server")
            for op, hitm in ((0, True), (STORE, False)):
                recording.samples(Sample(100 + i % 2, 100 + i % 2, i % 2, 1000 + 20 * i + op, self.CODE + op,
                                         self.LINE + 8 * (i % 2), 200 * hitm, op, hitm) for i in range(200))
        path.chmod(0o644)
        return path

    def assert_finds(self, out):
        (finding,) = json.loads(out)["findings"]
        self.assertEqual((finding["kind"], finding["object"]["storage"], finding["hitm"]),
                         ("false_sharing", "kernel", 200))
        self.assertEqual({(access["pid"], access["offset"]) for access in finding["accesses"]}, {(100, 0), (101, 8)})
        self.assertEqual({access["function"] for access in finding["accesses"]}, {None})
        return finding

    def test_an_ordinary_user_gets_the_line_without_its_address(self):
        path = self.write()
        self.scratch.chmod(0o755)
        run = self.ctl if os.geteuid() else self.ctl_as_nobody
        out, _ = run("report", path, "--format", "json")
        self.assertEqual(self.assert_finds(out)["line_address"], "0x0")
        self.assertEqual(addresses_in(out), [])

    @needs_root
    def test_root_gets_the_address(self):
        out, _ = self.ctl("report", self.write(), "--format", "json")
        self.assertEqual(self.assert_finds(out)["line_address"], hex(self.LINE))
