# SPDX-License-Identifier: GPL-2.0-only
"""The bpf transport: whom its filter lets through, which CPUs sample, and how the service shares them."""

import json
import os
import shutil
import signal
import subprocess
import sys
import unittest
from pathlib import Path

from support import cli, evidence, machine, service, usage
from support.cli import CLEAN, CONTENDED, TARGETS, UNTIL_TOLD, wait_until
from support.service import setuid_copy

needs_filter = unittest.skipIf(machine.cannot_filter(), machine.cannot_filter())
BPF = ("--transport", "bpf")
SPIN = "BEGIN { for (;;) i++ }"
NR_CPUS = os.cpu_count()


def on_one_cpu():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


@needs_filter
@machine.needs_sampling
class Filter(cli.Case):
    def end(self, ctl):
        ctl.terminate()
        self.finish(ctl)
        return self.report()

    def test_a_busy_stranger_on_the_same_cpu_gives_no_sample(self):
        stranger = self.start("awk", SPIN, preexec_fn=on_one_cpu)
        ctl = self.attach(self.start("cat", stdin=subprocess.PIPE, preexec_fn=on_one_cpu), *BPF)
        usage.wait_for_work(stranger, 0.3)
        report = self.end(ctl)
        self.assertEqual((report["transport"], report["target"]["processes"]), ("bpf", 1))
        self.assertLess(report["samples"]["total"], 5)

    def test_only_the_cpus_in_use_sample_and_only_while_they_are(self):
        target = self.start("sh", "-c", f"read go; exec awk '{SPIN}'", stdin=subprocess.PIPE, preexec_fn=on_one_cpu)
        ctl = self.attach(target, "--sampler", "timer")
        wait_until(lambda: not usage.cpu_samplers_of(ctl))
        print(file=target.stdin, flush=True)
        wait_until(lambda: usage.cpu_samplers_of(ctl))
        usage.wait_for_work(target, 0.5)
        self.assertEqual(usage.cpu_samplers_of(ctl), 1)
        self.assertGreater(self.end(ctl)["samples"]["total"], 50)

    def test_descriptors_do_not_grow_with_threads(self):
        target = self.start(TARGETS / "crowd", 120, env={"THREADS": "2000"})
        wait_until(lambda: "\nThreads:\t2003\n" in Path(f"/proc/{target.pid}/status").read_text())
        ctl = self.attach(target, "--no-breakpoints")
        self.assertLess(len(usage.descriptors_of(ctl).splitlines()), 60 + 10 * NR_CPUS)
        target.kill()
        self.finish(ctl)
        self.assertEqual((self.report()["target"]["threads"], self.report()["samples"]["lost"]), (2003, 0))

    def test_no_birth_is_missed(self):
        ctl = self.start(cli.CTL, "run", *self.to_json, "--", TARGETS / "crowd", 0.5, env=os.environ | {"FORKS": "500"})
        forks = int(self.finish(ctl)[0].split()[1])
        self.assertIn(self.report()["target"]["processes"] - forks, range(1, 20))

    def test_the_code_of_processes_that_have_ended_is_read(self):
        def watch(seconds):
            script = f"for i in $(seq {100 * seconds:.0f}); do awk 'BEGIN {{ while (i < 200000) i++ }}'; done"
            return evidence.require_samples(self.run_report("sh", "-c", script), 50)

        samples = evidence.with_enough_time(watch)["samples"]
        self.assertLess(samples["dropped"]["unreadable"], samples["total"] / 10)

    def test_a_switching_server_is_sampled_throughout(self):
        server = self.start(TARGETS / "exchange", UNTIL_TOLD, stdin=subprocess.PIPE)
        ctl = self.attach(server, "--budget", 1)
        usage.wait_for_work(server, 1.2)
        self.assertEqual(self.end(ctl)["overhead"]["duty"], 1)

    def test_lost_records_are_counted_and_a_lost_exit_does_not_hang(self):
        script = "import sys, threading; sys.stdin.read(); [threading.Thread().start() for _ in range(5000)]"
        target = self.start(sys.executable, "-c", script, stdin=subprocess.PIPE, preexec_fn=on_one_cpu)
        ctl = self.attach(target)
        ctl.send_signal(signal.SIGSTOP)
        self.finish(target)
        ctl.send_signal(signal.SIGCONT)
        self.finish(ctl)
        self.assertGreater(self.report()["samples"]["lost"], 0)

    @machine.needs_contention
    def test_root_keeps_a_program_that_turns_setuid(self):
        report = self.run_until_found("sh", "-c", f"exec {setuid_copy(self, CONTENDED)} -")
        self.assertEqual(self.the_finding(report)["object"]["name"], "objects_marked")

    @machine.needs_contention
    def test_in_a_pid_namespace(self):
        unshare = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
        if subprocess.run([*unshare, "true"], capture_output=True).returncode:
            self.skipTest("cannot make a pid namespace")
        command = [cli.CTL, "run", *self.to_json, *BPF, "--", "sh", "-c", f"{CONTENDED} -; true"]
        ctl = self.start(*unshare, *command, stdin=subprocess.PIPE)
        self.hear(ctl, "sharing in")
        self.finish(ctl)
        self.assertLess(self.the_finding(self.report())["pid"], 100)


@needs_filter
@machine.needs_sampling
class Service(service.ServiceCase):
    def rings(self):
        return Path(f"/proc/{self.daemon.pid}/maps").read_text().count("[perf_event]")

    def test_an_ordinary_user_is_told_what_it_takes(self):
        _, err = self.ctl_as_nobody("run", *BPF, "--no-service", "--", "true", status=1)
        self.assertIn("CAP_BPF", err)

    def test_targets_share_one_set_of_samplers_which_rests_with_them(self):
        self.serve()
        for _ in range(8):
            self.keep(shutil.which("sleep"))
        self.assertEqual(self.rings(), NR_CPUS)
        self.wait_for(lambda: not usage.cpu_samplers_of(self.daemon))

    @machine.needs_contention
    def test_a_new_target_inherits_nothing_from_one_that_has_left(self):
        self.serve()
        self.keep(shutil.which("sleep"))
        first = self.keep()
        self.wait_for_finding(first)
        self.ctl("detach", first.pid)
        self.assertEqual(self.run_report("sleep", 0.4)["target"]["processes"], 1)

    @machine.needs_contention
    def test_a_user_loses_a_program_that_turns_setuid(self):
        self.serve()
        program = Path(setuid_copy(self, CONTENDED))
        os.chown(program, 1, 1)
        program.chmod(0o4755)
        script = f"exec > /dev/null; {self.share(CLEAN)} 0.3; exec {program} 0.7"
        report = json.loads(self.ctl_as_nobody("run", "--format", "json", "-o", "-", "--", "sh", "-c", script)[0])
        self.assertEqual((report["transport"], report["findings"]), ("bpf", []))
        self.assertIn("setuid", report["detectors"]["sharing"]["reason"])
