# SPDX-License-Identifier: GPL-2.0-only
"""Choosing, timing and counting tests, for tests/run.py and tests/vm/run."""

import collections
import sys
import time
import unittest

NR_SLOWEST = 10
# A failure's message can hold a whole report.
GIST_LINES, GIST_WIDTH = 8, 300

# `verdict` is "ok", "FAILED" or "skipped". `detail` is the tracebacks, or the reasons for skipping.
Outcome = collections.namedtuple("Outcome", "name seconds verdict detail")


class Result(unittest.TestResult):
    """Makes one Outcome of each test, however many subtests it has."""

    def __init__(self):
        super().__init__()
        self.outcomes = []

    def startTest(self, test):
        self.note_class_fixtures()
        super().startTest(test)
        self.began = time.monotonic()

    def stopTest(self, test):
        super().stopTest(test)
        self.note(test.id(), time.monotonic() - self.began)

    def note_class_fixtures(self):
        """unittest reports on setUpClass and tearDownClass between tests."""
        if reports := self.errors + self.skipped:
            self.note(reports[0][0].id(), 0)

    def note(self, name, seconds):
        if problems := self.failures + self.errors:
            verdict, detail = "FAILED", "".join(f"{test}\n{traceback}" for test, traceback in problems)
        elif self.skipped:
            verdict, detail = "skipped", "; ".join(sorted({reason for _, reason in self.skipped}))
        else:
            verdict, detail = "ok", ""
        self.failures, self.errors, self.skipped = [], [], []
        self.outcomes.append(Outcome(name, seconds, verdict, detail))
        # It is written in one piece, since another class may be running too.
        explanation = {"ok": "", "skipped": f": {detail}", "FAILED": f"\n{detail}"}[verdict]
        sys.stdout.write(f"{seconds:6.1f} s  {name} ... {verdict}{explanation}\n")
        sys.stdout.flush()


def flatten(suite):
    return [test for part in suite for test in flatten(part)] if isinstance(suite, unittest.TestSuite) else [suite]


def discover(directory, patterns):
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{pattern}*" for pattern in patterns] or None
    return flatten(loader.discover(directory, pattern="*_test.py"))


def by_class(tests):
    classes = collections.defaultdict(list)
    for test in tests:
        classes[type(test)].append(test)
    return list(classes.values())


def run(tests):
    result = Result()
    unittest.TestSuite(tests).run(result)
    result.note_class_fixtures()
    return result.outcomes


def gist(detail):
    """The last frame of a traceback, and the start of the message that follows it."""
    lines = [line for line in detail.splitlines() if line.strip(" ^~")]
    last_frame = max((at for at, line in enumerate(lines) if line.startswith('  File "')), default=0)
    return "".join(f"    {line[:GIST_WIDTH]}\n" for line in lines[last_frame:][:GIST_LINES])


def summarise(outcomes, began):
    """Prints the slowest tests, each failure in short and the counts. Returns the exit status."""
    if len(outcomes) > NR_SLOWEST:
        print("\nThe slowest:")
        for outcome in sorted(outcomes, key=lambda outcome: -outcome.seconds)[:NR_SLOWEST]:
            print(f"{outcome.seconds:6.1f} s  {outcome.name}")
    for outcome in outcomes:
        if outcome.verdict == "FAILED":
            print(f"FAILED: {outcome.name}\n{gist(outcome.detail)}", end="")
    counts = collections.Counter(outcome.verdict for outcome in outcomes)
    print(f"{time.monotonic() - began:6.1f} s  in all")
    print(f"{counts['ok']} passed, {counts['FAILED']} failed, {counts['skipped']} skipped")
    return int(counts["FAILED"] > 0 or not outcomes)
