# SPDX-License-Identifier: GPL-2.0-only
"""Waiting for evidence. A run may be repeated only with more means, after memwatch has said that it could not tell."""

import time

MAX_REPEATS = 5
RAISED_BUDGET = ("--budget", 10)
# Only there to end a hang.
PATIENCE = 60


def wait_until(condition, pause=0.01):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)


class Undecided(AssertionError):
    """memwatch itself said that it had not seen enough."""


def require_verdict(report, detector="sharing"):
    """Call it after asserting that the report has no wrong finding, so that a wrong one fails at once."""
    status = report["detectors"][detector]
    if status["state"] in ("inconclusive", "too_few_samples"):
        raise Undecided(f"{detector} is {status['state']}: {status['reason']}")
    assert status["state"] == "ok", status
    return report


def require_samples(report, count):
    """How many a second gives depends on what a sample costs on this machine."""
    if report["samples"]["total"] < count:
        raise Undecided(f"there are {report['samples']['total']} samples of the {count} needed")
    return report


def with_enough_time(check, seconds=0.5):
    """Returns check(seconds). If that raises Undecided, it is called again with twice the time."""
    for _ in range(MAX_REPEATS):
        try:
            return check(seconds)
        except Undecided as reason:
            print(f"          after {seconds} s, {reason}", flush=True)
            seconds *= 2
    return check(seconds)


def with_enough_means(check, seconds=0.5):
    """The same for check(seconds, options). As an inconclusive report advises, the repeats also raise the budget."""
    return with_enough_time(lambda time: check(time, RAISED_BUDGET if time > seconds else ()), seconds)
