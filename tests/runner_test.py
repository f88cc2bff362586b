# SPDX-License-Identifier: GPL-2.0-only
"""The closing summary, which is all that a shortened log may keep of a run."""

import contextlib
import io
import unittest

from support import runner


class Summary(unittest.TestCase):
    def test_a_failure_is_repeated_in_short(self):
        def count_stores():
            self.assertEqual(121, 120, "long " * 1000 + "line\n" * 1000)

        with contextlib.redirect_stdout(io.StringIO()):
            outcomes = runner.run([unittest.FunctionTestCase(count_stores)])
        with contextlib.redirect_stdout(io.StringIO()) as out:
            self.assertEqual(runner.summarise(outcomes, 0), 1)
        summary = out.getvalue()
        self.assertRegex(summary, r'FAILED: count_stores\n +File ".*runner_test.py", line \d+, in count_stores\n')
        self.assertIn("AssertionError: 121 != 120", summary)
        self.assertLess(len(summary), 1000)
