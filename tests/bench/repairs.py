# SPDX-License-Identifier: GPL-2.0-only
"""What `run --fix` gains, and what it costs elsewhere."""

import json
import os
import statistics
import subprocess

from support import workloads
from support.machine import cannot_contend
from support.repair import calls_within, report_blaming, sites_in

from .common import benchmark, print_slowdown

TARGETS = workloads.ROOT / "tests" / "targets"
MIN_SHARE_OF_GAIN = 0.85
MAX_SLOWDOWN = 0.02


def build(source, scratch, *flags):
    program = scratch / (source.stem + "-fixed" * ("-DFIXED" in flags))
    compiler = "g++" if source.suffix == ".cpp" else "gcc"
    harness = workloads.BUILD / "workloads" / "harness.o"
    subprocess.run([compiler, "-O2", "-g", "-pthread", "-D_GNU_SOURCE", source, harness, *flags, "-o", program], check=True)
    return program


def repairing(report, scratch):
    (scratch / "report.json").write_text(json.dumps(report))
    return [workloads.CTL, "run", "--fix", scratch / "report.json", "--output", os.devnull, "--"]


def take_turns(commands, runs):
    """For each command, the rate and the other output of each run."""
    results = [[] for _ in commands]
    for run in range(runs):
        for index in sorted(range(len(commands)), reverse=bool(run % 2)):
            done = subprocess.run(commands[index], capture_output=True, text=True, check=True)
            output = [line for line in done.stdout.splitlines() if not line.startswith("rate ")]
            results[index].append((workloads.parse_rate(done.stdout + done.stderr), tuple(output)))
    return results


@benchmark(cannot_contend, runs=15)
def repair_gain(args):
    """how much of a fixed twin's gain the repair gets"""
    met = True
    for source, argument in [
        (workloads.SOURCES / "libcds_records.c", "0.2"),
        (TARGETS / "new_counters.cpp", "30"),
        (TARGETS / "calloc_regression.c", "150"),
    ]:
        program, twin = build(source, args.scratch), build(source, args.scratch, "-DFIXED")
        ctl = repairing(workloads.watch([program, float(argument) * 3]), args.scratch)
        results = take_turns([[program, argument], [*ctl, program, argument], [twin, argument]], args.runs)
        plain, repaired, fixed = (statistics.median(rate for rate, _ in each) for each in results)
        same = len({output for each in results for _, output in each}) == 1
        share = (repaired - plain) / (fixed - plain)
        print(f"{source.stem:20} repaired {repaired / plain:.2f}, twin {fixed / plain:.2f}: {share:.0%} of the gain;", "same output" if same else "OTHER OUTPUT")
        met &= same and share >= MIN_SHARE_OF_GAIN
    return met


@benchmark(cannot_contend, runs=36, seconds=1.0, steps=150, through_new=False)
def repair_overhead(args):
    """how much slower a program runs whose busy allocation site is not the blamed one"""
    allocator = "_Znwm" if args.through_new else "malloc"
    program = build(TARGETS / "malloc_rate.c", args.scratch, f"-Dmalloc={allocator}", *["-lstdc++"] * args.through_new)
    idle_sites = [calls_within(allocator) + calls for calls in sites_in(program, "alloc_lines")]
    ctl = repairing(report_blaming(idle_sites), args.scratch)
    environment = subprocess.check_output([*ctl, "sh", "-c", "env", program], text=True).splitlines()
    library = ["env", *(line for line in environment if line.startswith(("LD_PRELOAD=", "MEMWATCH_REPAIR=")))]
    plain, *others = take_turns([["env", f"STEPS={args.steps}", *prefix, program, str(args.seconds)] for prefix in ([], library, ctl)], args.runs)
    print(f"{statistics.median(rate for rate, _ in plain) / 1e6:.1f} million mallocs and frees a second")
    for name, results in zip(["the library alone", "run --fix"], others):
        loss = print_slowdown(name, [(base, rate) for (base, _), (rate, _) in zip(plain, results)])
    return loss <= MAX_SLOWDOWN
