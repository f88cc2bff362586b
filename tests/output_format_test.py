# SPDX-License-Identifier: GPL-2.0-only
"""The name of the output picks its format."""

import json
import re

from recording_test import FIXTURE
from support import machine
from support.cli import Case


class OutputFormat(Case):
    def format_written(self, name, command, *words):
        path = self.scratch / name
        path.parent.mkdir(exist_ok=True)
        self.ctl(command, "-o", path, *words)
        text = path.read_text()
        if text.startswith("{"):
            return json.loads(text) and "json"
        return "html" if text.lower().startswith("<!doctype html>") else "text"

    def test_the_ending_decides(self):
        for name, expected in [
            ("r.json", "json"), ("R.JSON", "json"), ("r.html", "html"), ("r.Html", "html"), ("r.htm", "html"),
            ("r.txt", "text"), ("json", "text"), ("r.json.old", "text"), ("runs.html/r", "text"),
        ]:
            with self.subTest(name):
                self.assertEqual(self.format_written(name, "report", FIXTURE), expected)

    def test_the_option_wins_wherever_it_stands(self):
        self.assertEqual(self.format_written("r.json", "report", FIXTURE, "--format", "text"), "text")
        self.ctl("diff", "--format", "json", "-o", self.scratch / "r.html", FIXTURE, FIXTURE)
        self.assertTrue(json.loads((self.scratch / "r.html").read_text()))

    def test_only_the_last_output_counts(self):
        self.assertEqual(self.ctl("report", FIXTURE, "-o", self.report_path, "-o", "-"), self.ctl("report", FIXTURE))

    def test_a_page_is_no_input(self):
        self.format_written("r.html", "report", FIXTURE)
        self.assert_one_line(self.ctl("report", self.scratch / "r.html", status=1), "a page for a browser")

    def test_other_commands(self):
        self.assertEqual(self.format_written("r.json", "profile", FIXTURE), "json")
        self.assertEqual(self.format_written("r.json", "diff", FIXTURE, FIXTURE), "json")

    @machine.needs_sampling
    def test_run(self):
        self.assertEqual(self.format_written("r.html", "run", "true"), "html")

    def test_a_command_without_html_writes_nothing_else_under_that_name(self):
        names = re.findall(r"(?m)^  ([a-z-]+) ", self.ctl("--help")[0])
        helps = {command: self.ctl("help", command)[0] for command in names}
        commands = [command for command, text in helps.items() if "--output" in text and "json or html" not in text]
        self.assertIn("diff", commands)
        for command in commands:
            with self.subTest(command):
                outputs = self.ctl(command, "-o", self.scratch / "r.html", status=2)
                self.assert_one_line(outputs, f"{command} writes no HTML")
        self.assertEqual(list(self.scratch.iterdir()), [])
