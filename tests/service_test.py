# SPDX-License-Identifier: GPL-2.0-only
"""memwatchd on real programs: the life of a finding, scanning, and the commands that steer it."""

import json
import signal

from support import machine, marks
from support.cli import CLEAN, CONTENDED, CTL, TARGETS, UNTIL_TOLD, wait_until
from support.service import ServiceCase, needs_root, parse_stats, perf_events_of

SHORT_ROUNDS = "round = 1s\n"
# As cli.Case.budget. The default gives a scan a few dozen samples a second.
SCAN_BUDGET = "budget = 2%\n"


@machine.needs_contention
@needs_root
class Findings(ServiceCase):
    def test_one_finding_everywhere_until_the_process_ends(self):
        self.serve()
        self.subscribe()
        target = self.keep()
        opened, stats = self.wait_for_event("open"), self.stats(target)
        self.assertEqual((opened["kind"], opened["pid"]), ("false_sharing", target.pid))
        self.assertEqual((stats["finding.0.id"], stats["finding.0.kind"]), (opened["id"], "false_sharing"))
        self.assertIn(int(stats["finding.0.line"]), [access["line"] for access in opened["accesses"]])
        self.assertTrue(stats["finding.0.file"].endswith("ccbench_independent.c"))
        self.assertEqual(parse_stats(self.ctl("stats", target.pid)[0])["finding.0.id"], opened["id"])
        self.assertEqual(json.loads(self.ctl("stats", "--format", "json")[0])["finding.0.pid"], target.pid)
        self.assertIn('memwatch_findings{kind="false_sharing"} 1\n', self.metrics())

        target.kill()
        resolved = self.wait_for_event("resolve")
        self.assertEqual((resolved["id"], resolved["reason"]), (opened["id"], "exited"))
        self.assertGreater(resolved["sequence"], opened["sequence"])
        self.assertFalse((self.run_dir / str(target.pid)).exists())
        self.assertIn('memwatch_findings{kind="false_sharing"} 0\n', self.metrics())
        self.wait_for(lambda: self.stats()["watches"] == "0")

    def test_it_clears_reopens_under_its_id_and_ends_with_an_exec(self):
        self.serve(config=SHORT_ROUNDS)
        self.subscribe()
        target = self.keep(TARGETS / "phases")
        first = self.wait_for_event("open")
        target.send_signal(signal.SIGUSR1)
        self.assertEqual(self.wait_for_event("resolve")["reason"], "cleared")
        self.assertEqual((self.stats(target)["sharing"], self.stats(target)["findings"]), ("ok", "0"))
        target.send_signal(signal.SIGUSR1)
        self.assertEqual(self.wait_for_event("open", 1)["id"], first["id"])
        target.send_signal(signal.SIGUSR2)
        self.assertEqual(self.wait_for_event("resolve", 1)["reason"], "exec")
        self.wait_for(lambda: self.stats(target).get("name") == "sleep")
        self.assertEqual(self.stats(target)["findings"], "unavailable")

    def test_it_stays_open_through_rounds_and_a_reload(self):
        self.serve(config=SHORT_ROUNDS)
        self.subscribe()
        self.keep()
        self.wait_for_event("open")
        self.daemon.send_signal(signal.SIGHUP)
        self.wait_for(lambda: int(self.stats()["uptime_seconds"]) >= 5)
        self.assertEqual((len(self.events("open")), self.events("resolve")), (1, []))

    def test_it_clears_while_a_client_is_still_attached(self):
        self.serve(config=SHORT_ROUNDS)
        self.subscribe()
        target = self.start(TARGETS / "phases", 300)
        ctl = self.start(CTL, "attach", target.pid, *self.to_json)
        self.wait_for_event("open")
        target.send_signal(signal.SIGUSR1)
        self.assertEqual(self.wait_for_event("resolve")["reason"], "cleared")
        ctl.send_signal(signal.SIGINT)
        self.finish(ctl)
        self.the_finding(self.report())

    def test_late_subscriber_gets_the_current_set_and_the_farewell(self):
        self.serve()
        stats = self.wait_for_finding(self.keep())
        self.subscribe()
        self.assertEqual(self.wait_for_event("open")["id"], stats["finding.0.id"])
        self.stop(self.daemon)
        wait_until(lambda: self.events("resolve"))
        self.assertEqual(self.events("resolve")[0]["reason"], "stopped")
        self.assertEqual(sorted(path.name for path in self.run_dir.iterdir()), ["lock"])

    def test_sigkill_leaves_a_stale_socket_and_kept_targets_resume(self):
        self.serve()
        self.subscribe()
        survivor, casualty = self.keep(), self.start("sleep", 300)
        self.ctl("attach", casualty.pid, "--keep")
        opened = self.wait_for_event("open")
        self.daemon.kill()
        self.daemon.wait()
        casualty.kill()
        casualty.wait()
        self.assertIn("does not answer", self.ctl("stats", status=1)[1])

        self.serve()
        self.assertFalse((self.run_dir / str(casualty.pid)).exists())
        self.assertEqual(self.wait_for_finding(survivor)["finding.0.id"], opened["id"])
        self.assertEqual(self.stats()["watches"], "1")

    def test_hostile_name_stays_text(self):
        self.serve()
        self.subscribe()
        target = self.keep(TARGETS / "two_globals")
        self.assertEqual(self.wait_for_event("open")["process"], '?[2J"\\??')
        self.assertEqual(self.stats(target)["name"], '?[2J"\\??')
        text = self.ctl("watch", "--format", "text", "--duration", 0.1)[0]
        for output in (text, self.ctl("stats")[0], self.log.read_text()):
            self.assertIn('?[2J"\\??', output)
            self.assertNotIn("\033", output)


