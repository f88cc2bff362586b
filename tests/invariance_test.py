# SPDX-License-Identifier: GPL-2.0-only
"""Verdicts from hardware samples of seeded random programs, which harmless changes must not move.

tests/unit/sharing_test.c does the same for the timer and breakpoints.
"""

import json
import random

from support import cli
from support.perf_data import L1, LOAD, LOCAL_DRAM, REMOTE_DRAM, STORE, Recording, Sample

NR_SEEDS, NR_CPUS = 12, 8
PID, CODE, DATA, SPAN = 100, 0x400000, 0x7F0000000000, 1 << 28
LOCAL, REMOTE = 250, 400
DURATION, WINDOW = 20_000_000, 20_000
PAGE = 4096


def sharing_uses(chance):
    """The kind, and each use as (cpu, offset, writes)."""
    a, b, c = chance.sample(range(NR_CPUS), 3)
    x, y = chance.sample(range(0, 64, 8), 2)
    return chance.choice([
        ("false_sharing", [(a, x, True), (b, y, True)]),
        ("false_sharing", [(a, x, True), (b, y, False), (c, y, False)]),
        ("true_sharing", [(a, x, True), (b, x, True), (c, x, False)]),
        # A message, whose fields travel together; and two that go opposite ways, or to different readers.
        ("true_sharing", [(a, x, True), (a, y, True), (b, x, False), (b, y, False)]),
        ("mixed_sharing", [(a, x, True), (b, x, False), (b, y, True), (a, y, False)]),
        ("mixed_sharing", [(a, x, True), (b, x, False), (a, y, True), (c, y, False)]),
    ])


def on_line(chance, uses, ip, line):
    for _ in range(600):
        cpu, offset, writes = chance.choice(uses)
        time = chance.randrange(DURATION)
        yield Sample(PID, cpu, cpu, time, ip, line + offset, 400, LOAD, True)
        if writes:
            yield Sample(PID, cpu, cpu, time + 1, ip + 8, line + offset, 0, STORE)


def over_array(chance, slowness, lies_on_one_node, ip, base):
    for _ in range(1200):
        cpu = chance.randrange(NR_CPUS)
        remote = lies_on_one_node and cpu >= NR_CPUS // 2
        latency = round((REMOTE if remote else LOCAL) * slowness * chance.uniform(0.8, 1.2))
        source = REMOTE_DRAM if remote else LOCAL_DRAM
        yield Sample(PID, cpu, cpu, chance.randrange(DURATION), ip, base + chance.randrange(SPAN), latency, LOAD, source=source)


def program(seed):
    """Its samples, in which a thread has its CPU's number, and the kind and code offset of each problem."""
    chance, samples, problems = random.Random(seed), [], set()
    for index, line in enumerate(chance.sample(range(DATA, DATA + (1 << 20), 64), 3)):
        kind, uses = sharing_uses(chance)
        samples += on_line(chance, uses, CODE + index * PAGE, line)
        problems.add((kind, index * PAGE))
    slow, lopsided = chance.random() < 0.5, chance.random() < 0.5
    samples += over_array(chance, 2 if slow else 0.8, lopsided, CODE + 4 * PAGE, DATA + 2 * SPAN)
    problems |= {(kind, 4 * PAGE) for kind, there in (("dram_contention", slow), ("numa_imbalance", lopsided)) if there}
    for cpu in chance.choices(range(NR_CPUS), k=1000):
        samples.append(Sample(PID, cpu, cpu, chance.randrange(DURATION), CODE + 5 * PAGE, DATA + chance.randrange(SPAN), 5, LOAD, source=L1))
    return sorted(samples, key=lambda sample: sample.time), problems


class Invariance(cli.Case):
    def problems_in(self, samples, tids=range(PID, PID + NR_CPUS), code_shift=0, data_shift=0):
        path = self.scratch / "perf.data"
        with open(path, "wb") as out, Recording(out, cpus=NR_CPUS, nodes=2) as recording:
            recording.comm(PID, "server")
            recording.mmap(PID, CODE + code_shift, 16 * PAGE, "/absent/server", prot="r-x")
            for base in (DATA, DATA + 2 * SPAN):
                recording.mmap(PID, base + data_shift, SPAN)
            recording.samples(
                (pid, tids[thread], cpu, 10**9 + time, ip + code_shift, address + data_shift, *rest)
                for pid, thread, cpu, time, ip, address, *rest in samples
            )
        report = json.loads(self.ctl("report", path, "--format", "json", "--dram-latency", f"{LOCAL},{REMOTE}")[0])
        return {
            (finding["kind"], min(int(access["module_offset"], 16) for access in finding["accesses"]))
            for finding in report["findings"]
        }

    def check(self, observe):
        for seed in range(NR_SEEDS):
            samples, problems = program(seed)
            with self.subTest(seed=seed):
                self.assertEqual(observe(samples, random.Random(seed)), problems)

    def test_order_within_a_time_window(self):
        def reorder(samples, chance):
            moved = [sample._replace(time=sample.time // WINDOW * WINDOW + chance.randrange(WINDOW)) for sample in samples]
            return self.problems_in(chance.sample(moved, len(moved)))

        self.check(reorder)

    def test_thread_numbering(self):
        def renumber(samples, chance):
            step = chance.choice([1, 64, 1024, 65536])
            return self.problems_in(samples, tids=chance.sample(range(PID, PID + 32 * step, step), NR_CPUS))

        self.check(renumber)

    def test_address_shifts(self):
        def shift(samples, chance):
            return self.problems_in(samples, code_shift=chance.randrange(1 << 30) * PAGE, data_shift=-chance.randrange(1 << 30) * PAGE)

        self.check(shift)
