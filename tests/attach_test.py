# SPDX-License-Identifier: GPL-2.0-only
"""attach with several processes, and by name."""

import os
import shutil
import subprocess

from support import machine
from support.cli import CLEAN, CONTENDED, CTL, UNTIL_TOLD, wait_until
from support.service import AS_NOBODY, ServiceCase, needs_root


@machine.needs_contention
class Several(ServiceCase):
    def setUp(self):
        super().setUp()
        # No other process has it, and it is longer than the kernel keeps.
        self.name = f"attach-test-{os.getpid()}-with-a-long-name"

    def start_as(self, name, program):
        copy = self.scratch / program.name / name
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(program, copy)
        target = self.start(copy, UNTIL_TOLD, stdin=subprocess.PIPE)
        wait_until(lambda: len(os.listdir(f"/proc/{target.pid}/task")) > 1)
        return target

    def assert_watches_both(self, *operands, contended):
        ctl = self.start(CTL, "attach", *self.to_json, *operands)
        self.hear(ctl, "sharing in")
        ctl.terminate()
        self.finish(ctl)
        report = self.report()
        self.assertEqual((report["target"]["processes"], self.the_finding(report)["pid"]), (2, contended.pid))

    def test_pids_here_and_through_the_service(self):
        idle, contended = self.start("sleep", 600), self.start_as(self.name, CONTENDED)
        self.assert_watches_both(idle.pid, contended.pid, "--no-service", contended=contended)
        self.serve()
        self.assert_watches_both(f"{idle.pid},{contended.pid},{idle.pid}", contended=contended)

    def test_a_name_stands_for_all_that_have_it(self):
        (self.scratch / "idle").mkdir()
        idle = self.start(shutil.copy(shutil.which("sleep"), self.scratch / "idle" / self.name), 600)
        contended = self.start_as(self.name, CONTENDED)
        self.assert_watches_both(self.name, "--no-service", contended=contended)

        self.serve()
        self.ctl("attach", "--keep", self.name)
        self.wait_for(lambda: self.stats()["watches"] == "2")
        self.wait_for(lambda: all((self.run_dir / str(target.pid) / "stats").exists() for target in (idle, contended)))
        self.ctl("detach", self.name)
        self.wait_for(lambda: self.stats()["watches"] == "0")

    def test_a_name_that_nothing_has(self):
        self.assert_one_line(self.ctl("attach", self.name, status=1), f"no process is named '{self.name}'")

    @needs_root
    def test_the_service_checks_a_users_right_to_each(self):
        self.serve()
        own = self.start("sleep", 600, **AS_NOBODY)
        foreign = self.start_as(self.name, CLEAN)
        self.assert_one_line(self.ctl_as_nobody("attach", own.pid, foreign.pid, status=1),
                             f"no permission for process {foreign.pid}")
