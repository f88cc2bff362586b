# SPDX-License-Identifier: GPL-2.0-only
"""`memwatchctl report` on Arm SPE's samples. The traces are made up, and the installed perf converts them."""

import json
import os
import re
import shutil
import subprocess
import unittest

from support import arm_spe
from support.arm_spe import BRANCH, DRAM, L1, L2, LOAD, OTHER_CHIP, PEER_CLUSTER, PEER_CORE, STORE, Operation
from support.cli import CONTENDED, Case
from support.repair import build_id_of

PID = 4242
CODE = 0x400000
LINE = 0xFFFF80001000

PROGRAM = """
struct stats { long reads, writes; };
_Alignas(64) volatile struct stats stats = { 1, 1 };
void count_read(void) { stats.reads++; }
void count_write(void) { stats.writes++; }
"""


def exchange(offsets=(0, 8), source=PEER_CORE, store=L1, line=LINE, ips=(CODE, CODE), count=400):
    """Two threads by turns load their bytes and, unless `store` is None, write them."""
    for i in range(count):
        who, time = i % 2, 10**9 + i * 10_000
        yield Operation(PID + 1 + who, who, time, ips[who], line + offsets[who], LOAD, source, 200)
        if store is not None:
            yield Operation(PID + 1 + who, who, time + 40, ips[who], line + offsets[who], STORE, store)


def start_threads(recording):
    recording.comm(PID, "server")
    recording.mmap(PID, CODE, 0x1000, "/absent/server", prot="r-x")
    for tid in (PID + 1, PID + 2):
        recording.fork(PID, tid, PID, time=1)


class SpeCase(Case):
    def read(self, path, *options, **how):
        return json.loads(self.ctl("report", "--format", "json", *options, path, **how)[0])

    def assert_state(self, report, detector, state, phrase=""):
        self.assertEqual(report["findings"], [])
        self.assertEqual(report["detectors"][detector]["state"], state, report["detectors"][detector])
        self.assertIn(phrase, report["detectors"][detector].get("reason") or "")


