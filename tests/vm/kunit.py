# SPDX-License-Identifier: GPL-2.0-only
"""The module's KUnit suites, on the debug kernel."""

import re

import build


class KUnitTests:
    boot_options = "log_buf_len=1M"

    @classmethod
    def modules(cls):
        return [*super().modules(), build.kunit_module()]

    def test_kunit_suites(self):
        log = self.guest.run("dmesg -c >/dev/null; insmod /modules/memwatch_kunit.ko; rmmod memwatch_kunit; dmesg")
        ktap = re.sub(r"^\[.*?\] ", "", log, flags=re.M)

        # Suites start in the first column, and their cases are indented.
        suites = re.findall(r"^ok \d+ ", ktap, re.M)
        cases = re.findall(r"^ +ok \d+ (.*)", ktap, re.M)
        planned = re.search(r"^1\.\.(\d+)$", ktap, re.M)
        self.assertIsNone(re.search(r"^ *not ok ", ktap, re.M), ktap)
        self.assertTrue(planned, ktap)
        self.assertEqual(len(suites), int(planned.group(1)), ktap)
        skipped = [case for case in cases if "# SKIP" in case]
        self.assertGreater(len(cases), len(skipped), ktap)
        print(f"{len(cases) - len(skipped)} cases in {len(suites)} suites of KUnit", *skipped, sep="\n")
