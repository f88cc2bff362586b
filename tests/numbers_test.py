# SPDX-License-Identifier: GPL-2.0-only
"""Sizes at the edge of their unit, in the text and in the HTML report."""

import json
import unittest

from support import browser, cli
from support.workloads import ROOT

RECORDING = ROOT / "tests" / "fixtures" / "recording-1.db"
KIB, MIB = 1 << 10, 1 << 20


class Numbers(cli.Case):
    def test_the_text_has_no_exponents(self):
        report = json.loads(self.ctl("report", RECORDING, "--format", "json")[0])
        report["findings"] = [report["findings"][0] | {"kind": "memory_bound", "metrics": {"memory_bound": 0.5}}]
        sizes = {999: "999 bytes", 999.4 * MIB: "999 MiB", 999.5 * MIB: "0.976 GiB", 999.9 * KIB: "0.976 MiB"}
        for size, words in sizes.items():
            report["findings"][0]["metrics"]["footprint_bytes"] = int(size)
            self.report_path.write_text(json.dumps(report))
            self.assertIn(f"range over {words}.", " ".join(self.ctl("report", self.report_path)[0].split()))

    @unittest.skipIf(browser.unavailable(), browser.unavailable())
    def test_nor_has_the_html_report(self):
        html = self.scratch / "report.html"
        self.ctl("report", RECORDING, "--format", "html", "--output", html)
        with browser.Browser() as viewer:
            viewer.open(html)
            self.assertEqual(viewer.evaluate(f"[0, 1023, 1024, {999.5 * MIB}, {MIB - 1}].map(bytes)"),
                             ["0 B", "1023 B", "1 KiB", "999.5 MiB", "1 MiB"])
            self.assertEqual(viewer.evaluate("[2e-7, 0.25, 12345].map(makeAxis({}, [1], 0, 100, 10).format)"),
                             ["0.0000002", "0.25", "12350"])
