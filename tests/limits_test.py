# SPDX-License-Identifier: GPL-2.0-only
"""The limits of docs/limits.md: a file at one is read, and one beyond it is refused in a line."""

import contextlib
import json
import shutil
import sqlite3
import struct

from perf_stat_test import rows, text_of
from recording_test import FIXTURE
from support import cli
from support.perf_data import Recording
from support.service import DAEMON

MIB = 1 << 20
REPORT = '{{"schema": 1, "detectors": {{}}, "findings": [], "more": {}}}'.format


class Limits(cli.Case):
    def setUp(self):
        super().setUp()
        self.path = self.scratch / "input"

    def read(self, words, status):
        command = [DAEMON, "--check", "--config"] if words == "config" else [cli.CTL, *words.split()]
        return self.finish(self.start(*command, self.path), status)

    def refuses(self, words, content, phrase):
        if content is not None:
            self.path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.assert_one_line(self.read(words, 1), phrase)

    def draws_the_line(self, words, form, limit, phrase):
        self.path.write_text(form(limit))
        self.read(words, 0)
        self.refuses(words, form(limit + 1), phrase)

    def test_sizes(self):
        for words, start, mib in [
            ("config", "#", 1),
            ("model", "#", 1),
            ("dram-map --solve", "#", 16),
            ("report", "{", 64),
            (f"model {cli.CTL.parents[2]}/examples/daxpy.model --machine", "{", 64),
            ("report", "#", 256),
        ]:
            with self.subTest(words), self.path.open("w") as sparse:
                sparse.write(start.ljust(64))
                sparse.truncate(mib * MIB + 1)
                self.refuses(words, None, f"larger than {mib} MiB")

    def test_an_endless_file(self):
        self.path.symlink_to("/dev/zero")
        self.refuses("config", None, "larger than 1 MiB")
        self.refuses("report", None, "not text")

    def test_settings(self):
        self.draws_the_line("config", lambda size: "#" * size, MIB, "larger than 1 MiB")
        self.draws_the_line("config", lambda count: "exclude_name = a\n" * count, 256, "line 257: exclude_name takes at most 256")
        self.draws_the_line("config", lambda size: "exclude_name = ".ljust(size, "a"), 198, "198 characters")

    def test_json(self):
        self.draws_the_line("report", lambda depth: REPORT("[" * (depth - 1) + "]" * (depth - 1)), 32, "more than 32 deep")
        self.refuses("report", REPORT("[" + "{}," * 500_000 + "0]"), "500000 objects and arrays")
        self.refuses("report", REPORT("[" + "0," * 4_000_000 + "0]"), "4000000 values")
        self.path.write_text(REPORT(json.dumps('"{' * 500_001)))
        self.read("report", 0)

    def test_accesses(self):
        def report(count):
            return json.dumps({"schema": 1, "detectors": {}, "findings": [{"kind": "false_sharing", "accesses": [{}] * count}]})

        self.draws_the_line("report", report, 512, "more than 512 accesses")

    def test_perf_stat(self):
        self.draws_the_line("report", lambda count: text_of(rows([[1] * count])), 512, "512 channels")
        self.draws_the_line("report", lambda count: text_of(rows([[1]], sockets=[f"S{n}" for n in range(count)])), 32, "32 sockets")

    def test_pairs(self):
        self.refuses("dram-map --solve", "0x40,rank,1\n" * 100_001, "line 100001: there are more than 100000 rows")

    def test_models(self):
        self.refuses("model", "".join(f"let n{i} = 1 " for i in range(64)), "more than 64 names")
        self.refuses("model", "".join(f"sweep n{i} = 1 " for i in range(5)), "more than 4 sweeps")
        pieces = "array x[4M] for i in 0..4095: thread 0: read x[512 at i * 1K] timed: for i in 0..200: thread 0: read x"
        self.refuses("model", pieces, "over 1048576 chunks")

    def perf_header(self, nr_events, ids):
        """Each event has all of the ids."""
        attr = struct.pack("<II56xQQ", 4, 64, 104, len(ids))
        attrs = (104 + len(ids), len(attr) * nr_events)
        return struct.pack("<8s8Q32x", b"PERFILE2", 104, len(attr), *attrs, sum(attrs), 0, 0, 0) + ids + attr * nr_events

    def test_perf_data(self):
        for nr_events, nr_runs, phrase in [(4096, 0, None), (4097, 0, "more than 4096 events"), (1, 65536, None), (1, 65537, "too many event ids")]:
            self.path.write_bytes(self.perf_header(nr_events, struct.pack(f"<{nr_runs}Q", *range(1, 2 * nr_runs, 2))))
            self.refuses("report", None, phrase) if phrase else self.read("report", 0)
        for cpus, warned in (8192, False), (8193, True):
            with self.path.open("wb") as out, Recording(out, cpus=cpus):
                pass
            self.assertEqual("corrupt" in self.read("report", 0)[0], warned)

    def test_a_long_header_in_a_pipe(self):
        header = self.perf_header(1, b"")
        self.path.write_bytes(header[:24] + struct.pack("<Q", 8 * MIB) + header[32:40] + struct.pack("<Q", 9 * MIB) + header[48:])
        pipe = self.start("cat", self.path).stdout
        self.assert_one_line(self.ctl("report", "-", stdin=pipe, status=1), "through a pipe")

    def test_recordings(self):
        numbers = "WITH RECURSIVE n(i) AS (VALUES (0) UNION ALL SELECT i + 1 FROM n WHERE i < 1448)"
        for words, sql, phrase in [
            ("report", f"UPDATE meta SET value = zeroblob({64 * MIB + 1}) WHERE key = 'report'", "over 64 MiB"),
            ("profile", f"{numbers} INSERT INTO calls (symbol_id) SELECT 1 FROM n, n AS m", "more than 2097152 names"),
        ]:
            shutil.copy(FIXTURE, self.path)
            with contextlib.closing(sqlite3.connect(self.path)) as db:
                db.executescript(f"PRAGMA synchronous = OFF; {sql}")
            self.refuses(words, None, phrase)
