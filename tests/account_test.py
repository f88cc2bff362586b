# SPDX-License-Identifier: GPL-2.0-only
"""The account of time and the undecided suspects, in every output but the HTML report."""

import json
import re

from diff_test import DiffCase, edited
from recording_test import FIXTURE
from support import cli, corpus, machine
from support.service import ServiceCase

SHARES = ["findings", "undecided", "cleared", "not_examined", "other"]
NEVER_MET = "its threads never ran at the same time while it was watched"


def account_of(*shares, in_kernel=0.09, parallelism=1.9):
    return dict(zip(SHARES, shares), in_kernel=in_kernel, parallelism=parallelism)


def percents_in(text):
    return {name: int(percent) for percent, name in re.findall(r"(?m)^(?:CPU time:)? +(\d+)% ([a-z ]+):", text)}


class SavedCase(DiffCase):
    def setUp(self):
        super().setUp()
        self.old = json.loads(self.ctl("report", FIXTURE, "--format", "json")[0])
        (self.finding,) = self.old["findings"]
        self.clean = edited(self.old, findings=[], account=account_of(0, 0.02, 0.08, 0.01, 0.89))

    def suspect(self, **changes):
        place = {key: self.finding[key] for key in ("pid", "process", "object", "line_address")}
        suspect = place | {"cost": {"time_share": 0.02}, "reason": NEVER_MET, "accesses": self.finding["accesses"][:1]}
        return edited(suspect, **changes)

    def bare_suspect(self, **changes):
        """Only its instruction is known."""
        unknown = {"accesses__field": None, "accesses__allocated_at": None, "accesses__variable": None}
        return self.suspect(object=None, line_address=None, **unknown | changes)

    def text(self, report, **changes):
        return self.ctl("report", self.save("report.json", edited(report, **changes)))[0]

    def prose(self, report, **changes):
        return " ".join(self.text(report, **changes).split())


class Text(SavedCase):
    def test_whole_percents_add_up_before_the_findings(self):
        text = self.text(self.old, account=account_of(0.404, 0.064, 0.034, 0.124, 0.374))
        top = text[: text.index("1 finding:")]
        expected = {"findings": 40, "undecided": 6, "cleared": 4, "not examined": 12, "other": 38}
        self.assertEqual(percents_in(top), expected)
        self.assertIn("9% of the time was in the kernel. 1.9 threads ran at once", " ".join(top.split()))
        self.assertLessEqual(max(map(len, top.splitlines())), 80)

    def test_what_is_unknown_is_not_zero(self):
        prose = self.prose(self.clean, account__in_kernel=None, account__parallelism=None)
        self.assertIn("89% other", prose)
        self.assertIn("The kernel's share is unknown. How many threads ran at once is unknown.", prose)
        for report in (self.old, edited(self.old, account={"not_examined": 0.01})):
            text = self.text(report)
            self.assertIn("Where the CPU time went is unknown", text)
            self.assertEqual(percents_in(text), {})

    def test_the_headline_names_what_was_not_examined_once(self):
        for share, reason, times in [
            (0.049, None, 0),
            (0.05, None, 1),
            (0.3, "watching ended early: memwatchd was stopped", 1),
            (0.6, "watching ended early: memwatchd was stopped", 1),
            (0.6, "60% of the CPU time was not examined, most of it spent in the kernel", 1),
        ]:
            sharing = {"state": "inconclusive" if reason else "ok", "reason": reason}
            text = self.text(self.clean, account=account_of(0, 0, 0, share, 1 - share), detectors__sharing=sharing)
            headline = " ".join(text.split("\n\n")[0].split())
            self.assertEqual(headline.count(f"{share:.0%} of the CPU time was not examined"), times, text)

    def test_suspects_have_a_place_a_cost_and_a_reason(self):
        access = self.finding["accesses"][0]
        place = f"at queue.c:{access['line']} in {access['function']}"
        prose = self.prose(self.clean, suspects=[self.suspect(), self.bare_suspect(cost__time_share=0.004)])
        self.assertIn("2 undecided suspects, costliest first:", prose)
        self.assertRegex(prose, rf"- 2% of CPU time, in `[^`]*queue[^`]*` in heap memory [^-]*, {place}: {NEVER_MET}\.")
        self.assertIn(f"- 0.4% of CPU time, {place}: {NEVER_MET}.", prose)
        self.assertNotIn("suspect", self.text(self.clean))

    def test_only_the_costliest_suspects_are_listed(self):
        prose = self.prose(self.clean, suspects=[self.suspect()] * 8, target__processes=2)
        self.assertEqual(prose.count(f"(pid {self.finding['pid']}): {NEVER_MET}"), 5)
        self.assertIn("and 3 more", prose)

    def test_a_suspect_of_another_program_stays_text(self):
        text = self.text(self.clean, suspects=[{}, self.suspect(reason="\033[2J%n")])
        self.assertIn("the report gives no reason", " ".join(text.split()))
        self.assertNotIn("\033", text)
        path = self.save("bad.json", edited(self.clean, suspects=[self.suspect(cost__time_share="2%")]))
        self.assert_one_line(self.ctl("report", path, status=1), "`time_share`")


