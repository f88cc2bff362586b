# SPDX-License-Identifier: GPL-2.0-only
"""Access patterns: whether each is told and advised rightly, and what following the advice gains."""

import json
import statistics
import subprocess

from bench.common import benchmark, ctl
from support import machine, walks

MIN_GAIN = 1.2


def watch(args, program, kib, seconds):
    report = args.scratch / "report.json"
    ctl("run", "--format", "json", "-o", report, *args.options.split(), "--", program, kib, seconds)
    return json.loads(report.read_text())


def rate_of(program, kib):
    return float(subprocess.check_output([program, str(kib), "0.3"], text=True).split()[1])


def share_of(report):
    return sum(finding["cost"]["time_share"] for finding in walks.memory_bound(report))


def try_walk(args, walk, errors):
    program = walk.build(args.scratch, *args.flags.split())
    report = watch(args, program, args.kib, args.seconds)
    fault = walk.fault_in(report)
    finding = next(iter(walks.memory_bound(report)), None)
    row = f"{walk.name:16}"
    if finding:
        row += f" {finding['pattern'] or 'unknown':10} {finding['fix']['shape'] or 'none':17} {share_of(report):4.0%}"
    if finding and args.turns:
        twin = walk.build(args.scratch, *args.flags.split(), "-DFIXED")
        gain = statistics.median(rate_of(twin, args.kib) / rate_of(program, args.kib) for _ in range(args.turns))
        left = share_of(watch(args, twin, args.kib, args.seconds))
        row += f", twin {left:4.0%}, gain {gain:5.2f}"
        if cost := finding["cost"]["speedup"] and finding["cost"]:
            # The prediction is for the whole run, of which setting up is a part.
            passes = min(args.seconds / report["target"]["cpu_seconds"], 1)
            whole = 1 / (1 - passes + passes / gain)
            low, high = cost["speedup_range"]
            row += f", of the whole run {whole:4.2f}, predicted {cost['speedup']:4.2f} ({low:.1f} to {high:.1f})"
            errors.append(abs(cost["speedup"] / whole - 1))
        # The twin's share is of a shorter time.
        if gain < MIN_GAIN or left / gain >= share_of(report):
            fault = fault or "the advice does not help enough"
    if args.cached_kib and walks.memory_bound(watch(args, program, args.cached_kib, args.seconds / 2)):
        fault = fault or "reported though it fits in the cache"
    print(row, f"WRONG: {fault}" if fault else "")
    return not fault


@benchmark(machine.cannot_sample, only=[], kib=262144, cached_kib=256, seconds=2.0, turns=3, flags="", options="")
def patterns(args):
    """The pattern and advice of each program in tests/walks, and its twin's gain."""
    errors = []
    chosen = [walk for name, walk in walks.WALKS.items() if not args.only or any(part in name for part in args.only)]
    right = [try_walk(args, walk, errors) for walk in chosen]
    print(f"{sum(right)} of {len(right)} right")
    if errors:
        print(f"The gain's median error is {statistics.median(errors):.0%}")
    return all(right)
