# SPDX-License-Identifier: GPL-2.0-only
"""memwatchctl top in tmux: against memwatchd, and for channels and crowds against a mock."""

import re
import shutil
import subprocess
import unittest

from support import machine
from support.cli import CTL, PATIENCE, TARGETS
from support.mock_service import MockService, socket_finding, socket_stats
from support.service import AS_NOBODY, NOBODY, ServiceCase, needs_root
from support.terminal import Terminal


@unittest.skipUnless(shutil.which("tmux"), "tmux is not installed")
class TopCase(ServiceCase):
    def top(self, *prefix, program=CTL):
        self.terminal = self.enterContext(Terminal(self.scratch))
        self.terminal.type("stty", "-g", then=f" >{self.scratch}/before; clear")
        self.terminal.type(*prefix, program, "top", then=f"; echo status $?; stty -g >{self.scratch}/after; echo ended")
        self.addCleanup(self.end_top)
        return self.terminal

    def end_top(self):
        """The SIGCONT of a hang-up can make the leak check at top's exit spin for ever."""
        self.terminal.press("q")
        self.terminal.wait_for("\nended\n")

    def assert_restored(self):
        screen = self.terminal.wait_for("\nended\n")
        self.assertIn("status 0\n", screen)
        self.assertEqual((self.scratch / "after").read_text(), (self.scratch / "before").read_text())
        modes = [self.terminal.property(name) for name in ("alternate_on", "cursor_flag", "keypad_flag")]
        self.assertEqual(modes, ["0", "1", "0"])


class TopOfService(TopCase):
    @machine.needs_contention
    def test_a_finding_in_detail_and_through_a_restart(self):
        self.serve(config="memory_controllers = off")
        target = self.keep(TARGETS / "two_globals")
        finding_id = self.wait_for_finding(target)["finding.0.id"]
        terminal = self.top()
        screen = terminal.wait_for("False sharing", "Channels: unavailable: switched off in memwatchd.conf", "quit")
        self.assertRegex(screen, rf'{target.pid} \?\[2J"\\\?\? +\d+% False sharing')
        terminal.press("Enter")
        terminal.wait_for("1. False sharing", "two_globals.c:")
        terminal.press("End")
        terminal.wait_for(f"finding {finding_id}")

        self.stop(self.daemon)
        terminal.press("Left", "Enter", "End")
        terminal.wait_for("is not running", "Cache line at")
        target.kill()
        target.wait()
        self.serve()
        terminal.wait_for("this finding has resolved", "Cache line at")
        terminal.press("Escape")
        terminal.wait_for("Unavailable: no process is being watched")
        terminal.press("q")
        self.assert_restored()

    @machine.needs_sampling
    @needs_root
    def test_a_user_sees_only_their_own_of_a_scan(self):
        group = self.make_cgroup()
        self.serve(config=f"include_cgroup = {group.top}\nbudget = 5%")
        self.start("sha1sum", "/dev/zero", preexec_fn=group.enter)
        self.ctl("attach", self.start("sleep", 300).pid, "--keep")
        own = self.start("md5sum", "/dev/zero", **AS_NOBODY)
        (group.directory / "cgroup.procs").write_text(str(own.pid))
        self.wait_for(lambda: self.start(CTL, "stats", own.pid).wait() == 0)
        terminal = self.top("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", program=self.share(CTL))
        screen = terminal.wait_for(f"{own.pid} md5sum", "No finding is open in your processes", "quit")
        self.assertNotRegex(screen, "sha1sum|sleep")

    def test_without_a_terminal(self):
        self.assert_one_line(self.ctl("top", status=1, stdin=subprocess.DEVNULL), "needs a terminal", "stats")


