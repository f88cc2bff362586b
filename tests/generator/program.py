# SPDX-License-Identifier: GPL-2.0-only
"""A generated program and its twin: building them, and timing one against the other."""

import concurrent.futures
import hashlib
import os
import statistics
import subprocess
from pathlib import Path

from support import workloads

from . import parameters, source

HERE = Path(__file__).resolve().parent
RUNTIME = [HERE / "driver.c", workloads.SOURCES / "harness.c"]
RUNTIME_TEXTS = [each.read_text() for path in RUNTIME for each in (path, path.with_suffix(".h"))]
COMPILER = ["cc", "-g", "-pthread", "-D_GNU_SOURCE", "-Wall", f"-I{HERE}"]
SLICE_SECONDS = 0.05
STEADY = {"STEADY": "1"}
# A gain between these is timed for longer, since noise could put it on the wrong side of 10%.
CLOSE_CALL = (1.03, 1.3)
FEW_TURNS, MANY_TURNS = 3, 9


def digest(text=""):
    return hashlib.sha256("".join([text, *RUNTIME_TEXTS, *COMPILER]).encode()).hexdigest()[:12]


def compile_once(output, *arguments):
    if not output.exists():
        unfinished = output.with_name(output.name + ".part")
        subprocess.run([*COMPILER, *arguments, "-o", unfinished], check=True)
        unfinished.rename(output)
    return output


def gain_between(slow, fast):
    """The CPU time of one run over that which the other would need for the same work."""
    roles = [role for role in slow if slow[role][0] and fast[role][0]]
    needed = sum(slow[role][0] * fast[role][1] / fast[role][0] for role in roles)
    return sum(slow[role][1] for role in roles) / needed if roles else 1


class Program:
    """Its files are in a folder of `cache` that is named after the source, so they are never out of date."""

    def __init__(self, seed, cache):
        dice = parameters.Dice(seed)
        self.seed = seed
        self.parameters = parameters.draw(dice)
        self.layout = self.parameters.shape.lay_out(self.parameters, dice)
        self.roles = source.roles(self.parameters, self.layout)
        self.text = source.write(self.parameters, self.layout)
        self.lines = {number for number, line in enumerate(self.text.splitlines(), 1) if line.endswith(source.MARK)}
        self.folder = cache / f"{seed}-{digest(self.text)}"
        self.source, self.buggy, self.twin = (self.folder / name for name in ("program.c", "program", "program-fixed"))

    def build(self, runtime):
        self.folder.mkdir(exist_ok=True)
        if not self.twin.exists():
            self.source.write_text(self.text)
        for output, flags in (self.buggy, []), (self.twin, ["-DFIXED"]):
            compile_once(output, self.parameters.level, *flags, self.source, *runtime, "-lm")

    def work_in(self, output):
        """For each role, the batches that its threads did, and their CPU seconds."""
        work = dict.fromkeys(self.roles, (0, 0))
        for role, line in zip(self.roles, output.splitlines(), strict=True):
            work[role] = [total + float(word) for total, word in zip(work[role], line.split())]
        return work

    def work_of(self, executable, seconds=SLICE_SECONDS):
        return self.work_in(subprocess.check_output([executable, str(seconds)], env=STEADY, text=True))

    def time_one_turn(self):
        steady = gain_between(self.work_of(self.buggy), self.work_of(self.twin))
        share = self.parameters.timing.share_of_cpu_time
        return 1 / (1 - share + share / steady)

    def measure_gain(self):
        gains = [self.time_one_turn() for _ in range(FEW_TURNS)]
        if max(gains) > CLOSE_CALL[0] and min(gains) < CLOSE_CALL[1]:
            gains += [self.time_one_turn() for _ in range(MANY_TURNS - FEW_TURNS)]
        return statistics.median(gains)

    def gain(self, anew=False):
        saved = self.folder / "gain"
        if anew or not saved.exists():
            saved.write_text(str(self.measure_gain()))
        return float(saved.read_text())

    def is_named_in(self, finding):
        return any(each["file"] == str(self.source) and each["line"] in self.lines for each in finding["accesses"])


def build_all(programs, cache):
    cache.mkdir(parents=True, exist_ok=True)
    runtime = [compile_once(cache / f"{path.stem}-{digest()}.o", "-O2", "-c", path) for path in RUNTIME]
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(lambda program: program.build(runtime), programs))
