# SPDX-License-Identifier: GPL-2.0-only
"""What remapping gains, against a fix in the source."""

import json
import math
import re
import statistics
import subprocess
from typing import NamedTuple

from support import workloads
from support.machine import cannot_contend

from .common import benchmark, ctl, make

MIN_SHARE_OF_GAIN = 0.7
# The others are shown, and have no target.
REQUIRED = """spear_increment spear_temporary spear_byte spear_alternate ccbench_independent ccbench_mixed
    linear_regression valkey_used_memory server_stats""".split()
TO_BE_REFUSED = ["spear_reader_writer", "ccbench_bitmask", "ccbench_true_share"]
DEMO = workloads.BUILD / "demo" / "server_stats"
SHORT_SECONDS = 0.4


class Run(NamedTuple):
    rate: float
    output: tuple
    remap: dict


def command_of(program, seconds):
    """The demo takes whole seconds."""
    return [program, str(math.ceil(seconds) if program.parent == DEMO.parent else seconds)]


def finish(process, remap=None):
    """A workload checks its own sums, and fails if they are wrong."""
    out = process.communicate()[0]
    assert not process.returncode, f"{process.args}: status {process.returncode}"
    rate = re.search(r"^rate (\S+)$|^(\d+) million events.*$", out, re.M)
    return Run(float(rate[1] or rate[2]), tuple(out.replace(rate[0], "").split()), remap or {})


def start(command):
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)


def fixed_live(command):
    process = start(command)
    fix = [workloads.CTL, "fix", str(process.pid), "--sharing", "--format", "json"]
    done = subprocess.run(fix, capture_output=True, text=True)
    return finish(process, json.loads(done.stdout or "{}").get("remap"))


def run_fixed(command, report, scratch):
    result = scratch / "result.json"
    run = finish(start([workloads.CTL, "run", "--fix", report, "--format", "json", "--output", result, "--", *command]))
    repairs = json.loads(result.read_text())["repairs"]
    return run._replace(remap=next((each["remap"] for each in repairs if each["remap"]), {}))


def ways_to_run(program, args):
    twin, long = program.with_name(program.name + "-fixed"), command_of(program, args.seconds)
    ways = {
        "plain": lambda: finish(start(command_of(program, SHORT_SECONDS))),
        "twin": lambda: finish(start(command_of(twin, SHORT_SECONDS))),
        "fix": lambda: fixed_live(long),
    }
    report = workloads.watch(command_of(program, 1))
    if not args.only_live and any(finding["repair"]["method"] == "remap" for finding in report["findings"]):
        (args.scratch / "report.json").write_text(json.dumps(report))
        ways["run --fix"] = lambda: run_fixed(long, args.scratch / "report.json", args.scratch)
    return ways


def compare(program, args):
    """Prints a row, and returns the lowest share of the twin's gain."""
    ways = ways_to_run(program, args)
    runs = {name: [] for name in ways}
    for turn in range(args.runs):
        for name in sorted(ways, reverse=bool(turn % 2)):
            runs[name].append(ways[name]())
    rate = {name: statistics.median(run.rate for run in each) for name, each in runs.items()}
    assert len({run.output for each in runs.values() for run in each}) == 1, f"{program.name} gave other output"
    row, shares = [f"{program.name:22} twin {rate['twin'] / rate['plain']:5.2f}"], []
    for name in ("fix", "run --fix"):
        if name not in runs:
            continue
        remaps = [run.remap for run in runs[name]]
        gains = [remap["gain"]["speedup"] for remap in remaps if remap.get("gain")]
        shares.append((rate[name] - rate["plain"]) / (rate["twin"] - rate["plain"]))
        nr_kept = sum(bool(remap.get("kept")) for remap in remaps)
        row.append(f"{name} {rate[name] / rate['plain']:5.2f} ({shares[-1]:4.0%}), kept {nr_kept}")
        row += [f"measured {statistics.median(gains):5.2f}"] if gains else []
        row += sorted({remap.get("refusal", "not tried") for remap in remaps if not remap.get("kept")})
    print(*row, sep="; ")
    return min(shares)


def is_refused(program):
    process = start(command_of(program, 3))
    result = json.loads(ctl("fix", process.pid, "--sharing", "--format", "json"))
    finish(process)
    reasons = {finding["repair"]["live_reason"] for finding in result["findings"]}
    refused = bool(reasons) and None not in reasons and not result["remap"]
    print(f"{program.name:22}", "refused:" if refused else "NOT REFUSED:", *reasons)
    return refused


@benchmark(cannot_contend, only=[], level="O2", runs=3, seconds=6.0, others=False, only_live=False)
def remap_gain(args):
    """how much of a fixed twin's gain remapping gets, over whole runs that begin without it"""
    make("demo")
    sharing = [each.program for each in workloads.load(workloads.LEVELS[args.level]) if each.twin]
    programs = [each for each in [*sharing, DEMO] if not args.only or any(part in each.name for part in args.only)]
    met = True
    for program in programs:
        if args.others:
            if program.name not in REQUIRED + TO_BE_REFUSED:
                compare(program, args)
        elif program.name in REQUIRED:
            met &= compare(program, args) >= MIN_SHARE_OF_GAIN
        elif program.name in TO_BE_REFUSED:
            met &= is_refused(program)
    return met
