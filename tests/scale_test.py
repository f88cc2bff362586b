# SPDX-License-Identifier: GPL-2.0-only
"""Targets with many threads or children, and the recording of a large machine. tests/bench times them."""

import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

from bench import throughput
from support import cli, machine, programs, usage

CROWD = cli.TARGETS / "crowd"
PER_THREAD = ("--transport", "perf")


def cpu_seconds_of(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class LargeMachine(cli.Case):
    def test_the_one_hot_line_is_found(self):
        path = self.scratch / "perf.data"
        with open(path, "wb") as out:
            throughput.record_large_machine(out, 300_000)
        report = json.loads(self.ctl("report", path, "--format", "json")[0])
        self.assertEqual(self.the_finding(report)["line_address"], hex(throughput.HOT_LINE))
        self.assertEqual((report["target"]["processes"], report["target"]["threads"]), (5000, 10_000))
        self.assertGreater(report["detectors"]["sharing"]["evicted"], 0)


@machine.needs_contention
class Crowd(programs.ProgramCase):
    def check(self, target, ctl):
        finding = self.finding_of(ctl)
        self.assertEqual(finding["object"]["name"], "counters")
        self.assertIsNone(target.poll())
        return self.report()["target"]

    def test_2000_threads_under_the_usual_limit_on_descriptors(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

        target = self.start(CROWD, 120, env={"THREADS": "2000"})
        cli.wait_until(lambda: "\nThreads:\t2003\n" in Path(f"/proc/{target.pid}/status").read_text())
        ctl = self.start(cli.CTL, "attach", target.pid, *self.to_json, *PER_THREAD, preexec_fn=limit)
        self.assertEqual(self.check(target, ctl)["threads"], 2003)

    def test_1000_forks_a_second(self):
        target = self.start(CROWD, 120, env={"FORKS": "1000"})
        self.assertGreater(self.check(target, self.attach(target))["processes"], 10)


@machine.needs_sampling
class Switching(programs.ProgramCase):
    # A larger one would pay for the switches.
    budget = None

    def start_server(self):
        server = self.start(cli.TARGETS / "exchange", cli.UNTIL_TOLD, stdin=subprocess.PIPE)
        usage.wait_for_work(server, 0.05)
        return server

    def test_events_on_threads_are_closed_between_looks(self):
        server = self.start_server()
        ctl = self.attach(server, *PER_THREAD)
        # A look may last only 5 ms, and each one that is missed makes the wait for the next four times as long.
        for is_open in (False, True, False):
            cli.wait_until(lambda: ("[perf_event]" in Path(f"/proc/{ctl.pid}/maps").read_text()) == is_open, 0.0005)
        self.finish(server)
        self.finish(ctl)
        self.assertLess(self.report()["overhead"]["duty"], 0.5)

    @machine.needs_contention
    def test_a_program_that_starts_between_looks_is_found_and_named(self):
        script = f"{cli.TARGETS / 'exchange'} - < /dev/stdin & read go < {self.scratch}/go; {cli.CONTENDED} 120"
        os.mkfifo(self.scratch / "go")
        shell = self.start("bash", "-c", script, stdin=subprocess.PIPE, start_new_session=True)
        self.addCleanup(os.killpg, shell.pid, signal.SIGKILL)
        ctl = self.attach(shell, *PER_THREAD)
        cli.wait_until(lambda: "[perf_event]" not in Path(f"/proc/{ctl.pid}/maps").read_text())
        (self.scratch / "go").write_text("\n")
        shell.stdin.close()
        self.assertEqual(self.finding_of(ctl)["object"]["name"], "objects_marked")

    def test_a_target_that_keeps_its_cpus_is_sampled_throughout(self):
        self.assertEqual(self.run_report(cli.CLEAN, 1.6, options=PER_THREAD)["overhead"]["duty"], 1)

    def test_a_stopped_watcher_does_not_inflate_the_targets_time(self):
        target = self.start(CROWD, 120, env={"PAUSE_EVERY": "200"})
        ctl = self.attach(target, "--budget", "0.2", *PER_THREAD)
        cli.wait_until(lambda: cpu_seconds_of(target) > 3.5)
        for _ in range(3):
            ctl.send_signal(signal.SIGSTOP)
            time.sleep(0.6)
            ctl.send_signal(signal.SIGCONT)
            # It starts the timers at once, and is stopped before it can end their short run.
            time.sleep(0.002)
        ctl.terminate()
        self.finish(ctl)
        self.assertLess(self.report()["target"]["cpu_seconds"], 2 * cpu_seconds_of(target))
