# SPDX-License-Identifier: GPL-2.0-only
"""The page sizes of a running program, as its finding and its recording give them."""

import json

from support import cli, evidence, machine

MIB = 256


@machine.needs_sampling
class Pages(cli.Case):
    def pages_after(self, *lines):
        """The program has ended by the time of the report."""
        recording = self.scratch / "run.db"
        command = [cli.TARGETS / "page_walks", "probe", MIB, 8, 0, "small"]
        ctl = self.begin_run(*command, options=["--record", recording, "--force"])
        out, err = ctl.communicate("".join(f"{line}\n" for line in lines), timeout=cli.PATIENCE)
        self.assertEqual(ctl.returncode, 0, err)
        if "-1" in out.split():
            self.skipTest("the kernel collapses no pages")
        report = self.report()
        if not report["findings"]:
            evidence.require_verdict(report, "memory_bound")
        rejudged = json.loads(self.ctl("report", recording, "--rejudge", "--format", "json")[0])
        self.assertEqual(rejudged["findings"], report["findings"])
        return self.the_finding(report, "memory_bound")["pages"]

    def test_small_pages_have_a_gain(self):
        pages = evidence.with_enough_time(self.pages_after, 1)
        low, high = pages["speedup_range"]
        self.assertEqual(pages["huge_share"], 0)
        self.assertTrue(1 <= low <= pages["speedup"] < high, pages)
        self.assertGreater(pages["resident_share"], 0.9)
        self.assertRegex(self.ctl("report", self.report_path)[0], "Pages: It is in small pages")

    def test_a_collapse_is_followed(self):
        pages = evidence.with_enough_time(lambda seconds: self.pages_after(0.3, "collapse", seconds), 1.5)
        self.assertGreater(pages["huge_share"], 0.5)