@unittest.skipUnless(shutil.which("perf"), "perf is not installed")
class ThroughPerf(SpeCase):
    def trace(self, operations, prepare=lambda recording: None, name="perf.data", machine={}, **packets):
        path = self.scratch / name
        with open(path, "wb") as out, arm_spe.SpeRecording(out, **machine) as recording:
            start_threads(recording)
            prepare(recording)
            recording.operations(operations, **packets)
            recording.exit(PID, PID, time=10**10)
        return path

    def convert(self, trace, itrace="--itrace=M", pipe=False):
        path = self.scratch / "converted.data"
        command = ["perf", "inject", itrace, "-i", trace, "-o", "-" if pipe else path]
        done = subprocess.run(command, capture_output=True, env={"HOME": str(self.scratch), "PATH": os.environ["PATH"]})
        self.assertEqual(done.returncode, 0, done.stderr)
        if pipe:
            path.write_bytes(done.stdout)
        return path

    def judge(self, operations, *options, **how):
        return self.read(self.convert(self.trace(operations, **how)), *options)

    def test_a_raw_trace_gets_a_command_that_converts_it(self):
        trace = self.trace(exchange(), name="it's a $trace.data")
        for command in (["report", "--record", self.scratch / "run.db"], ["profile"], ["diff", trace]):
            outputs = self.ctl(*command, trace, status=1)
            self.assert_one_line(outputs, "raw trace of Arm SPE")
        self.assertFalse((self.scratch / "run.db").exists())
        command, made = re.search(r"(perf inject .* -o (\S+))$", outputs[1]).groups()
        subprocess.run(command, shell=True, cwd=self.scratch, check=True, capture_output=True)
        self.the_finding(self.read(self.scratch / made))
        with open(trace, "rb") as file:
            self.assert_one_line(self.ctl("report", "-", stdin=file, status=1), "save it as perf.data", "-i perf.data")

    def test_false_sharing(self):
        path = self.convert(self.trace(exchange()))
        report = self.read(path, "--record", self.scratch / "run.db")
        self.assertEqual((report["sampler"], report["warnings"]), ("spe", []))
        counts = [report["samples"][key] for key in ("total", "loads", "stores", "hitm", "locked_loads")]
        self.assertEqual(counts, [800, 400, 400, 400, None])
        finding = self.the_finding(report)
        self.assertEqual((finding["line_address"], finding["hitm"]), (hex(LINE), 400))
        accesses = {(a["tid"], a["offset"], a["size"]) for a in finding["accesses"]}
        self.assertEqual(accesses, {(PID + 1, 0, None), (PID + 2, 8, None)})
        self.assertEqual(report["detectors"]["split_locks"]["state"], "unavailable")
        self.assertEqual(self.read(self.scratch / "run.db"), report)
        self.assertEqual(self.read(self.scratch / "run.db", "--rejudge"), report)
        for file in (path, self.scratch / "run.db"):
            text = " ".join(self.ctl("report", file)[0].split())
            self.assertIn("400 sampled loads found the line in another core's cache", text)
            self.assertNotIn("HITM", text)

    def test_true_sharing(self):
        self.the_finding(self.judge(exchange((8, 8), PEER_CLUSTER)), "true_sharing")

    def test_each_operation_counts_once(self):
        twins = [Operation(PID + 1, 0, 2 * 10**9, CODE, LINE + 4096)] * 10
        branches = [Operation(PID + 1, 0, 3 * 10**9 + i, CODE, CODE + 64, BRANCH) for i in range(5)]
        trace = self.trace([*exchange(), *twins, *branches])
        for itrace, nr_branches in [("--itrace", 5), ("--itrace=i1i", 5), ("--itrace=i1ibfmtaM", 5), ("--itrace=M", 0)]:
            for pipe in (False, True):
                with self.subTest(itrace, pipe=pipe):
                    report = self.read(self.convert(trace, itrace, pipe))
                    counts = [report["samples"][key] for key in ("total", "loads", "stores", "hitm")]
                    self.assertEqual(counts, [810 + nr_branches, 410, 400, 400])
                    self.assertEqual(report["detectors"]["sharing"]["state"], "ok")
                    self.the_finding(report)

    def test_a_pipe_hides_the_names_and_the_architecture(self):
        cat = self.start("cat", self.convert(self.trace(exchange()), "--itrace"))
        self.assertEqual(self.the_finding(self.read("-", stdin=cat.stdout))["hitm"], 400)

    def test_a_clean_program(self):
        self.assert_state(self.judge(exchange((0, 64), L2), "--fail-on", "false_sharing"), "sharing", "ok")

    def test_a_peer_snoop_proves_no_write(self):
        for source in (PEER_CORE, OTHER_CHIP):
            self.assert_state(self.judge(exchange(source=source, store=None)), "sharing", "inconclusive")

    def test_without_data_sources_nothing_is_clean(self):
        for name, how in [("an unknown core", {"machine": {"cpuid": arm_spe.UNKNOWN_CORE, "nodes": 2}}),
                          ("no such packets", {"machine": {"nodes": 2}, "with_source": False})]:
            with self.subTest(name):
                path = self.convert(self.trace(exchange(), **how))
                report = self.read(path, "--dram-latency", "250,400", "--fail-on", "false_sharing", status=1)
                self.assertIsNone(report["samples"]["hitm"])
                for detector in ("sharing", "contention", "numa"):
                    self.assert_state(report, detector, "unavailable", "newest perf")
                total = json.loads(self.ctl("profile", "--format", "json", path)[0])["total"]
                figures = [total[key] for key in ("loads", "local_read_misses", "cache_transfers")]
                self.assertEqual(figures, [400 * arm_spe.INTERVAL, None, None])

    def test_samples_without_threads(self):
        report = self.judge(exchange(), with_context=False)
        self.assert_state(report, "sharing", "inconclusive", "do not tell their thread")

    def test_stores_alone(self):
        self.assert_state(self.judge(o for o in exchange() if o.op == STORE), "sharing", "unavailable", "stores only")

    def test_a_conversion_that_leaves_accesses_out(self):
        trace = self.trace(exchange((0, 64), DRAM))
        for pipe in (False, True):
            report = self.read(self.convert(trace, "--itrace=m", pipe))
            self.assert_state(report, "sharing", "inconclusive", "--itrace=M")

    def test_another_chips_memory_is_not_called_local(self):
        def stream(other):
            for i in range(4000):
                who, time = i % 2, 10**9 + i * 10_000
                yield Operation(PID + 1 + who, 2 * who, time, CODE, LINE + 64 * i, LOAD, (DRAM, other)[who], 300)

        self.assert_state(self.judge(stream(DRAM), machine={"nodes": 2}), "numa", "ok")
        self.assert_state(self.judge(stream(OTHER_CHIP), machine={"nodes": 2}), "numa", "unavailable", "another chip")

    def test_a_program_of_this_machine_gives_no_names(self):
        listing = subprocess.check_output(["objdump", "-d", CONTENDED], text=True)
        ip = CODE + int(re.search(r"([0-9a-f]+):.*lock addq", listing).group(1), 16)

        def map_program(recording):
            recording.mmap(PID, CODE, 0x10000, str(CONTENDED), prot="r-x")

        report = self.judge(exchange(ips=(ip, ip)), prepare=map_program)
        self.assertEqual({(a["function"], a["size"]) for a in self.the_finding(report)["accesses"]}, {(None, None)})

    @unittest.skipUnless(shutil.which("clang") and shutil.which("ld.lld"), "clang and lld are not installed")
    def test_an_arm_program_gives_names(self):
        source, program, data = self.scratch / "stats.c", self.scratch / "stats", 0x500000
        source.write_text(PROGRAM)
        layout = f"-Wl,--build-id,-e,count_read,-z,max-page-size=4096,-Ttext={CODE + 0x1000:x},-Tdata={data:x}"
        flags = ["--target=aarch64-linux-gnu", "-g", "-O1", "-static", "-nostdlib", "-fuse-ld=lld"]
        subprocess.run(["clang", *flags, layout, source, "-o", program], check=True)
        listing = subprocess.check_output(["readelf", "-Wls", program], text=True)
        functions = ("count_read", "count_write")
        ips = [int(re.search(rf": (\w+) .* {name}$", listing, re.M)[1], 16) + 4 for name in functions]

        def map_program(recording):
            recording.build_id(str(program), build_id_of(program))
            for offset, start, flags in re.findall(r"LOAD +(\w+) (\w+) \w+ \w+ \w+ (...)", listing):
                prot = "r-x" if "E" in flags else flags.lower()
                start, offset = int(start, 16) & -4096, int(offset, 16) & -4096
                recording.mmap(PID, start, 4096, str(program), offset=offset, prot=prot)

        finding = self.the_finding(self.judge(exchange(line=data, ips=ips), prepare=map_program))
        self.assertEqual(
            {(a["function"], a["line"], a["field"], a["size"]) for a in finding["accesses"]},
            {("count_read", 4, "stats.reads", None), ("count_write", 5, "stats.writes", None)},
        )


