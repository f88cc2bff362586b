# SPDX-License-Identifier: GPL-2.0-only
"""`memwatchctl diff`: on real builds, on scripted files, and on edits of a kept report."""

import contextlib
import copy
import json
import shutil
import sqlite3

import dram_test
import perf_stat_test
from recording_test import FIXTURE, query
from support import cli, machine, programs
from support.workloads import SOURCES


def edited(document, **changes):
    """A copy. A name such as cost__time_share is a path, which leads to every item of a list."""

    def assign(node, path, value):
        for item in node if isinstance(node, list) else [node]:
            if path[1:]:
                assign(item[path[0]], path[1:], value)
            else:
                item[path[0]] = value

    document = copy.deepcopy(document)
    for name, value in changes.items():
        assign(document, name.split("__"), value)
    return document


class DiffCase(cli.Case):
    def save(self, name, report):
        if not isinstance(report, dict):
            return report
        (self.scratch / name).write_text(json.dumps(report))
        return self.scratch / name

    def diff(self, before, after, *options, status=0):
        paths = self.save("before.json", before), self.save("after.json", after)
        return json.loads(self.ctl("diff", *paths, "--format", "json", *options, status=status)[0])

    def statuses(self, *arguments, **options):
        return [change["status"] for change in self.diff(*arguments, **options)["changes"]]

    def assert_unverified(self, before, after, phrase):
        (change,) = self.diff(before, after)["changes"]
        self.assertEqual(change["status"], "unverified", phrase)
        self.assertIn(phrase, change["note"])


@machine.needs_contention
class Builds(DiffCase, programs.ProgramCase):
    def test_a_finding_is_followed_through_a_rebuild(self):
        text = (programs.TARGET_SOURCES / "queue.c").read_text().replace("../workloads", str(SOURCES))
        (self.scratch / "queue.c").write_text("\n" * 9 + text.replace("const char *name;", "const char *name, *alias;"))
        before = self.scratch / "before.db"
        old = self.find(cli.TARGETS / "queue", options=["--record", before])
        new = self.find(self.compile(self.scratch / "queue.c", "-O1"))
        self.assertNotEqual((old["id"], old["object"]["allocated_at"]), (new["id"], new["object"]["allocated_at"]))
        (change,) = self.diff(before, self.report_path)["changes"]
        self.assertTrue(change["before"] and change["after"], change)


