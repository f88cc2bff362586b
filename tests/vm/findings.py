# SPDX-License-Identifier: GPL-2.0-only
"""memwatchctl in a guest, from sampler to finding. guests_test.py picks the kernels."""

import json
import re
import shutil
import tempfile
from pathlib import Path

import build
from case import GuestCase, Script

# A guest's timing means nothing, so neither the budget nor the time to a breakpoint's hit may count.
OPTIONS = "--format json --output report.json --budget 100 --no-breakpoints"
PLAYER = "player 60 0 1"
# The timer is sure to find it.
LONG_PLAYER = "player 400 0 1"


class FindingCase(GuestCase):
    @classmethod
    def programs(cls):
        return [*super().programs(), build.product() / "memwatchctl", shutil.which("perf")]

    def take_report(self):
        return json.loads(self.guest.run("cat report.json; rm report.json"))

    def the_false_sharing(self, report, sampler, transport):
        self.assertEqual((report["sampler"], report["transport"]), (sampler, transport), report)
        self.assertEqual([finding["kind"] for finding in report["findings"]], ["false_sharing"], report)
        return report["findings"][0]

    def watch_player(self, options="", player=PLAYER):
        script = Script(self.guest.run(f"memwatchctl run {OPTIONS} {options} -- {player}"))
        return script, self.take_report()

    def assert_hitm_finding(self, script, report, sampler, transport):
        finding = self.the_false_sharing(report, sampler, transport)
        self.assertEqual((report["samples"]["hitm"], report["samples"]["lost"]), (script.hitm, 0), report)
        self.assertEqual((finding["hitm"], int(finding["line_address"], 16)), (script.hitm, script.line), report)
        self.assertNotIn("without a counter", " ".join(report["warnings"]))
        self.assertIn("hitm", finding["evidence"])
        self.assert_player_accesses(script, finding)

    def assert_went_without_counter(self, report, event):
        sharing = report["detectors"]["sharing"]
        self.assertEqual(sharing["state"], "inconclusive", report)
        self.assertIn(f"the sampling of {event} went without a counter for 100% of the time", sharing["reason"])

    def assert_player_accesses(self, script, finding):
        self.assertEqual(
            {(access["tid"], access["op"], access["offset"], access["size"]) for access in finding["accesses"]},
            {(t["tid"], op, 4 * index, 4) for index, t in enumerate(script.threads) for op in ("read", "write")},
        )

    def assert_finds_neighbours(self, target, module, sampler="timer", transport="module"):
        """Attaches, continues the target, and waits for the finding to be announced."""
        command = f"memwatchctl attach {target} {OPTIONS} --sampler {sampler} --transport {transport}"
        ctl = int(self.guest.run(f"{command} >/dev/ttyS2 2>&1 & echo $!; : >$!.log"))
        self.started.append(ctl)
        if transport == "module":
            self.guest.run(f"until grep -q running /proc/memwatch; do kill -0 {ctl}; usleep 50000; done")
        self.guest.run(
            f"""kill -CONT {target}
            until [ -e /proc/{target}/task/$(ls /proc/{target}/task | grep -vx {target})/status ]; do
                kill -0 {target}; usleep 50000
            done"""
        )
        headline = self.guest.exchange(self.guest.spare)
        self.finish(ctl, "TERM")

        self.assertIn("sharing", headline)
        report = self.take_report()
        finding = self.the_false_sharing(report, sampler, transport)
        self.assertEqual((finding["pid"], finding["object"]["name"]), (target, "traffic"))
        self.assertEqual(
            {(a["module"], a["function"], a["op"], a["offset"], a["size"]) for a in finding["accesses"]},
            {(module, "count_sent", "write", 0, 8), (module, "count_received", "write", 8, 8)},
        )
        return report


class TimerTests:
    needs_both_cpus = True

    def test_timer_attach(self):
        self.load()
        self.assert_finds_neighbours(self.start("neighbours"), "neighbours")

    def test_timer_after_exec(self):
        self.load()
        self.assert_finds_neighbours(self.start_stopped("exec neighbours"), "neighbours")

    def test_timer_after_dlopen(self):
        self.load()
        target = self.start("late_loader /bin/plugin.so")
        self.wait_for_stop(target)
        self.assert_finds_neighbours(target, "plugin.so")

    def test_timer_through_bpf_after_dlopen(self):
        target = self.start("late_loader /bin/plugin.so")
        self.wait_for_stop(target)
        self.assert_finds_neighbours(target, "plugin.so", transport="bpf")

    def test_timer_takes_an_idle_cpu_for_no_work_of_the_root_cgroup(self):
        self.start("sh -c 'while :; do :; done'")
        self.guest.run("memwatchctl attach --cgroup / --transport perf --duration 3 --format json -o report.json")
        # One of the two CPUs is idle, which alone would make a half.
        self.assertLess(self.take_report()["account"]["not_examined"], 0.5)


