# SPDX-License-Identifier: GPL-2.0-only
"""What clients get from a memwatchd that is stopped, killed, frozen or paused while they need it."""

import json
import os
import signal
import socket
import subprocess
import unittest
from pathlib import Path

from support import machine
from support.cli import CLEAN, CONTENDED, CTL, PATIENCE, TARGETS, wait_until
from support.service import AS_NOBODY, ServiceCase, needs_root, perf_events_of
from support.usage import allocator_probes_of

# It ends when it is told to, and shows that it got that far.
WAITING_COMMAND = ["sh", "-c", "echo ready; read go; echo unharmed"]


def cpu_seconds_of(process):
    return int(Path(f"/proc/{process.pid}/stat").read_text().split()[13]) / os.sysconf("SC_CLK_TCK")


class SessionCase(ServiceCase):
    def begin(self, *arguments):
        """Gives a client that the service is watching for."""
        watches = int(self.stats()["watches"])
        ctl = self.start(CTL, *arguments, stdin=subprocess.PIPE)
        self.wait_for(lambda: int(self.stats()["watches"]) > watches)
        return ctl

    def begin_waiting(self, *options):
        ctl = self.begin("run", *self.to_json, *options, "--", *WAITING_COMMAND)
        self.assertEqual(ctl.stdout.readline(), "ready\n")
        return ctl

    def wait_for_samples(self, count=150):
        goal = int(self.stats()["samples"]) + count
        self.wait_for(lambda: int(self.stats()["samples"]) >= goal)

    def assert_inconclusive(self, phrase, report=None):
        sharing = (report or self.report())["detectors"]["sharing"]
        self.assertEqual(sharing["state"], "inconclusive", sharing)
        self.assertIn(phrase, sharing["reason"])


@machine.needs_contention
class EndedEarly(SessionCase):
    def test_a_stop_delivers_every_report(self):
        self.serve()
        attach = self.begin("attach", self.start(CONTENDED, 300).pid, "--format", "json", "--fail-on", "any")
        self.hear(attach, "False sharing")
        run = self.begin_waiting()
        self.stop(self.daemon)

        report = json.loads(self.finish(attach, 3)[0])
        self.assertTrue(self.the_finding(report)["accesses"][0]["file"].endswith("ccbench_independent.c"))
        self.assert_inconclusive("ended early: memwatchd was stopped", report)
        self.hear(run, "memwatchd was stopped")
        self.assertEqual(self.finish(run)[0], "unharmed\n")
        self.assert_inconclusive("ended early")

    def test_a_stop_fails_the_gate_of_a_clean_program(self):
        self.serve()
        ctl = self.begin("attach", self.start(CLEAN, 300).pid, *self.to_json, "--fail-on", "false_sharing")
        self.wait_for_samples()
        self.stop(self.daemon)
        self.finish(ctl, 1)
        self.assert_inconclusive("ended early")

    def test_a_suspended_client_gets_its_report_later(self):
        self.serve()
        ctl = self.begin("attach", self.start("sleep", 300).pid, *self.to_json)
        ctl.send_signal(signal.SIGSTOP)
        self.stop(self.daemon)
        ctl.send_signal(signal.SIGCONT)
        self.finish(ctl)
        self.assert_inconclusive("ended early")

    def test_a_kill_fails_the_client_and_spares_the_command(self):
        self.serve()
        ctl = self.begin_waiting()
        self.daemon.kill()
        self.daemon.wait()
        self.hear(ctl, "the service has gone")
        self.assertEqual(self.finish(ctl, 1)[0], "unharmed\n")
        self.assertFalse(self.report_path.exists())

    def test_a_detach_by_another(self):
        self.serve()
        target = self.start(CLEAN, 300)
        ctl = self.begin("attach", target.pid, *self.to_json, "--fail-on", "false_sharing")
        self.ctl("detach", target.pid)
        self.finish(ctl, 1)
        self.assert_inconclusive("detach")

    @needs_root
    def test_a_reload_that_shuts_users_out(self):
        self.serve()
        target = self.start("sleep", 300, **AS_NOBODY)
        ctl = self.start(self.share(CTL), "attach", target.pid, "--format", "json", **AS_NOBODY)
        self.wait_for(lambda: self.stats()["watches"] == "1")
        self.config.write_text("allow_users = off")
        self.daemon.send_signal(signal.SIGHUP)
        self.assert_inconclusive("closed to ordinary users", json.loads(self.finish(ctl)[0]))

    def test_a_reload_takes_a_clients_breakpoints_but_not_its_watch(self):
        self.serve()
        target = self.start("sh", "-c", f"read go; exec {CONTENDED} 1", stdin=subprocess.PIPE)
        ctl = self.begin("attach", target.pid, *self.to_json)
        self.config.write_text("breakpoints = off")
        self.daemon.send_signal(signal.SIGHUP)
        self.wait_for_log("reloaded")
        self.finish(target)
        self.finish(ctl)
        self.wait_for(lambda: self.stats()["watches"] == "0")
        self.assertGreater(int(self.stats()["samples"]), 0)
        self.assertEqual(self.stats()["breakpoint_hits"], "0")