class Edits(DiffCase):
    def setUp(self):
        super().setUp()
        self.db = shutil.copy(FIXTURE, self.scratch)
        self.found = json.loads(query(self.db, "SELECT value FROM meta WHERE key = 'report'")[0][0])
        self.clean = edited(self.found, findings=[])
        (self.finding,) = self.found["findings"]

    def having(self, *findings):
        return edited(self.found, findings=list(findings))

    def rebuilt(self, line=70, **changes):
        site = f"queue.c:{line}"
        moved = {"id": "1", "line_address": "0x40", "object__allocated_at": site, "accesses__allocated_at": site}
        return edited(self.finding, **moved | {"accesses__line": 99, "accesses__module_offset": "0x1"} | changes)

    def test_fixed_and_new(self):
        self.assertEqual(self.statuses(self.db, self.clean, "--fail-on", "any"), ["fixed"])
        self.assertEqual(self.statuses(self.clean, self.db, "--fail-on", "true_sharing"), ["new"])
        text = self.ctl("diff", self.save("clean.json", self.clean), self.db, "--fail-on", "false_sharing", status=3)[0]
        self.assertRegex(text, r"(?s)Findings: 1 new\n\nNew \(fails the gate\)\n +After: +False sharing in `struct queue`.*Fix: .*Gate: failed")

    def test_what_is_the_same(self):
        for changes in [
            {},
            {"accesses__function": "inlined_into", "process": "renamed"},
            {"accesses__field": None, "accesses__function": "push.constprop.0", "object__type": None},
            {"object__allocated_at": None, "accesses__allocated_at": None},
        ]:
            self.assertEqual(self.statuses(self.found, self.having(self.rebuilt(**changes))), ["unchanged"], changes)
        slots = [self.rebuilt(id=str(n), accesses__field=f"slots[{n}]", object__type=f"long[{n}]") for n in (8, 16)]
        self.assertEqual(self.statuses(*map(self.having, slots)), ["unchanged"])

    def test_what_is_not(self):
        for changes in [
            {"object__type": "struct stack"},
            {"accesses__field": "queue.length"},
            {"object__allocated_at": "pool.c:64", "accesses__allocated_at": "pool.c:64"},
            {"kind": "memory_bound"},
        ]:
            self.assertEqual(self.statuses(self.found, self.having(self.rebuilt(**changes))), ["new", "fixed"], changes)
        variables = [edited(self.finding, object__name=name) for name in ("requests", "replies")]
        self.assertEqual(self.statuses(*map(self.having, variables)), ["new", "fixed"])

    def test_of_two_alike_the_right_one_is_fixed(self):
        changes = self.diff(self.having(self.rebuilt(20), self.rebuilt(80)), self.having(self.rebuilt(83)))["changes"]
        self.assertEqual([(c["status"], c["before"]["object"]["allocated_at"]) for c in changes], [("unchanged", "queue.c:80"), ("fixed", "queue.c:20")])

    def test_changes_and_the_gate(self):
        for old, changes, kinds, expected, status in [
            (0.2, {"cost__time_share": 0.31}, "any", "worse", 3),
            (0.2, {"cost__time_share": 0.29}, "any", "unchanged", 0),
            (0.02, {"cost__time_share": 0.06}, "any", "unchanged", 0),
            (0.2, {"cost__time_share": 0.1}, "any", "better", 0),
            (0.2, {"cost__share_of": "load_latency"}, "any", "unchanged", 0),
            (0.8, {"kind": "true_sharing"}, "any", "changed", 0),
            (0.8, {"kind": "true_sharing"}, "true_sharing", "changed", 3),
        ]:
            before, after = self.having(edited(self.finding, cost__time_share=old)), self.having(self.rebuilt(**changes))
            self.assertEqual(self.statuses(before, after, "--fail-on", kinds, status=status), [expected], changes)

    def test_a_blind_run_fixes_nothing(self):
        for changes, phrase in [
            ({"detectors__sharing": {"state": "too_few_samples", "reason": "it idled"}}, "it idled"),
            ({"detectors__sharing__undecided": 1}, "neither confirmed"),
            ({"target__threads": 1}, "one thread"),
            ({"breakpoints__refused": "a debugger has them"}, "a debugger"),
            ({"sampler": "ibs"}, "sampler was ibs"),
        ]:
            self.assert_unverified(self.found, edited(self.clean, **changes), phrase)
        self.assert_unverified(self.having(edited(self.finding, cost__time_share=0.01)), self.clean, "too few")
        self.assert_unverified(self.having(edited(self.finding, kind="of_the_future")), self.clean, "that kind")
        self.finding["line_size"], self.finding["accesses"][1]["offset"] = 128, 64
        self.assert_unverified(self.found, self.clean, "--line-size")

    def test_what_only_a_recording_tells(self):
        for sql, phrase in [("UPDATE samples SET cpu = 3", "one CPU"), ("UPDATE meta SET value = 0 WHERE key = 'complete'", "not finished")]:
            with contextlib.closing(sqlite3.connect(self.db)) as db, db:
                db.execute("UPDATE meta SET value = ? WHERE key = 'report'", [json.dumps(self.clean)])
                db.execute(sql)
            self.assert_unverified(self.found, self.db, phrase)

    def test_a_stripped_rebuild_fixes_nothing(self):
        stripped = self.having(self.rebuilt(accesses__function=None, accesses__field=None, object__type=None))
        self.assertEqual(self.statuses(self.found, stripped), ["new", "unverified"])
        self.assertEqual(self.statuses(self.found, edited(stripped, findings__id=self.finding["id"])), ["unchanged"])

    def test_stall_counters_are_of_a_process(self):
        whole = [self.rebuilt(kind="memory_bound", evidence=["stall_counters"], object__type=name) for name in "ab"]
        self.assertEqual(self.statuses(*map(self.having, whole)), ["unchanged"])

    def test_a_blind_gate_does_not_pass(self):
        idle = edited(self.clean, detectors={"sharing": {"state": "too_few_samples", "reason": "it idled"}})
        for before, after, kinds in [(self.clean, idle, "any"), (idle, idle, "any"), (self.clean, self.clean, "numa_imbalance")]:
            self.assertEqual(self.diff(before, after, "--fail-on", kinds, status=1)["gate"]["result"], "inconclusive")
        (change,) = self.diff(idle, self.found, "--fail-on", "false_sharing", status=3)["changes"]
        self.assertIn("BEFORE could not have seen it: it idled", change["note"])

    def test_bad_input(self):
        self.ctl("diff", "-", "-", status=2)
        self.assert_one_line(self.ctl("diff", self.db, self.scratch / "absent", *self.to_json, status=1), "absent")
        self.assertFalse(self.report_path.exists())
        self.assert_one_line(self.ctl("diff", self.db, self.save("many", self.having(*[{"kind": "false_sharing"}] * 2001)), status=1), "2000")
        # Whatever follows a finding that is no object must not pass for fixed.
        self.assert_one_line(self.ctl("diff", self.db, self.save("holed", self.having(7, self.finding)), status=1), "damaged")
        odd = self.save("odd", {"schema": 1, "detectors": {}, "warnings": [None], "findings": [{"kind": "future"}, {"kind": "false_sharing", "accesses": [{}]}]})
        self.assertIn("2 new, 1 unverified", self.ctl("diff", self.db, odd)[0])


class Dram(DiffCase, dram_test.DramCase):
    def test_contention_in_perf_data(self):
        self.analyse(dram_test.loads(2, (1, 1)))
        slow = self.path.rename(self.scratch / "slow.data")
        lenient = self.analyse(dram_test.loads(0.9, (1, 1)), options=("--dram-latency", "600,900"))
        self.assertEqual(self.statuses(slow, self.path, *dram_test.BASELINE), ["fixed"])
        found = self.analyse(dram_test.loads(2, (1, 1)))
        self.assertEqual(self.statuses(found, slow, *dram_test.BASELINE), ["unchanged"])
        self.assert_unverified(found, slow, "latency is unknown")
        self.assert_unverified(found, lenient, "higher idle latency")

    def test_sockets_in_perf_stat(self):
        def counts(name, channels, **options):
            (self.scratch / name).write_text(perf_stat_test.text_of(perf_stat_test.rows([channels] * 2, **options)))
            return self.scratch / name

        skewed = counts("skewed", perf_stat_test.SKEWED)
        self.assertEqual(self.statuses(skewed, skewed), ["unchanged"])
        self.assertEqual(self.statuses(skewed, counts("even", perf_stat_test.BALANCED), "--fail-on", "any"), ["fixed"])
        self.assert_unverified(skewed, counts("other", perf_stat_test.BALANCED, sockets=["S1"]), "socket 0")
        self.assert_unverified(skewed, counts("summed", perf_stat_test.BALANCED, sockets=[""]), "sockets apart")
