# SPDX-License-Identifier: GPL-2.0-only
"""Channel and row-buffer findings, from the output of perf stat."""

import json
import re
import unittest

from support import cli
from support.workloads import ROOT

PUBLIC = ROOT.parent / "shared" / "data" / "imc"
MIB = 1 << 20
BALANCED, SKEWED = (2000.25, 2000.25, 0, 2000.25, 2000.25), (2000.25, 6000.75, 0, 2000.25, 2000.25)


def rows(intervals, *, timed=True, sockets=("S0",), raw=False, conflicts=None):
    """Each interval has the MiB that each channel reads in a second. It writes half as much."""
    for second, channels in enumerate(intervals, 1):
        for socket in sockets:
            for number, read in enumerate(channels if socket != "S1" else BALANCED):
                lines = read * 1.5 * MIB / 64
                events = [("cas_count_read", read), ("cas_count_write", read / 2)]
                events = [(f"uncore_imc_{number}/{name}/", *((f"{mib * MIB / 64:.0f}", "") if raw else (f"{mib:.2f}", "MiB"))) for name, mib in events]
                if conflicts is not None:
                    events.append((f"unc_m_act_count.all [uncore_imc_{number}]", f"{lines * (conflicts + 0.1):.0f}", ""))
                    events.append((f"uncore_imc_{number}/event=0x2,umask=0x1/", f"{lines * conflicts:.0f}", ""))
                for event, value, unit in events:
                    yield [f"{second:6}.000000000"] * timed + [socket, "1"] * bool(socket) + [value, unit, event, "1000000000", "100.00", "", ""]


def text_of(fields, separator=",", decimal=".", newline="\n"):
    def spelt(field):
        return re.sub(r"^(\d+)\.(\d\d)$", rf"\1{decimal}\2", field)

    return newline.join(["# started on Mon Jan  1 00:00:00 2024", ""] + [separator.join(map(spelt, row)) for row in fields] + [""])


