# SPDX-License-Identifier: GPL-2.0-only
"""Fields, shapes and fixes. workloads_test.py checks that every workload's data is named."""

import re

from support import cli, evidence, machine, workloads
from support.cli import BUILD, TARGETS, UNTIL_TOLD
from support.programs import TARGET_SOURCES, ProgramCase, fields_of

# What attaching late knows.
LATE = ["--no-allocations"]


@machine.needs_contention
class Fields(ProgramCase):
    def test_every_compiler_and_level(self):
        for compiler, *flags in [("gcc", "-O0"), ("gcc", "-flto", "-gdwarf-4"), ("clang", "-O0"), ("clang", "-no-pie")]:
            with self.subTest(compiler=compiler, flags=flags):
                finding = self.find(self.compile(TARGET_SOURCES / "queue.c", *flags, compiler=compiler), options=LATE)
                self.assertEqual(fields_of(finding), {"queue.pushed", "queue.popped"})
                self.assertEqual((finding["object"]["type"], finding["scope"]), ("struct queue", "intra_object"))
                self.assertIsNone(finding["object"]["allocated_at"])

    def test_cxx_and_rust(self):
        cases = {
            "workloads/cpp_atomic_members": {"QueueMetrics.pushed_", "QueueMetrics.popped_"},
            "workloads-O0/cpp_vector_sums": {"Partial.sum"},
            "workloads/rust_adjacent_atomics": {"CacheStats.hits.0", "CacheStats.misses.0"},
        }
        for program, fields in cases.items():
            with self.subTest(program):
                if not (BUILD / program).exists():
                    self.skipTest("rustc is not installed")
                self.assertEqual(fields_of(self.find(BUILD / program, options=LATE)), fields)

    def test_a_language_without_advice_of_its_own(self):
        source = self.scratch / "queue.m"
        source.write_text((TARGET_SOURCES / "queue.c").read_text())
        finding = self.find(self.compile(source, compiler="clang"), options=LATE)
        self.assertIn("Put 64 bytes of padding before `popped`.", finding["advice"])
        self.assertIsNone(finding["fix"]["code"])

    def test_a_librarys_access_is_to_the_callers_field(self):
        self.set_environment(WAY="lock")
        finding = self.find(TARGETS / "pointers", options=LATE)
        self.assertEqual(fields_of(finding), {"tank_t.guard", "tank_t.level"})
        self.assertEqual(finding["fix"]["shape"], "lock_beside_data")
        self.assertIn("    alignas(64) volatile uint64_t level;\n", finding["fix"]["code"])
        self.assertTrue(finding["fix"]["code"].endswith("} tank_t;\n"))

    def test_a_librarys_own_fields_are_never_named(self):
        self.set_environment(WAY="locks")
        finding = self.find(TARGETS / "pointers", options=LATE)
        self.assertLessEqual(fields_of(finding), {"locks[]", "locks[0]", "locks[1]"})
        self.assertEqual(finding["object"]["type"], "pthread_mutex_t")

    def test_bit_fields(self):
        self.set_environment(WAY="bits")
        finding = self.find(TARGETS / "pointers", options=LATE, kind="true_sharing")
        self.assertEqual(fields_of(finding), {"tank_t.{ready,closed}"})
        self.assertEqual(finding["fix"]["shape"], "flags_in_one_word")

    def test_nested_arrays(self):
        self.set_environment(WAY="nested")
        finding = self.find(TARGETS / "pointers")
        self.assertEqual(fields_of(finding), {"grid.rows[1][0].right", "grid.rows[1][1].right"})
        self.assertEqual((finding["fix"]["extra_bytes"], finding["fix"]["per"]), (48, "element"))

    def test_a_choice_of_fields_is_never_guessed(self):
        self.set_environment(WAY="choice")
        for access in self.find(TARGETS / "pointers", options=LATE)["accesses"]:
            self.assertIn(access["field"], ("*mine", "pair.right" if access["offset"] % 16 else "pair.left"))

    def test_only_the_allocation_has_a_type(self):
        self.set_environment(WAY="untyped")
        finding = self.find(TARGETS / "pointers", options=LATE)
        self.assertEqual((fields_of(finding), finding["object"]["type"], finding["scope"]), ({None}, None, None))
        self.assertEqual(fields_of(self.find(TARGETS / "pointers")), {"pair.left", "pair.right"})

    def test_data_behind_a_header_is_not_the_header(self):
        self.set_environment(WAY="header")
        written = [access for access in self.find(TARGETS / "pointers")["accesses"] if access["op"] == "write"]
        self.assertEqual({access["field"] for access in written}, {"header.values[]"})

    def test_a_union_stays_one_and_is_no_lock_for_its_name(self):
        self.set_environment(WAY="unions")
        finding = self.find(TARGETS / "pointers")
        self.assertIn("union lockfree_slot {\n    alignas(64) uint64_t value;\n", finding["fix"]["code"])
        self.assertIn("writes its own element", finding["advice"])

    def test_stack_object(self):
        finding = self.find(BUILD / "workloads/own_stack")
        self.assertEqual((finding["object"]["storage"], finding["object"]["name"]), ("stack", "local"))
        self.assertEqual(fields_of(finding), {"local[0].value", "local[1].value"})


