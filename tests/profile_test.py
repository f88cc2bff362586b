# SPDX-License-Identifier: GPL-2.0-only
"""`memwatchctl profile`, on scripted samples whose sums are known, and on a kept recording."""

import collections
import contextlib
import itertools
import json
import random
import re
import shutil
import sqlite3
import subprocess

import perf_stat_test
from recording_test import FIXTURE, query
from support import cli, machine, programs
from support.perf_data import L1, L3, LOAD, LOCAL_DRAM, REMOTE_DRAM, SNOOP, STORE, TLB_MISS, Recording, Sample
from support.workloads import ROOT

PID, ARRAY_BYTES = 100, 4096
FUNCTIONS = ["parse", "plan", "scan", "join", "sort", "emit"]
ARRAYS = ["rows", "keys", "heap", "text", "sums"]
VIEWS = "function,object,use,thread,level,caller,communication"
MISSES = ["local_read_misses", "remote_read_misses", "local_write_misses", "remote_write_misses"]

# The fixture is older than these tables.
NEWER_TABLES = re.findall(r"CREATE TABLE (?:candidates|waits|contended) .*?\n\);", (ROOT / "lib/recording/schema.sql").read_text(), re.S)
# Makes the fixture's atomic additions into plain stores that only probes see, and its samples on them into ones on a fence on the stack.
FENCED = [
    *NEWER_TABLES,
    "INSERT INTO objects (id, process_id, label, storage) VALUES (9, 1, 'stack', 'stack')",
    "INSERT INTO symbols (id, process_id, address, function) VALUES (99, 1, 99, 'fence')",
    "INSERT INTO uses VALUES (99, 99, 9, NULL)",
    "INSERT INTO candidates SELECT rowid, iif(use_id = 1, 8, 11), 1, NULL FROM samples WHERE origin = 0 AND use_id IN (1, 3)",
    "UPDATE samples SET use_id = 99, address = 0x7ffc00000000 + (thread_id << 20) WHERE origin = 0 AND use_id IN (1, 3)",
    "UPDATE samples SET origin = 2 WHERE origin = 1",
    "INSERT INTO contended VALUES (3, 2), (5, 2)",
]


class ProfileCase(cli.Case):
    def profile(self, path, *options):
        return json.loads(self.ctl("profile", path, "--format", "json", *options)[0])

    def rows(self, profile, view, *keys):
        return [tuple(row[key] for key in keys) for row in profile["views"][view]["rows"]]


@machine.needs_sampling
class Live(ProfileCase, programs.ProgramCase):
    def test_two_calls_on_a_line_are_one_object(self):
        source, db = self.scratch / "pair.c", self.scratch / "run.db"
        source.write_text(
            "#include <stdlib.h>\n#include <time.h>\nint main(void) {\n"
            "long *a = malloc(64), *b = malloc(64);\n"
            "while (clock() < CLOCKS_PER_SEC / 2) for (int i = 0; i < 100000; i++)\n"
            "__atomic_add_fetch(a, 1, __ATOMIC_SEQ_CST), __atomic_add_fetch(b, 1, __ATOMIC_SEQ_CST);\n}\n"
        )
        self.ctl("run", "--budget", 50, "--record", db, "--", self.compile(source))
        self.assertEqual([row for row in self.rows(self.profile(db), "object", "allocated_at") if row[0]], [("pair.c:4",)])

    @machine.needs_contention
    def test_the_time_at_a_fence_goes_where_the_finding_puts_it(self):
        for function, words in (("publish", []), ("publish_by_call", ["call"])):
            with self.subTest(function):
                db = self.scratch / f"{function}.db"
                self.ctl("run", "--record", db, *self.to_json, "--", cli.TARGETS / "fenced_stores", 1.5, *words)
                finding, top = self.report()["findings"][0], self.profile(db, "--by", "use")["views"]["use"]["rows"][:2]
                self.assertEqual([(row["function"], row["storage"]) for row in top], [(function, "shared")] * 2)
                self.assertGreater(sum(row["time_share"] for row in top), finding["cost"]["time_share"] - 0.1)
                self.assertEqual(len({access["line_address"] for access in finding["accesses"]}), 2)