@machine.needs_contention
class Frozen(SessionCase):
    def freeze(self):
        self.daemon.send_signal(signal.SIGSTOP)
        self.addCleanup(self.daemon.send_signal, signal.SIGCONT)
        wait_until(lambda: ") T" in Path(f"/proc/{self.daemon.pid}/stat").read_text())

    def test_every_command_says_why(self):
        self.serve()
        target = self.start("sleep", 300)
        self.freeze()
        why = f"memwatchd does not answer, since it is stopped (kill -CONT {self.daemon.pid})"
        run = self.start(CTL, "run", *self.to_json, "--", "echo", "unharmed")
        commands = [["stats"], ["history"], ["pause"], ["attach", target.pid, "--keep"], ["detach", target.pid]]
        for ctl in [self.start(CTL, *command) for command in commands]:
            self.assert_one_line(self.finish(ctl, 1), why)
        self.assertEqual(self.finish(run), ("unharmed\n", f"memwatchctl: {why}; going on without it\n"))
        self.assertIn("detectors", self.report())

        # What was reported to have failed must not happen later.
        self.daemon.send_signal(signal.SIGCONT)
        self.assertRegex(self.ctl("stats")[0], r"(?s)state running\n.*watches 0\n")

    def test_in_the_middle_of_a_run(self):
        self.serve()
        ctl = self.begin_waiting()
        self.freeze()
        self.hear(ctl, "since it is stopped")
        out, err = self.finish(ctl, 1)
        self.assertEqual(out, "unharmed\n")
        self.assertIn("there is no report", err)

    def test_stuck_without_being_stopped(self):
        # As in a frozen cgroup: first nobody reads the request, and then the queue is full.
        self.run_dir.mkdir()
        self.enterContext(socket.create_server(str(self.run_dir / "control"), family=socket.AF_UNIX, backlog=1))
        stats = self.start(CTL, "stats")
        self.assertIn("waiting for it", stats.stderr.readline())
        for phrase in ("may be busy or stuck; going on without it", "no more connections; going on without it"):
            out, err = self.ctl("run", *self.to_json, "--", "echo", "unharmed")
            self.assertEqual(out, "unharmed\n")
            self.assertIn(phrase, err)


