# SPDX-License-Identifier: GPL-2.0-only
"""The shape follows from the bytes that really conflict, and findings with one fix have one gain."""

from rejudge_test import leb128, stream_of
from support import corpus, evidence, machine
from support.cli import TARGETS, UNTIL_TOLD
from support.programs import ProgramCase

# What shapes.c stores again and again.
TODAY = 0x5ec2e7da7a5ec2e7


class Recorded(ProgramCase):
    def test_readers_that_scan_every_slot_get_no_padding(self):
        (finding,) = corpus.rejudge(corpus.unpack("postgres_snapshot", self.scratch))["findings"]
        self.assertRegex(finding["advice"], "^One thread writes .* padding will not help")


@machine.needs_contention
class Shapes(ProgramCase):
    def watch(self, way, *options):
        self.set_environment(WAY=way)
        return self.run_until_found(TARGETS / "shapes", UNTIL_TOLD, options=options)

    def test_rows_need_only_a_longer_stride(self):
        for way in "rows", "flat_rows":
            with self.subTest(way):
                finding = self.the_finding(self.watch(way))
                self.assertEqual((finding["fix"]["shape"], finding["language"]), ("short_rows", "c"))
                self.assertEqual((finding["fix"]["extra_bytes"], finding["fix"]["per"]), (128 - 40, "thread"))

    def test_a_table_with_a_column_for_each_thread(self):
        for way in "table", "blocks":
            with self.subTest(way):
                finding = self.the_finding(self.watch(way))
                self.assertEqual(finding["fix"]["shape"], "thread_slots")
                self.assertIn("Put the thread index first", finding["advice"])
                self.assertNotIn("OpenMP", finding["advice"])
                self.assertEqual(finding["repair"]["method"], "remap")

    def test_parting_two_blocks_is_no_fix_for_two_slots_of_one(self):
        finding = self.the_finding(self.watch("neighbour"))
        self.assertEqual((finding["fix"]["shape"], finding["repair"]["method"]), ("thread_slots", "remap"))

    def test_a_store_of_an_unchanged_value_is_told_without_recording_it(self):
        recording = self.scratch / "run.db"
        live = self.the_finding(self.watch("same", "--record", recording), "true_sharing")
        self.assertEqual(live["fix"]["shape"], "unchanged_store")
        self.assertNotIn(leb128(TODAY), stream_of(recording))
        self.ctl("report", "--rejudge", *self.to_json, recording)
        self.assertEqual(self.the_finding(self.report(), "true_sharing"), live)
        self.assertIsNone(self.the_finding(self.watch("another"), "true_sharing")["fix"]["shape"])

    def test_readers_that_write_a_lock_word(self):
        finding = self.the_finding(self.watch("readers"), "mixed_sharing")
        self.assertEqual(finding["fix"]["shape"], "readers_write_lock")
        self.assertEqual([field["name"] for field in finding["fix"]["field_order"] if field["starts_line"]], ["limit"])

    def test_two_words_that_all_threads_write_are_not_parted(self):
        (finding,) = self.watch("both")["findings"]
        self.assertEqual((finding["fix"]["shape"], finding["fix"]["patch"]), ("hot_counter", None))

    def test_both_indices_of_a_queue_have_one_fix_and_one_gain(self):
        def watch_both_lines(seconds):
            findings = self.run_report(TARGETS / "shapes", seconds, options=["--budget", 25])["findings"]
            fields = {access["field"] for finding in findings for access in finding["accesses"]}
            if not {"ring.given", "ring.taken"} <= fields:
                raise evidence.Undecided("one index has yet to be judged")
            return findings

        self.set_environment(WAY="queue")
        first, *others = evidence.with_enough_time(watch_both_lines, 1)
        self.assertEqual({each["fix"]["shape"] for each in [first, *others]}, {"queue_indices"})
        self.assertEqual({(each["fix"]["same_as"], each["cost"]["speedup"]) for each in others}, {(first["id"], None)})
        self.assertGreater(first["cost"]["speedup"], 1)
        text, _ = self.ctl("report", self.report_path)
        self.assertEqual((text.count("Gain: "), text.count("The change above fixes this too")), (1, len(others)))