class Scripted(ProfileCase):
    def setUp(self):
        """Links a program that is never run, for its names."""
        super().setUp()
        self.program, source = self.scratch / "engine", self.scratch / "engine.c"
        source.write_text(
            "".join(f"_Alignas(64) char {name}[{ARRAY_BYTES}] = {{ 1 }};\n" for name in ARRAYS)
            + "".join(f"char {name}(char *from) {{ return *from; }}\n" for name in FUNCTIONS)
        )
        flags = ["-O2", "-g", "-fno-ipa-icf", "-nostdlib", "-static", "-Wl,-e,parse,-z,norelro"]
        subprocess.run(["gcc", *flags, source, "-o", self.program], check=True)
        symbols = subprocess.check_output(["nm", self.program], text=True)
        self.at = {name: int(address, 16) for address, _, name in map(str.split, symbols.splitlines())}

    def script(self, accesses, **options):
        """Each is a thread from 1, a function, an array, an offset, and the rest of a Sample."""
        path = self.scratch / "perf.data"
        headers = subprocess.check_output(["readelf", "-lW", self.program], text=True)
        with open(path, "wb") as out, Recording(out, nodes=2, **options) as recording:
            recording.comm(PID, "engine")
            for offset, start, size, flags in re.findall(r"LOAD +(\S+) (\S+) \S+ \S+ (\S+) (...)", headers):
                prot = "r" + "w" * ("W" in flags) + "x" * ("E" in flags)
                recording.mmap(PID, int(start, 16), int(size, 16), str(self.program), offset=int(offset, 16), prot=prot)
            recording.samples(
                Sample(PID, PID + thread, thread % 4, 1000 * (1 + i), self.at[function], self.at[array] + offset, *rest)
                for i, (thread, function, array, offset, *rest) in enumerate(accesses)
            )
        return path

    def mixture(self):
        return self.script(
            [(1, "scan", "rows", 0, 200, LOAD, False, LOCAL_DRAM)] * 6
            + [(2, "scan", "keys", 0, 400, LOAD, False, REMOTE_DRAM | TLB_MISS)] * 2
            + [(2, "join", "keys", 0, 50, LOAD, False, L3)] * 8
            + [(2, "join", "sums", 0, 25, LOAD, False, L1)] * 4
            + [(1, "emit", "text", 0, 0, STORE, False, LOCAL_DRAM)] * 3
            + [(1, "emit", "text", 0, 0, STORE, False, REMOTE_DRAM)],
            period=10,
        )

    def test_error_fraction(self):
        """The misses put to a wrong thread, function, object or kind, over all (Gibson, section 3.5)."""
        period, nr_samples, chance = 256, 100_000, random.Random(1)
        kinds = dict(zip(MISSES, itertools.product((LOAD, STORE), (LOCAL_DRAM, REMOTE_DRAM))))
        cells = list(itertools.product((1, 2, 3, 4), FUNCTIONS, ARRAYS, MISSES))
        chance.shuffle(cells)
        popularity = list(itertools.accumulate(1 / rank for rank in range(1, len(cells) + 1)))
        truth, counters, accesses = collections.Counter(), collections.Counter(), []

        # Bursts of misses, shorter than the period. Each thread's counter picks out every 256th.
        while len(accesses) < nr_samples:
            (cell,), length = chance.choices(cells, cum_weights=popularity), chance.randrange(1, period)
            thread, function, array, kind = cell
            truth[cell] += length
            sampled, counters[thread] = divmod(counters[thread] + length, period)
            if sampled:
                op, level = kinds[kind]
                accesses.append((thread, function, array, chance.randrange(ARRAY_BYTES), 300 * (op == LOAD), op, False, level))

        profile = self.profile(self.script(accesses, period=period), "--by", "use")
        rows = profile["views"]["use"]["rows"]
        told = collections.Counter({(row["tid"] - PID, row["function"], row["object"], kind): row[kind] for row in rows for kind in MISSES})
        self.assertEqual(profile["total"]["samples"], nr_samples)
        self.assertLess(sum(abs(told[cell] - truth[cell]) for cell in told | truth) / truth.total(), 0.05)

    def test_every_figure(self):
        profile = self.profile(self.mixture(), "--by", VIEWS)
        self.assertEqual(
            self.rows(profile, "function", "function", "samples", "latency_share", "mean_latency", "latency_factor", "loads", *MISSES, "tlb_misses"),
            [("scan", 8, 0.8, 250, 2, 80, 60, 20, 0, 0, 20), ("join", 12, 0.2, 41.6667, 0.3333, 120, 0, 0, 0, 0, 0), ("emit", 4, 0, None, None, 0, 0, 0, 30, 10, 0)],
        )
        self.assertEqual(self.rows(profile, "object", "object", "size", "latency_share")[2:], [("sums", ARRAY_BYTES, 0.04), ("text", ARRAY_BYTES, 0)])
        self.assertEqual(self.rows(profile, "thread", "tid", "latency_share"), [(PID + 2, 0.52), (PID + 1, 0.48)])
        self.assertEqual(
            self.rows(profile, "level", "level", "loads", "mean_latency", "local_write_misses"),
            [("local_dram", 60, 200, None), ("remote_dram", 20, 400, None), ("l3", 80, 50, None), ("l1", 40, 25, None)],
        )
        self.assertEqual(profile["views"]["function"]["rows"][1]["levels"]["l3"], {"samples": 8, "loads": 80, "mean_latency": 50})
        self.assertEqual((list(profile["unavailable"]), profile["total"]["time_share"]), (["time_share"], None))
        self.assertIn("call stack", profile["views"]["caller"]["unavailable"])

    def test_text_and_a_recording_say_the_same(self):
        path, db = self.mixture(), self.scratch / "run.db"
        text = self.ctl("profile", path, "--by", VIEWS)[0]
        self.assertRegex(text, r"\n +8 +80.0% +250 +2.00 +80 +60 +20 +0 +0 +20 +0  scan \(engine.c\)\n")
        self.assertRegex(text, r"\n +4 +0.0% +- +- .* emit \| text \| 101\n")
        self.assertIn("Unavailable: share of time: it takes timer samples", text)
        self.ctl("report", path, "--record", db)
        self.program.unlink()
        self.assertEqual(self.ctl("profile", db, "--by", VIEWS)[0], text)

    def test_filters(self):
        path = self.mixture()
        for options, expected in [
            (["--function", "[js]*", "--object", "keys"], [("scan", "keys", 0.32), ("join", "keys", 0.16)]),
            (["--thread", PID + 1], [("scan", "rows", 0.48), ("emit", "text", 0)]),
            (["--rows", 1], [("scan", "rows", 0.48)]),
            (["--function", "sca"], []),
        ]:
            profile = self.profile(path, "--by", "use", *options)
            self.assertEqual(self.rows(profile, "use", "function", "object", "latency_share"), expected)
            self.assertEqual(profile["views"]["use"]["omitted"], 4 if "--rows" in options else 0)

    def handovers(self, pairs, load=(200, LOAD, True)):
        for line, (writer, reader) in enumerate(pairs):
            yield writer, "emit", "rows", 64 * line, 0, STORE
            yield reader, "scan", "rows", 64 * line + 8, *load

    def test_communication(self):
        pairs = [(1, 2)] * 5 + [(2, 3)] * 3 + [(3, 1)]
        for load in ((200, LOAD, True), (0, SNOOP)):
            path = self.script([*self.handovers(pairs, load), (1, "scan", "keys", 0, *load)], period=10, snoop_event=True)
            profile = self.profile(path, "--by", "communication")
            view = profile["views"]["communication"]
            self.assertEqual([(row["from"]["tid"], row["to"]["tid"], row["count"]) for row in view["rows"]], [(101, 102, 5), (102, 103, 3), (103, 101, 1)])
            self.assertEqual((view["evidence"], view["unattributed"], profile["total"]["cache_transfers"]), ("hitm", 1, 100))
        self.assertRegex(self.ctl("profile", path, "--by", "communication")[0], r"101 +102 +103\n +101 +0 +5 +0 .*\n +102 +0 +0 +3 .*\n +103 +1 +0 +0 ")

    def test_many_threads_are_listed_in_pairs(self):
        path = self.script(self.handovers((n, n + 1) for n in range(1, 12)), period=123_456)
        text = self.ctl("profile", path, "--by", "communication,function")[0]
        self.assertRegex(text, r"\n +1 +111 +112\n")
        self.assertRegex(text, r" 1.4M  scan")


