# SPDX-License-Identifier: GPL-2.0-only
"""One bug keeps one id, and two bugs never pass for one: in a report, in `diff` and in the service."""

import json
import re
import subprocess
import zlib

import report_test
from diff_test import DiffCase, edited
from recording_test import FIXTURE, query
from support import cli, machine, programs, service
from support.perf_data import LOAD, Recording
from support.workloads import BUILD

TWO_OBJECTS = cli.TARGETS / "two_objects"
BLOCKS = [programs.marked_line("two_objects.c", mark) for mark in ("first", "second")]


def ids_of(report):
    return {finding["id"] for finding in report["findings"]}


@machine.needs_contention
class Programs(DiffCase, programs.ProgramCase):
    def find_both(self, *options):
        ctl = self.start(cli.CTL, "run", *self.to_json, *cli.HEARING_TWICE, *options, "--", TWO_OBJECTS, cli.PATIENCE)
        announced = [ctl.stderr.readline() for _ in range(2)]
        ctl.terminate()
        ctl.communicate()
        self.assertTrue(all("False sharing" in line for line in announced), announced)
        return self.report()

    def test_two_blocks_that_one_instruction_writes(self):
        both = self.find_both()
        ids = {finding["object"]["allocated_at"]: finding["id"] for finding in both["findings"]}
        self.assertEqual((sorted(ids), len(ids_of(both))), (BLOCKS, 2))
        alone = []
        for number, block in enumerate(BLOCKS):
            self.set_environment(ONLY=number)
            self.assertEqual(self.run_until_found(TWO_OBJECTS, cli.UNTIL_TOLD)["findings"][0]["id"], ids[block])
            alone.append(self.report())
        self.assertEqual(self.statuses(*alone, "--fail-on", "false_sharing", status=3), ["new", "fixed"])

    def test_two_variables_that_one_instruction_writes(self):
        self.set_environment(GLOBAL=1)
        both = self.find_both()
        self.assertEqual(sorted(finding["object"]["name"] for finding in both["findings"]), ["first", "second"])
        self.assertEqual(len(ids_of(both)), 2)

    def test_a_rebuild_around_an_unchanged_library(self):
        library = self.scratch / "libadd.so"
        add = "void add(long *slot) { __atomic_fetch_add(slot, 1, 0); }"
        command = ["gcc", "-O2", "-g", "-shared", "-x", "c", "-", "-o", library]
        subprocess.run(command, input=add, text=True, check=True)
        text = (programs.TARGET_SOURCES / "two_objects.c").read_text().replace('"../workloads/', '"')
        text = re.sub(r"(?s)static (void add\(uint64_t \*slot\)).*?}", r"\1;", text)
        self.set_environment(ONLY=0)
        reports = []
        for blank_lines in (0, 9):
            (self.scratch / "user.c").write_text("\n" * blank_lines + text)
            self.find(self.compile(self.scratch / "user.c", library))
            reports.append(self.report())
        (change,) = self.diff(*reports)["changes"]
        self.assertEqual({change[side]["accesses"][0]["module"] for side in ("before", "after")}, {"libadd.so"})

    def test_two_bugs_in_jit_code(self):
        self.set_environment(JIT=1)
        both = self.find_both("--no-allocations")
        self.assertEqual(len(ids_of(both)), 2)
        first, second = (edited(both, findings=[finding]) for finding in both["findings"])
        self.assertEqual(self.statuses(first, second)[0], "new")


@machine.needs_contention
class Service(service.ServiceCase):
    def daemon_command(self, *options):
        """The service rests for 200 times as long as naming took, which under the sanitizers can be a minute."""
        return [BUILD / "memwatchd", *super().daemon_command(*options)[1:]]

    def test_it_opens_both(self):
        self.serve()
        self.start(cli.CTL, "run", "--", TWO_OBJECTS, 2 * cli.PATIENCE)
        self.wait_for(lambda: self.stats()["findings"] == "2")


