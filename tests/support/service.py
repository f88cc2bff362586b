# SPDX-License-Identifier: GPL-2.0-only
"""A memwatchd of the test's own, built with ASan and UBSan. It never scans the whole machine."""

import json
import os
import shutil
import socket
import unittest
from pathlib import Path
from unittest import mock

from . import cgroup, marks
from .cli import CONTENDED, CTL, PATIENCE, Case, wait_until
from .usage import descriptors_of

DAEMON = CTL.with_name("memwatchd")
NOBODY = 65534
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}

needs_root = unittest.skipUnless(os.geteuid() == 0, "needs root, for netlink and to become other users")


def parse_stats(text):
    return dict(line.split(" ", 1) for line in text.splitlines())


def read_or_nothing(path):
    try:
        return path.read_text()
    except FileNotFoundError:
        return ""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def setuid_copy(case, program):
    if os.statvfs(case.scratch).f_flag & os.ST_NOSUID:
        case.skipTest("the temporary folder is mounted nosuid")
    copy = shutil.copy(program, case.scratch)
    os.chown(copy, NOBODY, NOBODY)
    os.chmod(copy, 0o4755)
    return copy


def perf_events_of(process):
    return descriptors_of(process).count("[perf_event]")


@marks.live
class ServiceCase(Case):
    def setUp(self):
        super().setUp()
        self.scratch.chmod(0o755)
        self.run_dir = self.scratch / "run"
        self.state_dir = self.scratch / "state"
        self.config = self.scratch / "memwatchd.conf"
        self.log = self.scratch / "log"
        self.events_path = self.scratch / "events"
        self.enterContext(mock.patch.dict(os.environ, MEMWATCH_RUN_DIR=str(self.run_dir)))

    def daemon_command(self, *options):
        scan = [] if "include_cgroup = /memwatch-test" in read_or_nothing(self.config) else ["--no-scan"]
        places = ["--config", self.config, "--run-dir", self.run_dir, "--state-dir", self.state_dir]
        return [DAEMON, *places, *scan, *options]

    def serve(self, *options, config="", **how):
        self.config.write_text(config)
        starts = read_or_nothing(self.log).count("is ready")
        with self.log.open("a") as log:
            daemon = self.daemon = self.start(*self.daemon_command(*options), stderr=log, **how)
        self.addCleanup(self.stop, daemon)
        self.wait_for(lambda: self.log.read_text().count("is ready") > starts)

    def stop(self, daemon):
        """Every test ends with this, so each shows that the service lived and leaked nothing."""
        if daemon.returncode is None:
            daemon.terminate()
            self.assertEqual(daemon.wait(PATIENCE), 0, self.log.read_text())
        self.assertNotIn("Sanitizer", self.log.read_text())

    def wait_for(self, condition):
        try:
            wait_until(lambda: condition() or self.assertIsNone(self.daemon.poll()))
        except AssertionError as failure:
            self.fail(f"{failure}\n{self.log.read_text()}\n{read_or_nothing(self.events_path)}")
        return condition()

    def wait_for_log(self, phrase):
        self.wait_for(lambda: phrase in self.log.read_text())

    def stats(self, target=None):
        return parse_stats(read_or_nothing(self.run_dir / str(target.pid if target else "") / "stats"))

    def metrics(self):
        return read_or_nothing(self.run_dir / "metrics.prom")

    def keep(self, program=CONTENDED, *options):
        target = self.start(program, 300)
        self.ctl("attach", target.pid, "--keep", *options)
        return target

    def wait_for_finding(self, target):
        self.wait_for(lambda: "finding.0.id" in self.stats(target))
        return self.stats(target)

    def subscribe(self):
        with self.events_path.open("w") as events:
            watch = self.start(CTL, "watch", stdout=events)
        wait_until(lambda: self.netlink_port_of(watch))
        return watch

    @staticmethod
    def netlink_port_of(process):
        """That of its NETLINK_USERSOCK socket, once it has joined a group."""
        links = descriptors_of(process)
        for row in Path("/proc/net/netlink").read_text().splitlines()[1:]:
            _, protocol, port, groups, *_, inode = row.split()
            if protocol == str(socket.NETLINK_USERSOCK) and int(groups, 16) and f"socket:[{inode}]" in links:
                return int(port)
        return None

    def events(self, kind):
        lines = self.events_path.read_text().split("\n")[:-1]
        return [event for event in map(json.loads, lines) if event["event"] == kind]

    def wait_for_event(self, kind, number=0):
        return self.wait_for(lambda: self.events(kind)[number:])[0]

    def share(self, program):
        """The checkout may be closed to other users."""
        copy = self.scratch / program.name
        return copy if copy.exists() else Path(shutil.copy(program, copy))

    def ctl_as_nobody(self, *arguments, status=0):
        return self.finish(self.start(self.share(CTL), *arguments, **AS_NOBODY), status)

    def make_cgroup(self, below=""):
        if reason := cgroup.unavailable():
            self.skipTest(reason)
        return self.enterContext(cgroup.Temporary(below))
