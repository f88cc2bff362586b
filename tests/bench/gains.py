# SPDX-License-Identifier: GPL-2.0-only
"""How near the predicted gains come to the measured ones, on generated programs."""

import json
import statistics
import subprocess
from pathlib import Path
from typing import NamedTuple

from generator.program import STEADY, Program, build_all, gain_between
from support import workloads
from support.machine import cannot_contend

from .common import benchmark
from .generated import CACHE, parse_seeds, print_share

MEDIAN_ERROR = 0.15
COVERED = 0.9
NOTABLE_GAIN = 1.2


class Trial(NamedTuple):
    program: Program
    measured: float
    expected: float
    low: float
    high: float

    @property
    def error(self):
        return abs(self.expected / self.measured - 1)


def gain_of_all(findings):
    """The twin fixes every finding, so the times that their fixes save add up."""
    gains = [[each["cost"]["speedup"], *each["cost"]["speedup_range"]] for each in findings if each["cost"]["speedup"]]
    return gains and [1 / max(1 - sum(1 - 1 / gain[i] for gain in gains), 0.01) for i in range(3)]


def try_out(program, args):
    """The host moves the CPUs within seconds, so the program's speed is taken from the very run that is watched."""
    stem = Path(args.keep or args.scratch) / str(program.seed)
    recording = ["--record", stem.with_suffix(".db"), "--force"] * bool(args.keep)
    command = [workloads.CTL, "run", "--output", stem.with_suffix(".json"), "--format", "json", *recording, "--"]
    twins = [program.work_of(program.twin)]
    command += [program.buggy, str(args.seconds)]
    watched = subprocess.run(command, env=STEADY, capture_output=True, text=True, check=True)
    twins += [program.work_of(program.twin), program.work_of(program.twin)]
    measured = statistics.median(gain_between(program.work_in(watched.stdout), twin) for twin in twins)
    gain = gain_of_all(workloads.sharing_in(json.loads(stem.with_suffix(".json").read_text())))
    words = "predicted {:5.2f} ({:.2f} to {:.2f})".format(*gain) if gain else "no prediction"
    print(f"{program.seed:4} {program.parameters} measured {measured:5.2f}, {words}")
    return Trial(program, measured, *gain) if gain else None


@benchmark(cannot_contend, seeds="1-100", seconds=1.0, keep="")
def gains(args):
    """cost.speedup against the twin's measured gain, on generated programs that run steadily"""
    programs = [Program(seed, CACHE) for seed in parse_seeds(args.seeds)]
    build_all(programs, CACHE)
    Path(args.keep or args.scratch).mkdir(parents=True, exist_ok=True)
    trials = [trial for program in programs if (trial := try_out(program, args))]
    if not trials:
        return False
    errors = sorted(trial.error for trial in trials)
    print(f"\n{len(trials)} of {len(programs)} programs have a prediction; their median gain is "
          f"{statistics.median(trial.measured for trial in trials):.2f}")
    print(f"median error {statistics.median(errors):.1%}, target {MEDIAN_ERROR:.0%}; "
          f"90th percentile {errors[len(errors) * 9 // 10]:.0%}; worst {errors[-1]:.0%}")
    width = statistics.median(trial.high / trial.low for trial in trials)
    print(f"at the median, the range's top is {width:.2f} times its bottom")
    notable = [trial.error for trial in trials if trial.measured >= NOTABLE_GAIN]
    if notable:
        print(f"median error {statistics.median(notable):.1%} in the {len(notable)} that gain {NOTABLE_GAIN} or more")
    covered = print_share("within the range", trials, lambda trial: trial.low <= trial.measured <= trial.high, COVERED)
    return covered and statistics.median(errors) <= MEDIAN_ERROR