class TopOfMock(TopCase):
    def setUp(self):
        super().setUp()
        self.service = self.enterContext(MockService(self.run_dir))

    def share_of_bar(self, screen, channel):
        full, empty = re.search(rf"{channel} +([■#]*)([·.]*) ", screen).groups()
        return len(full) / len(full + empty)

    def test_channel_bars_and_a_finding_of_a_socket(self):
        self.service.stats = socket_stats([18, 5, None, 10])
        self.service.findings = [socket_finding()]
        terminal = self.top()
        screen = terminal.wait_for("Socket 0: 33.0 GB/s, 41% of its peak, skew 2.18, 12% row conflicts", "quit")
        for channel, share in [("imc_0", 0.9), ("imc_1", 0.25), ("imc_3", 0.5)]:
            self.assertAlmostEqual(self.share_of_bar(screen, channel), share, delta=0.02)
        self.assertRegex(screen, r"imc_0 .* 18\.0 GB/s +12% conflict\n.*\n imc_2 unavailable\n")
        self.assertRegex(screen, r"socket 0 +80% Channel imbalance +uncore_imc_0")
        terminal.press("Enter")
        terminal.wait_for("carries 2.40 times", "Loaded by: stencil (pid 4242)", "Fix: Pad the rows")

    def test_the_account_of_a_process(self):
        account = {"findings": 0, "undecided": 0.07, "cleared": 0, "not_examined": 0.13, "other": 0.8, "parallelism": 3}
        self.service.processes = [{"pid": 7, "name": "known", "account": account}, {"pid": 8, "name": "new"}]
        terminal = self.top()
        terminal.wait_for("7 known", "quit")
        terminal.press("Enter")
        terminal.wait_for("7% undecided", "13% not examined", "80% other", "3.0 threads")
        terminal.press("Left", "Down", "Enter")
        terminal.wait_for("new (pid 8)", "CPU time:    unknown")

    def test_ctrl_c_works_while_the_service_hangs(self):
        self.service.findings = [socket_finding()]
        terminal = self.top()
        terminal.wait_for("Channel imbalance")
        self.service.awake.clear()
        terminal.press("Enter")
        self.assertTrue(self.service.stuck.wait(PATIENCE))
        terminal.press("C-c")
        self.assert_restored()

    def test_without_a_peak_or_utf8(self):
        self.service.stats = socket_stats([8, 2], peak=None)
        self.service.processes = [{"pid": 7, "name": "é"}]
        screen = self.top("env", "LC_ALL=C").wait_for("no peak: calibrate", "7 ??", "quit")
        self.assertTrue(screen.isascii(), screen)
        self.assertEqual(self.share_of_bar(screen, "imc_0"), 1)
        self.assertAlmostEqual(self.share_of_bar(screen, "imc_1"), 0.25, delta=0.02)

    def test_a_crowd_at_every_size(self):
        names = ["\033]0;title\a\n\r\x9b2J", "\u202eevil%n%s", "日本語のプロセスの名前", *(f"worker{n}" for n in range(3, 200))]
        self.service.stats = socket_stats(*[range(1, 13)] * 2)
        self.service.findings = [socket_finding() | {"id": f"{n:x}"} for n in range(40)]
        self.service.processes = [{"pid": 1000 + n, "name": name, "watched_by": "scan"} for n, name in enumerate(names)]
        terminal = self.top()
        screen = terminal.wait_for("Socket 1", "of 40", "of 200", "quit")
        for row in ["1000 ?]0;title?????…", "1001 ?evil%n%s      ", "1002 日本語のプロセ…"]:
            self.assertIn(f"{row}     - unavailable  scan", screen)
        self.assertNotEqual(terminal.property("pane_title"), "title")

        terminal.press("Tab", "End")
        for columns, lines, phrase in [(200, 60, "AGE"), (20, 3, "Enlarge"), (40, 10, "worker199")]:
            terminal.resize(columns, lines)
            terminal.wait_for(phrase)
        terminal.resize(80, 24)
        terminal.wait_for("worker199", "-200 of 200")
        terminal.press("Enter")
        terminal.wait_for("worker199 (pid 1199)", "Watched by:  scan")
        terminal.press("q")
        self.assert_restored()
