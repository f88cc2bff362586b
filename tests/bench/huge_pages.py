# SPDX-License-Identifier: GPL-2.0-only
"""What `fix --huge-pages` and `run --fix` gain, beside madvise() in the source."""

import contextlib
import json
import os
import statistics
import subprocess
import time

from support import tables, workloads
from support.machine import cannot_sample

from .common import benchmark, ctl, make_target

LAYOUTS = ["block", "global", "nodes", "arenas"]
MIN_SHARE_OF_GAIN = 0.9
# Short, so that a change in the machine's speed falls on all programs alike.
TURN_SECONDS = 0.05
WATCH_SECONDS = 1.5
# By then `run --fix` has had its next look at the memory.
SETTLING_SECONDS = 1


@contextlib.contextmanager
def started(*command):
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([str(word) for word in command], text=True, **streams) as process:
        tables.hear(process)
        yield process


def make_report(command, path):
    with started(workloads.CTL, "run", "--format", "json", "--output", path, "--", *command) as process:
        tables.tell(process, WATCH_SECONDS)
        tables.hear(process)


def fix(process):
    tables.tell(process, 600)
    result = json.loads(ctl("fix", process.pid, "--huge-pages", "--duration", WATCH_SECONDS, "--format", "json"))
    tables.tell(process, 0)
    tables.hear(process)
    tables.hear(process)
    return result


def take_turns(processes, turns):
    """The speed of each of the others against the first, as the median over the turns."""
    gains = [[] for _ in processes]
    for _ in range(turns):
        rates = {}
        # Always in one order, since a program that ran twice in a row would find the caches warm.
        for process in processes:
            tables.tell(process, TURN_SECONDS)
            rates[process] = tables.hear(process)
        for own, process in zip(gains, processes):
            own.append(rates[process] / rates[processes[0]])
    return [statistics.median(own) for own in gains[1:]]


def compare(command, report, turns):
    repairing = [workloads.CTL, "run", "--fix", report, "--duration", 0.1, "--output", os.devnull, "--"]
    with contextlib.ExitStack() as stack:
        commands = [command, command, repairing + command, [*command, "advise"]]
        processes = [stack.enter_context(started(*each)) for each in commands]
        result = fix(processes[1])
        time.sleep(SETTLING_SECONDS)
        extra = sum(collapse["extra_bytes"] for collapse in result["collapses"])
        return *take_turns(processes, turns), result["seconds"], result["longest_step_seconds"], extra


@benchmark(cannot_sample, tables.cannot_collapse, only=LAYOUTS, mib=512, runs=3, turns=40)
def huge_pages(args):
    """how much of the gain from madvise() in the source the two repairs get"""
    make_target(tables.PROGRAM.name)
    met = True
    for layout in (name for name in LAYOUTS if any(part in name for part in args.only)):
        command, report = [tables.PROGRAM, layout, args.mib], args.scratch / "report.json"
        make_report(command, report)
        runs = [compare(command, report, args.turns) for _ in range(args.runs)]
        live, restarted, advised, seconds, step, extra = map(statistics.median, zip(*runs))
        shares = [(gain - 1) / (advised - 1) for gain in (live, restarted)]
        print(f"{layout:8} madvise {advised:.2f}, fix {live:.2f} ({shares[0]:.0%} of the gain),",
              f"run --fix {restarted:.2f} ({shares[1]:.0%});",
              f"fix took {seconds:.2f} s in steps of up to {1000 * step:.1f} ms, and {extra / tables.MIB:.1f} MiB")
        met &= min(shares) >= MIN_SHARE_OF_GAIN
    return met
