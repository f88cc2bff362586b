# SPDX-License-Identifier: GPL-2.0-only
"""--format html, in headless Chromium."""

import contextlib
import json
import re
import shutil
import sqlite3
import unittest

import dram_test
import perf_stat_test
from profile_test import FENCED
from recording_test import FIXTURE, query
from support import browser, cli, machine
from support.perf_data import L1, LOCAL_DRAM, Recording, Sample

HOSTILE = "</script><!--<img src=x onerror=alert(1)><script>alert(2)</script>\"'&amp;\\"
HEAP = dram_test.HEAP
FUNCTIONS, OBJECTS, USES = "Functions", "Objects", "By function, object and thread"
LONG = "std::_Hashtable<" + "std::pair<unsigned long const, Session>, " * 8 + ">::find"


@unittest.skipIf(browser.unavailable(), browser.unavailable())
class Html(cli.Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = cls.enterClassContext(browser.Browser())

    def setUp(self):
        super().setUp()
        self.html = self.scratch / "report.html"
        self.to_html = ["--format", "html", "--output", self.html]
        self.texts, self.click = self.browser.texts, self.browser.click

    def open(self, **options):
        self.browser.open(self.html, **options)
        self.assert_quiet()
        self.addCleanup(self.assert_quiet)

    def assert_quiet(self):
        self.assertEqual((self.browser.complaints, self.browser.requests), ([], [self.html.as_uri()]))

    def show(self, source, *options):
        self.ctl("report", source, *self.to_html, *options)
        self.open()

    def changed_fixture(self, *statements, source=FIXTURE):
        path = shutil.copy(source, self.scratch / "run.db")
        with contextlib.closing(sqlite3.connect(path)) as db, db:
            for sql in statements:
                db.execute(sql, {"hostile": HOSTILE, "long": LONG})
        return path

    def saved_report(self):
        return json.loads(query(FIXTURE, "SELECT value FROM meta WHERE key = 'report'")[0][0])

    def show_report(self, report):
        self.report_path.write_text(json.dumps(report))
        self.show(self.report_path)

    def perf_data(self, samples, name="server"):
        path = self.scratch / "perf.data"
        with open(path, "wb") as out, Recording(out, cpus=8, nodes=2) as recording:
            recording.comm(100, name[:15])
            recording.mmap(100, 0x400000, 0x1000, f"/absent/{name}", prot="r-x")
            recording.mmap(100, HEAP, dram_test.SPAN)
            recording.samples(samples)
        return path

    def column(self, table, title):
        titles = self.texts(f"table[aria-label='{table}'] th:not([hidden])")
        return self.texts(f"table[aria-label='{table}'] td:nth-child({titles.index(title) + 1})")

    def choose(self, table, name):
        self.click(f"table[aria-label='{table}'] td button", name)

    def points(self):
        return int(self.texts(".status")[0].split()[0].replace(",", ""))

    def count_samples(self, condition):
        return query(FIXTURE, f"SELECT count(*) FROM accesses WHERE origin = 'timer' AND address AND {condition}")[0][0]

    def read_chart(self, title, steps):
        """The legend, with the cursor on the chart's `steps`th stop."""
        plot = f"svg[aria-label^='{title}.']"
        self.browser.focus(plot)
        for _ in range(steps):
            self.browser.press("ArrowRight")
        return self.texts(f"figure:has({plot}:focus) .legend > *")

    def assert_only_text(self, *selectors):
        self.assertEqual(self.texts("img, main script, header script"), [])
        for selector in selectors:
            self.assertIn(HOSTILE, "".join(self.texts(selector)), selector)

    @machine.needs_contention
    def test_run_and_attach(self):
        target = [cli.TARGETS / "queue", 30]
        for command in ("run", "attach"):
            with self.subTest(command):
                words = ["--", *target] if command == "run" else [self.start(*target).pid]
                ctl = self.start(cli.CTL, command, *self.to_html, *words)
                self.hear_in_full(ctl)
                ctl.terminate()
                self.finish(ctl, 128 + 15 if command == "run" else 0)
                self.open()
                self.assertIn("sharing", self.texts(".finding h3")[0])
                self.assertIn("__atomic_add_fetch", self.texts(".source")[0])
                self.assertGreater(self.points(), 0)
                self.assertEqual(list(self.scratch.iterdir()), [self.html])

    def test_a_finding_and_its_line(self):
        self.show(FIXTURE)
        (finding,) = self.saved_report()["findings"]
        self.assertEqual(self.texts(".finding h3, .cost"), ["False sharing", "up to 79% of CPU time"])
        rows = [row[1:] for row in self.texts(".line tr:has(.byte)")]
        self.assertEqual(rows, ["14707" + "·" * 16 + "W" * 8 + "·" * 40, "14708" + "·" * 24 + "W" * 8 + "·" * 32])
        self.assertEqual(self.texts("td.field"), ["a queue.pushed", "b queue.popped"])
        self.assertEqual(self.browser.evaluate("[...document.querySelectorAll('.fields td')].map(cell => cell.colSpan)"), [16, 8, 8, 32])
        self.assertEqual(self.texts(".paste code"), [finding["fix"]["code"]])
        self.assertEqual(self.texts(".speedup"), [])
        self.assertEqual(self.texts(".matrix td"), ["", "168", "183", ""])
        self.click(".finding button", "Show in the diagram")
        self.assertEqual(self.points(), self.count_samples(f"address >> 6 = {int(finding['line_address'], 16) >> 6}"))

    def test_finding_tables_and_diagram_agree_on_a_store_before_a_fence(self):
        self.show(self.changed_fixture(*FENCED))
        self.assertEqual((self.texts(".finding .cost"), self.column(OBJECTS, "Time")[0]), (["up to 79% of CPU time"], "79.1%"))
        self.assertIn("struct queue", self.column(OBJECTS, "Object")[0])
        self.assertIn("Of the 611 in the tables, 113 have no known address", self.texts("#addresses")[0])
        self.click(".finding button", "Show in the diagram")
        self.assertEqual(self.points(), 494)
        self.choose(FUNCTIONS, "push")
        self.assertEqual((self.column(OBJECTS, "Samples")[0], self.points()), ("216", 216))
        self.browser.focus("canvas")
        self.browser.press("n")
        self.assertRegex(self.texts(".tooltip")[0], "14707 writes 0x557b1f6ae490.*from a probe")

    def test_a_line_that_two_processes_map_at_different_addresses(self):
        self.show(self.changed_fixture(
            "INSERT INTO processes VALUES (2, 14708, 'queue')",
            "UPDATE threads SET process_id = 2 WHERE id = 2",
            "UPDATE samples SET address = address + 0x1000 WHERE use_id = 3",
            "UPDATE meta SET value = json_set(value, '$.findings[0].accesses[1].pid', 14708, '$.findings[0].accesses[1].line_address', '0x557b1f6af480') WHERE key = 'report'"))
        self.click(".finding button", "Show in the diagram")
        self.assertEqual(self.points(), 494)
        self.click("button", "Zoom in")
        for tid in ("14707", "14708"):
            self.click(".threads button", tid)
            self.assertIn(self.points(), range(1, 216))
        self.click(".threads button", "14708")
        self.click("button", "Reset")
        for _ in range(12):
            self.click("button", "Zoom in")
            self.assertGreater(self.points(), 0)
        self.click("button", "Reset")
        self.assertEqual(self.points(), 498)

    def test_all_loads_include_those_with_no_address(self):
        loads = [(HEAP, L1)] * 30 + [(0, L1), (0xffff888000001000, LOCAL_DRAM)]
        self.show(self.perf_data(Sample(100, 101, 0, 1000 + i, 0x400100, address, 50, source=source) for i, (address, source) in enumerate(loads)))
        self.assertEqual([self.column("Memory levels", title) for title in ("Level", "Samples")], [["L1", "Local DRAM"], ["31", "1"]])
        self.assertRegex(self.texts("#profile .warning")[0], r"2 of the 32 sampled loads .* \(1 l1, 1 local_dram\)")

    def test_a_share_that_rests_on_one_sample(self):
        self.show(self.changed_fixture("UPDATE symbols SET module = 'libmemwatch-alloc.so' WHERE id = 15", "UPDATE samples SET weight = 530e6 WHERE use_id = 15"))
        self.assertEqual((self.column(FUNCTIONS, "Function")[0], self.column(FUNCTIONS, "Time")[0]), ("worker queue.c, memwatch's own", "46.0%"))
        self.assertRegex(" ".join(self.texts("#profile .warning")), "a single sample.* 46%.*memwatch's own library")

    def test_long_names_leave_the_figures_in_sight(self):
        recorded = self.scratch / "hardware.db"
        self.ctl("report", self.perf_data([Sample(100, 101, 0, 1000, 0x400100, HEAP, 5000, source=LOCAL_DRAM)] * 900), "--record", recorded)
        for source in (FIXTURE, recorded):
            self.show(self.changed_fixture("UPDATE symbols SET function = id || :long, file = :long", "UPDATE objects SET label = :long", source=source))
            for width in (1024, 1280, 1920):
                self.browser.resize(width)
                hidden = self.browser.evaluate("[...document.querySelectorAll('#profile .scroller')].map(each => each.scrollWidth - each.clientWidth)")
                self.assertEqual(set(hidden), {0}, width)
                self.assertGreater(min(box["width"] for box in self.browser.boxes(".name button")), 40)

    def test_a_chosen_row_stays_under_the_pointer_with_the_focus(self):
        self.show(self.changed_fixture("UPDATE symbols SET function = 'f' || id"))
        self.browser.evaluate("scrollTo(0, 1e6)")
        for column in (1, 2, 3):
            last = f"table[aria-label='{USES}'] tr:last-child td:nth-child({column}) button"
            (box,), (row,) = self.browser.boxes(last), self.texts(f"table[aria-label='{USES}'] tbody tr:last-child")
            x, y = box["x"] + 8, box["y"] + box["height"] / 2
            for pressed in ("true", "false"):
                self.browser.click_at(x, y)
                under = f"document.elementFromPoint({x}, {y}).closest('button')"
                state = self.browser.evaluate(f"(at => [at.closest('tr').textContent, at.ariaPressed, at === document.activeElement])({under})")
                self.assertEqual(state, [row, pressed, True], column)

    def test_a_patch_takes_the_place_of_the_code(self):
        report, patch = self.saved_report(), "--- a/q.c\n+++ b/q.c\n@@ -1,2 +1,2 @@\n \t<b>\n-long a;\n+_Alignas(64) long a;\n"
        report["findings"][0]["fix"] |= {"patch": patch, "patch_directory": "/src"}
        self.show_report(report)
        self.assertEqual(self.texts(".paste code"), [patch])
        self.assertEqual(self.texts(".paste del, .paste ins"), ["-long a;\n", "+_Alignas(64) long a;\n"])

    def test_copy_and_the_legend_leave_the_text_readable(self):
        report = self.saved_report()
        report["findings"][0]["accesses"][0]["field"] = report["findings"][0]["fix"]["code"] = LONG
        self.show_report(report)
        for width in (1200, 400):
            self.browser.resize(width)
            code, copy = self.browser.boxes(".paste > *")
            self.assertTrue(copy["left"] >= code["right"] or copy["top"] >= code["bottom"], width)
            self.assertLess(max(box["height"] for box in self.browser.boxes("figcaption .key, figcaption .bytes")), 25)

    def test_the_account_and_the_suspects(self):
        report = self.saved_report()
        shares = {"findings": 0.4, "undecided": 0.2, "cleared": 0.1, "not_examined": 0.05, "other": 0.25}
        suspect = report["findings"][0] | {"cost": {"time_share": 0.2, "share_of": "cpu_time"}, "reason": HOSTILE}
        self.show_report(report | {"account": shares | {"in_kernel": 0.03, "parallelism": None}, "suspects": [suspect]})
        self.assertEqual(self.texts("section:first-of-type .shares b"), ["40% findings", "20% undecided", "10% cleared", "5% not examined", "25% other"])
        self.assertRegex(self.texts(".running")[0], "3% .* kernel.* at once is unknown")
        self.assertRegex(self.texts(".suspects li")[0], "queue.c:45 in pop.*20% of CPU time")
        self.assert_only_text(".suspects")
        for dark in (False, True):
            self.open(width=400, dark=dark)
            self.assertEqual(self.browser.evaluate("document.documentElement.scrollWidth"), 400)
            widths = [box["width"] for box in self.browser.boxes(".account > *")]
            for width, share in zip(widths, shares.values(), strict=True):
                self.assertAlmostEqual(width / sum(widths), share, delta=0.02)
        self.show_report(report)
        self.assertEqual(self.texts("#account .card, .account, #suspects"), ["Where the CPU time went is unknown."])

    def test_the_diagram_zooms(self):
        self.show(self.perf_data(Sample(100, 101, 0, 10**6 * i, 0x400100, HEAP + 64 * i, 50) for i in range(1, 1001)))
        steps = [
            (lambda: self.click("button", "Zoom in"), 500),
            (lambda: self.click("button", "Zoom in"), 250),
            (lambda: self.click("button", "Zoom out"), 500),
            (lambda: self.click("button", "Reset"), 1000),
            (lambda: self.browser.drag("canvas", (0.5, 0.01), (0.5, 0.2)), 200),
            (lambda: self.browser.press("ArrowDown"), 200),
            (lambda: self.browser.press("0"), 1000),
            (lambda: self.browser.press("+"), 500),
            (lambda: self.browser.press("ArrowLeft"), 400),
        ]
        for step, (action, expected) in enumerate(steps):
            action()
            self.assertAlmostEqual(self.points(), expected, delta=10, msg=step)
        self.browser.press("0")
        self.browser.press("n")
        self.assertIn(f"101 reads {HEAP + 64:#x}", self.texts(".tooltip")[0])

    def test_tables_sort_and_filter_each_other(self):
        self.show(FIXTURE)
        names = [f"{name} queue.c" for name in ("pop", "push", "worker")] + ["running harness.h", "flood queue.c"]
        self.assertEqual(self.column(FUNCTIONS, "Function"), names)
        for title, expected in (("Time", names[::-1]), ("Function", sorted(names)), ("Function", sorted(names)[::-1])):
            self.click(f"table[aria-label={FUNCTIONS}] th button", title)
            self.assertEqual(self.column(FUNCTIONS, "Function"), expected)

        self.choose(OBJECTS, "struct queue")
        self.assertEqual(self.column(FUNCTIONS, "Function"), ["push queue.c", "pop queue.c"])
        self.assertEqual(self.column(FUNCTIONS, "Samples"), [str(self.count_samples(f"field = 'queue.{name}'")) for name in ("pushed", "popped")])
        self.assertEqual(self.points(), self.count_samples("object LIKE 'struct queue%'"))
        self.click(".chips button")
        self.choose(FUNCTIONS, "flood")
        self.assertEqual(self.column(OBJECTS, "Object"), ["flooding global, 1 B"])
        self.assertEqual((self.column(USES, "Function"), self.points()), (["flood"] * 2, self.count_samples("function = 'flood'")))
        self.click(".threads button", "14707")
        self.assertEqual(self.points(), self.count_samples("function = 'flood' AND tid = 14707"))

    def test_samples_without_an_object_can_be_chosen(self):
        self.show(self.changed_fixture("UPDATE uses SET object_id = NULL WHERE object_id = 2"))
        self.choose(OBJECTS, "[no object]")
        self.assertEqual(self.points(), self.count_samples("object = 'flooding'"))

    def test_hardware_samples_are_ranked(self):
        loads = enumerate(dram_test.loads(2, (1, 0)))
        samples = (Sample(100, 100 + cpu, cpu, 10**5 * (i + 1), ip, address, cycles, source=source) for i, (cpu, ip, address, cycles, source) in loads)
        self.show(self.perf_data(samples), *dram_test.BASELINE)
        self.assertEqual(self.texts(".rank, .finding h3"), ["1", "DRAM contention", "2", "NUMA imbalance"])
        self.assertEqual((self.column(OBJECTS, "Cycles"), self.column(OBJECTS, "Remote reads")), (["650"], ["800,000"]))
        self.assertEqual(dict(zip(self.column("Memory levels", "Level"), self.column("Memory levels", "Cycles"))), {"Local DRAM": "500", "Remote DRAM": "800"})
        self.assertNotIn("Time", self.texts("th"))

    def test_thinning_keeps_a_rare_thread(self):
        many = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 110000)"
        self.show(self.changed_fixture(
            "INSERT INTO threads VALUES (9, 1, 999)",
            f"{many} INSERT INTO samples (time, thread_id, use_id, origin, write, address, weight) SELECT i, iif(i % 5500, 1, 9), 1, 0, 0, 8 * i, 1 FROM n"))
        self.assertAlmostEqual(self.points(), 80000, delta=1000)
        self.assertIn("of 110,498 samples", self.texts("#addresses")[0])
        self.click(".threads button", "999")
        self.assertEqual(self.points(), 20)

    def test_channel_timelines(self):
        path = self.scratch / "stat.csv"
        path.write_text(perf_stat_test.text_of(perf_stat_test.rows([(1024, 0, 1024), (1024, 0, 4096), (1024, 0, 4096)], conflicts=0.25)))
        self.show(path)
        self.assertEqual(self.texts(".finding h3"), ["Channel imbalance"])
        self.assertEqual(self.read_chart("Bandwidth by channel", 2), ["uncore_imc_0 1.611", "uncore_imc_2 6.442", "at 2 seconds"])
        self.assertEqual(self.column("Channels", "Channel"), ["uncore_imc_2", "uncore_imc_0"])
        # A JSON report has the socket's timeline, but not each channel's.
        self.ctl("report", path, *self.to_json)
        for _ in ("counts", "report"):
            self.assertEqual(self.read_chart("Bandwidth", 1), ["read 2.147", "written 1.074", "at 1 seconds"])
            self.assertEqual(self.read_chart("Row buffers", 3), ["hit 65%", "empty 10%", "conflict 25%", "at 3 seconds"])
            self.show(self.report_path)

    def test_a_saved_report(self):
        report = self.saved_report()
        (finding,) = report["findings"]
        finding["cost"] |= {"speedup": 3.2, "speedup_range": [2.5, 4.0]}
        finding |= {"line_size": 128, "unwatched_bytes": [127]}
        finding["accesses"][1] |= {"op": "read", "offset": 64, "source": "return from->popped;"}
        finding["repair"] = {"method": "isolate"}
        report["from_a_later_version"] = float("nan")
        self.show_report(report)
        self.assertEqual(self.texts(".speedup"), ["If fixed, about 3.2 times as fast (2.5 to 4.0)"])
        self.assertEqual(self.texts(".line tr:has(.byte)")[3][1:], "14708" + "r" * 8 + "·" * 55 + "?")
        self.assertIn("memwatchctl run --fix REPORT.json", self.texts(".fix code"))
        self.assertEqual(self.texts(".source > *"), ["45", "return from->popped;"])
        self.assertIn("without the samples", self.texts("#addresses")[0])
        self.show_report(report | {"findings": [], "repairs": [{"headline": "False sharing " * 9, "method": "isolate", "blocks": 2, "gone": True}]})
        self.assertEqual(self.texts("#repairs dt"), ["Repair", "Treated", "Finding"])
        self.assertEqual(self.texts("#repairs dd")[::2], ["False sharing " * 9, "gone"])
        self.assertIn("No false or true sharing", self.texts(".verdict")[0])

    def test_a_kind_that_the_scripts_have_never_heard_of(self):
        access = {"tid": 7, "op": "read", "function": "walk", "file": "/src/tree.c", "line": 12, "samples": 5, "time_share": 0.3}
        finding = {"id": "1", "kind": "tlb_pressure", "cost": {"time_share": 0.3}, "object": {"name": "tree"}, "accesses": [access]}
        self.show_report(self.saved_report() | {"findings": [finding | {"advice": HOSTILE}]})
        self.assertEqual(self.texts(".what"), ["tlb_pressure" + "in the global tree, at tree.c:12 in walk"])
        self.assertEqual(self.texts(".cost, .place > b:first-child"), ["30% of CPU time", "tree.c:12 in walk"])
        self.assert_only_text(".fix")

    def test_the_gate_is_among_the_checks(self):
        self.ctl("report", FIXTURE, *self.to_html, "--fail-on", "true_sharing")
        self.open()
        self.assertEqual(self.texts("#method dt, #method dd")[-2:], ["Gate", "passed"])

    def test_damaged_samples_leave_the_findings(self):
        self.assert_one_line(self.ctl("report", self.changed_fixture("DELETE FROM symbols"), *self.to_html, status=1), "damaged")
        self.open()
        self.assertEqual(self.texts(".finding h3, canvas"), ["False sharing"])
        self.assertIn("the samples are left out", self.texts(".warning")[0])

    def test_names_stay_text(self):
        escaped = json.dumps(HOSTILE)[1:-1].replace("'", "''")
        self.show(self.changed_fixture(
            f"UPDATE meta SET value = replace(replace(value, 'queue', '{escaped}'), '\"pop\"', '\"{escaped}\"') WHERE key = 'report'",
            "UPDATE symbols SET function = :hostile, file = :hostile, module = :hostile",
            "UPDATE objects SET label = :hostile, storage = :hostile",
            "UPDATE uses SET field = :hostile",
            "UPDATE processes SET name = :hostile"))
        self.choose(FUNCTIONS, HOSTILE)
        self.browser.focus("canvas")
        self.browser.press("n")
        tables = [f"table[aria-label='{name}']" for name in (FUNCTIONS, OBJECTS, USES)]
        self.assert_only_text("title", "h1", "summary", "figcaption", ".place", ".paste", ".closing", ".chips", ".tooltip", *tables)

        name = "<img src=x>\u202e"
        self.show(self.perf_data([Sample(100, 101, 0, 1000, 0x400100, HEAP, 50, source=LOCAL_DRAM)], name))
        self.assertIn(name[:-1], self.column(FUNCTIONS, "Function")[0])
        self.assert_only_text()

    def test_the_policy_stops_other_scripts(self):
        self.ctl("report", FIXTURE, *self.to_html)
        self.html.write_text(self.html.read_text().replace("<main>", "<main><script>window.ran = true</script>"))
        self.browser.open(self.html)
        self.assertEqual((self.browser.evaluate("'ran' in window"), self.texts(".finding h3")), (False, ["False sharing"]))

    def test_the_machine_profile(self):
        # Calibrating takes too long to do twice, so a scripted profile takes the place of a report's data.
        rates = {"read": 3e9, "write": 2e9, "mixed": None}
        curve = [{"bytes": 4096 << i, "bandwidth": 64e9 / (i + 1)} for i in range(8)]
        profile = {
            "model": HOSTILE, "cpus": 3, "ghz": 2, "instructions": "AVX2", "measured_at": 0, "spread": 0.2, "cut_short": True,
            "dram_latency": {"local": {"ns": 90, "cycles": 180}, "remote": {"ns": None, "cycles": None}},
            "levels": {name: {"working_set": 4096, "latency_ns": ns, "core": rates, "socket": rates} for name, ns in (("l1", 1), ("dram", 90))},
            "sockets": [{"socket": n} | rates for n in (0, 1)],
            "line_costs": {"locked": {"alone_ns": 6, "contended_ns": 40}},
            "core_to_core": {"pairs": [{"from": 0, "to": 2, "ns": 30}, {"from": 0, "to": 4, "ns": 110}]},
            "coherence": [{"threads": 2, "curves": {"load_hit_modified": curve, "load_miss_shared": [], "load_miss_invalid": curve[:2]}}],
        }
        self.ctl("report", FIXTURE, *self.to_html)
        data = json.dumps({"machine": profile}).replace("<", r"\u003c")
        self.html.write_text(re.sub(r'(?<=application/json">)[^<]*', lambda _: data, self.html.read_text()))
        self.open()
        self.assert_only_text("h1")
        self.assertRegex(" ".join(self.texts(".warning")), "time ran out.*noisy")
        self.assertEqual((self.column("Levels", "Latency"), self.column("Levels", "A core, write")), (["1.0 ns", "90.0 ns"], ["2.0"] * 2))
        self.assertEqual(self.texts(".matrix td"), ["", "30", "110", "30", "", "·", "110", "·", ""])
        self.assertEqual(self.texts("figcaption"), ["Loads"])
        self.assertEqual(self.read_chart("Loads", 2), ["hit_modified 32", "miss_invalid 32", "at 8 KiB for each thread"])

    def test_dark_and_narrow(self):
        def brightness():
            return self.browser.evaluate(r"Number(getComputedStyle(document.body).backgroundColor.match(/\d+/))")

        self.ctl("report", FIXTURE, *self.to_html)
        self.open(width=360, dark=True)
        self.assertEqual(self.browser.evaluate("document.documentElement.scrollWidth"), 360)
        self.assertEqual([row[6:] for row in self.texts(".line:nth-child(2) tr:has(.byte)")], ["W" * 8 + "·" * 8, "·" * 8 + "W" * 8])
        self.assertLess(brightness(), 50)
        self.click("#theme")
        self.assertGreater(brightness(), 200)
        self.assertEqual(len(set(self.texts(".threads .mark"))), 2)
