# SPDX-License-Identifier: GPL-2.0-only
"""Each mistake or abuse gets a refusal or a log line, and service to others goes on."""

import json
import os
import select
import signal
import socket
import struct
import subprocess
import urllib.error
import urllib.request

from support import machine
from support.cli import CONTENDED, CTL, PATIENCE
from support.service import AS_NOBODY, DAEMON, NOBODY, ServiceCase, free_port, needs_root, parse_stats, perf_events_of


class Starting(ServiceCase):
    def test_bad_command_lines(self):
        for arguments, phrase in [(["--bogus"], "'--bogus'"), (["--listen", "x"], "HOST:PORT"), (["extra"], "'extra'")]:
            self.assert_one_line(self.finish(self.start(DAEMON, "--no-scan", *arguments), 2), phrase, "--help")

    def test_second_daemon(self):
        self.serve()
        self.assert_one_line(self.finish(self.start(*self.daemon_command()), 1), "already running")
        self.assertEqual(parse_stats(self.ctl("stats")[0])["pid"], str(self.daemon.pid))

    def test_port_in_use(self):
        self.config.touch()
        with socket.create_server(("127.0.0.1", 0)) as taken:
            command = self.daemon_command("--listen", f"127.0.0.1:{taken.getsockname()[1]}")
            self.assert_one_line(self.finish(self.start(*command), 1), "already in use")

    def test_damaged_state_is_set_aside(self):
        self.state_dir.mkdir()
        (self.state_dir / "kept.json").write_text('{"version": 1, "targ')
        self.serve()
        self.assertEqual((self.state_dir / "kept.json.bad").read_text(), '{"version": 1, "targ')

    def test_commands_that_need_a_service(self):
        for command in (["stats"], ["pause"], ["detach", os.getpid()], ["attach", os.getpid(), "--keep"]):
            self.assert_one_line(self.ctl(*command, status=1), "systemctl start memwatchd")


class Config(ServiceCase):
    def check(self, text, status=0):
        self.config.write_bytes(text)
        return self.finish(self.start(DAEMON, "--check", "--config", self.config), status)

    def test_the_shipped_file_shows_the_defaults(self):
        shipped = (CTL.parents[2] / "daemon" / "memwatchd.conf").read_bytes()
        uncommented = b"\n".join(line[1:] for line in shipped.splitlines() if line[1:2].isalpha())
        self.assertEqual(self.check(shipped), self.check(b""))
        self.assertEqual(self.check(uncommented), self.check(b""))
        for line in self.check(b"")[0].splitlines():
            self.assertIn(line.encode(), uncommented)

    def test_as_people_type_it(self):
        clean = self.check(b"budget = 0.5%\nscan = off\nexclude_name = a\nexclude_name = b c\n")
        self.assertIn("budget = 0.5%\n", clean[0])
        for text in [
            b"\xef\xbb\xbfbudget = 0.5%\r\nscan = off\r\nexclude_name = a, b c\r\n",
            "budget\xa0=\xa00.5%\nscan = off\nexclude_name = a,\xa0b c\n".encode(),
            b"budget = 0.5%" + b" " * 300 + b"\rscan = off\r\xef\xbb\xbfexclude_name = a, b c\r",
            b"[memwatchd]\n  Budget=.5 # half\n\tscan: No ; why\nexclude_name = 'a', \"b c\",",
        ]:
            self.assertEqual(self.check(text), clean)

    def test_a_bad_line_is_named(self):
        for line, phrase in [
            (b"bugdet = 1", "'bugdet'"),
            (b"budget = 0,5", "'0,5'; write a point"),
            (b"resolve_rounds = 1.000", "nothing between thousands"),
            ("exclude_name = “java”".encode(), "quotation mark"),
            (b'exclude_name = "java', "quotation mark"),
            ("# café".encode("cp1252"), "UTF-8"),
            (b"budget = 1000", "from 0.01% to 100%"),
            (b"round = nan", "'nan'"),
            (b"breakpoints = maybe", "on or off"),
            (b"scan = off", "already set on line 1"),
            (b"just words", "name = value"),
            (b"include_cgroup = system.slice", "start with /"),
            (b"listen = 9847", "HOST:PORT"),
            (b"pod_log_dir = pods", "starts with /, or off"),
            (b"exclude_name = " + b"x" * 1000, "characters"),
            ("budget = 1".encode("utf-16"), "UTF-8"),
        ]:
            with self.subTest(line):
                self.assert_one_line(self.check(b"scan = on\n" + line, 1), "line 2", phrase)

    def test_reload_keeps_the_old_settings_after_a_bad_line(self):
        port = free_port()
        self.serve(config=f"listen = 127.0.0.1:{port}")
        self.config.write_text("listen = off\nbudget = lots")
        self.daemon.send_signal(signal.SIGHUP)
        self.wait_for_log("line 2")
        socket.create_connection(("127.0.0.1", port)).close()
        self.config.write_text("listen = off")
        self.daemon.send_signal(signal.SIGHUP)
        self.wait_for_log("reloaded")
        self.assertRaises(ConnectionRefusedError, socket.create_connection, ("127.0.0.1", port))