@machine.needs_contention
class Commands(ServiceCase):
    @marks.smoke
    def test_attach_and_run_report_as_they_do_alone(self):
        self.serve()
        alone = self.the_finding(self.run_until_found(CONTENDED, UNTIL_TOLD, options=["--no-service"]))
        self.assertEqual(self.stats()["samples"], "0")
        self.assertEqual(self.the_finding(self.run_until_found(CONTENDED, UNTIL_TOLD))["id"], alone["id"])

        ctl = self.start(CTL, "attach", self.start(CONTENDED, 300).pid, "--fail-on", "any")
        self.assertIn("False sharing", ctl.stderr.readline())
        self.assertEqual(perf_events_of(ctl), 0)
        ctl.send_signal(signal.SIGINT)
        self.assertIn("ccbench_independent.c", self.finish(ctl, 3)[0])
        self.wait_for(lambda: perf_events_of(self.daemon) == 0)

    def test_a_client_that_dies_takes_its_watch_along(self):
        self.serve()
        ctl = self.start(CTL, "attach", self.start(CONTENDED, 300).pid)
        ctl.stderr.readline()
        ctl.kill()
        self.wait_for(lambda: perf_events_of(self.daemon) == 0)

    def test_detach(self):
        self.serve()
        target = self.keep()
        self.wait_for_finding(target)
        self.ctl("detach", target.pid)
        self.assertEqual(perf_events_of(self.daemon), 0)
        self.assertEqual(self.stats(target), {})
        self.assert_one_line(self.ctl("detach", target.pid, status=1), "not attached")
        self.assert_one_line(self.ctl("stats", target.pid, status=1), "not being watched")

    def test_detach_from_a_launcher_that_has_left_its_child(self):
        self.serve()
        launcher = self.start("sh", "-c", "read go; exec 3<&0; cat <&3 >/dev/null &", stdin=-1)
        self.ctl("attach", launcher.pid, "--keep")
        print(file=launcher.stdin, flush=True)
        launcher.wait()
        self.daemon.send_signal(signal.SIGHUP)
        self.wait_for_log("reloaded")
        self.assertEqual(parse_stats(self.ctl("stats")[0])["watches"], "1")
        self.ctl("detach", launcher.pid)
        self.assertEqual(perf_events_of(self.daemon), 0)

    def test_pause_releases_everything_and_outlasts_a_restart(self):
        self.serve()
        target = self.keep()
        self.wait_for_finding(target)
        self.ctl("pause")
        self.assertEqual(perf_events_of(self.daemon), 0)
        self.assertEqual((self.stats()["state"], self.stats()["sharing"]), ("paused", "unavailable"))
        self.assertIn("memwatch_paused 1\n", self.metrics())
        self.assert_one_line(self.ctl("attach", target.pid, status=1), "paused")

        self.stop(self.daemon)
        self.serve()
        self.assertEqual(perf_events_of(self.daemon), 0)
        self.ctl("resume")
        self.assertEqual(self.wait_for_finding(target)["sharing"], "ok")


