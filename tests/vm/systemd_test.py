# SPDX-License-Identifier: GPL-2.0-only
"""The installed packages under systemd. The module is built here; tests/vm/dkms has DKMS do it."""

import json
import re

import build
import system
from case import GuestCase, wait_until
from relay import BEGIN, END, RESOLVE
from service import read_stats, wait_for_stats
from system import AS_USER, Subscriber

CONFIG = "/etc/memwatch/memwatchd.conf"
SOURCE_PATH = build.HERE / "guest" / "neighbours.c"
SOURCE = SOURCE_PATH.read_text().splitlines()
SITES = {
    (f"count_{name}", SOURCE.index(f"\tCOUNT_FOREVER(traffic.{name});") + 1) for name in ("sent", "received")
}


def sites_of(finding):
    return {(access["function"], access["line"]) for access in finding["accesses"]}


class Systemd(GuestCase):
    needs_both_cpus = True

    @classmethod
    def boot(cls):
        cls.guest = system.boot([build.module("6.1")])
        cls.guest.run(f"mkdir /lib/modules/$(uname -r) -p; dpkg -i /packages/*.deb; cp {CONFIG} shipped.conf")
        cls.after_install = cls.guest.run("systemctl show memwatchd -p ActiveState -p UnitFileState")
        cls.stats_after_install = read_stats(cls.guest)
        cls.guest.run("systemctl stop memwatchd; cp /modules/memwatch.ko /lib/modules/$(uname -r); depmod")

    def restore(self):
        if self.guest.alive:
            self.guest.run(f"systemctl stop memwatchd; cp shipped.conf {CONFIG}")
        super().restore()

    def start_service(self, settings=""):
        self.guest.run(f"echo '{settings}' >>{CONFIG}; systemctl start memwatchd")

    def start_private_workload(self, directory):
        """As a user, from a file that only they can read."""
        self.guest.run(f"install -d -o 1000 -m 700 {directory}; install -o 1000 -m 700 /usr/local/bin/neighbours {directory}")
        return self.start(f"{AS_USER} {directory}/neighbours")

    def property(self, name):
        return self.guest.run(f"systemctl show memwatchd --value -p {name}").strip()

    def test_installing_starts_it_without_a_module(self):
        self.assertEqual(set(self.after_install.split()), {"ActiveState=active", "UnitFileState=enabled"})
        stats = self.stats_after_install
        self.assertEqual((stats["scan"], stats["transport"], stats["netlink"]), ("on", "bpf", "usersock"))
        self.assertIn("added", self.guest.run("dkms status memwatch"))

    def test_finding_arrives_over_generic_netlink(self):
        # Emulated, a window costs a third of the default burst, and waking up costs all that is earned.
        self.start_service("budget = 100%")
        wait_for_stats(self.guest, transport="module", netlink="generic")
        subscriber = Subscriber(self.guest)
        self.started.append(subscriber.pid)
        self.assertEqual([message["event"] for message in subscriber.snapshot][-2:], [BEGIN, END])

        opened, _ = subscriber.time_finding(lambda: self.start_private_workload("/home/user"))
        finding = json.loads(opened["json"])
        self.assertEqual((opened["kind"], opened["process"]), ("false_sharing", "neighbours"))
        self.assertEqual((opened["id"], finding["object"]["name"]), (int(finding["id"], 16), "traffic"))
        self.assertEqual(sites_of(finding), SITES)

        client = re.search(r"```python\n(.*?)```", (build.ROOT / "docs/service.md").read_text(), re.S)[1]
        self.guest.run(f"cat >client.py <<'END'\n{client}END")
        self.guest.run(f"renice 19 $(ls /proc/{opened['pid']}/task)")
        reader = self.start("python3 client.py")
        event, text = wait_until(lambda: self.guest.run(f"head -n 1 {reader}.log"), "the manual's client").split(" ", 1)
        self.assertEqual((event, json.loads(text)["id"]), ("current", finding["id"]))

        self.kill(opened["pid"])
        resolved = subscriber.read_until(event=RESOLVE)[-1]
        self.assertEqual((resolved["id"], resolved["reason"]), (opened["id"], "exited"))

    def test_a_user_attaches_and_reads_their_stats(self):
        self.start_service("scan = off\nbreakpoints = off")
        target = self.start_private_workload("/tmp/user")
        path = f"/run/memwatch/{target}/stats"
        self.assertEqual(self.guest.run("cat /proc/sys/kernel/perf_event_paranoid"), "3\n")
        ctl = self.start(f"{AS_USER} memwatchctl attach {target} --budget 10 --format json -o /tmp/user/report")
        wait_for_stats(self.guest, path, findings="1")

        self.assertIn("finding.0.object traffic\n", self.guest.run(f"{AS_USER} cat {path}"))
        self.assertIn("Permission denied", self.guest.attempt(f"{AS_USER.replace('1000', '1001')} cat {path}")[2])
        self.finish(ctl, "TERM")
        report = json.loads(self.guest.run("cat /tmp/user/report"))
        self.assertIsNone(report["kernel"]["not_examined"])
        (finding,) = report["findings"]
        self.assertEqual(sites_of(finding), SITES)

    def test_it_reads_a_split_debug_file_a_jit_map_and_source(self):
        """Each is a file that only the target's user can read."""
        self.start_service("scan = off\nbreakpoints = off")
        self.assertEqual(self.property("RestrictSUIDSGID"), "yes")
        self.guest.run(f"mkdir -p {SOURCE_PATH.parent}; cat >{SOURCE_PATH} <<'END'\n{SOURCE_PATH.read_text()}END")
        self.guest.run(
            f"""chown 1000 {SOURCE_PATH}; chmod 600 {SOURCE_PATH}; install -d -o 1000 -m 700 /home/split
            install -o 1000 -m 700 /usr/local/bin/split /usr/local/bin/split.debug /home/split"""
        )
        target = self.start(f"{AS_USER} sh -c 'umask 077; JIT=1 exec /home/split/split'")
        self.guest.run(f"until [ -s /tmp/perf-{target}.map ]; do usleep 20000; done")
        ctl = self.start(f"{AS_USER} memwatchctl attach {target} --budget 10 --format json -o /home/split/report")
        wait_for_stats(self.guest, f"/run/memwatch/{target}/stats", findings="1")
        self.finish(ctl, "TERM")

        (finding,) = json.loads(self.guest.run("cat /home/split/report"))["findings"]
        compiled = [access for access in finding["accesses"] if access["module"]]
        found = {
            "field": {access["field"] for access in compiled},
            "source": {access["source"] for access in compiled},
            "generated": {access["function"] for access in finding["accesses"] if not access["module"]},
        }
        self.assertEqual(
            found,
            {
                "field": {"traffic.sent"},
                "source": {"COUNT_FOREVER(traffic.sent);"},
                "generated": {"Traffic::receive()"},
            },
        )

    def test_reload(self):
        self.start_service()
        pid = wait_for_stats(self.guest, scan="on")["pid"]
        self.guest.run(f"printf 'scan = off\\nlisten = 127.0.0.1:9847\\n' >{CONFIG}; systemctl reload memwatchd")
        wait_for_stats(self.guest, scan="off", pid=pid)
        fetch = "exec 3<>/dev/tcp/127.0.0.1/9847; printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3"
        self.assertIn("# TYPE memwatch_", self.guest.run(f'bash -c "{fetch}"'))

        self.assertNotEqual(self.guest.attempt(f"echo 'scan = maybe' >{CONFIG}; systemctl reload memwatchd")[0], 0)
        self.assertEqual((self.property("ActiveState"), self.property("MainPID")), ("active", pid))

    def test_sigkill_keeps_targets_and_a_pause(self):
        def kill_service():
            old = read_stats(self.guest)["pid"]
            self.guest.run(f"kill -KILL {old}")
            wait_until(lambda: read_stats(self.guest).get("pid", old) != old, "systemd to restart the service")
            return read_stats(self.guest)

        self.start_service("scan = off\nbreakpoints = off")
        target = self.start_stopped("exec neighbours")
        self.guest.run(f"memwatchctl attach {target} --keep --budget 100")
        kill_service()
        self.guest.run(f"kill -CONT {target}")
        wait_for_stats(self.guest, f"/run/memwatch/{target}/stats", watched_by="keep", findings="1")

        self.kill(target)
        self.guest.run("memwatchctl pause")
        self.assertEqual(kill_service()["state"], "paused")
        self.assertEqual(self.property("NRestarts"), "2")