class ClientCase(ServiceCase):
    def connect(self):
        client = self.enterContext(socket.socket(socket.AF_UNIX))
        # With a timeout, it would not wait for room in the backlog.
        client.connect(str(self.run_dir / "control"))
        client.settimeout(PATIENCE)
        return client

    def refusal(self, client):
        return json.loads(client.recv(4096))["error"]


class Clients(ClientCase):
    def test_garbage_oversized_and_stalled(self):
        self.serve()
        stalled = self.connect()
        stalled.send(b'{"command": ')
        request = {"version": 4, "own_pid": os.getpid(), "command": "attach"}
        for data, phrase in [
            (b"\xff\x00garbage\n", "not a JSON object"),
            (b"[1]\n", "not a JSON object"),
            (b'{"a":' * 33 + b"1" + b"}" * 33 + b"\n", "more than 32 deep"),
            (b" " * 8190 + b"{}\n", "longer than 8192 bytes"),
            (b" " * 8189 + b"{}\n", "different versions"),
            (request | {"version": 2}, "different versions"),
            (request | {"version": 99}, "different versions"),
            (request | {"command": "\033[2J"}, "'?[2J'"),
            (request | {"pid": "me"}, "malformed"),
            (request | {"budget": "all"}, "bad options"),
            (request | {"command": "history", "since": 2, "until": 1}, "bad period"),
            (request | {"command": "stats", "pid": 1 << 40}, "no such process"),
        ]:
            with self.subTest(phrase):
                client = self.connect()
                client.send(data if isinstance(data, bytes) else json.dumps(data).encode() + b"\n")
                self.assertIn(phrase, self.refusal(client))
        self.assertIn("state running", self.ctl("stats")[0])
        self.assertIn("within 5 s", self.refusal(stalled))
        self.assertIn("refused a client", self.log.read_text())

    def test_http(self):
        port = free_port()
        self.serve("--listen", f"127.0.0.1:{port}")
        self.enterContext(socket.create_connection(("127.0.0.1", port))).send(b"GET /met")
        with socket.create_connection(("127.0.0.1", port), PATIENCE) as garbage:
            garbage.send(b"GET /" + b"\xff" * 50000)
            self.assertRegex(garbage.recv(100), b"^HTTP/1.1 4")
        fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        with self.assertRaisesRegex(urllib.error.HTTPError, "404"):
            fetch(f"http://127.0.0.1:{port}/../stats")
        with self.assertRaisesRegex(urllib.error.HTTPError, "405"):
            fetch(f"http://127.0.0.1:{port}/metrics", b"")
        self.assertIn(b"memwatch_build_info", fetch(f"http://127.0.0.1:{port}/metrics").read())


