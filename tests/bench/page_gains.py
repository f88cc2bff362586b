# SPDX-License-Identifier: GPL-2.0-only
"""How near the predicted gain from huge pages comes to what madvise() gains."""

import json
import os
import random
import statistics
import subprocess
from pathlib import Path
from typing import NamedTuple

from support import cli

from .common import benchmark, ctl, make_target
from .generated import parse_seeds

MEDIAN_ERROR = 0.2
NOTABLE_GAIN = 1.2
TURNS = 7
TURN_SECONDS = 0.03

# The widths that each kernel of tests/targets/page_walks.c is run with.
KERNELS = {
    "chase": [64, 128, 256], "gather": [8], "skewed": [8], "scatter": [8], "probe": [8], "search": [8],
    "records": [128, 256, 1024, 4096], "columns": [328, 1000, 4160, 6000, 8192, 12000, 40000], "stream": [8],
}


class Trial(NamedTuple):
    measured: float
    expected: float
    low: float
    high: float

    @property
    def error(self):
        return abs(self.expected / self.measured - 1)


def arguments_of(seed):
    chance = random.Random(seed)
    kernel = list(KERNELS)[seed % len(KERNELS)]
    mib = round(48 * 2 ** chance.uniform(0, 4.7))
    return [kernel, mib, chance.choice(KERNELS[kernel]), chance.choice([0, 0, 2, 8, 25, 80])]


def start(arguments, pages):
    """Always on the same CPU, since those of a virtual machine can differ in speed by more than the gain."""
    cpu = max(os.sched_getaffinity(0))
    command = ["taskset", "-c", str(cpu), cli.TARGETS / "page_walks", *map(str, arguments), pages]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)


def rate_of(program, seconds):
    print(seconds, file=program.stdin)
    return float(program.stdout.readline())


def try_out(seed, profile, args):
    """It is watched once its memory is filled, so prediction and measurement are both of the steady state."""
    arguments = arguments_of(seed)
    recording = ["--record", Path(args.keep) / f"{seed}.db", "--force"] * bool(args.keep)
    with start(arguments, "small") as small, start(arguments, "huge") as huge:
        rate_of(small, 0), rate_of(huge, 0)
        measured = statistics.median(rate_of(huge, TURN_SECONDS) / rate_of(small, TURN_SECONDS) for _ in range(TURNS))
        print(10 * args.seconds, file=small.stdin)
        options = ["--duration", args.seconds, "--format", "json", "--machine", profile, *recording]
        report = json.loads(ctl("attach", small.pid, *options))
        small.kill()
    pages = next((each["pages"] for each in report["findings"] if each["kind"] == "memory_bound"), None)
    trial = Trial(measured, pages["speedup"], *pages["speedup_range"]) if pages and pages["speedup"] else None
    lack = pages["no_speedup"] if pages else "no finding"
    words = "predicted {1:.2f} ({2:.2f} to {3:.2f})".format(*trial) if trial else lack
    print("{:4} {:8} {:5} MiB, width {:5}, work {:2}:".format(seed, *arguments), f"measured {measured:.2f}, {words}")
    return trial


def lacks_huge_pages():
    setting = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    return "transparent huge pages are off" if not setting.exists() or "[never]" in setting.read_text() else None


def make_profile(args):
    profile = args.scratch / "machine.json"
    if args.uncalibrated:
        profile.write_text('{"machine_profile": 1}')
    else:
        ctl("calibrate", "--machine", profile)
    return profile


@benchmark(lacks_huge_pages, seeds="301-336", seconds=1.0, machine="", uncalibrated=False, keep="")
def page_gains(args):
    """pages.speedup against the gain from madvise(), on programs of varied pattern, size and work"""
    make_target("page_walks")
    profile, seeds = args.machine or make_profile(args), parse_seeds(args.seeds)
    Path(args.keep or args.scratch).mkdir(parents=True, exist_ok=True)
    trials = [trial for seed in seeds if (trial := try_out(seed, profile, args))]
    if not trials:
        return False
    errors = sorted(trial.error for trial in trials)
    print(f"\n{len(trials)} of {len(seeds)} programs have a prediction; their median gain is "
          f"{statistics.median(trial.measured for trial in trials):.2f}")
    print(f"median error {statistics.median(errors):.1%}, target {MEDIAN_ERROR:.0%}; "
          f"90th percentile {errors[len(errors) * 9 // 10]:.0%}; worst {errors[-1]:.0%}")
    baseline = statistics.median(abs(1 / trial.measured - 1) for trial in trials)
    print(f"to predict no gain at all would be off by {baseline:.1%}")
    if notable := [trial.error for trial in trials if trial.measured >= NOTABLE_GAIN]:
        print(f"median error {statistics.median(notable):.1%} in the {len(notable)} that gain {NOTABLE_GAIN} or more")
    covered = sum(trial.low <= trial.measured <= trial.high for trial in trials)
    print(f"{covered} of {len(trials)} are within their range")
    return statistics.median(errors) <= MEDIAN_ERROR
