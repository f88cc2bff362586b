# SPDX-License-Identifier: GPL-2.0-only
"""Whether real software gets one verdict, run after run."""

import collections
import json
import statistics
from pathlib import Path

from support import workloads
from support.machine import cannot_contend

from .common import CannotRun, benchmark
from .generated import WORTH_FINDING
from .software import SOFTWARE

AGREEMENT = 19 / 20
TURN_SECONDS = 1


def gain_of(software, turns):
    """How much faster it is with its second setting than with its first."""
    pairs = [[software.rate(setting, TURN_SECONDS) for setting in software.settings] for _ in range(turns)]
    return statistics.median(fast / slow for slow, fast in pairs)


def kinds_in(report):
    return "+".join(sorted({finding["kind"] for finding in report["findings"]})) or "no finding"


def is_clean(report):
    return not workloads.sharing_in(report) and report["detectors"]["sharing"]["state"] == "ok"


def listed(counts):
    return ", ".join(f"{what} {count}" for what, count in counts)


def median_account(reports):
    measured = collections.defaultdict(list)
    for report in reports:
        for name, value in report["account"].items():
            measured[name] += [value] * isinstance(value, (int, float))
    form = collections.defaultdict(lambda: ".0%", parallelism=".1f")
    return listed((name, format(statistics.median(values), form[name]) if values else "not measured")
                  for name, values in measured.items())


def print_agreement(label, reports):
    """Returns whether enough of the reports have the same kinds."""
    (kinds, count), *others = collections.Counter(map(kinds_in, reports)).most_common()
    statuses = [report["detectors"]["sharing"] for report in reports]
    states = collections.Counter(status["state"] for status in statuses).most_common()
    print(f"{label:40} {count}/{len(reports)} {kinds}" + (f"; also {listed(others)}" if others else ""))
    print(f"    states: {listed(states)}; account: {median_account(reports)}")
    for reason, _ in collections.Counter(each["reason"] for each in statuses if each["state"] != "ok").most_common(1):
        print(f"    {reason}")
    return count >= AGREEMENT * len(reports)


def keep(reports, label, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number, report in enumerate(reports, 1):
        (folder / f"{label.replace(' ', '')}-{number}.json").write_text(json.dumps(report, indent=1))


def examine(name, software, args):
    met, clean = True, []
    for setting in software.settings:
        label, reports = f"{name} {setting}", list(software.reports(setting, args.seconds, args.runs))
        met &= print_agreement(label, reports)
        clean.append(sum(map(is_clean, reports)))
        if args.keep:
            keep(reports, label, Path(args.keep))
    if len(software.settings) == 2 and args.turns:
        gain = gain_of(software, args.turns)
        print(f"{name:40} the second is {gain:.2f} times as fast; the first was called clean in {clean[0]} runs")
        met &= gain < WORTH_FINDING or not clean[0]
    return met


@benchmark(cannot_contend, only=[], runs=20, seconds=2.0, turns=3, keep="")
def real(args):
    """how often programs from Debian get the same kinds of finding, and what it gains to turn their contention off"""
    names = [name for name in SOFTWARE if not args.only or any(part in name for part in args.only)]
    if not names:
        raise CannotRun(f"the programs are {', '.join(SOFTWARE)}")
    met = True
    for name in names:
        with SOFTWARE[name](args.scratch) as software:
            software.prepare()
            met &= examine(name, software, args)
    return met
