# SPDX-License-Identifier: GPL-2.0-only
"""Sharing that is hard to see must never be called clean. The expected verdicts are model-labelled."""

from pathlib import Path

from support import cli, evidence, machine, workloads
from support.programs import TARGET_SOURCES, ProgramCase, marked_line, spinners


class SilenceCase(ProgramCase):
    def watch(self, program, seconds, options=()):
        """The run ends early once sharing is announced. It has no sanitizers, so the default budget is a user's."""
        ctl = self.start(workloads.CTL, "run", *self.to_json, *options, "--", program, seconds)
        announced = any("sharing in" in line for line in ctl.stderr)
        if announced:
            ctl.terminate()
        _, err = ctl.communicate(timeout=cli.PATIENCE)
        self.assertIn(ctl.returncode, (0, 128 + 15) if announced else (0,), err)
        return self.report()

    def assert_not_clean(self, report):
        state = report["detectors"]["sharing"]["state"]
        self.assertTrue(workloads.sharing_in(report) or state != "ok", f"called clean: {report['account']}")

    def assert_found(self, source, mark="contended", seconds=2, program=None):
        """A clean verdict fails at once. Only after an inconclusive one does the program run for longer."""

        def check(seconds, options):
            report = self.watch(program or cli.TARGETS / Path(source).stem, seconds, options)
            self.assert_not_clean(report)
            if not report["findings"]:
                evidence.require_verdict(report)
            return self.the_finding(report)

        finding = evidence.with_enough_means(check, seconds)
        places = {f"{Path(access['file'] or '').name}:{access['line']}" for access in finding["accesses"]}
        self.assertEqual(places, {marked_line(source, mark)})
        return finding


@machine.needs_contention
class PlainStores(SilenceCase):
    def check(self, then):
        self.set_environment(THEN=then)
        self.assertEqual(self.assert_found("store_then_wait.c", then)["object"]["name"], "marks")

    def test_the_wait_lands_on_a_fence(self):
        self.check("fence")

    def test_the_wait_lands_on_an_unlock(self):
        self.check("unlock")

    def test_the_wait_lands_on_an_unlock_in_another_function(self):
        self.check("elsewhere")


@machine.needs_contention
class SpreadThin(SilenceCase):
    def check_slots(self, **settings):
        self.set_environment(**settings)
        self.assertEqual(self.assert_found("bursts.c", seconds=3)["object"]["name"], "slots")

    def test_hundreds_of_small_blocks_that_are_visited_in_no_order(self):
        self.assert_found("best_fit.cpp", program=self.compile(TARGET_SOURCES / "best_fit.cpp", compiler="g++"))

    def test_many_more_threads_than_cores(self):
        self.check_slots(THREADS=32)

    def test_bursts_between_sleeps(self):
        self.check_slots(BURST_MS=5, PERIOD_MS=100, IDLE=1)

    def test_bursts_between_other_work(self):
        self.check_slots(BURST_MS=20, PERIOD_MS=200)

    def test_the_last_phase_of_a_short_run(self):
        self.assertEqual(self.assert_found("last_phase.c")["object"]["name"], "totals")


@machine.needs_contention
class BusyMachine(SilenceCase):
    def test_sharing_beside_two_spinners_is_found_or_undecided(self):
        self.set_environment(THEN="unlock")
        for program in cli.CONTENDED, cli.TARGETS / "bursts", cli.TARGETS / "store_then_wait":
            with self.subTest(program.name), spinners(2):
                self.assert_not_clean(self.watch(program, 1.5))


@machine.needs_sampling
class InTheKernel(SilenceCase):
    def test_time_in_the_kernel_is_not_taken_for_idleness(self):
        report = self.run_report(cli.TARGETS / "page_faults", 1)
        self.assertNotRegex(self.report_path.read_text(), "too briefly|was idle")
        self.assertGreater(report["account"]["in_kernel"], 0.5)
        self.assert_not_clean(report)
