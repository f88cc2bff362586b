# SPDX-License-Identifier: GPL-2.0-only
"""DRAM contention and NUMA imbalance, from scripted hardware samples."""

import json
import random

from support import cli
from support.perf_data import L3, LFB, LOAD, LOCAL_DRAM, LOCKED, REMOTE_DRAM, TLB_MISS, Recording, Sample

PID, CODE, HEAP, SPAN = 100, 0x400000, 0x7F0000000000, 1 << 28
LOCAL, REMOTE = 250, 400
BASELINE = ("--dram-latency", f"{LOCAL},{REMOTE}")

# Relative latency and NUMA imbalance, from tables 7.7 to 7.9 of Helm, "PerfMemPlus and reMap" (2020).
CANNEAL = [(0.91, 1), (0.79, 0.76), (0.81, 1), (0.81, 0.77), (0.53, 0.9), (0.49, 0.67), (1.27, 1), (0.9, 0.76), (2, 1), (1.1, 0.8)]
STREAMCLUSTER = [(1.06, 1), (0.91, 0.01), (0.94, 1), (0.96, 0.11), (0.64, 0.91), (0.51, 0.01), (1.84, 1), (0.8, 0.01), (2.35, 1), (0.85, 0.02)]
N3LP = [(2.67, 0.23), (1.75, 0), (3.7, 0.29), (2.74, 0.02), (2.5, 0.2), (2.4, 0), (4.56, 0.24), (3.53, 0.01)]
# Every other row is of the program once its memory was interleaved.
ON_ONE_NODE = CANNEAL[::2] + STREAMCLUSTER[::2]


