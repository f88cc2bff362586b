# SPDX-License-Identifier: GPL-2.0-only
"""How right the findings are, and how soon they come."""

import math
import signal
import statistics
import subprocess
import time
from pathlib import Path

from support import workloads
from support.machine import cannot_contend

from .common import benchmark

REQUIRED = Path(__file__).with_name("required.txt")


def gain_of(program, fixed, args):
    pairs = [[workloads.rate_of(each, args.seconds) for each in (program, fixed)] for _ in range(args.runs)]
    slow, fast = map(statistics.median, zip(*pairs))
    return fast / slow


@benchmark(cannot_contend, only=[], runs=7, seconds=0.2)
def twins(args):
    """how much faster each twin is, by the medians of alternating runs"""
    for workload in workloads.load(patterns=args.only):
        if workload.twin:
            print(f"{workload.name} {gain_of(workload.program, workload.twin, args):.2f}")
    return True


@benchmark(cannot_contend, only=[], runs=20, seconds=0.6, level="O2")
def verdicts(args):
    """how often each workload and twin gets the right report"""
    required = {line.split()[0] for line in REQUIRED.read_text().splitlines() if not line.startswith("#")}
    met = True
    for workload in workloads.load(workloads.LEVELS[args.level], args.only):
        checks = [(workload.program, workload.fault_in)]
        if workload.twin:
            checks.append((workload.twin, workload.fault_in_twin))
        for program, find_fault in checks:
            reports = [workloads.watch([program, args.seconds]) for _ in range(args.runs)]
            faults = [fault for fault in map(find_fault, reports) if fault]
            shares = [report["findings"][0]["cost"]["time_share"] for report in reports if report["findings"]]
            cost = f"cost {statistics.median(shares):.0%}" if shares else ""
            print(f"{program.name:30} {args.runs - len(faults)}/{args.runs} {cost:9}", *set(faults))
            optional = program == workload.program and not workload.silent and workload.name not in required
            met &= optional or not faults
    return met


def time_first_finding(program, seconds):
    with subprocess.Popen([program, str(seconds)], stdout=subprocess.DEVNULL) as target:
        time.sleep(0.3)
        start = time.monotonic()
        command = [workloads.CTL, "attach", str(target.pid)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as ctl:
            found = ctl.stderr.readline().startswith("False sharing")
            elapsed = time.monotonic() - start
            ctl.send_signal(signal.SIGINT)
        target.kill()
    return elapsed if found else math.inf


@benchmark(cannot_contend, only=["ccbench_independent", "histogram", "linear_regression", "openmp_small", "rust_adjacent"], runs=20, seconds=5.0, level="O2")
def latency(args):
    """the time from starting `attach` to the first finding"""
    slowest = 0
    for workload in workloads.load(workloads.LEVELS[args.level], args.only):
        times = [time_first_finding(workload.program, args.seconds) for _ in range(args.runs)]
        print(f"{workload.name:30} median {statistics.median(times):.2f} s, slowest {max(times):.2f} s")
        slowest = max(slowest, *times)
    return slowest <= 1


@benchmark(cannot_contend, only=["dragonfly_stats", "spinlock_pool", "jvm_supers"], runs=7, seconds=0.2)
def advice(args):
    """how much faster a workload is with its finding's fix pasted in"""
    met = True
    for workload in workloads.load(patterns=args.only):
        fix = workloads.watch([workload.program, 1])["findings"][0]["fix"]
        source, fixed = args.scratch / "fixed.c", args.scratch / "fixed"
        source.write_text(workloads.with_fix_pasted(workload.name, fix["code"]))
        harness = workload.program.with_name("harness.o")
        subprocess.run(["cc", "-O2", "-g", "-pthread", f"-I{workloads.SOURCES}", source, harness, "-o", fixed], check=True)
        gain = gain_of(workload.program, fixed, args)
        report = workloads.watch([fixed, 1])
        print(f"{workload.name:30} {gain:.1f} times faster; then found {workloads.describe(report)}")
        met &= gain > 1 and not report["findings"]
    return met