class Diff(SavedCase):
    def test_a_finding_that_is_still_suspected_is_not_fixed(self):
        rebuilt = {"accesses__line": 99, "accesses__module_offset": "0x1", "accesses__source": None}
        for suspect in [
            self.suspect(),
            self.suspect(**rebuilt, accesses__function="inlined_into"),
            self.bare_suspect(**rebuilt),
            self.bare_suspect(**rebuilt, accesses__function=None),
        ]:
            self.assert_unverified(self.old, edited(self.clean, suspects=[suspect]), NEVER_MET)

    def test_a_suspect_elsewhere_does_not_matter(self):
        elsewhere = {"accesses__line": 99, "accesses__source": None}
        for suspect in [
            self.suspect(object__type="struct stack"),
            self.bare_suspect(**elsewhere, accesses__function="parse"),
            self.bare_suspect(**elsewhere, accesses__function=None, accesses__module="libz.so.1"),
        ]:
            self.assertEqual(self.statuses(self.old, edited(self.clean, suspects=[suspect])), ["fixed"], suspect)

    def test_a_suspect_casts_no_doubt_on_another_detector(self):
        bound = edited(self.old, findings=[edited(self.finding, kind="memory_bound")])
        after = edited(self.clean, suspects=[self.suspect()], detectors__memory_bound={"state": "ok"})
        self.assertEqual(self.statuses(bound, after), ["fixed"])

    def test_a_new_finding_says_that_it_was_suspected_before(self):
        (change,) = self.diff(edited(self.clean, suspects=[self.suspect()]), self.old)["changes"]
        self.assertEqual(change["status"], "new")
        self.assertIn(NEVER_MET, change["note"])


class AccountCase(cli.Case):
    def assert_adds_up(self, report):
        account = report["account"]
        self.assertEqual(sum(round(1e4 * account[share]) for share in SHARES), 1e4, account)
        costs = [item["cost"]["time_share"] for item in report["findings"] + report["suspects"]]
        # Each cost is rounded to four places.
        self.assertLessEqual(sum(costs), 1 + 1e-4 * len(costs), costs)
        self.assertEqual(account["findings"] > 0, bool(report["findings"]), account)
        for suspect in report["suspects"]:
            self.assertTrue(suspect["reason"] and suspect["accesses"], suspect)


class Recorded(AccountCase):
    def test_the_account_adds_up(self):
        for name in ("ccbench_mixed", "helm_locked", "helm_locked-fixed", "ccbench_true_share-fixed.no-breakpoints"):
            with self.subTest(name):
                self.assert_adds_up(corpus.rejudge(corpus.unpack(name, self.scratch), cli.CTL))


@machine.needs_sampling
class Live(AccountCase, ServiceCase):
    @machine.needs_contention
    def test_a_run(self):
        report = self.run_until_found(cli.CONTENDED, cli.UNTIL_TOLD)
        self.assert_adds_up(report)
        self.assertEqual(sum(percents_in(self.ctl("report", self.report_path)[0]).values()), 100)

    def test_the_service(self):
        self.serve()
        target = self.keep(cli.CLEAN)
        self.wait_for(lambda: self.stats(target).get("account.other", "unavailable") != "unavailable")
        stats = self.stats(target)
        self.assertAlmostEqual(sum(float(stats[f"account.{share}"]) for share in SHARES), 1)
        pattern = r'(?m)^memwatch_workload_time_ratio{share="(\w+)".* (\S+)$'
        series = self.wait_for(lambda: re.findall(pattern, self.metrics()))
        self.assertEqual([share for share, _ in series], SHARES)
        self.assertAlmostEqual(sum(float(value) for _, value in series), 1)
