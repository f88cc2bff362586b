# SPDX-License-Identifier: GPL-2.0-only
"""What being watched costs a program.

A shared host's speed changes from second to second by far more than that. So two copies of a load, one
of them watched, take turns of 25 ms, and the work that they get done is compared.
"""

import functools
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

from support import cgroup, workloads
from support.machine import cannot_contend, cannot_sample

from . import loads
from .common import benchmark, make_target, print_slowdown

NEEDS = (cannot_sample, cgroup.unavailable)
TURN, STARTING, SETTLING = 0.025, 0.1, 0.3
# By name: the watcher, and the slowdown that it may cause.
WATCHERS = {"nothing": (loads.nothing, None), "attach": (loads.attach, 0.01), "scan": (loads.scan, 0.0025),
            "user": (loads.attach_as_user, 0.01), "perf": (loads.perf, None)}


def prepare(order, load, seconds):
    """A server is watched from before its clients come, and gets past the first close look."""
    for side, watch in order:
        side.server = load.serve(side)
        side.watcher = side.server and watch(side, side.server.pid)
    servers = [side for side, _ in order if side.server]
    for client in [load.warm_up(side, seconds) for side in servers]:
        client.communicate()
    for side in servers:
        side.run_for(0)


def begin(side, load, watch, seconds):
    """Leaves the side frozen, with the watcher in place and the client under way."""
    side.start_timers()
    side.freeze(False)
    side.client = side.start(load.client(side, seconds))
    side.started = time.monotonic()
    time.sleep(STARTING)
    side.freeze(True, side.load.directory if not side.server else None)
    side.seconds = time.monotonic() - side.started
    if not side.server:
        side.watcher = watch(side, side.client.pid)
        time.sleep(SETTLING)
        side.freeze(True)
        side.freeze(False, side.load.directory)
    side.stop_timers()


def finish(side, load):
    """Returns its rate."""
    assert not side.watcher or side.watcher.poll() is None, side.watcher.stdout.read()
    work = load.work_done(side)
    side.start_timers()
    for process in filter(None, (side.watcher, side.server)):
        process.send_signal(signal.SIGINT)
        process.communicate()
    return work / side.seconds


def cpu_seconds_of(process):
    return int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e9 if process else 0


def race(load, watch, seconds, watched_first, warming=0):
    """Returns the plain and the watched rate, the watcher's share of a CPU, and its report if it wrote one."""
    with loads.Side() as plain, loads.Side() as watched:
        order = [(plain, loads.nothing), (watched, watch)][:: -1 if watched_first else 1]
        prepare(order, load, warming)
        for side, watcher in order:
            begin(side, load, watcher, seconds)
        os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))
        own_seconds = cpu_seconds_of(watched.watcher)
        while time.monotonic() + 3 * STARTING < order[0][0].started + seconds:
            for side, _ in order:
                side.run_for(TURN)
        own_share = (cpu_seconds_of(watched.watcher) - own_seconds) / watched.seconds
        time.sleep(order[1][0].started + seconds + STARTING - time.monotonic())
        rates = finish(plain, load), finish(watched, load)
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
        report = watched.scratch / "report.json"
        return rates, own_share, json.loads(report.read_text()) if report.exists() else None


def slowdown(label, load, watch, args):
    """Prints and returns it, with the reports."""
    pairs, own_shares, reports = zip(*(race(load, watch, args.seconds, run % 2, getattr(args, "warming", 0)) for run in range(args.runs)))
    estimates = [report["overhead"]["estimate"] for report in reports if report]
    samples = [report["samples"]["total"] / max(report["target"]["cpu_seconds"], 1e-9) for report in reports if report]
    remarks = [f"estimated {statistics.median(estimates):.2%}, {statistics.median(samples):.0f} samples a CPU-second"] if estimates else []
    return print_slowdown(label, pairs, f"watcher {statistics.median(own_shares):.2%}", *remarks), reports


def loads_named(args):
    servers = {"memcached": loads.Memcached, "nginx": loads.Nginx, "ping-pong": loads.Exchange,
               "postgresql": functools.partial(loads.PostgreSQL, args.scratch)}
    for name in args.only:
        yield from [servers[name]()] if name in servers else (loads.Program(each.program) for each in workloads.load(patterns=[name]))


