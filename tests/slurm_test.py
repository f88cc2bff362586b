# SPDX-License-Identifier: GPL-2.0-only
"""The prolog and the epilog, with a real service and the variables that Slurm gives them."""

import contextlib
import json
import os
import sqlite3
import stat
import subprocess
import time
from pathlib import Path

from support import machine
from support.cli import CONTENDED, CTL, PATIENCE, wait_until
from support.mock_service import socket_finding
from support.service import ServiceCase, needs_root, read_or_nothing
from support.workloads import ROOT

# Neither has a home, so nothing can land outside the test's folder.
USER, OTHER = 61234, 61235
NO_VERDICT = "does not show that a job is free of problems"


@needs_root
class SlurmCase(ServiceCase):
    def setUp(self):
        super().setUp()
        self.group = self.make_cgroup("slurmstepd.scope")
        self.share(CTL)
        self.syslog = self.scratch / "syslog"
        self.stand_in("logger", f'echo "$*" >>{self.syslog}')
        self.work = self.folder_of(USER, self.scratch / "work -d $(x)")
        self.results = self.work / "memwatch-42"

    def stand_in(self, name, script):
        (self.scratch / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.scratch / name).chmod(0o755)

    @staticmethod
    def folder_of(uid, path, mode=0o700):
        path.mkdir()
        path.chmod(mode)
        os.chown(path, uid, uid)
        return path

    def hook(self, name, wrapper=(), **variables):
        """Whatever happens, Slurm must see a success, and the end of the output."""
        environment = {
            "SLURM_JOB_ID": 42, "SLURM_JOB_UID": USER, "SLURM_JOB_GID": USER, "SLURMD_NODENAME": "n1",
            "SLURM_JOB_WORK_DIR": self.work, "MEMWATCH_BINDIR": self.scratch, "MEMWATCH_RUN_DIR": self.run_dir,
            "MEMWATCH_SLURM_NOTES": self.scratch / "notes", "MEMWATCH_SLURM_CGROUP": self.group.path,
            "MEMWATCH_SLURM_TIMEOUT": 300,
        } | variables
        done = subprocess.run([*wrapper, ROOT / "dist" / "slurm" / name], capture_output=True, timeout=PATIENCE,
                              env={key: str(value) for key, value in environment.items()})
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, b"", b""))

    def result(self, name="n1.txt"):
        return " ".join((self.results / name).read_text().split())


