# SPDX-License-Identifier: GPL-2.0-only
"""How good the figures of calibrate and the predictions of model are."""

import json
import os
import re
import statistics
import subprocess

from support import workloads

from . import common
from .common import benchmark, install

FAMILIES = "load store store_mem copy copy_mem update ddot sum daxpy stream stream_mem triad triad_mem".split()
SUFFIXES = {"SSE2": "sse", "AVX": "avx", "AVX-512": "avx512"}


def ctl(*arguments):
    return json.loads(common.ctl(*arguments, "--format", "json"))


@benchmark(runs=3)
def model(args):
    """how far the examples' predictions are from their measured times"""
    profile = args.scratch / "machine.json"
    ways = {"fresh costs": [], "--machine": ["--machine", profile]}
    examples = sorted(workloads.ROOT.glob("examples/*.model"))
    points = {way: {example.stem: [] for example in examples} for way in ways}
    for _ in range(args.runs):
        ctl("calibrate", "--machine", profile)
        for example in examples:
            for way, options in ways.items():
                points[way][example.stem] += [point for point in ctl("model", example, *options)["points"] if point["error"] is not None]

    met = True
    for way, by_example in points.items():
        for name, some in [*by_example.items(), ("all", sum(by_example.values(), []))]:
            errors = sorted(abs(point["error"]) for point in some)
            if not errors:
                print(f"{way:12} {name:17} cannot run here")
                continue
            median, moved = statistics.median(errors), sum(point["cores_moved"] for point in some)
            print(f"{way:12} {name:17} median {median:6.1%}, 90th percentile {errors[len(errors) * 9 // 10]:6.1%}", end="")
            print(f"; the cores had moved for {moved} of {len(some)} points" if moved else "")
            # With a profile, the error also holds whatever has changed on the machine since.
            met &= way == "--machine" or median <= 0.15
    return met


def likwid(kernel, nr_threads, size):
    """In bytes a second, on the first socket, with one thread for each core."""
    siblings = len(os.sched_getaffinity(0)) // len(cores())
    group = f"S0:{size // 1000}kB:{nr_threads}:1:{siblings}"
    out = subprocess.run(["likwid-bench", "-t", kernel, "-i", "20", "-w", group], capture_output=True, text=True, check=True).stdout
    return float(re.search(r"^MByte/s:\s*(\S+)", out, re.M)[1]) * 1e6


def cores():
    """The socket of each core."""
    rows = subprocess.check_output(["lscpu", "--parse=CORE,SOCKET"], text=True).splitlines()
    return dict(row.split(",") for row in rows if not row.startswith("#"))


@benchmark(runs=7)
def bandwidth(args):
    """calibration's DRAM bandwidth beside likwid-bench's best kernel"""
    install("likwid")
    profile = args.scratch / "machine.json"
    first = ctl("calibrate", "--machine", profile)
    suffix, size = SUFFIXES[first["instructions"]], first["levels"]["dram"]["working_set"]
    known = subprocess.check_output(["likwid-bench", "-a"], text=True).split()
    kernels = [name for name in ["clload", "clcopy", *(f"{family}_{suffix}" for family in FAMILIES)] if name in known]
    threads = {"core": 1, "socket": list(cores().values()).count("0")}
    # The host's speed varies, so the first three all stay in the race.
    finalists = {scope: sorted(kernels, key=lambda kernel: likwid(kernel, count, size))[-3:] for scope, count in threads.items()}
    pairs = {scope: [] for scope in threads}
    for _ in range(args.runs):
        dram = ctl("calibrate", "--machine", profile)["levels"]["dram"]
        for scope, count in threads.items():
            pairs[scope].append((max(dram[scope].values()), *max((likwid(kernel, count, size), kernel) for kernel in finalists[scope])))

    met = True
    for scope, runs in pairs.items():
        ours, theirs, best = zip(*runs)
        ratios = [one / other for one, other in zip(ours, theirs)]
        print(f"{scope:7} {statistics.median(ours) / 1e9:.1f} GB/s against {statistics.median(theirs) / 1e9:.1f} of {statistics.mode(best)}:", end=" ")
        print(f"{statistics.median(ratios):.0%} ({min(ratios):.0%} to {max(ratios):.0%})")
        met &= statistics.median(ratios) >= 0.95
    return met