class PebsTests:
    def assert_agrees_with_perf_c2c(self, model):
        """perf, and memwatchctl reading its file, both give the script's figures."""
        self.load(model, module=False)
        script = Script(self.guest.run(f"perf c2c record --all-user -- -q -N --no-bpf-event -o c2c.data {PLAYER}"))
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "perf.data")
        path.write_bytes(self.guest.fetch("c2c.data"))

        text = build.call("perf", "c2c", "report", "--stdio", "--no-source", "-i", path)
        counts = re.findall(r"^ *Load (?:Local|Remote) HITM *: *(\d+)$", text, re.M)
        lines = re.findall(r"^ +\d+ +(0x[0-9a-f]+) .* 100\.00% +(\d+) ", text, re.M)
        self.assertEqual(sum(map(int, counts)), script.hitm, text)
        self.assertEqual(lines, [(hex(script.line), str(script.hitm))], text)

        self.guest.run("memwatchctl report c2c.data --format json --output report.json; rm c2c.data")
        report = self.take_report()
        self.assert_hitm_finding(script, report, "pebs", "file")
        self.assertEqual((report["samples"]["loads"], report["samples"]["stores"]), (script.loads, script.stores))

    def test_skylake_perf_c2c(self):
        self.assert_agrees_with_perf_c2c("skylake")

    def test_skylake_through_the_module(self):
        self.load("skylake")
        self.assert_hitm_finding(*self.watch_player(), "pebs", "module")

    def test_skylake_without_the_module(self):
        self.load("skylake", module=False)
        self.assert_hitm_finding(*self.watch_player(), "pebs", "bpf")
        self.assert_hitm_finding(*self.watch_player("--transport perf"), "pebs", "perf")

    def test_icelake_forwards_of_a_read_only_line(self):
        self.load("icelake")
        self.assert_hitm_finding(*self.watch_player(), "pebs", "module")
        for transport in ("module", "perf"):
            script, report = self.watch_player(f"--transport {transport}", "player -r 60 0 1")
            forwards = script.count("local_forward")
            self.assertEqual((report["samples"]["hitm"], report["findings"]), (forwards, []), transport)

    def test_sapphire_rapids_perf_c2c(self):
        self.assert_agrees_with_perf_c2c("sapphire_rapids")

    def test_sapphire_rapids_does_without_the_module(self):
        self.load("sapphire_rapids")
        self.assert_hitm_finding(*self.watch_player(), "pebs", "bpf")
        self.assert_hitm_finding(*self.watch_player("--transport perf"), "pebs", "perf")
        status, _, err = self.guest.attempt("memwatchctl run --sampler pebs --transport module -- true")
        self.assertEqual(status, 1)
        self.assertIn("--transport perf", err)


class Zen4Tests:
    def test_ibs_through_the_module(self):
        self.load("zen4")
        self.assert_hitm_finding(*self.watch_player(), "ibs", "module")

    def test_ibs_through_the_perf_ring(self):
        self.load("zen4")
        self.assert_hitm_finding(*self.watch_player("--transport perf"), "ibs", "perf")

    def test_ibs_through_bpf(self):
        self.load("zen4", module=False)
        self.assert_hitm_finding(*self.watch_player(), "ibs", "bpf")

    def test_ibs_without_a_counter_is_no_clean_result(self):
        self.load("zen4")
        self.hold_counters()
        for transport in ("module", "bpf", "perf"):
            _, report = self.watch_player(f"--sampler ibs --transport {transport}", LONG_PLAYER)
            self.assert_went_without_counter(report, "IBS")

    def test_ibs_that_is_held_from_the_start_leaves_the_timer(self):
        self.load("zen4")
        self.hold_counters()
        _, report = self.watch_player()
        self.assertEqual((report["sampler"], report["samples"]["hitm"]), ("timer", None), report)
        self.assertIn("another profiler holds the IBS counter", " ".join(report["warnings"]))


class Zen3Tests:
    needs_both_cpus = True

    def assert_finds_without_hitm(self, transport):
        """IBS delivers, but cannot say HITM, so a finding rests on the timer's stalls."""
        self.load("zen3")
        script, report = self.watch_player(f"--transport {transport}")
        samples = report["samples"]
        self.assertEqual((report["sampler"], report["transport"]), ("ibs", transport), report)
        self.assertEqual((samples["hitm"], samples["lost"]), (None, 0), report)
        self.assertEqual(samples["load_levels"]["remote_cache"], script.count("remote_hitm"), report)

        report = self.assert_finds_neighbours(self.start("neighbours"), "neighbours", "ibs", transport)
        (finding,) = report["findings"]
        self.assertEqual((finding["evidence"], finding["hitm"]), (["stall"], None))

    def test_ibs_through_the_module(self):
        self.assert_finds_without_hitm("module")

    def test_ibs_through_the_perf_ring(self):
        self.assert_finds_without_hitm("perf")