class Findings(SlurmCase):
    @machine.needs_contention
    def test_a_job_whose_cgroup_comes_after_the_prolog(self):
        self.serve()
        self.hook("prolog")
        self.hook("prolog", SLURM_JOB_ID=43)
        self.assertEqual(self.ctl("stats")[0].count(".kind keep"), 1)
        step = self.group.directory / "job_42" / "step_0"
        step.mkdir(parents=True)
        job = self.start("setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups", self.share(CONTENDED), 300,
                         preexec_fn=lambda: (step / "cgroup.procs").write_text("0"))
        self.wait_for_finding(job)
        job.kill()
        job.wait()
        # As over NFS with root_squash, root has no way into the user's folder.
        self.hook("epilog", ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-chown,-fowner"])

        for phrase in ["at its start and at its end", f"(pid {job.pid}, job 42)", "ccbench_independent.c:", "Fix:"]:
            self.assertIn(phrase, self.result())
        for path, mode in (self.results, 0o700), (self.results / "n1.txt", 0o600):
            self.assertEqual((path.stat().st_uid, stat.S_IMODE(path.stat().st_mode)), (USER, mode))
        self.assertEqual(os.listdir(self.scratch / "notes"), ["43.n1"])

    def test_only_this_run_of_this_job_of_this_user(self):
        self.serve()
        self.ctl("history")
        before = int(time.time()) - 100
        self.hook("prolog")
        now = int(time.time())
        rows = [("mine", "42", USER, now), ("by_sluid", "s5K1KKYAYG5D00", USER, now), ("other_job", "421", USER, now),
                ("no_job", None, USER, now), ("other_user", "42", OTHER, now), ("roots", "42", 0, now),
                ("earlier_run", "42", USER, before)]
        with contextlib.closing(sqlite3.connect(self.state_dir / "history.db")) as db, db:
            for serial, (name, job, uid, at) in enumerate(rows):
                finding = socket_finding() | {"kind": "memory_bound", "pid": 2**30, "process": name, "slurm_job": job}
                db.execute("INSERT INTO findings VALUES (1, ?, ?, ?, 1, ?, ?, ?, ?, 'exited', 0.5, ?)",
                           (serial, finding["id"], finding["pid"], uid, uid, at, at, json.dumps(finding)))
        self.hook("epilog", SLURM_JOB_SLUID="s5K1KKYAYG5D00")
        self.assertEqual([name for name, *_ in rows if f"{name} (pid" in self.result()], ["mine", "by_sluid"])
        for jobs in "42_1", "42.0", "42,", "042", "s":
            self.assert_one_line(self.ctl("history", "--job", jobs, status=2), "JobIDRaw")

    def test_no_job_reads_as_clean(self):
        def run_job(node, *phrases, meanwhile=lambda: None, **variables):
            self.hook("prolog", SLURMD_NODENAME=node, **variables)
            meanwhile()
            self.hook("epilog", SLURMD_NODENAME=node)
            for phrase in phrases:
                self.assertIn(phrase, self.result(f"{node}.txt"))

        run_job("down", "NOT WATCHED at its start", "memwatchd does not answer", "NO RESULT")
        self.assertIn("job 42: unwatched", self.syslog.read_text())
        self.serve()
        run_job("no-cgroup", "NOT WATCHED at its start", NO_VERDICT, MEMWATCH_SLURM_CGROUP=f"{self.group.path}/none")
        run_job("watched", "at its start and at its end", NO_VERDICT)
        run_job("detached", "NOT WATCHED TO THE END", meanwhile=lambda: self.ctl("detach", "--cgroup", self.group.path))
        self.ctl("pause")
        run_job("paused", "NOT WATCHED at its start: memwatchd was paused", NO_VERDICT)
        self.hook("epilog", SLURMD_NODENAME="no-prolog")
        self.assertIn("the prolog did not run", self.result("no-prolog.txt"))
        self.assertIn("nothing was watched for", self.result("no-prolog.txt"))

    def test_a_gap_in_the_watching_is_told(self):
        self.serve()
        self.ctl("history")
        for minute, watched in enumerate([60, 60, 15]):
            with contextlib.closing(sqlite3.connect(self.state_dir / "history.db")) as db, db:
                db.execute("INSERT INTO counters VALUES (?, 1, 60, ?, 100, 0, 0, 7)", (6000 + 60 * minute, watched))
        whole, paused = (self.ctl("history", "--job", 42, "--since", "@6030", "--until", until)[0]
                         for until in ("@6119", "@6179"))
        self.assertNotIn("nothing was watched", whole)
        self.assertNotIn("Findings", whole)
        self.assertIn("nothing was watched for 45s", paused)

    def test_without_a_cgroup_the_scan_is_all_there_is(self):
        self.serve(config=f"include_cgroup = {self.group.top}")
        self.hook("prolog", MEMWATCH_SLURM_CGROUP=f"{self.group.path}/none")
        self.hook("epilog")
        self.assertIn("PERHAPS NOT WATCHED: this job was left to the scan", self.result())


class Harmlessness(SlurmCase):
    def test_what_has_the_name_of_the_file_is_left_alone(self):
        self.folder_of(USER, self.results)
        precious = self.work / "precious"
        for file in precious, self.results / "n1.txt":
            file.write_text("mine")
            os.chown(file, USER, USER)
        (self.results / "n1.2.txt").symlink_to(precious)
        (self.results / "n1.3.txt").symlink_to(self.work / "absent")
        os.mkfifo(self.results / "n1.4.txt")
        self.hook("epilog")
        self.assertIn("job 42 on n1", self.result("n1.5.txt"))
        self.assertEqual((precious.read_text(), self.result()), ("mine", "mine"))
        self.assertFalse((self.work / "absent").exists())

    def test_an_unfit_folder_gives_way_to_the_home(self):
        home = self.folder_of(USER, self.scratch / "home")
        self.stand_in("getent", f"echo user:x:{USER}:{USER}::{home}:")
        linked = self.folder_of(USER, self.work / "linked")
        (self.work / "memwatch-1").symlink_to(linked)
        folders = [linked, self.folder_of(OTHER, self.work / "memwatch-2", 0o777),
                   self.folder_of(USER, self.work / "memwatch-3", 0o750)]
        for job in 1, 2, 3:
            self.hook("epilog", SLURM_JOB_ID=job)
        self.hook("epilog", SLURM_JOB_ID=4, SLURM_JOB_WORK_DIR=self.scratch)
        self.assertEqual([os.listdir(folder) for folder in folders], [[], [], []])
        self.assertEqual(sorted(path.parent.name for path in home.glob("*/n1.txt")),
                         [f"memwatch-{job}" for job in (1, 2, 3, 4)])

    def test_with_no_place_to_write_the_log_says_so(self):
        self.hook("epilog", SLURM_JOB_WORK_DIR=self.scratch / "absent")
        self.assertIn("cannot leave its findings", self.syslog.read_text())
        for name in "prolog", "epilog":
            self.hook(name, SLURM_JOB_ID="", SLURM_JOB_UID="")
        self.assertEqual((os.listdir(self.work), (self.scratch / "notes").exists()), ([], False))

    def test_a_command_that_hangs_is_ended(self):
        pids = self.scratch / "pids"
        pids.touch()
        pids.chmod(0o666)
        self.stand_in("memwatchctl", f"trap '' TERM; echo $$ >>{pids}; exec sleep 1000")
        self.hook("prolog", MEMWATCH_SLURM_TIMEOUT=1)
        self.hook("epilog", MEMWATCH_SLURM_TIMEOUT=5)
        self.assertIn("NOT WATCHED at its start: memwatchd did not answer in time", self.result())
        self.assertIn("NO RESULT", self.result())
        wait_until(lambda: not any(read_or_nothing(Path("/proc", pid, "cmdline")) for pid in pids.read_text().split()))
