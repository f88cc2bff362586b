# SPDX-License-Identifier: GPL-2.0-only
"""memwatchd scanning a whole guest, with and without the module. guests_test.py picks the kernels."""

import json

import build
from case import wait_until

# As in findings.py, a guest's timing must not count.
SETTINGS = "budget = 100%\nbreakpoints = off"


def read_stats(guest, path="/run/memwatch/stats"):
    _, out, _ = guest.attempt(f"cat {path}")
    return dict(line.split(" ", 1) for line in out.decode().splitlines())


def wait_for_stats(guest, path="/run/memwatch/stats", **wanted):
    def reached():
        stats = read_stats(guest, path)
        return wanted.items() <= stats.items() and stats

    return wait_until(reached, f"{wanted} in {path}")


class ServiceTests:
    needs_both_cpus = True

    @classmethod
    def programs(cls):
        return [*super().programs(), build.product() / "memwatchd"]

    def start_service(self, **stats):
        self.guest.run(f"rm -rf /run/memwatch; echo '{SETTINGS}' >conf")
        service = self.start("memwatchd --config conf --state-dir state")
        wait_for_stats(self.guest, scan="on", **stats)
        return service

    def wait_for_event(self, watcher, event, target):
        def heard():
            lines = self.guest.run(f"cat {watcher}.log").split("\n")[:-1]
            return [e for e in map(json.loads, lines) if (e["event"], e["pid"]) == (event, target)]

        (found,) = wait_until(heard, f"{event} of process {target}")
        self.assertEqual((found["kind"], found["object"]["name"]), ("false_sharing", "traffic"))
        return found

    def start_and_hear(self, watcher):
        target = self.start("neighbours")
        self.wait_for_event(watcher, "open", target)
        return target

    def end_and_hear(self, watcher, target):
        """A snapshot would say `missed`, so the reason shows that the event itself came through."""
        self.kill(target)
        self.assertEqual(self.wait_for_event(watcher, "resolve", target)["reason"], "exited")

    def start_late_watcher(self, target):
        watcher = self.start("memwatchctl watch")
        self.wait_for_event(watcher, "open", target)
        return watcher

    def perf_events_of(self, pid):
        return self.guest.run(f"ls -l /proc/{pid}/fd; cat /proc/{pid}/maps").count("[perf_event]")

    def rings_of(self, pid):
        return self.guest.run(f"cat /proc/{pid}/maps").count("[perf_event]")

    def test_service_follows_the_module_in_and_out(self):
        self.start_service(transport="bpf", netlink="usersock")
        watcher = self.start("memwatchctl watch")
        target = self.start_and_hear(watcher)

        self.load()
        wait_for_stats(self.guest, netlink="generic")
        late = self.start_late_watcher(target)
        self.end_and_hear(watcher, target)
        self.wait_for_event(late, "resolve", target)

        self.guest.run("rmmod memwatch")
        wait_for_stats(self.guest, netlink="usersock")
        self.end_and_hear(late, self.start_and_hear(watcher))

    def test_service_scans_through_the_module_after_hotplug(self):
        self.load()
        self.assert_scan_survives_hotplug("module", "generic")

    def test_service_scans_through_bpf_after_hotplug(self):
        self.assert_scan_survives_hotplug("bpf", "usersock")

    def assert_scan_survives_hotplug(self, transport, netlink):
        """The finding takes a thread on each CPU, so the one that came back is being sampled."""
        service = self.start_service(transport=transport, netlink=netlink)
        rings = self.rings_of(service)
        self.set_online(1, False)
        wait_until(lambda: 0 < self.rings_of(service) < rings, "the scan to drop the CPU")
        self.set_online(1, True)
        watcher = self.start("memwatchctl watch")
        target = self.start_and_hear(watcher)
        # The file may have been written while the scan was starting anew for the CPU that came back.
        wait_for_stats(self.guest, f"/run/memwatch/{target}/stats", transport=transport)

    def test_service_has_one_set_of_counters_for_the_scan_and_its_targets(self):
        self.load("skylake")
        self.start_service(sampler="pebs", transport="module")
        counters = self.live_events()
        for _ in range(2):
            self.guest.run(f"memwatchctl attach {self.start_stopped('true')} --keep")
        wait_for_stats(self.guest, sampler="pebs", transport="bpf")
        self.assertLessEqual(self.live_events(), counters)

    def test_service_pause_releases_every_counter(self):
        self.load("skylake")
        service = self.start_service(sampler="pebs", transport="module")
        self.guest.run(f"memwatchctl attach {self.start('sleep 1000')} --keep --transport perf")
        counters = self.live_events()
        self.assertGreater(min(counters, self.perf_events_of(service)), 0)
        self.assertNotEqual(self.guest.attempt("rmmod memwatch")[0], 0)

        self.guest.run("memwatchctl pause; rmmod memwatch")
        self.assertEqual((self.live_events(), self.perf_events_of(service)), (0, 0))

        self.load()
        self.guest.run("memwatchctl resume")
        wait_for_stats(self.guest, state="running", sampler="pebs", transport="module", netlink="generic")
        self.assertEqual(self.live_events(), counters)
