# SPDX-License-Identifier: GPL-2.0-only
"""What a seed stands for. The numbers in the tables are weights."""

import random
from typing import Callable, NamedTuple

from . import shapes

DATA_ACCESSES = {"update": 5, "store": 3, "atomic_add": 4, "cas": 2, "store_fence": 2, "store_locked": 2,
                 "store_then_unlock": 2, "reader": 2}
WRITES = {access: weight for access, weight in DATA_ACCESSES.items() if access != "reader"}
CARD_MARKS = {"store": 3, "store_fence": 2, "store_locked": 1, "store_then_unlock": 1}
LOCKS = {"mutex": 2, "spinlock": 1, "exchange_lock": 1}
THREADS = {2: 66, 3: 8, 4: 12, 8: 8, 16: 3, 32: 3}
TYPES = {"uint64_t": 6, "uint32_t": 3, "uint16_t": 1}
WORK_NS = {0: 3, 5: 3, 15: 4, 40: 4, 100: 3, 300: 1}
WORKS = {"integer": 3, "float": 2, "memory": 2, "copy": 1}
LEVELS = {"-O2": 15, "-O3": 2, "-O1": 2, "-O0": 1}


class Shape(NamedTuple):
    lay_out: Callable
    accesses: tuple
    max_threads: int = max(THREADS)
    kind: str = "false_sharing"


def shape(lay_out, accesses, **rest):
    return Shape(lay_out, tuple(accesses.items()), **rest)


SHAPES = {
    shape(shapes.slots, DATA_ACCESSES): 5,
    shape(shapes.fields, DATA_ACCESSES, max_threads=len(shapes.FIELDS)): 3,
    shape(shapes.variables, DATA_ACCESSES, max_threads=len(shapes.FIELDS)): 1,
    shape(shapes.read_mostly, WRITES): 3,
    shape(shapes.objects, DATA_ACCESSES): 2,
    shape(shapes.rows, WRITES): 2,
    shape(shapes.interleaved, DATA_ACCESSES): 2,
    shape(shapes.blocks, WRITES): 3,
    shape(shapes.cards, CARD_MARKS): 2,
    shape(shapes.locks, LOCKS): 3,
    shape(shapes.one_lock, {"mutex": 1}, kind="true_sharing"): 1,
    shape(shapes.counter, {"atomic_add": 3, "cas": 2, "update": 1, "store": 1}, kind="true_sharing"): 2,
}


class Timing(NamedTuple):
    """As `struct schedule` in driver.h."""

    name: str
    late_share: float = 0
    burst_seconds: float = 0
    period_seconds: float = 0
    sleeps: bool = False

    @property
    def share_of_cpu_time(self):
        """That in which the shared data is used."""
        in_bursts = self.burst_seconds / self.period_seconds if self.period_seconds else 1
        return 1 if self.sleeps else (1 - self.late_share) * in_bursts


TIMINGS = {
    Timing("steady"): 80,
    Timing("20/200ms", 0, 0.02, 0.2): 3,
    Timing("10/40ms", 0, 0.01, 0.04): 3,
    Timing("5/100ms,idle", 0, 0.005, 0.1, True): 3,
    Timing("50/250ms,idle", 0, 0.05, 0.25, True): 3,
    Timing("last-50%", 0.5): 3,
    Timing("last-25%", 0.75): 3,
    Timing("last-15%", 0.85): 2,
}


class Dice(random.Random):
    def pick(self, weights):
        return self.choices(list(weights), list(weights.values()))[0]


class Parameters(NamedTuple):
    shape: Shape
    access: str
    type: str
    work: str
    work_ns: int
    threads: int
    pinned: bool
    timing: Timing
    level: str

    def __str__(self):
        work = f"{self.work}:{self.work_ns}ns" if self.work_ns else "no-work"
        threads = f"{self.threads}t" + ",pinned" * self.pinned
        return (f"{self.shape.lay_out.__name__:11} {self.access:17} {work:13} {threads:10} "
                f"{self.timing.name:13} {self.level}")


def draw(dice):
    chosen = dice.pick(SHAPES)
    return Parameters(
        shape=chosen,
        access=dice.pick(dict(chosen.accesses)),
        type="uint8_t" if chosen.lay_out is shapes.cards else dice.pick(TYPES),
        work=dice.pick(WORKS),
        work_ns=dice.pick(WORK_NS),
        threads=min(dice.pick(THREADS), chosen.max_threads),
        pinned=dice.pick({False: 3, True: 1}),
        timing=dice.pick(TIMINGS),
        level=dice.pick(LEVELS),
    )
