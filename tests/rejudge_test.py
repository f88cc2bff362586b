# SPDX-License-Identifier: GPL-2.0-only
"""report --rejudge. workloads_test.py compares it with each workload's live report."""

import contextlib
import json
import shutil
import sqlite3
import subprocess

import dram_test
import perf_stat_test
from support import cli, corpus, machine, programs
from support.workloads import ROOT

SECRET = 0x5EC2E75EC2E75EC2


def change(path, *statement):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        return db.execute(*statement).fetchall()


def zstd(option, data):
    return subprocess.check_output(["zstd", "-c", option], input=data)


def stream_of(path):
    return b"".join(zstd("-d", chunk) for (chunk,) in change(path, "SELECT records FROM stream ORDER BY id"))


def leb128(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + leb128(number >> 7)


class Rejudging(cli.Case):
    def setUp(self):
        super().setUp()
        self.db = self.scratch / "run.db"

    def rejudge(self, *options):
        return json.loads(self.ctl("report", "--rejudge", self.db, "--format", "json", *options)[0])


@machine.needs_contention
class Live(Rejudging, programs.ProgramCase):
    def test_names_come_only_from_the_same_build(self):
        for flags in ([], ["-Wl,--build-id=none"]):
            with self.subTest(flags=flags):
                source = ROOT / "tests" / "workloads" / "dragonfly_stats.c"
                program = self.compile(source, *flags)
                live = self.run_until_found(program, cli.UNTIL_TOLD, options=["--force", "--record", self.db])
                self.assertEqual(self.rejudge(), live)

                self.compile(source, "-DFIXED", "-O0", *flags)
                finding = self.the_finding(self.rejudge())
                names = {(access["function"], access["line"]) for access in finding["accesses"]}
                self.assertEqual(names, {(None, None)})

    def test_an_attached_process_and_its_mappings_are_replayed(self):
        target = self.start(cli.CONTENDED, cli.UNTIL_TOLD, stdin=subprocess.PIPE)
        live = self.end_once_found(self.attach(target, "--record", self.db), target)
        self.the_finding(live)
        self.assertEqual(self.rejudge(), live)

    def test_the_programs_data_stays_out_of_the_recording(self):
        self.set_environment(SECRET=SECRET)
        live = self.run_until_found(cli.TARGETS / "keeps_secret", cli.UNTIL_TOLD, options=["--record", self.db])
        stream = stream_of(self.db)
        self.assertIn(leb128(int(live["findings"][0]["line_address"], 16)), stream)
        self.assertNotIn(leb128(SECRET), stream)
        self.assertNotIn(SECRET.to_bytes(8, "little"), stream)
        self.assertEqual(self.rejudge(), live)


class Files(Rejudging, dram_test.DramCase):
    def test_hardware_samples_are_judged_anew_by_another_baseline(self):
        first = self.analyse(dram_test.loads(2, (0.5, 0.5)), options=(*dram_test.BASELINE, "--record", self.db))
        self.assertEqual(self.kinds(first), ["dram_contention"])
        self.assertEqual(self.rejudge(), first)

        slower = ("--dram-latency", f"{2 * dram_test.LOCAL},{2 * dram_test.REMOTE}")
        second = self.rejudge(*slower)
        self.assertEqual((self.kinds(second), second["detectors"]["contention"]["state"]), ([], "ok"))

    def test_each_of_64_nodes_is_told_apart(self):
        nodes = [0, 9, 30, 31, 32, 33, 62, 63]
        first = self.analyse(dram_test.loads(1, (1, 0)), options=("--record", self.db), nodes=64,
                             cpu_of=nodes.__getitem__)
        self.assertEqual([finding["nodes"] for finding in first["findings"]], [nodes])
        self.assertEqual(self.rejudge(), first)

    def test_more_nodes_than_that_are_owned_up_to(self):
        first = self.analyse(dram_test.loads(1, (1, 0)), options=("--record", self.db), nodes=65)
        self.assertEqual((first["findings"], first["detectors"]["numa"]["state"]), ([], "unavailable"))
        self.assertIn("more NUMA nodes than the 64", first["detectors"]["numa"]["reason"])
        self.assertEqual(self.rejudge(), first)

    def test_readings_of_the_controllers(self):
        path = self.scratch / "stat.csv"
        path.write_text(perf_stat_test.text_of(perf_stat_test.rows([perf_stat_test.SKEWED] * 2, sockets=("S1", "S31"))))
        first = json.loads(self.ctl("report", path, "--format", "json", "--record", self.db)[0])
        self.the_finding(first, "channel_imbalance")
        self.assertEqual(self.rejudge(), first)


class Stored(Rejudging):
    def setUp(self):
        super().setUp()
        self.db = corpus.unpack("dragonfly_stats", self.scratch)

    def assert_refused(self, *phrases):
        self.assert_one_line(self.ctl("report", "--rejudge", self.db, status=1), *phrases)

    def test_the_gate_and_the_html_report_take_the_new_findings(self):
        self.ctl("report", "--rejudge", self.db, "--fail-on", "false_sharing", status=3)
        self.assertIn("false_sharing", self.ctl("report", "--rejudge", self.db, "--format", "html")[0])

    def test_an_unfinished_recording_is_not_clean(self):
        self.db = corpus.unpack("dragonfly_stats-fixed", self.scratch)
        self.assertEqual(self.rejudge()["detectors"]["sharing"]["state"], "ok")
        change(self.db, "UPDATE meta SET value = 0 WHERE key = 'complete'")
        self.assertEqual(self.rejudge()["detectors"]["sharing"]["state"], "inconclusive")

    def test_the_line_size_stays_the_recorded_one(self):
        out, err = self.ctl("report", "--rejudge", self.db, "--format", "json", "--line-size", 128)
        self.assertIn("recorded for lines of 64 bytes", err)
        self.assertEqual(json.loads(out), self.rejudge())

    def test_records_of_a_later_version_are_skipped(self):
        before = self.rejudge()
        unknown = bytes([100, 0, 0, 0, 1, 2, 3])
        chunk = zstd("-1", len(unknown).to_bytes(4, "little") + unknown)
        change(self.db, "INSERT INTO stream (records) VALUES (?)", [chunk])
        self.assertEqual(self.rejudge(), before)

    def test_damage_is_refused(self):
        whole = self.db.read_bytes()
        ((chunk,),) = change(self.db, "SELECT records FROM stream WHERE id = 2")
        flipped = chunk[:100] + bytes([chunk[100] ^ 1]) + chunk[101:]
        for statement in (
            ["UPDATE stream SET records = ? WHERE id = 2", [flipped]],
            ["UPDATE stream SET records = ? WHERE id = 2", [zstd("-1", zstd("-d", chunk)[:-1])]],
            ["DELETE FROM stream WHERE id = 2"],
            ["DELETE FROM meta WHERE key = 'health'"],
        ):
            with self.subTest(statement[0]):
                self.db.write_bytes(whole)
                change(self.db, *statement)
                self.assert_refused("damaged")

    def test_files_without_a_stream_say_so(self):
        self.db = shutil.copy(ROOT / "tests" / "fixtures" / "recording-1.db", self.scratch)
        self.assert_refused("holds no stream", "leave out --rejudge")
        self.ctl("report", self.db, *self.to_json)
        self.db = self.report_path
        self.assert_refused("is a report", "--record")
