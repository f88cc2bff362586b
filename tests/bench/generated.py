# SPDX-License-Identifier: GPL-2.0-only
"""Whether silence can be trusted, on programs that the detector was not written for."""

import collections
import json
import math
import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from generator.program import Program, build_all
from support import workloads
from support.machine import cannot_contend
from support.programs import spinners

from .common import CannotRun, benchmark

CACHE = workloads.BUILD / "generated"
WORTH_FINDING = 1.1
# After a finding is announced, the run goes on for this long, so that its report has the lesser accesses too.
SECONDS_FOR_DETAILS = 0.05


class Run(NamedTuple):
    # "found", "misplaced" if no finding is on a contended line, "clean" or "inconclusive"
    outcome: str
    # Of the finding
    kind: str = None
    seconds: float = math.inf
    remark: str = ""


class Result(NamedTuple):
    program: Program
    gain: float
    buggy: Run
    twin: Run


def parse_seeds(text):
    ranges = [part.split("-") for part in text.split(",")]
    return [seed for ends in ranges for seed in range(int(ends[0]), int(ends[-1]) + 1)]


def watch(executable, seconds, stem, record):
    """Ends the run at its first finding of sharing. Returns the report, and the time until then."""
    output = stem.with_suffix(".json")
    output.unlink(missing_ok=True)
    recording = ["--record", stem.with_suffix(".db"), "--force"] * record
    command = [workloads.CTL, "run", "--format", "json", "--output", output, *recording, "--", executable, str(seconds)]
    start, heard = time.monotonic(), ""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as ctl:
        while (line := ctl.stderr.readline()) and "sharing in" not in line:
            heard += line
        elapsed = time.monotonic() - start
        if line:
            time.sleep(SECONDS_FOR_DETAILS)
            ctl.terminate()
        heard += ctl.stderr.read()
    assert output.exists() and (line or not ctl.returncode), f"{executable}: status {ctl.returncode}: {heard}"
    return json.loads(output.read_text()), elapsed


def judge(program, report, seconds):
    findings, status = workloads.sharing_in(report), report["detectors"]["sharing"]
    if not findings:
        return Run("clean") if status["state"] == "ok" else Run("inconclusive", remark=status["reason"])
    right = list(filter(program.is_named_in, findings))
    first = (right or findings)[0]
    remark = f"{first['kind'].removesuffix('_sharing')} {sum(each['cost']['time_share'] for each in findings):.0%}"
    if right:
        return Run("found", first["kind"], seconds, f"{seconds:.2f} s {remark}")
    places = {f"{os.path.basename(access['file'] or '?')}:{access['line']}" for access in first["accesses"]}
    return Run("misplaced", first["kind"], remark=f"{remark} at {' '.join(sorted(places))}")


def try_out(program, executable, seconds, right_outcome, args):
    """`right_outcome` is None if any will do."""
    stem = args.scratch / executable.name.replace("program", str(program.seed))
    run = judge(program, *watch(executable, seconds, stem, bool(args.keep)))
    is_wrong_kind = run.kind not in (None, program.parameters.shape.kind)
    if args.keep and right_outcome and (run.outcome != right_outcome or is_wrong_kind):
        Path(args.keep).mkdir(parents=True, exist_ok=True)
        shutil.copy(program.source, Path(args.keep) / f"{program.seed}.c")
        for suffix in ".json", ".db":
            shutil.copy(stem.with_suffix(suffix), args.keep)
    stem.with_suffix(".db").unlink(missing_ok=True)
    return run


def examine(program, args):
    """A program that gains too little to count is watched only for as long as its twin."""
    gain, buggy, twin = program.gain(args.retime), None, None
    with spinners(args.spinners):
        if gain >= WORTH_FINDING:
            buggy = try_out(program, program.buggy, args.seconds, "found", args)
        elif args.twin_seconds:
            buggy = try_out(program, program.buggy, args.twin_seconds, None, args)
        if args.twin_seconds:
            twin = try_out(program, program.twin, args.twin_seconds, "clean", args)
    words = [f"{program.seed:4} {program.parameters} {gain:5.2f}x"]
    if buggy:
        missed = gain >= WORTH_FINDING and buggy.outcome != "found"
        words += [buggy.outcome.upper() if missed else buggy.outcome, buggy.remark]
        # A virtual machine's CPUs move, and the cost of sharing with them. This is shown, and changes no count.
        words += [f"(gain now {program.measure_gain():.2f}x)"] * missed
    if twin:
        words += ["| twin", "FALSE ALARM" if twin.kind else twin.outcome, twin.remark]
    print(*filter(None, words))
    return Result(program, gain, buggy, twin)


def print_share(label, results, is_right, target=None):
    """Returns whether the share of right results reaches the target."""
    wrong = [str(result.program.seed) for result in results if not is_right(result)]
    share = 1 - len(wrong) / len(results) if results else None
    figure = f"{len(results) - len(wrong)} of {len(results)} ({share:.1%})" if results else "not measured"
    goal = f", target {target:.0%}" if target else ""
    print(f"{label:36} {figure}{goal}" + (f"; not {','.join(wrong)}" if wrong else ""))
    return not results or round(share, 6) >= (target or 0)


def summarise(results, args):
    worthwhile = [result for result in results if result.gain >= WORTH_FINDING]
    found = [result for result in worthwhile if result.buggy.outcome == "found"]
    twins = [result for result in results if result.twin]
    parallel = [result for result in twins if result.program.parameters.threads <= len(os.sched_getaffinity(0))]
    print(f"\n{len(worthwhile)} of {len(results)} programs have a twin that gains {WORTH_FINDING - 1:.0%} or more:",
          dict(collections.Counter(result.buggy.outcome for result in worthwhile)))
    if found:
        print(f"the median time to a finding is {statistics.median(each.buggy.seconds for each in found):.2f} s")
    return all([
        worthwhile,
        print_share(f"found within {args.seconds:g} s", worthwhile, found.__contains__, 0.9 if args.spinners else 0.95),
        print_share("not called clean", worthwhile, lambda each: each.buggy.outcome != "clean", 1),
        print_share("of the right kind", found, lambda each: each.buggy.kind == each.program.parameters.shape.kind),
        print_share("twins without a false alarm", twins, lambda each: not each.twin.kind, 1),
        print_share("twins called clean", twins, lambda each: each.twin.outcome == "clean", not args.spinners and 0.95),
        print_share("  of those with a core a thread", parallel, lambda each: each.twin.outcome == "clean"),
    ])


@benchmark(only=[], seeds="1-200", seconds=3.0, twin_seconds=1.0, spinners=0, keep="", build_only=False, retime=False)
def generated(args):
    """how many generated programs are found or called clean, and how many of their twins; names select by parameters"""
    programs = [Program(seed, CACHE) for seed in parse_seeds(args.seeds)]
    programs = [each for each in programs if not args.only or any(part in str(each.parameters) for part in args.only)]
    build_all(programs, CACHE)
    if args.build_only:
        return True
    if cannot_contend():
        raise CannotRun(cannot_contend())
    return summarise([examine(program, args) for program in programs], args)
