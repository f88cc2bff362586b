# SPDX-License-Identifier: GPL-2.0-only
"""Runs the tests that drive the real programs. tests/support/marks.py says which of them run two at a time."""

import argparse
import concurrent.futures
import multiprocessing
import signal
import sys
import time
from pathlib import Path

from support import marks, runner


def run_parallel_class(index):
    """A worker inherits the tests when it is forked, so only their index has to be sent to it."""
    return runner.run(parallel_classes[index])


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="only the tests that work on files, and a few live ones")
parser.add_argument("names", nargs="*", help="only the tests that have one of these in their name")
arguments = parser.parse_args()

# A background job or nohup starts with these ignored, and the programs under test would inherit that.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)

began = time.monotonic()
tests = runner.discover(Path(__file__).parent, arguments.names)
if arguments.quick:
    tests = [test for test in tests if marks.has(test, "quick")]
parallel_classes = runner.by_class(test for test in tests if marks.has(test, "parallel"))

with concurrent.futures.ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
    outcomes = sum(pool.map(run_parallel_class, range(len(parallel_classes))), [])
outcomes += runner.run([test for test in tests if not marks.has(test, "parallel")])
sys.exit(runner.summarise(outcomes, began))