@machine.needs_contention
class Scanning(ServiceCase):
    def scan(self, group, config=""):
        self.serve(config=f"include_cgroup = {group.top}\n{config}")

    def test_finds_what_was_never_attached_to_and_labels_it(self):
        group = self.make_cgroup("slurmstepd.scope/job_77/step_0")
        self.scan(group)
        target = self.start(CONTENDED, 300, preexec_fn=group.enter)
        stats = self.wait_for_finding(target)
        self.assertEqual((stats["watched_by"], stats["slurm_job"], stats["cgroup"]), ("scan", "77", group.path))
        self.assertIn(stats["finding.0.function"], ("sweep", "mark"))
        self.wait_for(lambda: 'slurm_job="77"} 1\n' in self.metrics())

    def test_a_clean_program_is_called_clean(self):
        group = self.make_cgroup()
        self.scan(group, SHORT_ROUNDS + SCAN_BUDGET)
        target = self.start(CLEAN, 300, preexec_fn=group.enter)
        self.wait_for(lambda: int(self.stats()["samples"]) > 400)
        stats = parse_stats(self.ctl("stats", target.pid)[0])
        self.assertEqual((stats["sharing"], stats["findings"]), ("ok", "0"))
        self.assertIn('memwatch_findings_opened_total{kind="false_sharing"} 0\n', self.metrics())

    def test_exclusion_holds_until_it_is_reloaded_away(self):
        group = self.make_cgroup()
        self.scan(group, SCAN_BUDGET + "exclude_name = ccbench_independent")
        target = self.start(CONTENDED, 300, preexec_fn=group.enter)
        self.wait_for(lambda: int(self.stats()["samples"]) > 300)
        self.assertEqual((self.stats()["findings"], self.stats()["breakpoint_hits"]), ("0", "0"))
        self.config.write_text(f"{SCAN_BUDGET}include_cgroup = {group.top}")
        self.daemon.send_signal(signal.SIGHUP)
        self.wait_for_finding(target)

    def test_sharing_between_processes(self):
        group = self.make_cgroup()
        self.scan(group, SCAN_BUDGET)
        self.start(CONTENDED.with_name("postgres_snapshot"), 300, preexec_fn=group.enter)
        self.wait_for(lambda: self.stats()["findings"] != "0")

    def test_attach_to_a_cgroup_until_it_is_removed(self):
        group = self.make_cgroup()
        self.serve()
        self.ctl("attach", "--cgroup", group.path, "--keep")
        self.assertEqual(self.wait_for_finding(self.start(CONTENDED, 300, preexec_fn=group.enter))["watched_by"], "keep")
        ctl = self.start(CTL, "attach", "--cgroup", group.directory, *self.to_json)
        self.hear(ctl, "sharing in")
        ctl.terminate()
        self.finish(ctl)
        self.the_finding(self.report())
        group.remove()
        self.wait_for(lambda: self.stats()["watches"] == "0")
        self.assert_one_line(self.ctl("attach", "--cgroup", group.path, status=1), "cannot open cgroup")

    def test_a_missing_cgroup_is_not_called_clean(self):
        self.serve(config="include_cgroup = /memwatch-test-absent")
        self.assertEqual((self.stats()["scan"], self.stats()["sharing"]), ("unavailable", "unavailable"))
        self.assertIn("memwatch_scan_failing 1\n", self.metrics())