def loads(relative, local_shares, *, cpus=range(8), count=200, flags=0, ip=CODE, spread=0.2, partitioned=False, base=HEAP):
    """Eight CPUs on two nodes; `local_shares` is by node."""
    chance = random.Random(1)
    for cpu in cpus:
        for i in range(count):
            is_local = i < round(local_shares[cpu // 4] * count)
            latency = (LOCAL if is_local else REMOTE) * relative * (1 + spread * (-1) ** i)
            offset = (cpu * SPAN + chance.randrange(SPAN)) // 8 if partitioned else chance.randrange(SPAN)
            yield cpu, ip, base + offset, round(latency), (LOCAL_DRAM if is_local else REMOTE_DRAM) | flags


class DramCase(cli.Case):
    def analyse(self, *streams, options=BASELINE, thread_of=lambda cpu: cpu, nodes=2, cpu_of=lambda cpu: cpu):
        events = [event for stream in streams for event in stream]
        random.Random(2).shuffle(events)
        self.path = self.scratch / "perf.data"
        with open(self.path, "wb") as out, Recording(out, cpus=max(8, nodes), nodes=nodes) as recording:
            recording.comm(PID, "solver")
            recording.mmap(PID, CODE, 0x10000, "/absent/solver", prot="r-x")
            recording.mmap(PID, HEAP, SPAN)
            recording.mmap(PID, HEAP + 2 * SPAN, SPAN)
            recording.samples(
                Sample(PID, PID + thread_of(cpu), cpu_of(cpu), 1000 + 100_000 * i, ip, address, latency, LOAD, source=source)
                for i, (cpu, ip, address, latency, source) in enumerate(events)
            )
        return json.loads(self.ctl("report", self.path, "--format", "json", *options)[0])

    def kinds(self, report):
        return sorted(finding["kind"] for finding in report["findings"])


class Contention(DramCase):
    def test_helms_tables(self):
        for relative, imbalance in CANNEAL + STREAMCLUSTER + N3LP:
            with self.subTest(relative=relative, imbalance=imbalance):
                report = self.analyse(loads(relative, (0.5 + imbalance / 2, 0.5 - imbalance / 2)))
                (measured,) = report["measurements"]
                self.assertAlmostEqual(measured["metrics"]["relative_latency"], relative, delta=0.01)
                self.assertAlmostEqual(measured["metrics"]["numa_imbalance"], imbalance, delta=0.005)
                if not 1 <= relative < 1.2:
                    self.assertEqual("dram_contention" in self.kinds(report), relative >= 1.2)
                self.assertEqual("numa_imbalance" in self.kinds(report), (relative, imbalance) in ON_ONE_NODE)
                for finding in report["findings"]:
                    self.assertEqual(finding["metrics"], measured["metrics"])

    def test_locked_and_tlb_missing_loads_do_not_count(self):
        for flags in (LOCKED, TLB_MISS):
            report = self.analyse(loads(0.9, (1, 1)), loads(6, (1, 1), flags=flags))
            self.assertEqual((self.kinds(report), report["detectors"]["contention"]["state"]), ([], "ok"))
            self.assertAlmostEqual(report["measurements"][0]["metrics"]["relative_latency"], 0.9, delta=0.01)

    def test_loads_that_cannot_be_judged_are_not_called_fast(self):
        for stream in (loads(6, (1, 1), flags=LOCKED), loads(6, (1, 1), flags=TLB_MISS), loads(0, (1, 1))):
            report = self.analyse(stream)
            self.assertEqual((self.kinds(report), report["detectors"]["contention"]["state"]), ([], "inconclusive"))

    def test_few_threads_raise_no_alarm(self):
        for report in (self.analyse(loads(1.5, (1, 1), cpus=range(4))), self.analyse(loads(1.5, (1, 1)), thread_of=lambda cpu: 0)):
            self.assertEqual(self.kinds(report), [])
            self.assertIn("fill buffers", report["warnings"][0])

    def test_a_mean_within_chance_is_no_finding(self):
        report = self.analyse(loads(1.15, (1, 1), count=4, spread=0.9))
        metrics = report["measurements"][0]["metrics"]
        self.assertEqual(self.kinds(report), [])
        self.assertTrue(metrics["relative_latency_low"] < 1 < 1.1 < metrics["relative_latency"], metrics)

    def test_mostly_cached_loads_are_no_finding(self):
        def others(level):
            return [(cpu, ip, address, 60, level) for cpu, ip, address, _, _ in loads(1, (1, 1), count=400)]

        self.assertEqual(self.kinds(self.analyse(loads(2, (1, 1), count=20), others(L3))), [])
        self.assertEqual(self.kinds(self.analyse(loads(2, (1, 1), count=20), others(LFB))), ["dram_contention"])

    def test_local_and_remote_are_judged_apart(self):
        finding = self.the_finding(self.analyse(loads(0.8, (1, 1)), loads(1.6, (0, 0), count=100)), "dram_contention")
        self.assertEqual([round(finding["metrics"][f"{where}relative_latency"], 2) for where in ("", "local_", "remote_")], [1.6, 0.8, 1.6])

    def test_functions_and_objects_are_judged_apart(self):
        other = HEAP + 2 * SPAN
        report = self.analyse(loads(0.8, (1, 1)), loads(0.8, (1, 1), ip=CODE + 0x1000), loads(2, (1, 1), ip=CODE + 0x1000, base=other))
        finding = self.the_finding(report, "dram_contention")
        self.assertEqual([access["module_offset"] for access in finding["accesses"]], ["0x1000"])
        self.assertEqual([int(span["start"], 16) // SPAN for span in finding["ranges"]], [other // SPAN])
        self.assertAlmostEqual(finding["cost"]["time_share"], 2 / 3.6, delta=0.01)
        self.assertIn("2.00 times as long", self.ctl("report", self.path, *BASELINE)[0])
        self.ctl("report", self.path, *BASELINE, "--fail-on", "dram_contention", status=3)

    def test_it_says_what_it_lacks(self):
        report = self.analyse(loads(2, (0.5, 0.5)), options=())
        status = report["detectors"]["contention"]
        self.assertEqual((self.kinds(report), status["state"]), ([], "unavailable"))
        self.assertIn("--dram-latency", status["reason"])
        self.assertIn("remote DRAM loads were not judged", self.analyse(loads(2, (0.5, 0.5)), options=("--dram-latency", LOCAL))["warnings"][0])

    def test_a_profile_serves_only_where_it_fits_or_is_chosen(self):
        profile = self.scratch / "machine.json"
        profile.write_text(json.dumps({"machine_profile": 1, "cpus": 3, "dram_latency": {"local": {"cycles": LOCAL}}}))
        self.assertEqual(self.kinds(self.analyse(loads(2, (1, 1)), options=("--machine", profile))), ["dram_contention"])
        out, _ = self.ctl("report", self.path, "--format", "json", env={"MEMWATCH_STATE_DIR": str(self.scratch)})
        self.assertEqual(json.loads(out)["detectors"]["contention"]["state"], "unavailable")

    def test_bad_baselines(self):
        self.analyse(loads(1, (1, 1), count=1))
        for value in ("fast", "0,0", "250,", "250,400,500", "-250"):
            self.assert_one_line(self.ctl("report", self.path, "--dram-latency", value, status=2), "in cycles")
        profile = self.scratch / "machine.json"
        for text, phrase in (('{"machine_profile": 2}', "newer"), ("{}", "not a machine profile"), ('{\n"cpus": ', "line 2")):
            profile.write_text(text)
            self.assert_one_line(self.ctl("report", self.path, "--machine", profile, status=1), phrase)


class Numa(DramCase):
    def remedy(self, stream):
        return self.the_finding(self.analyse(stream, options=()), "numa_imbalance")["fix"]["shape"]

    def test_the_advice_fits(self):
        self.assertEqual(self.remedy(loads(1, (1, 0), partitioned=True)), "first_touch")
        self.assertEqual(self.remedy(loads(1, (1, 0))), "interleave")
        self.assertEqual(self.remedy(loads(1, (0, 0), cpus=range(4, 8))), "bind")
        self.assertIn("--membind=1", self.ctl("report", self.path)[0])

    def test_a_partial_imbalance_counts_where_first_touch_would_mend_it(self):
        self.assertEqual(self.remedy(loads(1, (0.8, 0.2), partitioned=True)), "first_touch")
        self.assertEqual(self.kinds(self.analyse(loads(1, (0.8, 0.2)))), [])

    def test_a_chance_shortfall_of_interleaved_memory_is_no_finding(self):
        """On four nodes a quarter is local. A sixth is within chance for 48 loads, but not for 960."""
        for count, kinds in ((6, []), (120, ["numa_imbalance"])):
            self.assertEqual(self.kinds(self.analyse(loads(1, (1 / 6, 1 / 6), count=count, cpus=[0, 1] * 4), nodes=4)), kinds)

    def test_a_stray_thread_makes_no_imbalance(self):
        self.assertEqual(self.kinds(self.analyse(loads(1, (1, 0), cpus=range(4)), loads(1, (1, 0), cpus=[4], count=30))), [])

    def test_one_node_is_not_called_balanced(self):
        self.assertEqual(self.analyse(loads(1, (1, 1)), nodes=1)["detectors"]["numa"]["state"], "unavailable")