def word(op, level=0, number=0, snoop=0, peer=False, remote=False):
    return {LOAD: 0x02, STORE: 0x04}[op] | level << 5 | snoop << 19 | number << 33 | remote << 37 | peer << 39


class OtherVersionsOfPerf(SpeCase):
    """The words are those that the sources of perf 6.12 and later give."""

    NO_SNOOP, HITM = 0x02, 0x10
    A_STORE = word(STORE, 0x01, 0xF, 0x01)
    L2_HIT = word(LOAD, 0x22, 2, NO_SNOOP)

    def judge(self, operations, **how):
        path = self.scratch / "perf.data"
        with open(path, "wb") as out, arm_spe.ConvertedRecording(out) as recording:
            start_threads(recording)
            recording.operations(PID, operations, **how)
        return self.read(path)

    def test_peer_snoops(self):
        for name, source, level in [
            ("another chip, with no level", word(LOAD, 0x01, 0xF, peer=True, remote=True), "remote_cache"),
            ("HiSilicon's other cluster", word(LOAD, 0x402, 3, peer=True), "local_cache"),
        ]:
            with self.subTest(name):
                report = self.judge(exchange(source=source, store=self.A_STORE), period=0)
                self.assertEqual(self.the_finding(report)["hitm"], 400)
                self.assertEqual(report["samples"]["load_levels"][level], 400)

    def test_hitm_proves_a_write(self):
        self.the_finding(self.judge(exchange(source=word(LOAD, 0x22, 2, self.HITM, peer=True), store=None)))

    def test_cores_that_tell_no_source_beside_those_that_do(self):
        operations = list(exchange((0, 64), self.L2_HIT, self.A_STORE))
        self.assert_state(self.judge(operations), "sharing", "ok")
        mute = [o._replace(source=word(LOAD, 0x42, 3, 0x01)) if o.cpu and o.op == LOAD else o for o in operations]
        self.assert_state(self.judge(mute), "sharing", "inconclusive", "only some of the machine's cores")

    def test_samples_without_times(self):
        operations = (o._replace(time=0) for o in exchange((0, 64), self.L2_HIT, self.A_STORE))
        self.assert_state(self.judge(operations), "sharing", "inconclusive", "no times")

    def test_it_is_no_sampler_to_watch_with(self):
        self.assert_one_line(self.ctl("run", "--sampler", "spe", "true", status=2), "--sampler takes")