class Kept(ProfileCase):
    def setUp(self):
        super().setUp()
        self.db = shutil.copy(FIXTURE, self.scratch)

    def change(self, sql):
        with contextlib.closing(sqlite3.connect(self.db)) as db:
            db.executescript(sql)

    def test_the_timer_gives_time_and_callers_and_no_latency(self):
        profile = self.profile(self.db, "--by", VIEWS)
        shares = "SELECT function, round(1.0 * sum(weight) / sum(sum(weight)) OVER (), 4) FROM accesses WHERE origin = 'timer' GROUP BY 1 ORDER BY 2 DESC"
        self.assertEqual(self.rows(profile, "function", "function", "time_share"), query(self.db, shares))
        self.assertEqual(set(profile["unavailable"]), {key for key, value in profile["total"].items() if value is None})
        self.assertIn("PEBS", profile["unavailable"]["mean_latency"])
        self.assertEqual(profile["views"]["communication"]["evidence"], "watchpoint")
        self.assertIn("pop (queue.c) < worker < thread_main", self.ctl("profile", self.db, "--by", "caller")[0])

    def samples_by_object(self):
        return {name.split(" at ")[0]: count for name, count in self.rows(self.profile(self.db), "object", "object", "samples")}

    def test_an_earlier_store_takes_the_time_only_if_it_is_more_to_blame(self):
        as_recorded = self.profile(self.db)["views"]
        self.change(";".join(FENCED))
        self.assertEqual(self.profile(self.db)["views"]["function"]["rows"], as_recorded["function"]["rows"])
        self.assertEqual(self.samples_by_object()["struct queue"], 494)
        self.change("DELETE FROM contended WHERE symbol_id = 5")
        self.assertLessEqual({"stack": 278, "struct queue": 216}.items(), self.samples_by_object().items())
        self.change("INSERT INTO contended VALUES (99, 1)")
        self.assertEqual(self.samples_by_object()["stack"], 278)
        self.change("UPDATE contended SET blame = 2")
        self.assertEqual(self.samples_by_object()["stack"], 494)

    def test_a_store_in_a_caller_takes_its_share_of_an_unlock(self):
        self.change(";".join([*FENCED, "DELETE FROM candidates", "INSERT INTO waits VALUES (99, 3, 0.5), (99, 5, 1), (99, 14, 1)", "UPDATE contended SET blame = 1 WHERE symbol_id = 5"]))
        self.assertLessEqual({"stack": 247, "struct queue": 247}.items(), self.samples_by_object().items())

    def test_samples_without_an_address_are_spread_over_the_next_probe(self):
        hits = ", ".join(f"(1e12, 1, {use}, 2, 0, {address}, 0)" for use, address in [(1, 64), (1, 128), (1, 192), (98, 4096)])
        self.change(f"""INSERT INTO uses VALUES (98, 3, 3, NULL); UPDATE samples SET use_id = 8, address = NULL WHERE origin = 0 AND use_id = 1;
            INSERT INTO samples (time, thread_id, use_id, origin, write, address, weight) VALUES {hits}""")
        rows = self.rows(self.profile(self.db, "--function", "push"), "object", "object", "samples")
        self.assertEqual(rows, [("struct queue at queue.c:64", 162), ("queue", 54), ("[no object]", 16)])

    def test_caveats(self):
        self.assertEqual(self.profile(self.db)["caveats"], [])
        self.change("UPDATE meta SET value = json_set(value, '$.target.cpu_seconds', 2.49) WHERE key = 'report'")
        self.assertIn("the 25% of the CPU time that was sampled", self.profile(self.db)["caveats"][0])
        self.change("UPDATE symbols SET module = 'libmemwatch-alloc.so' WHERE id = 15; UPDATE samples SET weight = 530e6 WHERE use_id = 15")
        text = " ".join(self.ctl("profile", self.db)[0].split())
        for phrase in ("(memwatch's own)", "a single sample, in worker, stands for 46% of the time", "46% of the time was in memwatch's own library"):
            self.assertIn(phrase, text)

    def test_an_object_by_its_type_or_site(self):
        for pattern in ("struct queue", "queue.c:*"):
            self.assertEqual(self.rows(self.profile(self.db, "--object", pattern), "function", "function"), [("pop",), ("push",)])

    def test_odd_names_and_an_unfinished_file(self):
        self.change("UPDATE symbols SET function = char(27) || '[2J%s'; UPDATE calls SET caller_id = id; UPDATE meta SET value = 0 WHERE key = 'complete'")
        text = self.ctl("profile", self.db, "--by", VIEWS)[0]
        self.assertTrue("?[2J%s" in text and "\x1b" not in text and "not finished" in text, text)

    def test_bad_usage(self):
        for option, value in [("--by", "function,"), ("--by", "func"), ("--rows", "0"), ("--rows", "1.5"), ("--thread", "-1"), ("--thread", "9" * 20)]:
            self.assertIn(option, self.ctl("profile", self.db, option, value, status=2)[1])

    def test_what_has_no_profile_leaves_the_output_alone(self):
        counts, kept = self.scratch / "stat.csv", self.scratch / "kept"
        counts.write_text(perf_stat_test.text_of(perf_stat_test.rows([perf_stat_test.BALANCED])))
        self.ctl("report", self.db, *self.to_json)
        self.change("DELETE FROM threads")
        kept.write_text("precious")
        for path, phrase in [(self.report_path, "--record"), (counts, "no memory samples"), (self.db, "damaged")]:
            self.assert_one_line(self.ctl("profile", path, "-o", kept, status=1), phrase)
        self.assertEqual(kept.read_text(), "precious")