class PerfStat(cli.Case):
    def read(self, text, *options, encoding="utf-8", status=0):
        self.path = self.scratch / "stat.csv"
        self.path.write_bytes(text.encode(encoding))
        outputs = self.ctl("report", self.path, "--format", "json", *options, status=status)
        return outputs if status else json.loads(outputs[0])

    def assert_balanced(self, report):
        self.assertEqual((report["findings"], report["detectors"]["channels"]["state"]), ([], "ok"))

    def test_every_way_of_saving_gives_the_same(self):
        forms = [{}, {"separator": ";", "decimal": ","}, {"decimal": ","}, {"newline": "\r\n"}, {"separator": "\t"}]
        shapes = [{}, {"timed": False}, {"sockets": [""]}, {"sockets": [""], "timed": False}, {"raw": True}, {"raw": True, "sockets": [""]}]
        texts = [(text_of(rows([SKEWED], conflicts=0.1, **shape), **form), "utf-8") for form in forms for shape in shapes]
        for text, encoding in texts + [(texts[0][0], "utf-8-sig")]:
            with self.subTest(text=text[:150], encoding=encoding):
                finding = self.the_finding(self.read(text, encoding=encoding), "channel_imbalance")
                metrics = finding["metrics"]
                self.assertEqual((finding["channel"], metrics["channel_skew"], metrics["row_conflict_ratio"]), ("uncore_imc_1", 2, 0.1))
                self.assertEqual(metrics["read_bytes_per_second"], sum(SKEWED) * MIB)

    def test_counts_that_another_program_has_respelt(self):
        for value, mib in {"2000.125": 2000.125, "0.125": 0.125, "1.5e3": 1500, "2,000.125": 2000.125, "2.000,25": 2000.25, "2\xa0000,25": 2000.25}.items():
            fields = list(rows([BALANCED]))
            fields[0][3] = value
            channel = self.read(text_of(fields, separator=";"))["controllers"][0]["channels"][0]
            self.assertEqual(channel["read_bytes_per_second"], mib * MIB, value)

    def test_appended_runs(self):
        run = text_of(rows([BALANCED] * 2))
        for second in run, run.partition("\n")[2].replace(".000000000", ".000000007"):
            self.assertEqual(self.read(run + second)["controllers"][0]["seconds"], 4)

    def test_empty_channels_are_left_out(self):
        report = self.read(text_of(rows([BALANCED] * 3)))
        self.assert_balanced(report)
        self.assertEqual([channel["name"][-1] for channel in report["controllers"][0]["channels"]], list("0134"))
        self.assertEqual(report["detectors"]["row_buffers"]["state"], "unavailable")

    def test_sockets_are_judged_apart(self):
        finding = self.the_finding(self.read(text_of(rows([SKEWED], sockets=("S1", "S31")))), "channel_imbalance")
        self.assertEqual((finding["socket"], finding["pid"]), (31, None))

    def test_a_burst_shows_though_the_mean_is_even(self):
        other = (6000.75, *SKEWED[:1], *SKEWED[2:])
        report = self.read(text_of(rows([BALANCED] * 8 + [SKEWED, other])))
        finding = self.the_finding(report, "channel_imbalance")
        self.assertEqual((finding["cost"]["time_share"], finding["metrics"]["channel_skew"]), (0.2, 2))
        self.assertEqual([point["channel_skew"] for point in report["controllers"][0]["timeline"]], [1] * 8 + [2, 2])

    def test_an_idle_machine_is_not_judged(self):
        report = self.read(text_of(rows([(1, 90, 0, 1, 1)] * 3)))
        self.assertEqual((report["findings"], report["detectors"]["channels"]["state"]), ([], "too_few_samples"))

    def test_row_buffers(self):
        self.assert_balanced(self.read(text_of(rows([BALANCED], conflicts=0.2))))
        metrics = self.the_finding(self.read(text_of(rows([BALANCED], conflicts=0.6))), "row_buffer_conflicts")["metrics"]
        self.assertEqual([metrics[f"row_{name}_ratio"] for name in ("hit", "empty", "conflict")], [0.3, 0.1, 0.6])
        self.assertIn("60% of accesses find another row", self.ctl("report", self.path)[0])

    def test_precharges_for_reads_alone_give_no_ratio(self):
        for parts, state in ((["rd"], "unavailable"), (["rd", "wr"], "ok")):
            fields = list(rows([BALANCED[:1]]))
            fields += [[*fields[0][:3], "1000", "", f"unc_m_pre_count.{part} [uncore_imc_0]", *fields[0][6:]] for part in parts]
            self.assertEqual(self.read(text_of(fields))["detectors"]["row_buffers"]["state"], state)

    def read_events(self, counts, status=0):
        """One channel for a second. The counts are in millions."""
        fields = [["1.000000000", "S0", "1", f"{count}000000", "", f"uncore_imc_0/{event}/", "1000000000", "100.00", "", ""] for event, count in counts.items()]
        return self.read(text_of(fields), status=status)

    def test_sub_channels_and_half_lines_add_up_to_the_whole(self):
        for counts in (
            {"unc_m_cas_count.rd": 30},
            {"event=0x4,umask=0x3": 30},
            {"unc_m_cas_count_sch0.rd": 10, "unc_m_cas_count_sch1.rd": 20},
            {"event=0x5,umask=0xcf": 10, "event=0x6,umask=0xcf": 20},
            {"cas_count_read": 10, "event=0x6,umask=0xcf": 20},
            {"cas_count_read": 10, "unc_m_cas_count_sch0.rd": 10, "unc_m_cas_count_sch1.rd": 20},
            {"unc_m_rd_data": 60},
            {"event=0x3a": 60, "unc_m_cas_count_rd": 45},
        ):
            report = self.read_events(counts)
            self.assertEqual((report["controllers"][0]["read_bytes_per_second"], report["warnings"]), (30e6 * 64, []), counts)

    def test_events_that_mislead_on_some_cpus_get_a_warning(self):
        cpus = {"cas_count_read": "Granite Rapids", "event=0x5,umask=0xcf": "Granite Rapids", "unc_m_cas_count_rd": "Meteor Lake", "event=0x22": "Meteor Lake"}
        for event, cpu in cpus.items():
            (warning,) = self.read_events({event: 30})["warnings"]
            self.assertIn(cpu, warning)

    def test_one_sub_channel_is_refused(self):
        both = {"cas_count_read_sch0": 10, "cas_count_read_sch1": 20}
        for counts in {"cas_count_read_sch0": 10}, {"event=0x6,umask=0xcf": 20}, both | {"cas_count_write": 5}:
            self.assert_one_line(self.read_events(counts, status=1), "half of its traffic")

    def test_utilisation_takes_a_profile(self):
        profile, text = self.scratch / "machine.json", text_of(rows([BALANCED]))
        profile.write_text(json.dumps({"machine_profile": 1, "sockets": [{"socket": 0, "read": int(3 * sum(BALANCED) * MIB)}]}))
        self.assertIsNone(self.read(text)["controllers"][0]["utilisation"])
        self.assertEqual(self.read(text, "--machine", profile)["controllers"][0]["utilisation"], 0.5)

    def test_missing_and_impossible_counts_make_no_imbalance(self):
        for value, phrase in (("<not counted>", "could not count"), ("<not supported>", "could not count"), ("17592186044416.00", "impossible")):
            fields = list(rows([BALANCED] * 3))
            fields[10][3] = value
            report = self.read(text_of(fields))
            self.assert_balanced(report)
            self.assertEqual(report["controllers"][0]["seconds"], 2)
            self.assertIn(phrase, report["warnings"][0])

    def test_a_long_timeline_is_thinned(self):
        (socket,) = self.read(text_of(rows([BALANCED[:2]] * 1100)))["controllers"]
        self.assertEqual([point["time"] for point in socket["timeline"]], list(range(4, 1101, 4)))
        self.assertEqual({point["read_bytes_per_second"] for point in socket["timeline"]}, {4000.5 * MIB})

    def test_merged_channels_are_not_called_balanced(self):
        merged = text_of(rows([BALANCED[:1]] * 2)).replace("imc_0", "imc")
        self.assertIn("--no-merge", self.read(merged)["detectors"]["channels"]["reason"])

    def test_bad_input(self):
        cases = {
            text_of(rows([BALANCED])).replace("2000.25", "many", 1): "line 3",
            text_of(rows([BALANCED])).replace("MiB", "Joules", 1): "unit",
            text_of(rows([BALANCED[:1]], timed=False)).replace("imc_0", "imc"): "--no-merge",
            "     16,891.55 MiB  uncore_imc_0/cas_count_read/\n": "without -x",
            text_of(rows([BALANCED]), separator="@"): "line 3: its event follows '@', not a tab or one of , ; | :",
            text_of(rows([BALANCED])).replace("2000.25", "2.000", 1): "decimals or thousands",
            text_of(rows([BALANCED])) + "\0" * 9: "line 13 is not text",
            '# started on\n{"counter-value" : "1.5", "unit" : "MiB", "event" : "uncore_imc_0/cas_count_read/"}\n': "with -j",
            text_of(sorted(rows([BALANCED] * 3), key=lambda row: row[5])): "line 6: its time is before",
            text_of(list(rows([BALANCED] * 3))[::-1]): "line 13: its time is before",
            ",uncore_imc_0/cas_count_read/,1000,100.00\n": "line 1: it has no count",
            "1234,,cycles,1000,100.00,,\n": "memory-controller events",
        }
        for text, phrase in cases.items():
            self.assert_one_line(self.read(text, status=1), phrase)
        self.assert_one_line(self.read(text_of(rows([BALANCED])), encoding="utf-16", status=1), "not text in UTF-8")

    def test_a_pipe(self):
        out, _ = self.start(cli.CTL, "report", "-", stdin=-1).communicate(text_of(rows([BALANCED])))
        self.assertIn("The channels are balanced.", out)

    @unittest.skipUnless(PUBLIC.is_dir(), "the public recordings are absent")
    def test_public_files(self):
        def tripled(match):
            return f"{3 * float(match[1]):.2f}"

        for name, count in (("6ch-64gb.csv", 6), ("icx8375c-triad-per-socket.csv", 8)):
            text = (PUBLIC / name).read_text()
            report = self.read(text)
            self.assert_balanced(report)
            self.assertEqual(len(report["controllers"][0]["channels"]), count)
            finding = self.the_finding(self.read(re.sub(r"([\d.]+)(?=,MiB,uncore_imc_3/)", tripled, text)), "channel_imbalance")
            self.assertAlmostEqual(finding["metrics"]["channel_skew"], 3 * count / (count + 2), delta=0.02)