@needs_root
class Limits(ClientCase):
    def connect_as(self, uid):
        os.seteuid(uid)
        try:
            return self.connect()
        finally:
            os.seteuid(0)

    def keep_as(self, uid, target):
        """Gives the refusal, or None."""
        options = {"keep": True, "budget": 0.01, "sampler": "auto", "transport": "auto"}
        with self.connect_as(uid) as client:
            client.send(json.dumps({"version": 4, "own_pid": os.getpid(), "command": "attach", "pid": target.pid} | options).encode() + b"\n")
            return json.loads(client.recv(4096)).get("error")

    def start_as(self, uid):
        return self.start("sleep", 300, user=uid, group=0, extra_groups=[], stdout=None, stderr=None)

    def test_clients(self):
        self.serve()
        for uid in [0] * 256 + [NOBODY] * 32:
            self.connect_as(uid)
        self.assertIn("32 connections from each user", self.refusal(self.connect_as(NOBODY)))
        for number in range(224):
            last = self.connect_as(NOBODY - 1 - number // 32)
        self.assertIn("256 from all", self.refusal(self.connect_as(NOBODY - 8)))
        self.assertIn("512 connections", self.refusal(self.connect()))
        last.send(b"{}\n")
        self.assertIn("different versions", self.refusal(last))

    def test_targets(self):
        self.serve()
        # So that it takes them without sampling them.
        self.ctl("pause")
        for number in range(128):
            uid = NOBODY - number // 4 if number < 16 else 0
            last = self.start_as(uid)
            self.assertIsNone(self.keep_as(uid, last))
            if number == 3:
                self.assertIn("4 targets for each user", self.keep_as(uid, self.start_as(uid)))
                self.assertIn("10 times a second", "".join(self.keep_as(uid, last) or "" for _ in range(50)))
            if number == 15:
                self.assertIn("16 for all", self.keep_as(uid - 1, self.start_as(uid - 1)))
        self.assert_one_line(self.ctl("attach", self.start_as(0).pid, "--keep", status=1), "128 targets", "detach one")
        self.assertIsNone(self.keep_as(0, last))

    def test_a_users_budget(self):
        self.serve()
        target = self.start("sleep", 300, **AS_NOBODY)
        self.assert_one_line(self.ctl_as_nobody("attach", target.pid, "--keep", "--budget", 11, status=1), "at most 10%")

    def test_scrapers(self):
        port = free_port()
        self.serve("--listen", f"127.0.0.1:{port}")

        def connect(host):
            return self.enterContext(socket.create_connection(("127.0.0.1", port), PATIENCE, (f"127.0.0.{host}", 0)))

        idle = [connect(1) for _ in range(16)]
        self.assertEqual(connect(1).recv(1), b"")
        idle += [connect(2 + number // 16) for number in range(48)]
        waiting = connect(9)
        waiting.send(b"GET /metrics HTTP/1.0\r\n\r\n")
        self.assertEqual(select.select([waiting], [], [], 0.2)[0], [])
        idle[-1].close()
        self.assertIn(b" 200 ", waiting.recv(100))
        idle[0].send(b"GET /metrics HTTP/1.0\r\n\r\n")
        self.assertIn(b" 200 ", idle[0].recv(100))


@machine.needs_contention
@needs_root
class Surroundings(ServiceCase):
    def test_full_run_directory(self):
        self.run_dir.mkdir()
        mount = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k,mode=755", "run", self.run_dir], capture_output=True)
        if mount.returncode:
            self.skipTest(f"cannot mount a small file system: {mount.stderr}")
        self.addCleanup(subprocess.run, ["umount", self.run_dir], check=True)
        self.serve()
        self.subscribe()
        with (self.run_dir / "ballast").open("wb", buffering=0) as ballast:
            # Each file that cannot be replaced is removed, which makes room again.
            self.wait_for(lambda: self.fill(ballast) and "No space left" in self.log.read_text())
            target = self.keep()
            self.assertEqual(self.wait_for_event("open")["pid"], target.pid)
        (self.run_dir / "ballast").unlink()
        self.wait_for_finding(target)
        self.wait_for(self.metrics)

    @staticmethod
    def fill(file):
        try:
            file.write(bytes(1 << 20))
        except OSError:
            pass
        return True

    def forge(self, port, uid):
        """Sends a well-formed finding to one subscriber, which anyone may do."""

        def attribute(number, value):
            return struct.pack("HH", 4 + len(value), number) + value + bytes(-len(value) % 4)

        body = struct.pack("BBH", 1, 1, 0) + attribute(2, struct.pack("I", 1))
        body += attribute(6, bytes(self.run_dir) + b"\0") + attribute(7, struct.pack("Q", uid))
        body += attribute(14, b'{"kind": "false_sharing", "process": "from %d"}\0' % uid)

        def send():
            os.setuid(uid)
            with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_USERSOCK) as sender:
                for data in (b"short", struct.pack("IHHII", 16 + len(body), 0x6D77, 0, 0, 0) + body):
                    sender.sendto(data, (port, 0))

        subprocess.run("true", preexec_fn=send, check=True)

    def test_forged_netlink_sender(self):
        self.serve()
        watch = self.subscribe()
        self.forge(self.netlink_port_of(watch), NOBODY)
        self.assertIn(f"uid {NOBODY}", watch.stderr.readline())
        self.forge(self.netlink_port_of(watch), 0)
        self.assertEqual(self.wait_for_event("open")["process"], "from 0")


@machine.needs_contention
@needs_root
class Users(ServiceCase):
    def read_as_nobody(self, path):
        return subprocess.run(["cat", path], capture_output=True, text=True, **AS_NOBODY).stdout

    def test_own_process(self):
        self.serve()
        target = self.start(self.share(CONTENDED), 300, **AS_NOBODY)
        self.ctl_as_nobody("attach", target.pid, "--keep")
        self.wait_for_finding(target)
        self.assertIn("finding.0.line ", self.read_as_nobody(self.run_dir / str(target.pid) / "stats"))
        meddling = subprocess.run(["chmod", "u+w", self.run_dir / str(target.pid) / "stats"], capture_output=True, **AS_NOBODY)
        self.assertIn(b"not permitted", meddling.stderr)
        self.assertIn(f"finding.0.pid {target.pid}", self.ctl_as_nobody("stats")[0])
        self.assertIn("ccbench_independent.c", self.ctl_as_nobody("attach", target.pid, "--duration", 1)[0])
        self.ctl_as_nobody("detach", target.pid)

    def test_nothing_of_another_users_process(self):
        self.serve()
        target = self.keep()
        self.wait_for_finding(target)
        for command in (["attach"], ["attach", "--keep"], ["stats"], ["detach"]):
            self.assert_one_line(self.ctl_as_nobody(*command, target.pid, status=1), "no permission")
        for command in (["pause"], ["attach", "--cgroup", "/memwatch-test-absent", "--keep"], ["watch"]):
            self.assert_one_line(self.ctl_as_nobody(*command, status=1), "sudo")
        self.assertEqual(self.read_as_nobody(self.run_dir / str(target.pid) / "stats"), "")
        for text in (self.ctl_as_nobody("stats")[0], self.read_as_nobody(self.run_dir / "stats")):
            self.assertIn("findings 1\n", text)
            self.assertNotIn("ccbench", text)

    def test_a_target_that_becomes_privileged_is_closed_to_its_user(self):
        self.serve()
        privileged = self.share(CONTENDED)
        privileged.chmod(0o4755)
        if os.statvfs(privileged).f_flag & os.ST_NOSUID:
            self.skipTest("the temporary directory is mounted nosuid")
        target = self.start("sh", "-c", f"read go; exec {privileged} 2", stdin=-1, **AS_NOBODY)
        ctl = self.start(self.share(CTL), "attach", target.pid, "--format", "json", **AS_NOBODY)
        self.wait_for(lambda: self.stats()["watches"] == "1")
        self.finish(target)
        self.assertEqual(json.loads(self.finish(ctl)[0])["findings"], [])

    def test_users_can_be_shut_out(self):
        self.serve()
        target = self.start("sleep", 300, **AS_NOBODY)
        self.ctl_as_nobody("attach", target.pid, "--keep")
        self.config.write_text("allow_users = off")
        self.daemon.send_signal(signal.SIGHUP)
        self.wait_for(lambda: perf_events_of(self.daemon) == 0)
        self.assert_one_line(self.ctl_as_nobody("attach", target.pid, "--keep", status=1), "allow_users")

    def test_a_feeble_watch_does_not_hide_a_process_from_the_scan(self):
        group = self.make_cgroup()
        self.serve(config=f"include_cgroup = {group.top}")
        target = self.start(self.share(CONTENDED), 300, **AS_NOBODY)
        (group.directory / "cgroup.procs").write_text(str(target.pid))
        self.ctl_as_nobody("attach", target.pid, "--keep", "--budget", 0.01, "--no-breakpoints")
        self.subscribe()
        self.assertIn("watchpoint", self.wait_for_event("open")["evidence"])
