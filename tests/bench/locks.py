# SPDX-License-Identifier: GPL-2.0-only
"""Whether the gain from splitting a lock lies within the range that its finding prints."""

import statistics

from support import workloads
from support.cli import TARGETS
from support.machine import cannot_contend

from .common import benchmark, make_target
from .software import SOFTWARE, Software

SHARE_WITHIN = 0.8


class OwnLock(Software):
    settings = ["shared", "own"]
    rate_pattern = r"^rate (\d+)"

    def __init__(self, scratch, kind):
        super().__init__(scratch)
        self.kind = kind

    def prepare(self):
        make_target("locks")

    def command(self, setting, seconds):
        return [TARGETS / "locks", self.kind, setting, seconds]


def take_turn(software, seconds):
    """The host changes what a transfer costs within seconds, so the prediction is made between two measurements."""
    contended, fixed = software.settings
    slow, fast = [software.rate(contended, seconds)], [software.rate(fixed, seconds)]
    (report,) = software.reports(contended, seconds, 1)
    fast.append(software.rate(fixed, seconds))
    slow.append(software.rate(contended, seconds))
    locks = [finding for finding in workloads.sharing_in(report) if finding["role"] not in (None, "reference_count")]
    return sum(fast) / sum(slow), locks[0]["cost"] if locks else None


def examine(name, software, args):
    turns = [take_turn(software, args.seconds) for _ in range(args.turns)]
    gains, costs = [gain for gain, _ in turns], [cost for _, cost in turns if cost]
    nr_within = sum(bool(cost) and cost["speedup_range"][0] <= gain <= cost["speedup_range"][1] for gain, cost in turns)
    print(f"{name:16} gains {statistics.median(gains):.2f} ({min(gains):.2f} to {max(gains):.2f}); "
          f"a lock in {len(costs)} and within its range in {nr_within} of {len(turns)} turns")
    if costs:
        predictions = [(cost["speedup"], *cost["speedup_range"]) for cost in costs]
        expected, low, high = map(statistics.median, zip(*predictions))
        shares = {key: [cost[f"{key}_share"] for cost in costs if cost[f"{key}_share"] is not None]
                  for key in ("stall", "spin", "kernel", "blocked")}
        print(f"{'':16} predicted {expected:.2f} ({low:.2f} to {high:.2f}), from",
              ", ".join(f"{key} {statistics.median(each):.0%}" for key, each in shares.items() if each))
    return nr_within >= SHARE_WITHIN * len(turns)


@benchmark(cannot_contend, only=[], turns=5, seconds=2.0)
def locks(args):
    """whether what it gains to split a lock lies within the range that memwatch prints for it"""
    makers = {name: SOFTWARE[name] for name in ("db_bench", "sysbench-mutex")}
    makers |= {kind: lambda scratch, kind=kind: OwnLock(scratch, kind)
               for kind in ("mutex", "hog", "spinlock", "rwlock")}
    met = True
    for name, make in makers.items():
        if not args.only or name in args.only:
            with make(args.scratch) as software:
                software.prepare()
                met &= examine(name, software, args)
    return met