class Reads(cli.Case):
    def id_with(self, counts, readers):
        """Two lines with HITM loads alone. One instruction reads both, and each has another of its own."""
        samples = []
        for line, (count, reader) in enumerate(zip(counts, readers)):
            for sample in report_test.exchange((0, 8), count=count):
                ip = report_test.CODE + (reader if sample.cpu else 0)
                if sample.op == LOAD:
                    samples.append(sample._replace(addr=sample.addr + 64 * line, ip=ip))
        with open(self.scratch / "perf.data", "wb") as out, Recording(out) as recording:
            recording.mmap(report_test.PID, report_test.CODE, 0x1000, "/absent/server", prot="r-x")
            recording.samples(samples)
        self.ctl("report", self.scratch / "perf.data", *self.to_json)
        return self.the_finding(self.report())["id"]

    def test_the_id_does_not_depend_on_the_costliest_line(self):
        for readers in [(16, 32), (48, 64), (80, 96)]:
            self.assertEqual(self.id_with((400, 200), readers), self.id_with((200, 400), readers), readers)


class Edits(DiffCase):
    def setUp(self):
        super().setUp()
        self.found = json.loads(query(FIXTURE, "SELECT value FROM meta WHERE key = 'report'")[0][0])

    def finding(self, **changes):
        return edited(self.found["findings"][0], **changes)

    def having(self, *findings):
        return edited(self.found, findings=list(findings))

    def in_function(self, name, **changes):
        nameless = {"accesses__field": None, "accesses__source": None, "object__type": None}
        nameless["id"] = f"{zlib.crc32(name.encode()):x}"
        return self.having(self.finding(accesses__function=name, **nameless | changes))

    def test_names_with_dots(self):
        for one, other in [
            ("main.(*Cache).Get", "main.(*Cache).Put"),
            ("main.worker.func1", "main.worker.func2"),
            ("main.partition", "main.coldStart"),
            ("void com.example.Stats.read()", "void com.example.Stats.write()"),
        ]:
            self.assertEqual(self.statuses(self.in_function(one), self.in_function(other)), ["new", "fixed"], one)
        variables = [self.having(self.finding(object__name=name)) for name in ("main.hits", "main.misses")]
        self.assertEqual(self.statuses(*variables), ["new", "fixed"])

    def test_suffixes_that_a_build_or_a_run_adds(self):
        for one, other in [
            ("push", "push.isra.0.cold"),
            ("push.part.1", "push.llvm.8812734"),
            ("main._omp_fn.0", "main._omp_fn.2"),
            ("Svc$$Lambda$14.0x00007f3a1c001200.run()", "Svc$$Lambda$15.0x00007f9b20000a08.run()"),
        ]:
            self.assertEqual(self.statuses(self.in_function(one), self.in_function(other)), ["unchanged"], one)

    def test_the_one_id_that_released_reports_give_all_jit_code(self):
        one, other = (self.in_function(name, id="1", accesses__module=None) for name in ("read", "write"))
        self.assertEqual(self.statuses(one, other), ["new", "fixed"])

    def queue(self, indexes, slots=None, site="1", **changes):
        """As a single-producer queue gives them, which contends for its slots only while it is nearly empty."""
        findings = [self.finding(kind="mixed_sharing", site=site, cost__time_share=indexes)]
        of_slots = {"id": "2", "site": "2", "accesses__field": "queue.slots[9]", "accesses__source": "slots[i] = item;"}
        if slots:
            findings.append(self.finding(kind="true_sharing", cost__time_share=slots, **of_slots | changes))
        return self.having(*findings)

    def test_one_build_whose_contention_moves_within_an_object(self):
        full, empty = self.queue(0.75), self.queue(0.45, 0.21)
        for before, after in [(full, empty), (empty, full)]:
            for kinds in ("any", "true_sharing"):
                self.assertEqual(self.statuses(before, after, "--fail-on", kinds), ["changed", "changed"])

    def test_what_is_new_all_the_same(self):
        for after in [
            self.queue(0.3, 0.3),
            self.queue(0.2, 0.1, site="3"),
            self.queue(0.2, 0.1, object__allocated_at="queue.c:9"),
        ]:
            self.assertIn("new", self.statuses(self.queue(0.3), after, "--fail-on", "any", status=3))
