# SPDX-License-Identifier: GPL-2.0-only
"""`memwatchctl report` on perf.data: files written here, by perf itself, and from real hardware."""

import json
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from support import machine
from support.cli import CONTENDED, CTL, Case
from support.perf_data import LOAD, MISLABELLED, SNOOP, STORE, Recording, Sample
from support.workloads import ROOT, SOURCES

PUBLIC = ROOT.parent / "shared" / "data"
PID = 4242
CODE = 0x400000
LINE = 0x7F0000001000
MICROSECOND = 1000


def exchange(offsets, count=400, gap=10 * MICROSECOND, pids=(PID, PID), cpus=(0, 1), lines=1, ip=CODE):
    """Two threads by turns load their bytes from the other's cache, and store to them."""
    for i in range(count):
        who, time = i % 2, 10**9 + i * gap
        thread = (pids[who], pids[who] + 1 + who, cpus[who])
        address = LINE + i // 2 % lines * 64 + offsets[who]
        yield Sample(*thread, time, ip, address, 200, LOAD, True)
        yield Sample(*thread, time + 1, ip, address, 0, STORE)


class Synthetic(Case):
    def record(self, samples, prepare=lambda recording: None, **options):
        path = self.scratch / "perf.data"
        with open(path, "wb") as out, Recording(out, **options) as recording:
            recording.comm(PID, "server")
            recording.mmap(PID, CODE, 0x1000, "/absent/server", prot="r-x")
            prepare(recording)
            recording.samples(samples)
        return path

    def read(self, path):
        return json.loads(self.ctl("report", "--format", "json", path)[0])

    def test_false_sharing_without_the_binary(self):
        report = self.read(self.record(exchange((0, 8))))
        self.assertEqual((report["sampler"], report["transport"]), ("pebs", "file"))
        self.assertEqual([report["samples"][key] for key in ("total", "loads", "stores", "hitm")], [800, 400, 400, 400])
        finding = self.the_finding(report)
        self.assertEqual((finding["line_address"], finding["hitm"], finding["evidence"]), (hex(LINE), 400, ["hitm"]))
        self.assertEqual(
            {(a["offset"], a["size"], a["module"], a["line"]) for a in finding["accesses"]},
            {(0, None, "server", None), (8, None, "server", None)},
        )

    def test_thread_ids_that_no_kernel_gives(self):
        self.the_finding(self.read(self.record(s._replace(tid=-s.tid) for s in exchange((0, 8)))))

    def test_true_sharing(self):
        self.the_finding(self.read(self.record(exchange((8, 8)))), "true_sharing")

    def test_snoop_event_alone_proves_no_write(self):
        both = [s._replace(op=SNOOP, hitm=False) if s.op == LOAD else s for s in exchange((0, 8))]
        self.assertEqual(self.the_finding(self.read(self.record(both, snoop_event=True)))["hitm"], 400)
        forwards = [sample for sample in both if sample.op == SNOOP]
        self.assertEqual(self.read(self.record(forwards, snoop_event=True))["findings"], [])

    def test_hitm_is_counted_once(self):
        loads = list(exchange((0, 8)))
        snoops = [s._replace(op=SNOOP, hitm=False) for s in loads if s.op == LOAD]
        self.assertEqual(self.read(self.record(loads + snoops, snoop_event=True))["samples"]["hitm"], 400)

    def test_stores_keep_their_hitm_beside_the_snoop_event(self):
        stores = [s._replace(hitm=True) for s in exchange((0, 8)) if s.op == STORE]
        self.assertEqual(self.the_finding(self.read(self.record(stores, snoop_event=True)))["hitm"], 400)

    def test_stores_that_the_driver_calls_loads(self):
        stores = [s._replace(hitm=MISLABELLED) for s in exchange((0, 8)) if s.op == STORE]
        samples = self.read(self.record(stores))["samples"]
        self.assertEqual((samples["loads"], samples["stores"]), (0, 400))

    def test_order_in_the_file_does_not_matter(self):
        by_cpu = sorted(exchange((0, 8), gap=100 * MICROSECOND), key=lambda sample: sample.cpu)
        self.assertEqual(self.the_finding(self.read(self.record(by_cpu)))["hitm"], 400)

    def test_pipe(self):
        with open(self.record(exchange((0, 8)), pipe=True), "rb") as file:
            cat = self.start("cat", stdin=file)
            self.assertIn("False sharing", self.ctl("report", "-", stdin=cat.stdout)[0])

    def test_no_contention(self):
        for name, samples, options in [
            ("far apart in time", exchange((0, 8), gap=6000 * MICROSECOND), {}),
            ("SMT siblings", exchange((0, 8)), {"threads_per_core": 2}),
            ("private memory of two processes", exchange((0, 8), pids=(PID, 5000)), {}),
            ("no HITM", (sample._replace(hitm=False) for sample in exchange((0, 8))), {}),
        ]:
            with self.subTest(name):
                self.assertEqual(self.read(self.record(samples, **options))["findings"], [])

    def test_shared_mapping_joins_processes(self):
        def share(recording):
            for pid in (PID, 5000):
                recording.mmap(pid, LINE, 0x1000, "/dev/shm/table", shared=True)

        finding = self.the_finding(self.read(self.record(exchange((0, 8), pids=(PID, 5000)), share)))
        self.assertEqual({access["pid"] for access in finding["accesses"]}, {PID, 5000})

    def test_many_lines_are_one_finding(self):
        for lines in (4, 60, 500):
            with self.subTest(lines):
                finding = self.the_finding(self.read(self.record(exchange((0, 8), 20000, lines=lines))))
                self.assertTrue(finding["many_lines"])
                self.assertGreater(finding["cost"]["time_share"], 0.95)
                self.assertAlmostEqual(finding["hitm"], 20000, delta=100)

    def test_widths_come_from_the_binary_if_it_is_the_same(self):
        listing = subprocess.check_output(["objdump", "-d", CONTENDED], text=True)
        offset = int(re.search(r"([0-9a-f]+):.*lock addq", listing).group(1), 16)
        notes = subprocess.check_output(["readelf", "-n", CONTENDED], text=True)

        def report_with(build_id):
            def map_binary(recording):
                recording.build_id(str(CONTENDED), build_id)
                recording.mmap(PID, CODE, 0x10000, str(CONTENDED), prot="r-x")

            return self.read(self.record(exchange((0, 4), ip=CODE + offset), map_binary))

        # Different offsets, but the 8-byte accesses overlap.
        same = report_with(re.search(r"Build ID: (\w+)", notes).group(1))
        access = self.the_finding(same, "true_sharing")["accesses"][0]
        self.assertEqual((access["size"], access["file"]), (8, str(SOURCES / "ccbench_independent.c")))
        self.assertIsNone(self.the_finding(report_with("ab" * 20))["accesses"][0]["function"])

    def test_cut_file(self):
        path = self.record(exchange((0, 8)))
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
        report = self.read(path)
        self.assertTrue(300 < report["samples"]["total"] < 800)
        self.assertEqual(len(report["warnings"]), 1)
        self.the_finding(report)

    def test_foreign_files(self):
        (self.scratch / "empty").touch()
        for path in (CTL, ROOT / "LICENSE", self.scratch, self.scratch / "empty", self.scratch / "absent"):
            with self.subTest(path):
                self.assert_one_line(self.ctl("report", path, status=1), str(path))

    def test_output_never_replaces_the_recording(self):
        path = self.record(exchange((0, 8)))
        self.assert_one_line(self.ctl("report", "-o", path, path, status=2), "overwrite")
        self.ctl("report", "--fail-on", "false_sharing", path, status=3)

    @machine.needs_sampling
    @unittest.skipUnless(shutil.which("perf"), "perf is not installed")
    def test_recording_without_memory_samples(self):
        path = self.scratch / "perf.data"
        self.finish(self.start("perf", "record", "-N", "-z", "-e", "cpu-clock:u", "-o", path, CONTENDED, 0.2))
        script = self.finish(self.start("perf", "script", "-i", path, "-F", "tid"))[0]
        report = self.read(path)
        self.assertEqual(report["samples"]["total"], len(script.splitlines()))
        self.assertIsNone(report["samples"]["hitm"])
        self.assertEqual(report["detectors"]["sharing"]["state"], "unavailable")
        pmus = Path("/sys/bus/event_source/devices")
        if not [*pmus.glob("cpu*"), *pmus.glob("ibs_op")]:
            self.assertIn("has no PMU that takes them; use: memwatchctl run", report["detectors"]["sharing"]["reason"])

    def test_the_advice_for_a_plain_file_suits_its_machine(self):
        amd, with_perf, with_us = "AuthenticAMD,25,17,1", "perf c2c record", "memwatchctl run"
        for name, options, capabilities, advice in [
            ("Intel", {}, {"max_precise": 3}, with_perf),
            ("hybrid Intel", {"pmus": {"cpu_core": 4, "cpu_atom": 8}}, {}, with_perf),
            ("AMD", {"cpuid": amd, "pmus": {"cpu": 4, "ibs_op": 11}}, {"max_precise": 0}, with_perf),
            ("a guest with no PMU", {"pmus": {"software": 1, "msr": 9}}, {}, with_us),
            ("an Intel guest that only counts", {}, {"max_precise": 0}, with_us),
            ("an AMD guest that only counts", {"cpuid": amd}, {}, with_us),
            ("unknown", {"pmus": {}}, {}, with_us),
            ("Arm", {"arch": "aarch64", "cpuid": "0x410fd0c0", "pmus": {"software": 1}}, {}, "as Arm's do with SPE"),
        ]:
            with self.subTest(name):
                path = self.record([], lambda file: file.capabilities(**capabilities), **options)
                self.assertIn(advice, self.read(path)["detectors"]["sharing"]["reason"])
                text = " ".join(self.ctl("report", path)[0].split())
                self.assertEqual(bool(re.search("perf (c2c|mem) record", text)), advice != with_us, text)

    def test_code_of_another_architecture_is_not_decoded(self):
        listing = subprocess.check_output(["objdump", "-d", CONTENDED], text=True)
        ip = CODE + int(re.search(r"([0-9a-f]+):.*lock addq", listing).group(1), 16)
        program = self.scratch / "program"

        def map_program(recording):
            recording.mmap(PID, CODE, 0x10000, str(program), prot="r-x")

        for elf_machine, sizes in [(b"\x3e", {8}), (b"\x15", {None})]:
            program.write_bytes(CONTENDED.read_bytes()[:18] + elf_machine + CONTENDED.read_bytes()[19:])
            path = self.record(exchange((0, 8), ip=ip), map_program)
            self.assertEqual({access["size"] for access in self.the_finding(self.read(path))["accesses"]}, sizes)