@machine.needs_contention
class Paused(SessionCase):
    def pause(self, ctl):
        self.ctl("pause")
        self.assertEqual(perf_events_of(self.daemon), 0)
        self.assertNotIn("[perf_event]", Path(f"/proc/{self.daemon.pid}/maps").read_text())
        self.hear(ctl, "was paused")

    def test_a_run_finds_what_began_during_the_pause(self):
        for launch in (f"exec {CONTENDED} 30", f"{CONTENDED} 30 & trap 'kill $!' TERM; wait"):
            with self.subTest(launch):
                self.serve()
                ctl = self.begin("run", *self.to_json, "--", "sh", "-c", f"read go; echo going; {launch}")
                self.pause(ctl)
                print(file=ctl.stdin, flush=True)
                self.assertEqual(ctl.stdout.readline(), "going\n")
                self.ctl("resume")
                self.hear(ctl, "False sharing")
                ctl.terminate()
                ctl.wait(PATIENCE)
                self.assertTrue(self.the_finding(self.report())["accesses"][0]["file"].endswith("independent.c"))
                self.stop(self.daemon)

    def test_an_attach_keeps_its_evidence(self):
        self.serve()
        target = self.start(TARGETS / "phases", 300)
        ctl = self.begin("attach", target.pid, *self.to_json)
        self.hear(ctl, "False sharing")
        self.pause(ctl)
        target.send_signal(signal.SIGUSR1)
        self.ctl("resume")
        self.hear(ctl, "watching again")
        self.assertGreater(perf_events_of(self.daemon), 0)
        ctl.send_signal(signal.SIGINT)
        self.finish(ctl)
        self.the_finding(self.report())

    def test_a_pause_that_lasts_to_the_end_waters_down_no_cost(self):
        self.serve()
        target = self.start(CONTENDED, 300)
        ctl = self.begin("attach", target.pid, *self.to_json)
        self.hear(ctl, "False sharing")
        self.pause(ctl)
        watched = cpu_seconds_of(target)
        wait_until(lambda: cpu_seconds_of(target) > watched + 2)
        ctl.send_signal(signal.SIGINT)
        self.finish(ctl)
        self.the_finding(self.report())
        self.assertLess(self.report()["target"]["cpu_seconds"], watched + 1)

    def test_a_target_that_ends_during_the_pause_is_not_clean(self):
        self.serve()
        target = self.start(CLEAN, 300)
        attach = self.begin("attach", target.pid, "--format", "json", "--fail-on", "false_sharing")
        run = self.begin_waiting("--fail-on", "false_sharing")
        self.wait_for_samples()
        self.pause(attach)
        target.kill()
        self.assert_inconclusive("paused", json.loads(self.finish(attach, 1)[0]))
        self.assertEqual(self.finish(run, 1)[0], "unharmed\n")
        self.assert_inconclusive("paused")

    def test_nor_is_one_that_did_most_of_its_work_in_it(self):
        self.serve()
        target = self.start("sh", "-c", f"read go; exec {CLEAN} 300", stdin=subprocess.PIPE)
        ctl = self.begin("attach", target.pid, *self.to_json)
        self.pause(ctl)
        print(file=target.stdin, flush=True)
        wait_until(lambda: cpu_seconds_of(target) > 5)
        self.ctl("resume")
        ctl.send_signal(signal.SIGINT)
        self.assertNotIn("does not answer", self.finish(ctl)[1])
        self.assert_inconclusive("while watching was paused")

    def test_a_kept_target_keeps_its_orphans(self):
        self.serve()
        launcher = self.start("sh", "-c", "read go; exec 3<&0; cat <&3 >/dev/null &", stdin=subprocess.PIPE)
        self.ctl("attach", launcher.pid, "--keep")
        print(file=launcher.stdin, flush=True)
        launcher.wait()
        self.ctl("pause")
        self.ctl("resume")
        self.assertEqual(self.stats()["watches"], "1")
        self.assertGreater(perf_events_of(self.daemon), 0)
        self.ctl("pause")
        launcher.stdin.close()
        self.wait_for(lambda: self.stats()["watches"] == "0")

    def test_a_cgroup_is_watched_again(self):
        group = self.make_cgroup()
        self.serve()
        ctl = self.begin("attach", "--cgroup", group.path, *self.to_json)
        self.pause(ctl)
        self.start(CONTENDED, 300, preexec_fn=group.enter)
        self.ctl("resume")
        self.hear(ctl, "False sharing")


@machine.needs_contention
@needs_root
class BriefWatch(ServiceCase):
    def test_it_prints_what_is_open(self):
        self.serve()
        finding_id = self.wait_for_finding(self.keep())["finding.0.id"]
        for duration in (0.001, 0.1):
            event = json.loads(self.ctl("watch", "--duration", duration)[0].splitlines()[0])
            self.assertEqual((event["event"], event["id"]), ("open", finding_id))

    def test_it_fails_if_it_cannot_know(self):
        self.assertIn("does not answer", self.ctl("watch", "--duration", 0.1, status=1)[1])


@machine.needs_contention
@unittest.skipIf(machine.cannot_probe(), machine.cannot_probe())
class AllocatorProbes(ServiceCase):
    def probes(self):
        return allocator_probes_of(self.daemon)

    def assert_no_probes(self, target):
        """They would have come before the finding."""
        self.wait_for_finding(target)
        self.assertEqual(self.probes(), 0)

    def test_only_on_request(self):
        self.serve()
        target = self.keep()
        self.assert_no_probes(target)
        self.ctl("attach", target.pid, "--keep", "--allocations")
        self.wait_for(self.probes)
        self.ctl("pause")
        self.assertEqual(self.probes(), 0)
        self.ctl("resume")
        self.wait_for(self.probes)
        self.stop(self.daemon)
        self.serve()
        self.wait_for(self.probes)

        # As the first release saved it.
        self.stop(self.daemon)
        kept = json.loads((self.state_dir / "kept.json").read_text())
        del kept["targets"][0]["allocations"]
        (self.state_dir / "kept.json").write_text(json.dumps(kept))
        self.serve()
        self.assert_no_probes(target)
