# SPDX-License-Identifier: GPL-2.0-only
"""What a contended word is, who calls it, and all that a lock costs."""

import json
import subprocess
import unittest

from support import browser, machine
from support.cli import CTL, TARGETS, UNTIL_TOLD
from support.programs import ProgramCase, marked_line, place_of
from support.service import AS_NOBODY, ServiceCase, needs_root

# Sleep is measured from the verdict on, over at least 0.1 s, and only between windows.
CPU_SECONDS_FOR_SLEEP = 1


def paths_of(access):
    return [(access["callers_share"], access["callers"]),
            *((path["share"], path["callers"]) for path in access["other_callers"])]


def shares_by_caller(accesses):
    weights = {}
    for access in accesses:
        for share, callers in paths_of(access):
            weight = share * (access["samples"] + access["hits"])
            weights[place_of(callers[0])] = weights.get(place_of(callers[0]), 0) + weight
    return {place: weight / sum(weights.values()) for place, weight in weights.items()}


class LockCase(ProgramCase):
    def true_sharing(self, kind, program=TARGETS / "locks", options=()):
        return self.find(program, kind, "shared", options=options, kind="true_sharing")

    def text(self):
        return " ".join(self.ctl("report", self.report_path)[0].split())

    def strip(self):
        stripped = self.scratch / "stripped"
        subprocess.run(["strip", "-o", stripped, TARGETS / "locks"], check=True)
        return stripped


@machine.needs_contention
class Roles(LockCase):
    def test_the_operations_tell_it_without_any_name(self):
        stripped = self.strip()
        for kind in ("mutex", "spinlock", "rwlock", "reference_count", "gauge"):
            with self.subTest(kind):
                self.assertEqual(self.true_sharing(kind, stripped)["role"], None if kind == "gauge" else kind)


@machine.needs_contention
class Callers(LockCase):
    def test_paths_have_their_shares_in_every_output(self):
        finding = self.true_sharing("mutex")
        taking = [access for access in finding["accesses"] if place_of(access) == marked_line("locks.c", "takes")]
        shares = shares_by_caller(taking)
        often, seldom = (marked_line("locks.c", mark) for mark in ("often", "seldom"))
        self.assertEqual(shares.keys(), {often, seldom})
        self.assertGreater(shares[often], shares[seldom])
        self.assertEqual({access["thread"] for access in taking}, {"porter-0", "porter-1"})
        self.assertEqual([caller["function"] for caller in taking[0]["callers"][1:3]], ["mutex", "work"])

        path = rf"\d+% from often \({often}\) < mutex \(locks.c:\d+\) < work"
        self.assertRegex(self.text(), path)
        self.assertIn("porter-1 WWWW", self.text())
        self.ctl("report", self.report_path, "--format", "html", "-o", self.scratch / "report.html")
        if browser.unavailable():
            self.skipTest(browser.unavailable())
        with browser.Browser() as page:
            page.open(self.scratch / "report.html")
            shown = page.evaluate("document.body.innerText")
        self.assertRegex(shown, path)
        self.assertIn("Held by: porter", shown)

    def test_names_come_from_the_compressed_symbols_of_a_stripped_program(self):
        stripped, mini = self.strip(), self.scratch / "mini"
        subprocess.run(["objcopy", "--only-keep-debug", TARGETS / "locks", mini], check=True)
        subprocess.run(["objcopy", "--strip-debug", mini], check=True)
        subprocess.run(["xz", mini], check=True)
        subprocess.run(["objcopy", f"--add-section=.gnu_debugdata={mini}.xz", stripped], check=True)
        accesses = self.true_sharing("spinlock", stripped)["accesses"]
        self.assertEqual({(access["function"], access["file"]) for access in accesses}, {("spinlock", None)})
        self.assertIn("work", {caller["function"] for access in accesses for caller in access["callers"]})

    def test_threads_that_do_the_same_make_one_row(self):
        finding = self.true_sharing("gauge")
        model = finding["accesses"][0]
        finding["accesses"] = [model | {"tid": 100 + i, "thread": f"porter-{i}"} for i in range(12)]
        finding["accesses"].append(model | {"tid": 99, "thread": "a long name\x1b[2J", "op": "read"})
        self.report_path.write_text(json.dumps(self.report() | {"findings": [finding]}))
        self.assertRegex(self.text(), r"56 12 x porter WWWW\.+ a long name\?\[2J rrrr\.+ W written")


