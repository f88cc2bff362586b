# SPDX-License-Identifier: GPL-2.0-only
"""Tests that share a guest. Each starts and ends with no module loaded and no process left."""

import json
import time
import unittest

import build
import qemu

PARAMETERS = "/sys/module/emulated_pmu/parameters"


def wait_until(condition, what):
    deadline = time.monotonic() + qemu.PATIENCE
    pause = 0.05
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        # Asking takes the guest's time from what we are waiting for.
        time.sleep(pause)
        pause = min(1.2 * pause, 0.4)
    return result


class Script:
    """What guest/player.c says that it played."""

    def __init__(self, output):
        facts = json.loads(output)
        self.pid, self.line, self.threads = facts["pid"], facts["line"], facts["threads"]
        self.hitm = self.count("local_hitm", "remote_hitm", "locked_hitm", "cluster_hitm")
        self.loads = self.hitm + self.count("l3", "local_forward", "remote_forward")
        self.stores = self.count("stores")

    def count(self, *kinds):
        return sum(thread[kind] for thread in self.threads for kind in kinds)


class GuestCase(unittest.TestCase):
    kernel = None
    cpu = qemu.INTEL
    machine = qemu.ONE_SOCKET
    boot_options = ""
    guest = None

    @classmethod
    def programs(cls):
        return build.guest_programs()

    @classmethod
    def modules(cls):
        return [build.module(cls.kernel), build.pmu_module(cls.kernel)]

    @classmethod
    def boot(cls):
        cls.guest = qemu.Guest(cls.kernel, cls.programs(), cls.modules(), cls.cpu, cls.boot_options, cls.machine)

    @classmethod
    def tearDownClass(cls):
        if cls.guest:
            cls.guest.close()

    def __init__(self, name):
        super().__init__(name)
        test = getattr(self, name)
        setattr(self, name, lambda: qemu.despite_emulator_faults(lambda: self.run_in_guest(test)))

    def run_in_guest(self, test):
        if not (self.guest and self.guest.alive):
            self.boot()
        self.started = []
        try:
            test()
        finally:
            self.restore()

    def restore(self):
        """Unloading the PMU also shows that none of its events has leaked."""
        if not self.guest.alive:
            return
        self.kill(*self.started)
        status, _, err = self.guest.attempt(
            """echo 1 >/sys/devices/system/cpu/cpu1/online
            for module in memwatch emulated_accesses emulated_imc emulated_pmu; do
                if [ -e /sys/module/$module ]; then rmmod $module; fi
            done"""
        )
        if status:
            self.guest.fail(f"cannot unload: {err}")

    def load(self, model=None, module=True):
        lines = [f"insmod /modules/emulated_pmu.ko model={model}"] if model else []
        self.guest.run("\n".join(lines + ["insmod /modules/memwatch.ko"] * module))

    def start(self, command):
        self.started.append(self.guest.start(command))
        return self.started[-1]

    def start_stopped(self, script):
        """Starts a shell that runs the script once it gets SIGCONT."""
        pid = self.start(f"sh -c 'kill -STOP $$; {script}'")
        self.wait_for_stop(pid)
        return pid

    def wait_for_stop(self, pid):
        self.guest.run(f"until grep -q '^State:.T' /proc/{pid}/status; do test -e /proc/{pid}; done")

    def finish(self, pid, signal="0"):
        """Waits for the end of a process, and returns its output."""
        self.started.remove(pid)
        wait = f"while [ -e /proc/{pid} ]; do usleep 20000; done"
        return self.guest.run(f"kill -{signal} {pid} || true; {wait}; cat {pid}.log")

    def kill(self, *pids):
        for pid in pids:
            self.finish(pid, "KILL")

    def pmu_count(self, name):
        return int(self.guest.run(f"cat {PARAMETERS}/{name}"))

    def hold_counters(self, mask=0x3FF):
        """As the pinned events of another profiler would."""
        self.guest.run(f"echo {mask} >{PARAMETERS}/held_counters")

    def live_events(self):
        return self.pmu_count("live_events")

    def set_online(self, cpu, online):
        self.guest.run(f"echo {int(online)} >/sys/devices/system/cpu/cpu{cpu}/online")
