# SPDX-License-Identifier: GPL-2.0-only
"""Programs whose work can be counted, and the tools that watch them, each in a cgroup that can be frozen."""

import contextlib
import os
import pwd
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from support import cgroup, cli, workloads

from .common import CannotRun, install, install_server

POSTGRESQL = Path("/usr/lib/postgresql")


class Side(contextlib.ExitStack):
    """One copy of a load, with its watcher beside it. It counts the time for which it is not frozen."""

    def __init__(self):
        super().__init__()
        self.scratch = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.load = self.enter_context(cgroup.Temporary("load"))
        self.seconds = 0
        self.cpus = os.sched_getaffinity(0)

    def keep_to_one_cpu(self):
        """Otherwise a server's rate depends most on where the scheduler puts it and its client."""
        self.cpus = {max(self.cpus)}

    def start(self, command, watcher=False, user=None, **options):
        def prepare():
            if watcher:
                (self.load.top_directory / "cgroup.procs").write_text("0")
            else:
                self.load.enter()
            os.sched_setaffinity(0, self.cpus)
            if user:
                os.setgid(user.pw_gid)
                os.setuid(user.pw_uid)

        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options
        process = self.enter_context(subprocess.Popen([str(word) for word in command], text=True, preexec_fn=prepare, cwd=self.scratch, **options))
        self.callback(process.kill)
        return process

    def freeze(self, frozen, directory=None):
        ((directory or self.load.top_directory) / "cgroup.freeze").write_text(str(int(frozen)))

    def finish_client(self):
        """Its time is up, so it ends as soon as it runs. Returns its output."""
        self.freeze(False)
        output = self.client.communicate()[0]
        assert not self.client.returncode, output
        return output

    def run_for(self, seconds):
        start = time.monotonic()
        self.freeze(False)
        time.sleep(seconds)
        self.freeze(True)
        self.seconds += time.monotonic() - start


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def accepts(port):
    with socket.socket() as connection:
        return not connection.connect_ex(("127.0.0.1", port))


def number_in(output, pattern):
    found = re.search(pattern, output, re.M)
    assert found, output
    return float(found[1])


class Program:
    """A load has `serve`, which gives None or a server to `warm_up`; `client`, a command; and `work_done`, which ends that."""

    def __init__(self, program, name=None, **environment):
        self.program, self.name = program, name or program.name
        self.environment = [f"{key}={value}" for key, value in environment.items()]

    def serve(self, side):
        return None

    def client(self, side, seconds):
        return ["env", *self.environment, self.program, seconds]

    def work_done(self, side):
        return (time.monotonic() - side.started) * workloads.parse_rate(side.finish_client())


class Memcached:
    name = "memcached"

    def __init__(self):
        if not shutil.which("memcached"):
            install_server("memcached")
        install("libmemcached-tools")

    def serve(self, side):
        side.keep_to_one_cpu()
        return self.start(side)

    def start(self, side):
        side.port = free_port()
        server = side.start(["memcached", "-u", "nobody", "-l", "127.0.0.1", "-p", side.port, "-t", 2, "-m", 256])
        cli.wait_until(lambda: accepts(side.port))
        return server

    def client(self, side, seconds):
        settings = side.scratch / "load.conf"
        settings.write_text("key\n32 32 1\nvalue\n100 100 1\ncmd\n0 0.1\n1 0.9\n")
        return ["memcaslap", "-s", f"127.0.0.1:{side.port}", "-F", settings, "-B", "-T", 2, "-c", 16, "-t", f"{2 * seconds}s"]

    def ask(self, side, request):
        with socket.create_connection(("127.0.0.1", side.port)) as connection:
            connection.sendall(request + b"\r\nquit\r\n")
            return connection.makefile().read()

    def warm_up(self, side):
        side.start(self.client(side, 1)).communicate()
        self.ask(side, b"stats reset")

    def work_done(self, side):
        """The client does not keep to the clock when it is frozen, so the server is asked."""
        side.client.kill()
        side.freeze(False)
        stats = self.ask(side, b"stats")
        return sum(number_in(stats, rf"^STAT cmd_{command} (\d+)") for command in ("get", "set"))


class PostgreSQL:
    name = "postgresql"

    def __init__(self, scratch):
        if not any(POSTGRESQL.glob("*/bin/postgres")):
            install_server("postgresql")
        servers = sorted(POSTGRESQL.glob("*/bin/postgres"))
        if not servers:
            raise CannotRun("needs Debian's PostgreSQL server")
        self.tools, self.user, self.template = servers[-1].parent, pwd.getpwnam("nobody"), scratch / "database"
        with Side() as side:
            os.chown(side.scratch, self.user.pw_uid, -1)
            self.run(side, "initdb", "-D", "data", "-U", "bench", "--no-sync")
            server = self.start(side)
            self.run(side, "pgbench", *self.address(side), "-i", "-s", 4, "postgres")
            server.send_signal(signal.SIGINT)
            server.wait()
            shutil.copytree(side.scratch / "data", self.template)

    def run(self, side, tool, *arguments):
        process = side.start([self.tools / tool, *arguments], user=self.user)
        output = process.communicate()[0]
        assert not process.returncode, output
        return output

    def address(self, side):
        return ["-h", side.scratch, "-U", "bench"]

    def start(self, side):
        server = side.start([self.tools / "postgres", "-D", "data", "-k", side.scratch, "-h", "", "-F", "-c", "autovacuum=off"], user=self.user)
        cli.wait_until(lambda: not subprocess.run([self.tools / "pg_isready", "-q", *self.address(side), "-d", "postgres"]).returncode)
        return server

    def serve(self, side):
        side.keep_to_one_cpu()
        return self.start_on_copy(side)

    def start_on_copy(self, side):
        shutil.copytree(self.template, side.scratch / "data")
        subprocess.run(["chown", "-R", self.user.pw_name, side.scratch], check=True)
        return self.start(side)

    def client(self, side, seconds):
        return [self.tools / "pgbench", *self.address(side), "-n", "-S", "-M", "prepared", "-c", 4, "-j", 2, "-T", seconds, "postgres"]

    def warm_up(self, side):
        side.start(self.client(side, 2)).communicate()

    def work_done(self, side):
        return number_in(side.finish_client(), r"^number of transactions actually processed: (\d+)")


def nothing(side, pid):
    """A watcher starts on `pid`, and returns its process once it samples."""


def attach(side, pid, *options):
    ctl = side.start([workloads.CTL, "attach", pid, "--format", "json", "--output", "report.json", *options], watcher=True)
    cli.wait_until(lambda: cli.is_watching(ctl))
    return ctl


def scan(side, pid):
    """memwatchd with its defaults, but kept to the load's cgroup."""
    (side.scratch / "config").write_text(f"include_cgroup = {side.load.path}")
    places = ["--config", "config", "--run-dir", side.scratch / "run", "--state-dir", side.scratch / "state"]
    daemon = side.start([workloads.BUILD / "memwatchd", *places], watcher=True)
    assert any("is ready" in line for line in daemon.stdout)
    return daemon


def perf(side, pid):
    recorder = side.start(["perf", "record", "-F", 1000, "--user-regs", "--no-buildid", "--no-bpf-event", "-o", "perf.data", "-p", pid], watcher=True)
    cli.wait_until(lambda: cli.is_watching(recorder))
    return recorder
