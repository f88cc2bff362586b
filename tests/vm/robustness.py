# SPDX-License-Identifier: GPL-2.0-only
"""Random calls on the device, and unloading under the service. tests/vm/stress has the long forms."""

import json

import build
from case import PARAMETERS, wait_until
from service import read_stats, wait_for_stats

GONE = "the module is gone; publishing over NETLINK_USERSOCK"
BACK = "publishing over the module's generic netlink family"


def call_at_random(guest, seed, sessions):
    """What guest/random_client.c counted."""
    counts = json.loads(guest.run(f"random_client {seed} {sessions}"))
    assert min(counts["accepted"] + counts["refused"]) and counts["records"], f"seed {seed} got nowhere: {counts}"
    assert guest.run(f"cat {PARAMETERS}/live_events; tail -n +2 /proc/memwatch") == "0\n", f"seed {seed} left events"
    return counts


def unload_under_service(guest, service):
    """The service scans through the module, and does so again afterwards."""
    logged = len(guest.run(f"cat {service}.log"))

    def expect(*lines, **stats):
        wait_for_stats(guest, pid=str(service), **stats)
        wait_until(lambda: all(line in guest.run(f"cat {service}.log")[logged:] for line in lines), f"{lines} in the log")

    wait_for_stats(guest, state="running", transport="module", netlink="generic")
    assert guest.attempt("rmmod memwatch")[0], "the module was unloaded while it sampled"
    guest.run("memwatchctl pause; rmmod memwatch; memwatchctl resume")
    other = "perf" if guest.attempt("ls /sys/kernel/btf/vmlinux")[0] else "bpf"
    expect(GONE, f"scanning through {other}", state="running", transport=other, netlink="usersock")
    samples = read_stats(guest)["samples"]
    wait_until(lambda: guest.run("player 4 0") and read_stats(guest)["samples"] != samples, f"samples through {other}")

    # Netlink alone does not hold the module.
    guest.run("insmod /modules/memwatch.ko")
    expect(BACK, netlink="generic")
    guest.run("rmmod memwatch; insmod /modules/memwatch.ko; memwatchctl pause; memwatchctl resume")
    expect("scanning through module", state="running", transport="module", netlink="generic")


class RobustnessTests:
    @classmethod
    def programs(cls):
        return [*super().programs(), build.product() / "memwatchctl", build.product() / "memwatchd"]

    def test_random_calls(self):
        self.load("skylake")
        call_at_random(self.guest, seed=1, sessions=12)

    def test_unloading_under_the_service(self):
        self.load("skylake")
        unload_under_service(self.guest, self.start("memwatchd --state-dir state"))
