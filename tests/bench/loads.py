# SPDX-License-Identifier: GPL-2.0-only
"""Programs whose work can be counted, and the tools that watch them, each in a cgroup that can be frozen."""

import contextlib
import ctypes
import fcntl
import math
import os
import pwd
import re
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from support import cgroup, cli, workloads

from .common import CannotRun, install, install_server, make_target

POSTGRESQL = Path("/usr/lib/postgresql")
NOBODY = pwd.getpwnam("nobody")
LIBC = ctypes.CDLL(None)
ADDR_NO_RANDOMIZE = 0x40000
SYS_PIDFD_GETFD = 438
PERF_ENABLE, PERF_DISABLE = 0x2400, 0x2401


def copy_events_of(process):
    """Our own descriptors of the process's perf events."""
    pidfd, copies = os.pidfd_open(process.pid), []
    for path in Path(f"/proc/{process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if "[perf_event]" in os.readlink(path):
                copies.append(LIBC.syscall(SYS_PIDFD_GETFD, pidfd, int(path.name), 0))
    os.close(pidfd)
    return [fd for fd in copies if fd >= 0]


def goes_on_counting(fd):
    with contextlib.suppress(OSError):
        return os.read(fd, 64)[:8] != os.read(fd, 64)[:8]
    return False


class Side(contextlib.ExitStack):
    """One copy of a load, with its watcher beside it. It counts the time for which it is not frozen."""

    def __init__(self):
        super().__init__()
        self.scratch = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.load = self.enter_context(cgroup.Temporary("load"))
        os.chown(self.scratch, NOBODY.pw_uid, -1)
        self.seconds = 0
        self.watcher, self.timers, self.goal = None, [], []
        self.callback(self.start_timers)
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
            # Random addresses would be one more difference between the two copies.
            LIBC.personality(ADDR_NO_RANDOMIZE)
            if user:
                os.setgid(user.pw_gid)
                os.setuid(user.pw_uid)

        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options
        process = self.enter_context(subprocess.Popen([str(word) for word in command], text=True, preexec_fn=prepare, cwd=self.scratch, **options))
        self.callback(process.kill)
        return process

    def freeze(self, frozen, directory=None):
        ((directory or self.load.top_directory) / "cgroup.freeze").write_text(str(int(frozen)))

    def stop_timers(self):
        """A frozen watcher's timers on the CPUs would go on, and slow the other side down as much."""
        for fd in copy_events_of(self.watcher) if self.watcher and self.watcher.poll() is None else []:
            if goes_on_counting(fd):
                fcntl.ioctl(fd, PERF_DISABLE)
                self.timers.append(fd)
            else:
                os.close(fd)

    def start_timers(self):
        while self.timers:
            fcntl.ioctl(self.timers[-1], PERF_ENABLE)
            os.close(self.timers.pop())

    def share(self, program):
        """The checkout may be closed to other users."""
        return shutil.copy(program, self.scratch)

    def finish_client(self):
        """Its time is up, so it ends as soon as it runs. Returns its output."""
        self.freeze(False)
        output = self.client.communicate()[0]
        assert not self.client.returncode, output
        return output

    def run_for(self, seconds):
        """Returns early, with True, once one of the files in `self.goal` has something to read."""
        self.start_timers()
        start = time.monotonic()
        self.freeze(False)
        arrived = select.select(self.goal, [], [], seconds)[0]
        self.freeze(True)
        self.seconds += time.monotonic() - start
        while "frozen 1" not in (self.load.top_directory / "cgroup.events").read_text():
            time.sleep(0.0002)
        self.stop_timers()
        return bool(arrived)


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
    """A load has `serve`, which gives None or a server; `warm_up`, which starts a first client; `client`, a command; and `work_done`, which ends that."""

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
        server = side.start(["memcached", "-l", "127.0.0.1", "-p", side.port, "-t", 2, "-m", 256], user=NOBODY)
        cli.wait_until(lambda: accepts(side.port))
        return server

    def client(self, side, seconds):
        self.ask(side, b"stats reset")
        settings = side.scratch / "load.conf"
        settings.write_text("key\n32 32 1\nvalue\n100 100 1\ncmd\n0 0.1\n1 0.9\n")
        return ["memcaslap", "-s", f"127.0.0.1:{side.port}", "-F", settings, "-B", "-T", 2, "-c", 16, "-t", f"{2 * seconds}s"]

    def ask(self, side, request):
        with socket.create_connection(("127.0.0.1", side.port)) as connection:
            connection.sendall(request + b"\r\nquit\r\n")
            return connection.makefile().read()

    def warm_up(self, side, seconds):
        return side.start(self.client(side, math.ceil(seconds / 2)))

    def work_done(self, side):
        """The client does not keep to the clock when it is frozen, so the server is asked."""
        side.client.kill()
        side.freeze(False)
        stats = self.ask(side, b"stats")
        return sum(number_in(stats, rf"^STAT cmd_{command} (\d+)") for command in ("get", "set"))


class Nginx:
    """With more connections, the rate depends most on how requests happen to bunch."""

    name = "nginx"
    SETTINGS = """daemon off; pid nginx.pid; worker_processes 1; events {{}}
        http {{ access_log off; keepalive_requests 1000000; server {{ listen 127.0.0.1:{port}; root .; }}
        client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t; }}"""

    def __init__(self):
        if not shutil.which("nginx"):
            install_server("nginx")
        install("wrk")

    def serve(self, side):
        side.keep_to_one_cpu()
        side.port = free_port()
        (side.scratch / "nginx.conf").write_text(self.SETTINGS.format(port=side.port))
        (side.scratch / "page").write_text("x" * 1000)
        server = side.start(["nginx", "-p", side.scratch, "-c", "nginx.conf", "-e", "stderr"], user=NOBODY)
        cli.wait_until(lambda: accepts(side.port))
        return server

    def client(self, side, seconds):
        return ["wrk", "-t", 1, "-c", 1, "-d", seconds, f"http://127.0.0.1:{side.port}/page"]

    def warm_up(self, side, seconds):
        return side.start(self.client(side, seconds))

    def work_done(self, side):
        output = side.finish_client()
        assert "Non-2xx" not in output, output
        return number_in(output, r"(\d+) requests in")


class Exchange:
    """With its defaults, two processes that pass a byte back and forth on one CPU."""

    name = "ping-pong"

    def __init__(self, **environment):
        make_target("exchange")
        self.environment = {key: str(value) for key, value in environment.items()}

    def serve(self, side):
        if not self.environment:
            side.keep_to_one_cpu()
        program = side.share(workloads.BUILD / "targets" / "exchange")
        side.server = side.start([program, "-"], user=NOBODY, stdin=subprocess.PIPE, env=self.environment)
        self.tell(side)
        return side.server

    def tell(self, side, byte="?"):
        """Returns the answers so far."""
        print(byte, end="", file=side.server.stdin, flush=True)
        return int(side.server.stdout.readline())

    def client(self, side, seconds):
        side.before = self.tell(side)
        return ["true"]

    def warm_up(self, side, seconds):
        return side.start(["sleep", seconds])

    def work_done(self, side):
        side.freeze(False)
        return self.tell(side) - side.before


class PostgreSQL:
    name = "postgresql"

    def __init__(self, scratch):
        if not any(POSTGRESQL.glob("*/bin/postgres")):
            install_server("postgresql")
        servers = sorted(POSTGRESQL.glob("*/bin/postgres"))
        if not servers:
            raise CannotRun("needs Debian's PostgreSQL server")
        self.tools, self.user, self.template = servers[-1].parent, NOBODY, scratch / "database"
        with Side() as side:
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

    def warm_up(self, side, seconds):
        return side.start(self.client(side, seconds))

    def work_done(self, side):
        return number_in(side.finish_client(), r"^number of transactions actually processed: (\d+)")


def nothing(side, pid):
    """A watcher starts on `pid`, and returns its process once it samples."""


def attach(side, pid, *options, user=None):
    command = [side.share(workloads.CTL), "attach", pid, "--format", "json", "--output", "report.json", *options]
    ctl = side.start(command, watcher=True, user=user)
    cli.wait_until(lambda: cli.is_watching(ctl))
    return ctl


def attach_as_user(side, pid):
    return attach(side, pid, user=NOBODY)


def scan(side, pid):
    """memwatchd with its defaults, but kept to the load's cgroup."""
    (side.scratch / "config").write_text(f"include_cgroup = {side.load.path}")
    places = ["--config", "config", "--run-dir", side.scratch / "run", "--state-dir", side.scratch / "state"]
    daemon = side.start([workloads.BUILD / "memwatchd", *places], watcher=True)
    assert any("is ready" in line for line in daemon.stdout)
    return daemon


def perf(side, pid):
    pid = ",".join([str(pid), *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()])
    recorder = side.start(["perf", "record", "-F", 1000, "--user-regs", "--no-buildid", "--no-bpf-event", "-o", "perf.data", "-p", pid], watcher=True)
    cli.wait_until(lambda: cli.is_watching(recorder))
    return recorder
