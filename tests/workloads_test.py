# SPDX-License-Identifier: GPL-2.0-only
"""Each workload and its twin once at -O2, and at -O0 those that the corpus lacks. tests/bench repeats them all."""

import shutil

from support import cli, corpus, evidence, machine, marks, usage, workloads

# memwatch announces a line as soon as breakpoints show contention. True and mixed sharing differ in
# how the samples divide among the line's fields, and memwatch takes those in this much more CPU time.
CPU_SECONDS_FOR_FIELDS = 0.6

# One of each verdict, for the quick form.
SMOKE = {"dragonfly_stats_O2", "ccbench_true_share_O2", "clickhouse_events_O2", "silent_padded_atomic_O2"}


@machine.needs_contention
class Workloads(cli.Case):
    maxDiff = None

    def begin(self, program, duration, options=()):
        """Every run starts here and ends in end(). It has no sanitizers, which would eat the budget."""
        options = ["--record", self.scratch / "run.db", "--force", *options]
        return self.begin_run(program, duration, options=options, program=workloads.CTL)

    def end(self, ctl):
        """The recording must give the very same report, whatever that says."""
        self.finish(ctl)
        report = self.report()
        self.assertEqual(corpus.rejudge(self.scratch / "run.db"), report)
        return report

    def check_contended(self, workload):
        ctl = self.begin(workload.program, cli.UNTIL_TOLD)
        self.hear(ctl, "sharing in")
        if workload.expected != ["false_sharing"]:
            usage.wait_for_work_below(ctl, CPU_SECONDS_FOR_FIELDS)
        report = self.end(ctl)
        self.assertIsNone(workload.fault_in(report))
        self.assertTrue(workload.unfixed_in(report), "the twin's test would pass without the fix")

    def check_silent(self, workload):
        def check(seconds, options):
            report = self.end(self.begin(workload.program, seconds, options))
            self.assertFalse(workloads.sharing_in(report))
            if report["detectors"]["sharing"]["state"] not in workload.silent_states:
                evidence.require_verdict(report)
            self.assertIsNone(workload.fault_in(report))

        evidence.with_enough_means(check)

    def check_twin(self, workload):
        def check(seconds, options):
            report = self.end(self.begin(workload.twin, seconds, options))
            self.assertFalse(workload.unfixed_in(report))
            evidence.require_verdict(report)

        evidence.with_enough_means(check)


def add_test(name, check, workload):
    def test(self):
        if not workload.program.exists() and workload.source.suffix == ".rs":
            self.skipTest("rustc is not installed")
        try:
            check(self, workload)
        except AssertionError as failure:
            kept = shutil.copy(self.scratch / "run.db", workloads.BUILD / f"failed-{name}.db")
            failure.add_note(f"To see it again: memwatchctl report --rejudge {kept}")
            raise

    setattr(Workloads, f"test_{name}", marks.smoke(test) if name.removesuffix("_twin") in SMOKE else test)


for level, directory in workloads.LEVELS.items():
    for workload in workloads.load(directory):
        if f"{workload.name}.{level}" in corpus.names():
            continue
        name = f"{workload.name}_{level}"
        add_test(name, Workloads.check_silent if workload.silent else Workloads.check_contended, workload)
        if workload.twin and workload.optimised:
            add_test(f"{name}_twin", Workloads.check_twin, workload)
