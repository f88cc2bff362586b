# SPDX-License-Identifier: GPL-2.0-only
"""The scenarios of the simulated machine in tests/sim, over many seeds."""

import collections
import os
import re
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from support import workloads

from .common import benchmark, make

SIM = workloads.BUILD / "sim"
CORES = (2, 8, 64, 512)


class Run(NamedTuple):
    line: str
    is_right: bool
    overhead: float
    first_ms: int | None


def parse(line):
    first = re.search(r" first=(\d+)ms", line)
    overhead = float(re.search(r" overhead=([\d.]+)%", line)[1])
    return Run(line, line.startswith("right"), overhead, int(first[1]) if first else None)


def simulate(name, cores, args):
    command = [SIM, "-c", cores, "-s", args.first_seed, "-n", args.seeds, name]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode in (0, 1), done
    return [parse(line) for line in done.stdout.splitlines()]


def print_row(label, cells):
    print(f"{label:32}", *(f"{cell:>10}" for cell in cells))


def count_right(runs):
    return f"{sum(run.is_right for run in runs)}/{len(runs)}"


def median_first(runs):
    times = [run.first_ms for run in runs if run.first_ms is not None]
    return f"{statistics.median(times):.0f} ms" if times else "none"


@benchmark(only=[""], seeds=10, first_seed=1000)
def simulated(args):
    """how often the verdict and its cost are right, within the budget, on simulated machines of 2 to 512 cores"""
    make("build/sim")
    names = [name for name in subprocess.check_output([SIM, "-l"], text=True).split()
             if any(part in name for part in args.only)]
    assert names, f"no such scenario; {SIM} -l lists them"
    by_cores = collections.defaultdict(list)
    print_row("right, at so many cores", CORES)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = {name: [pool.submit(simulate, name, cores, args) for cores in CORES] for name in names}
        for name, row in jobs.items():
            print_row(name, [count_right(job.result()) for job in row])
            for cores, job in zip(CORES, row):
                by_cores[cores] += job.result()
    print_row("all", map(count_right, by_cores.values()))
    print_row("median time to a finding", map(median_first, by_cores.values()))
    print_row("highest overhead", [f"{max(run.overhead for run in runs):.2f}%" for runs in by_cores.values()])
    for runs in by_cores.values():
        for run in runs:
            if not run.is_right:
                print(run.line)
    return all(run.is_right for run in by_cores[max(CORES)])