@unittest.skipUnless(PUBLIC.is_dir(), "the public recordings are not beside the checkout")
class Public(Case):
    def samples_of(self, path):
        return json.loads(self.ctl("report", "--format", "json", path)[0])["samples"]

    def test_memory_recordings(self):
        samples = self.samples_of(PUBLIC / "perf-memory" / "i9-9980hk-loads-stores.data")
        counts = [samples[key] for key in ("total", "loads", "stores", "hitm", "locked_loads")]
        self.assertEqual(counts, [698, 204, 494, 0, 5])
        levels = {level: count for level, count in samples["load_levels"].items() if count}
        self.assertEqual(levels, {"l1": 185, "lfb": 12, "l3": 6, "local_dram": 1})
        self.assertEqual(self.samples_of(PUBLIC / "perf-memory" / "skx-weight-struct.data")["loads"], 14)

    def test_other_recordings(self):
        totals = {
            "group_desc": 13,
            "hybrid_topology": 7,
            "i686": 703,
            "intel_pt": 15,
            "lost_samples": 191,
            "numatopology": 175,
            "piped.header": 9,
            "piped.no_attr_ids": 7,
            "raw_callgraph_branch": 513,
        }
        for prefix in [*totals, "sleep.compressed.", "sleep.compressed2", "fibo"]:
            with self.subTest(prefix):
                (path,) = (PUBLIC / "perf-formats").glob(f"{prefix}*")
                samples = self.samples_of(path)
                self.assertEqual(samples["memory"], 0)
                self.assertGreater(samples["total"], 0)
                self.assertEqual(samples["total"], totals.get(prefix, samples["total"]))
