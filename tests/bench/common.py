# SPDX-License-Identifier: GPL-2.0-only
"""What the benchmarks share: how they are declared, and how two rates are compared."""

import math
import os
import shutil
import statistics
import subprocess
from typing import Callable, NamedTuple

from support import workloads


class Benchmark(NamedTuple):
    run: Callable
    needs: tuple
    options: dict


BENCHMARKS = {}


class CannotRun(Exception):
    pass


def benchmark(*needs, **options):
    """Declares `run(args)`, which returns whether it met its target, and may write to `args.scratch`.

    Each of `needs` returns why it cannot run here, or nothing. Each option is given by its default;
    `only` is the list of workloads, which arguments replace.
    """

    def declare(run):
        BENCHMARKS[run.__name__.replace("_", "-")] = Benchmark(run, needs, options)
        return run

    return declare


def make(*targets):
    subprocess.run(["make", "-s", "-C", workloads.ROOT, *targets], check=True)


def make_target(name):
    make(f"{os.environ.get('BUILD', 'build')}/targets/{name}")


def install(*packages):
    subprocess.run(["bash", "-c", '. scripts/packages.sh && install_missing "$@"', "-", *packages], cwd=workloads.ROOT, check=True)


def install_server(package):
    """Debian starts a server when it is installed, but the benchmarks start their own."""
    install(package)
    for command in ["service", package, "stop"], ["update-rc.d", package, "disable"]:
        if shutil.which(command[0]):
            subprocess.run(command, check=True)


def ctl(*arguments):
    done = subprocess.run([workloads.CTL, *map(str, arguments)], capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return done.stdout


def print_slowdown(label, pairs, *remarks):
    """Prints and returns the median loss over (plain, watched) pairs of rates."""
    losses = sorted(1 - watched / plain for plain, watched in pairs)
    # The ranks that hold the median with 95% confidence, whatever the distribution.
    count, rank = len(losses), 0
    while 2 * sum(math.comb(count, below) for below in range(rank + 2)) <= 0.05 * 2**count:
        rank += 1
    interval = f"95%: {losses[rank]:+.2%} to {losses[-1 - rank]:+.2%}" if count >= 6 else "too few runs for an interval"
    print(f"{label:40} {statistics.median(losses):+.2%} ({interval})", *remarks)
    return statistics.median(losses)