@benchmark(*NEEDS, only=["postgresql", "memcached", "nginx", "ping-pong"], watchers="attach,scan,user,perf", runs=9, seconds=4, warming=4)
def overhead(args):
    """how much slower programs run under attach, the service's scan, an ordinary user's attach, `perf record`, or, as a check, nothing"""
    met = True
    for load in loads_named(args):
        for name in args.watchers.split(","):
            watch, target = WATCHERS[name]
            met &= slowdown(f"{load.name}, {name}", load, watch, args)[0] <= (target or math.inf)
    return met


@benchmark(*NEEDS, only=["silent_padded_atomic"], runs=6, seconds=10)
def budget(args):
    """whether attach stays within a small and a large --budget"""
    met = True
    for load in loads_named(args):
        for percent in (0.25, 5):
            watch = lambda side, pid: loads.attach(side, pid, "--budget", percent)  # noqa: E731
            met &= slowdown(f"{load.name}, --budget {percent}", load, watch, args)[0] <= percent / 100
    return met


@benchmark(*NEEDS, cannot_contend, runs=6, seconds=10)
def crowd(args):
    """attach beside 2,000 threads, and beside 1,000 forks a second"""
    make_target("crowd")
    met = True
    # Frozen half the time, it catches up on its forks in the other half.
    for name, setting in [("2,000 threads", {"THREADS": 2000}), ("1,000 forks a second", {"FORKS": 500})]:
        program = workloads.BUILD / "targets" / "crowd"
        # The rate of false sharing is too erratic to show a slowdown.
        loss, _ = slowdown(name, loads.Program(program, APART=1, **setting), loads.attach, args)
        reports = [race(loads.Program(program, **setting), loads.attach, 3, run % 2)[-1] for run in range(args.runs)]
        found = sum(map(workloads.has_false_sharing, reports))
        print(f"    false sharing found in {found} of {len(reports)} runs; {sum(report['samples']['lost'] for report in reports)} records lost")
        met &= found == len(reports) and loss <= 0.01
    return met


@benchmark(*NEEDS, cannot_contend, only=["silent_padded_atomic", "ccbench_independent", "histogram", "postgres_snapshot"], seconds=30, level="O2")
def service(args):
    """the service's CPU time and memory, and how soon and how steadily its scan reports"""
    met = True
    for workload in workloads.load(workloads.LEVELS[args.level], args.only):
        with loads.Side() as side:
            daemon = loads.scan(side, None)
            start, found = time.monotonic(), math.inf
            target = side.start([workload.program, args.seconds])
            if select.select([daemon.stdout], [], [], args.seconds)[0]:
                found = time.monotonic() - start
            target.wait()
            metrics = (side.scratch / "run" / "metrics.prom").read_text()
            cpu = float(re.search(r"^memwatch_cpu_seconds_total (.*)", metrics, re.M)[1]) / args.seconds
            opened = sum(map(int, re.findall(r"^memwatch_findings_opened_total.* (.*)", metrics, re.M)))
            peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())[1]) / 1024
        print(f"{workload.name:30} {cpu:.2%} of a core, {peak:.1f} MiB; {opened} opened, the first after {found:.1f} s")
        met &= cpu <= 0.01 and peak <= 61 and (not opened if workload.silent else found <= 10)
    return met


@benchmark(cannot_contend, runs=20, seconds=1.0)
def allocations(args):
    """how much slower a program runs under `run` when it does 5 million mallocs a second"""
    program = workloads.BUILD / "targets" / "malloc_rate"
    make_target("malloc_rate")
    steps = 100
    for _ in range(6):
        os.environ["STEPS"] = str(steps)
        rate = workloads.rate_of(program, 0.2)
        steps = round(steps * rate / 5e6)
    print(f"{rate / 1e6:.1f} million mallocs and frees a second")

    def rate_of(watched):
        ctl = [workloads.CTL, "run", "--output", os.devnull, "--"] * watched
        return workloads.parse_rate(subprocess.check_output([*ctl, program, str(args.seconds)], text=True))

    runs = [{watched: rate_of(watched) for watched in (run % 2, 1 - run % 2)} for run in range(args.runs)]
    del os.environ["STEPS"]
    return print_slowdown(program.name, [(rates[False], rates[True]) for rates in runs]) <= 0.05
