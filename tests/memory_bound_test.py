# SPDX-License-Identifier: GPL-2.0-only
"""Real programs that wait for large objects, and calibration, on this machine."""

import json
import os
from pathlib import Path

from support import cli, evidence, machine, programs, service, usage
from support.walks import large_kib, memory_bound

PROGRAM = cli.TARGETS / "big_arrays"
SOURCE = "big_arrays.c"


def place_of(access):
    return f"{Path(access['file'] or '').name}:{access['line']}"


def has_workers(ctl):
    children = Path(f"/proc/{ctl.pid}/task/{ctl.pid}/children").read_text().split()
    return any(len(list(Path(f"/proc/{child}/task").glob("*"))) > 1 for child in children)


@machine.needs_sampling
class MemoryBound(cli.Case):
    def assert_names(self, pattern, wanted, describe):
        line = programs.marked_line(SOURCE, pattern)
        ctl = self.start(cli.CTL, "run", *self.to_json, "--sampler", "timer", "--", PROGRAM, pattern, large_kib(), cli.PATIENCE)
        self.hear(ctl, "Memory-bound in")
        # Filling the memory stalls too, and may be announced first. The workers must come to outweigh that.
        cli.wait_until(lambda: has_workers(ctl))
        usage.wait_for_work_below(ctl, min(3 + 10 * usage.cpu_seconds_below(ctl.pid), 40))
        ctl.terminate()
        self.finish(ctl, 128 + 15)
        findings = memory_bound(self.report())
        found = {(describe(finding), place_of(finding["accesses"][0])) for finding in findings}
        self.assertTrue(found and found <= {(name, line) for name in wanted}, found)
        self.assertEqual(len({finding["id"] for finding in findings}), len(findings))
        for finding in findings:
            self.assertIn("timer" if finding["metrics"]["latency_bound"] is None else "stall_counters", finding["evidence"])
            self.assertEqual("frequency" in finding["advice"], (finding["metrics"]["bandwidth_bound"] or 0) > 0.5)
        return findings[0]

    def assert_names_blocks(self, pattern, *names):
        wanted = {programs.marked_line(SOURCE, f"allocates {name}") for name in names}
        return self.assert_names(pattern, wanted, lambda finding: finding["object"]["allocated_at"])

    def test_a_stream(self):
        self.assertEqual(self.assert_names_blocks("triad", "a", "b", "c")["pattern"], "sequential")

    def test_the_caller_of_memcpy(self):
        self.assert_names_blocks("copy", "a", "b")

    @machine.needs_contention
    def test_a_pointer_chase(self):
        finding = self.assert_names_blocks("chase", "pool")
        self.assertEqual((finding["accesses"][0]["field"], finding["pattern"]), ("node.next", "chase"))

    @machine.needs_contention
    def test_one_thread_with_loads_that_need_a_probe(self):
        ctl = self.start(cli.CTL, "run", *self.to_json, "--", PROGRAM, "alone", large_kib(), 30)
        self.hear(ctl, "Memory-bound in")
        # Filling the table stalls too, and may be what was announced.
        usage.wait_for_work_below(ctl, min(1 + 3 * usage.cpu_seconds_below(ctl.pid), 20))
        ctl.terminate()
        self.finish(ctl, 128 + 15)
        finding = self.the_finding(self.report(), "memory_bound")
        self.assertEqual((finding["object"]["name"], finding["accesses"][0]["function"]), ("table", "run_lookup"))

    def test_what_stays_in_the_cache_is_silent(self):
        def check(seconds):
            report = self.run_report(PROGRAM, pattern, kib, seconds)
            self.assertEqual(memory_bound(report), [], pattern)
            evidence.require_verdict(report, "memory_bound")

        for pattern, kib in (("triad", 48), ("chase", 16), ("tiled", large_kib())):
            evidence.with_enough_time(check, 0.7)

    def test_channels_are_unavailable_without_their_pmu(self):
        if any(name.startswith(("uncore_imc", "amd_umc")) for name in os.listdir("/sys/bus/event_source/devices")):
            self.skipTest("this machine has memory-controller counters")
        report = self.run_report("true")
        self.assertEqual((report["detectors"]["channels"]["state"], report["controllers"]), ("unavailable", None))
        self.assertIn("no memory-controller PMU", report["detectors"]["channels"]["reason"])


@machine.needs_contention
@service.needs_root
class Service(service.ServiceCase):
    def test_a_scan_finds_one_thread_that_waits(self):
        group = self.make_cgroup()
        self.serve(config=f"include_cgroup = {group.top}\nbudget = 2%\n")
        self.subscribe()
        target = self.start(PROGRAM, "alone", large_kib(), 300, preexec_fn=group.enter)
        event = self.wait_for_event("open")
        self.assertEqual((event["kind"], event["pid"], event["object"]["name"]), ("memory_bound", target.pid, "table"))
        self.assertGreater(int(self.wait_for_finding(target)["finding.0.footprint_bytes"]), 32 << 20)
        self.wait_for(lambda: 'memwatch_findings{kind="memory_bound"} 1' in self.metrics())


class Calibration(service.ServiceCase):
    @machine.needs_contention
    def test_one_core_of_several_gives_no_peak_of_the_socket(self):
        cpu = min(os.sched_getaffinity(0))
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology")
        if (siblings / "core_siblings").read_text() == (siblings / "thread_siblings").read_text():
            self.skipTest("the socket has one core")
        out, _ = self.ctl("calibrate", "--format", "json", "--machine", self.scratch / "machine.json",
                          preexec_fn=lambda: os.sched_setaffinity(0, [cpu]))
        profile = json.loads(out)
        self.assertEqual((profile["sockets"], profile["levels"]["dram"]["socket"]["read"]), ([], None))
        self.assertGreater(profile["levels"]["dram"]["core"]["read"], 0)

    def test_the_profile_is_saved_and_the_service_takes_it_up(self):
        self.serve()
        self.assertEqual(self.wait_for(self.stats)["calibrated_at"], "unavailable")
        environment = os.environ | {"MEMWATCH_STATE_DIR": str(self.state_dir)}
        out, err = self.ctl("calibrate", "--format", "json", env=environment)
        profile = json.loads(out)
        self.assertEqual(json.loads((self.state_dir / "machine.json").read_text()), profile)
        self.assertIn("Measuring", err)

        levels = profile["levels"]
        self.assertGreater(levels["dram"]["latency_ns"], levels["l1"]["latency_ns"])
        self.assertGreater(profile["dram_latency"]["local"]["cycles"], 0)
        if profile["cut_short"]:
            self.skipTest("the machine is too busy for a whole calibration")
        for level in levels.values():
            self.assertTrue(all(level["core"].values()) and all(level["socket"].values()), level)
        curves = profile["coherence"][0]["curves"]
        self.assertEqual(len(curves), 24)
        self.assertTrue(any(point["bandwidth"] for point in curves["store_hit_modified"]), curves)
        self.assertEqual(bool(profile["core_to_core"]["pairs"]), len(profile["coherence"]) > 1)
        self.wait_for(lambda: self.stats()["calibrated_at"] == str(profile["measured_at"]))
        checks = json.loads(self.start(cli.CTL, "doctor", "--format", "json", env=environment).communicate()[0])["checks"]
        self.assertEqual(checks["machine_profile"]["state"], "ok")
