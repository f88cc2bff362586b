# SPDX-License-Identifier: GPL-2.0-only
"""Runs the tests that drive the real memwatchctl. Arguments narrow them down by name."""

import sys
import unittest
from pathlib import Path

loader = unittest.TestLoader()
loader.testNamePatterns = [f"*{pattern}*" for pattern in sys.argv[1:]] or None
suite = loader.discover(Path(__file__).parent, pattern="*_test.py")
result = unittest.TextTestRunner(stream=sys.stdout, verbosity=2).run(suite)

failed = len(result.failures) + len(result.errors)
skipped = len(result.skipped)
print(f"{max(result.testsRun - failed - skipped, 0)} passed, {failed} failed, {skipped} skipped")
sys.exit(bool(failed or not result.testsRun))
