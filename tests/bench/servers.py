# SPDX-License-Identifier: GPL-2.0-only
"""What matters on a server beside the steady cost: short runs, many targets, and how soon a problem shows."""

import json
import math
import os
import re
import select
import signal
import statistics
import subprocess
import time
from pathlib import Path

from support import workloads
from support.machine import cannot_contend, cannot_filter

from . import loads, software
from .common import benchmark, install, print_slowdown
from .overhead import NEEDS, cpu_seconds_of

SHORT_TURN = 0.05
MAX_TARGETS = 128


def time_in_turns(command, options, watched_first):
    """The seconds that a plain and a watched copy take, from their launch to the command's last output."""
    # `tail` holds the output back until the command has ended, but not until the report is written.
    command = ["sh", "-c", '"$@" 2>&1 | tail -n 1', "-", *command]
    with loads.Side() as plain, loads.Side() as watched:
        ctl = [workloads.CTL, "run", "--format", "json", "--output", "report.json", *options.split(), "--"]
        for side, prefix in (plain, []), (watched, ctl):
            held = ["sh", "-c", 'echo; read go; exec "$@"', "-", *prefix, *command]
            process = side.start(held, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
            process.stdout.readline()
            side.run_for(0)
            print(file=process.stdin, flush=True)
            side.seconds, side.goal, side.watcher = 0, [process.stdout], process if prefix else None
        running = [plain, watched][:: -1 if watched_first else 1]
        os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))
        while running:
            running = [side for side in running if not side.run_for(SHORT_TURN)]
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
        watched.freeze(False)
        assert not watched.watcher.wait()
        return plain.seconds, watched.seconds, json.loads((watched.scratch / "report.json").read_text())


def fixed_work(args):
    """By name, a function from an amount of work to a command, and an amount to start from."""
    database = software.RocksDB(args.scratch)
    database.prepare()
    install("sysbench")
    reading = [word for word in database.command("--cache_numshardbits=6", 0) if "duration" not in word]
    computing = ["sysbench", "cpu", "--threads=2", "--time=0"]
    return {"db_bench": (lambda reads: [*reading, f"--reads={reads}"], 300_000),
            "sysbench": (lambda events: [*computing, f"--events={events}", "run"], 5000)}


@benchmark(*NEEDS, only=["db_bench", "sysbench"], runs=12, seconds=2.0, run_options="")
def short(args):
    """what `run` costs a command of two seconds, with its start"""
    met, commands = True, fixed_work(args)
    for name in args.only:
        command_for, amount = commands[name]
        for _ in range(2):
            start = time.monotonic()
            subprocess.run(command_for(amount), capture_output=True, check=True)
            amount = round(amount * args.seconds / (time.monotonic() - start))
        runs = [time_in_turns(command_for(amount), args.run_options, run % 2) for run in range(args.runs)]
        estimate = statistics.median(report["overhead"]["estimate"] for *_, report in runs)
        pairs = [(1 / plain, 1 / watched) for plain, watched, _ in runs]
        label = f"{name}, {statistics.median(run[0] for run in runs):.1f} s"
        met &= print_slowdown(label, pairs, f"estimated {estimate:.2%}") <= 0.02
    return met


@benchmark(*NEEDS, cannot_filter, seconds=10)
def targets(args):
    """the service's memory and CPU time with 128 kept targets that sleep, and with 128 that work now and then"""
    met = True
    working = "for ((;;)); do for ((i = 0; i < 2000; i++)); do :; done; read -t 1; done"
    for name, command in ("asleep", ["sleep", 3600]), ("working", ["bash", "-c", working]):
        with loads.Side() as side:
            daemon = loads.scan(side, None)
            environment = os.environ | {"MEMWATCH_RUN_DIR": str(side.scratch / "run")}
            for _ in range(MAX_TARGETS):
                target = side.start(command, stdin=subprocess.PIPE)
                keep = [workloads.CTL, "attach", str(target.pid), "--keep"]
                subprocess.run(keep, env=environment, check=True, capture_output=True)
            before = cpu_seconds_of(daemon)
            time.sleep(args.seconds)
            cpu = (cpu_seconds_of(daemon) - before) / args.seconds
            peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())[1]) * 1024 / 1e6
            descriptors = len(os.listdir(f"/proc/{daemon.pid}/fd"))
        print(f"{name:10} {peak:.1f} MB at most, {descriptors} descriptors, {cpu:.2%} of a core")
        met &= peak < 64
    return met


def loss_to_sharing(server, side, turns=20):
    """The share of its rate that the server loses while its counters share a line."""
    rates = {"s": [], "p": []}
    for mode in "sp" * turns:
        start, before = time.monotonic(), server.tell(side, mode)
        time.sleep(0.02)
        rates[mode].append((server.tell(side) - before) / (time.monotonic() - start))
    return 1 - statistics.median(shared / padded for shared, padded in zip(*rates.values()))


def seconds_to_find(side, patience, user):
    start = time.monotonic()
    ctl = loads.attach(side, side.server.pid, user=user)
    found = select.select([ctl.stdout], [], [], patience)[0] and "sharing in the global `hits" in ctl.stdout.readline()
    seconds = time.monotonic() - start
    ctl.send_signal(signal.SIGINT)
    ctl.communicate()
    return seconds if found else math.inf


@benchmark(*NEEDS, cannot_contend, runs=10, percent=5.0, patience=15, as_user=False)
def sight(args):
    """how soon attach finds a line that costs a server 5%, when that switches threads at every request"""
    updates, times = 6, []
    for _ in range(8 * args.runs):
        server = loads.Exchange(PAIRS=2, UPDATES=updates)
        with loads.Side() as side:
            server.serve(side)
            # The host moves the CPUs, and the cost of a line with them, so it is measured before each run.
            loss = 100 * loss_to_sharing(server, side)
            if abs(loss / args.percent - 1) > 0.3:
                updates = max(1, updates + (1 + updates // 4) * (1 if loss < args.percent else -1))
                continue
            server.tell(side, "s")
            times.append(seconds_to_find(side, args.patience, loads.NOBODY if args.as_user else None))
            print(f"{updates} updates a request cost {loss:.1f}%: found after {times[-1]:.1f} s")
        if len(times) == args.runs:
            break
    print(f"within 5 s in {sum(seconds <= 5 for seconds in times)} of {len(times)} runs")
    return len(times) == args.runs and max(times) <= 5