@machine.needs_contention
class Advice(ProgramCase):
    def test_shapes_and_their_costs(self):
        cases = [
            ("ccbench_independent", "false", "separate_variables", 112, "inter_object"),
            ("libcds_records", "false", "separate_allocations", 48, "inter_object"),
            ("cpp_vector_sums", "false", "thread_slots", 56, "intra_object"),
            ("linear_regression", "false", "misaligned_array", 40, "intra_object"),
            ("openmp_large", "false", "interleaved_elements", 0, "intra_object"),
            ("jvm_supers", "false", "read_mostly_beside_hot", 64, "intra_object"),
            ("ccbench_true_share", "true", "hot_counter", 64, "intra_object"),
            ("ccbench_bitmask", "true", "flags_in_one_word", 64, "intra_object"),
        ]
        for name, kind, *expected in cases:
            with self.subTest(name):
                finding = self.find(BUILD / "workloads" / name, kind=f"{kind}_sharing")
                self.assertEqual([finding["fix"]["shape"], finding["fix"]["extra_bytes"], finding["scope"]], expected)

    def test_a_lock_that_straddles_two_lines(self):
        """The line with the lock's statistics is truly shared too, so it may be found as well, or first."""
        source = (workloads.SOURCES / "straddling_mutex.c").read_text().splitlines()
        (statistics,) = [number for number, line in enumerate(source, 1) if "acquisitions++" in line]
        ctl = self.begin_run(BUILD / "workloads" / "straddling_mutex", UNTIL_TOLD, options=cli.HEARING_TWICE)
        while f"straddling_mutex.c:{statistics} " in self.hear(ctl, "sharing in"):
            pass
        self.finish(ctl)
        findings = self.report()["findings"]
        self.assertEqual({finding["kind"] for finding in findings}, {"true_sharing"})
        (lock,) = [finding for finding in findings if "bins[0].mutex.held" in fields_of(finding)]
        self.assertEqual(lock["scope"], "intra_object")
        self.assertEqual((lock["fix"]["shape"], lock["fix"]["extra_bytes"]), ("hot_lock", 64))

    def test_declarations_are_spelt_as_in_the_source(self):
        fix = self.find(TARGETS / "queue")["fix"]
        declarations = [
            "const char *name;",
            "void (*on_full)(struct queue *, int);",
            "uint64_t pushed;",
            "alignas(64) uint64_t popped;",
            "char slots[][8];",
        ]
        self.assertEqual([line.strip() for line in fix["code"].splitlines()[2:-1]], declarations)
        self.assertEqual([field["name"] for field in fix["field_order"] if field["starts_line"]], ["popped"])

    def test_pasting_the_fix_removes_the_finding(self):
        for name in ("dragonfly_stats", "spinlock_pool", "jvm_supers"):
            with self.subTest(name):
                fix = self.find(BUILD / "workloads" / name)["fix"]
                source = self.scratch / "fixed.c"
                source.write_text(workloads.with_fix_pasted(name, fix["code"]))
                self.assert_clean(self.compile(source))

    def test_pairs_of_lines(self):
        text = (workloads.SOURCES / "dragonfly_stats.c").read_text()
        source = self.scratch / "pairs.c"
        source.write_text(re.sub(r"\] LINE_ALIGNED", "] __attribute__((aligned(128)))", text))
        program = self.compile(source, "-DFIXED")
        self.assert_clean(program)

        def watch_all_bytes(seconds):
            self.finish(self.start(cli.CTL, "run", *self.to_json, "--line-size", 128, "--", program, seconds))
            report = self.report()
            if not report["findings"]:
                evidence.require_verdict(report)
            if self.the_finding(report)["unwatched_bytes"]:
                raise evidence.Undecided("some bytes were not watched")
            return self.the_finding(report)

        finding = evidence.with_enough_time(watch_all_bytes, 1)
        self.assertEqual((finding["line_size"], finding["fix"]["extra_bytes"]), (128, 64))
        self.assertEqual({access["offset"] for access in finding["accesses"]}, {0, 8, 64, 72})
        self.assertIn("alignas(128)", finding["advice"])