@machine.needs_contention
class Cost(LockCase):
    def test_spinning_counts(self):
        cost = self.true_sharing("spinlock")["cost"]
        self.assertGreater(cost["spin_share"], cost["stall_share"])
        self.assertAlmostEqual(cost["time_share"], cost["spin_share"] + cost["stall_share"], delta=0.01)

    @unittest.skipIf(machine.cannot_see_kernel(), "only the time in futex calls is sure to give such a lock away")
    def test_a_lock_that_hardly_stalls_has_its_sleep_and_its_holder(self):
        recording = self.scratch / "run.db"
        ctl = self.begin_run(TARGETS / "locks", "hoard", "shared", UNTIL_TOLD, options=["--record", recording])
        self.hear_in_full(ctl, CPU_SECONDS_FOR_SLEEP)
        self.finish(ctl)
        finding = self.the_finding(self.report(), "true_sharing")
        cost = finding["cost"]
        self.assertGreater(cost["blocked_share"], cost["stall_share"], finding)
        self.assertGreaterEqual(cost["speedup_range"][1], 1 + cost["blocked_share"] / 2, finding)
        self.assertEqual((finding["holders"][0]["thread"], finding["holders"][0]["place"]),
                         ("porter-0", marked_line("locks.c", "takes")), finding)
        self.assertEqual({waiter["thread"] for waiter in finding["waiters"]} - {"porter-0"}, {"porter-1"}, finding)
        self.assertRegex(self.text(), r"up to \d+% of CPU time, plus \d+% asleep")
        self.assertGreater(cost["kernel_share"], 0, finding)

        (again,) = json.loads(self.ctl("report", "--rejudge", recording, "--format", "json")[0])["findings"]
        self.assertEqual([again[key] for key in ("cost", "holders", "waiters")],
                         [cost, finding["holders"], finding["waiters"]])

    def test_waiting_for_work_costs_nothing(self):
        self.assert_clean(TARGETS / "pool", "idle")
        finding = self.find(TARGETS / "pool", "busy", kind="true_sharing")
        self.assertEqual(finding["role"], "mutex")
        # The four idle threads alone sleep for twice as long as the process runs.
        self.assertLess(finding["cost"]["blocked_share"], 1, finding)


@needs_root
@machine.needs_contention
class WithoutTheKernel(LockCase, ServiceCase):
    def test_the_time_in_the_kernel_is_bounded_and_not_called_zero(self):
        self.report_path.touch()
        self.report_path.chmod(0o666)
        self.scratch.chmod(0o755)
        program = self.share(TARGETS / "locks")
        # With less, it is sampled in a few short looks, which give only rough shares.
        options = ["--no-service", "--budget", 25]
        command = ["run", *options, *self.to_json, "--", program, "mutex", "shared", UNTIL_TOLD]
        ctl = self.start(self.share(CTL), *command, stdin=subprocess.PIPE, **AS_NOBODY)
        self.hear_in_full(ctl, CPU_SECONDS_FOR_SLEEP)
        self.finish(ctl)
        report = self.report()
        cost = self.the_finding(report, "true_sharing")["cost"]
        self.assertIsNone(cost["kernel_share"])
        self.assertIsNotNone(cost["unexamined_share"], report)
        self.assertAlmostEqual(cost["unexamined_share"], min(report["account"]["in_kernel"], 1 - cost["time_share"]),
                               delta=0.01)
        self.assertIsNotNone(cost["blocked_share"])
        self.assertIn("sudo", report["kernel"]["not_examined"])
