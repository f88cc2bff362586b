# SPDX-License-Identifier: GPL-2.0-only
"""/dev/memwatch against what uapi/memwatch.h promises. guests_test.py picks the kernels."""

import collections
import errno
import select

from case import PARAMETERS, Script, wait_until
from client import (
    ALL, CGROUP, EVENTS, EXACT_IP, FAILED, HAS_ADDR, HAS_DATA_SRC, HAS_LATENCY, IBS_OP, LOADS, LOCAL_HITM,
    NO_COUNTER, NR_ROLES, OFFLINE, PEBS, PROCESS, REMOTE_HITM, RUNNING, STOPPED, STORES, TIMER, Client,
    IN_KERNEL, WITH_KERNEL, lost_in, samples_in,
)

PEBS_ROLES = (LOADS, STORES, LOCAL_HITM, REMOTE_HITM)
SMALL_RING = 4096
SNOOP_HITM = 0x10 << 19


class DeviceTests:
    def client(self, model="skylake"):
        self.load(model)
        client = Client(self.guest)
        self.started.append(client.pid)
        return client

    def play(self, rounds, cpus="0 1"):
        return Script(self.guest.run(f"player {rounds} {cpus}"))

    def assert_errors(self, client, command, good, changes):
        got = [(change, client.error(command, **good | change)) for change, _ in changes]
        self.assertEqual(got, changes)

    def assert_stores_arrive(self, client, cpus="0 1"):
        script = self.play(4, cpus)
        self.assertEqual([record.pid for record in client.read()], [script.pid] * script.stores)

    def pmu_type(self, name):
        return int(self.guest.run(f"cat /sys/bus/event_source/devices/{name}/type"))

    def proc_table(self):
        header, *rows = [line.split() for line in self.guest.run("cat /proc/memwatch").splitlines()]
        return [dict(zip(header, row, strict=True)) for row in rows]

    def assert_true_store_periods(self, records):
        truth = [int(period) for period in self.guest.run(f"cat {PARAMETERS}/store_periods").split(",")]
        self.assertGreater(len(set(truth)), 2)
        for record, period in zip(records, truth, strict=True):
            self.assertAlmostEqual(record.period, period, delta=0.004 * period, msg=(records, truth))

    def assert_released(self):
        wait_until(lambda: self.live_events() == 0, "the counters to be released")

    def test_pebs_records_are_what_was_played(self):
        client = self.client()
        client.record_all(PEBS_ROLES)
        script = self.play(12)
        client("stop")
        records = client.read()

        self.assertEqual({(record.size, record.pid) for record in records}, {(40, script.pid)})
        for index, thread in enumerate(script.threads):
            own = [record for record in records if record.tid == thread["tid"]]
            local, remote = thread["local_hitm"], thread["remote_hitm"]
            self.assertEqual(
                collections.Counter(record.type for record in own),
                {LOADS: local + remote + thread["l3"], STORES: thread["stores"], LOCAL_HITM: local, REMOTE_HITM: remote},
            )
            hitm = [record for record in own if record.data_src & SNOOP_HITM]
            facts = (thread["load_ip"], script.line + 4 * index, HAS_ADDR | HAS_LATENCY | HAS_DATA_SRC | EXACT_IP)
            self.assertEqual({(record.ip, record.addr, record.flags) for record in hitm}, {facts})
            self.assertEqual(collections.Counter(record.latency for record in hitm), {250: local, 400: remote})
            times = [record.time for record in own]
            self.assertEqual(times, sorted(times))

    def test_periods_are_random_and_can_be_changed(self):
        client = self.client()
        client.record_all([STORES], cpus=[0])
        for mean in (10000, 800000):
            client("set_period", cpu=0, role=STORES, period=mean, rate=20000)
            # A process for each sample keeps far below the rate.
            self.guest.run("for i in 1 2 3 4 5 6; do player 1 0; done")
            periods = [record.period for record in client.read()]
            self.assertGreater(len(set(periods)), 2)
            self.assertTrue(all(0.74 * mean < period < 1.26 * mean for period in periods), periods)

    def test_period_rises_to_keep_to_the_rate(self):
        client = self.client()
        client.record_all([STORES], cpus=[0], period=1000, rate=1)
        self.play(100, "0")
        self.assertGreater(client.stats(0, STORES)["period"], 2000)
        self.assertGreater(client.read()[-1].period, 2000)

    def test_period_falls_without_a_sample(self):
        client = self.client()
        client.record_all([STORES], cpus=[0], period=1000, rate=10)
        self.play(20, "0")
        wait_until(lambda: self.pmu_count("restarts"), "a restart")
        client.read()
        wait_until(lambda: client.stats(0, STORES)["period"] == 1000, "the period to fall")
        self.play(1, "0")
        self.assertEqual([record.period for record in client.read()], [1000])

    def test_pebs_period_is_that_of_the_interval_before(self):
        self.assert_true_pebs_periods(self.client())

    def test_pebs_period_where_the_driver_rearms_after_the_handler(self):
        client = self.client()
        self.guest.run(f"echo 1 >{PARAMETERS}/rearms_late")
        self.assert_true_pebs_periods(client)

    def assert_true_pebs_periods(self, client):
        client.record_all([STORES], cpus=[0])
        self.play(4, "0")
        client("stop")
        client("start")
        self.play(4, "0")
        client("set_period", cpu=0, role=STORES, period=800000, rate=20000)
        self.play(4, "0")
        self.assert_true_store_periods(client.read())

    def test_ibs_period_is_that_of_the_interval_before(self):
        client = self.client("zen4")
        client.record_all([IBS_OP], cpus=[0], pmu_type=self.pmu_type("ibs_op"))
        self.play(12, "0")
        self.assert_true_store_periods([record for record in client.read() if not record.flags & HAS_LATENCY])

    def test_counter_is_rearmed_after_a_collision(self):
        client = self.client()
        client.record_all([STORES])
        self.play(4, "0")
        before = client.read()
        self.guest.run(f"echo 1 >{PARAMETERS}/collide")
        self.play(2, "0")
        wait_until(lambda: self.pmu_count("restarts"), "a restart")
        self.play(4, "0")
        after = client.read()
        self.assertEqual(len(after), 4)
        self.assert_true_store_periods(before + after)
        # CPU 1 was silent too, but its counter was armed and must keep its count.
        self.assertEqual(self.pmu_count("restarts"), 1)

    def test_timer_records(self):
        client = self.client(model=None)
        target = self.start("neighbours")
        client.prepare([TIMER], wakeup_bytes=2048)
        client("add_target", kind=PROCESS, id=target)
        client("start")
        self.assertEqual(client("poll", timeout_ms=60000)["events"], select.POLLIN)
        client("stop")
        records = samples_in(client.read())
        self.assertEqual({(record.type, record.pid, record.flags) for record in records}, {(TIMER, target, 1)})
        ranges = [line.split()[0].split("-") for line in self.guest.run(f"grep r-x /proc/{target}/maps").splitlines()]
        for record in records:
            self.assertTrue(any(int(start, 16) <= record.ip < int(end, 16) for start, end in ranges), record)

    def test_timer_records_in_the_kernel(self):
        client = self.client(model=None)
        target = self.start("dd if=/dev/zero of=/dev/null bs=1M")
        client.prepare([TIMER], wakeup_bytes=2048, flags=WITH_KERNEL)
        client("add_target", kind=PROCESS, id=target)
        client("start")
        self.assertEqual(client("poll", timeout_ms=60000)["events"], select.POLLIN)
        client("stop")
        records = samples_in(client.read())
        self.assertEqual({(record.pid, record.size, record.flags, record.ip >> 63) for record in records if record.type == IN_KERNEL},
                         {(target, 224, 1, 1)})
        self.assertFalse([record for record in records if record.type == TIMER and record.ip >> 63])

    def test_ibs_keeps_only_user_loads_and_stores(self):
        client = self.client("zen4")
        client.record_all([IBS_OP], pmu_type=self.pmu_type("ibs_op"))
        script = self.play(12)
        client("stop")
        records = client.read()
        self.assertEqual(len(records), script.loads + script.stores)
        self.assertEqual(client.total("interrupts", [IBS_OP]), len(records) + script.count("arithmetic", "kernel"))
        self.assertEqual(sum(bool(record.data_src & SNOOP_HITM) for record in records), script.hitm)
        self.assertEqual([record.latency for record in records if not record.flags & HAS_LATENCY], [0] * script.stores)
        self.assertEqual({record.period % 16 for record in records}, {0})

    def test_errors_from_perf_are_passed_on(self):
        client = self.client("sapphire_rapids")
        client.prepare([], cpus=())
        self.assertEqual(client.error("add_event", role=LOADS, **EVENTS[LOADS]), "ENODATA")
        self.assertEqual(client.error("stats", role=LOADS), "ENOENT")
        self.assertEqual(client.error("add_event", role=LOADS, **EVENTS[LOADS] | {"pmu_type": 999}), "ENOENT")
        self.assertEqual(self.live_events(), 0)
        client("add_event", role=LOCAL_HITM, **EVENTS[LOCAL_HITM])

    def test_delivered_plus_lost_is_produced(self):
        roles = (LOADS, STORES)
        client = self.client()
        client.record_all(roles, ring_size=SMALL_RING)
        # The first run overflows the rings for certain; the second races with the reader.
        scripts = [self.play(50)]
        player = self.start("player 600 0 1")
        records = client.read(limit=3)
        while self.guest.attempt(f"test -s {player}.log")[0] and not self.guest.attempt(f"kill -0 {player}")[0]:
            for _ in range(5):
                records += client.read(limit=3)
        scripts.append(Script(self.finish(player)))
        client("stop")
        records += client.read()

        played = sum(script.loads + script.stores for script in scripts)
        self.assertGreater(lost_in(records), 0)
        self.assertEqual(len(samples_in(records)) + lost_in(records), played)
        self.assertEqual(client.total("produced", roles), played)
        self.assertEqual(client.total("lost", roles), lost_in(records))

    def test_stalled_reader_loses_samples_and_recovers(self):
        client = self.client()
        client.record_all([STORES], cpus=[0], ring_size=SMALL_RING)
        script = self.play(200, "0")
        client("stop")
        records = client.read()
        self.assertEqual(records[-1].count, script.stores - len(records[:-1]))
        client("start")
        self.assert_stores_arrive(client, "0")

    def test_poll(self):
        client = self.client()
        client.record_all([STORES], cpus=[0], wakeup_bytes=400)
        self.play(9, "0")
        self.assertEqual(client("poll")["events"], 0)
        player = self.start("player 1 0")
        self.assertEqual(client("poll", timeout_ms=60000)["events"], select.POLLIN)
        self.finish(player)
        client.read()
        self.play(1, "0")
        self.assertEqual(client("poll")["events"], 0)
        client("stop")
        self.assertEqual(client("poll")["events"], select.POLLIN)

    def test_scribbling_on_the_ring(self):
        client = self.client()
        client.record_all([STORES], cpus=[0], ring_size=SMALL_RING)
        played = 0
        for tail in ({}, {"tail": 1}, {"tail": 2**63}, {"tail": 2**64 - 1}, {"tail": SMALL_RING + 3}):
            client("scribble", **tail)
            played += self.play(120, "0").stores
            client("poll")
            client("stop")
            client("start")
        self.assertEqual(client.total("produced", [STORES]), played)
        self.assertGreater(client.total("lost", [STORES]), 0)
        client("close")
        self.assert_released()

    def test_only_root_may_open(self):
        client = self.client(model=None)
        self.assertEqual(self.guest.run("stat -c '%a %u' /dev/memwatch"), "600 0\n")
        client("setuid", uid=1000)
        self.assertEqual(client.error("open"), "EACCES")
        self.guest.run("chmod 666 /dev/memwatch")
        self.assertEqual(client.error("open"), "EPERM")

    def test_sessions_are_limited(self):
        client = self.client(model=None)
        self.assertEqual([client.error("open") for _ in range(17)], [None] * 16 + ["EBUSY"])
        client("close")
        client("open")

    def test_invalid_setup(self):
        client = self.client(model=None)
        client("open")
        self.assertEqual(client.error("start"), "EINVAL")
        self.assertEqual(client.error("add_event", role=TIMER, **EVENTS[TIMER]), "EINVAL")
        self.assertEqual(client.error("ioctl", nr=99), "ENOTTY")
        self.assertEqual(client.error("ioctl", nr=0, argument=8), "EFAULT")
        self.assert_errors(client, "setup", {"ring_size": 4096, "wakeup_bytes": 64}, [
            ({"size": 0}, "EINVAL"),
            ({"size": 16}, "EINVAL"),
            ({"size": 32, "excess": 1}, "E2BIG"),
            ({"version": 2}, "EPROTO"),
            ({"ring_size": 0}, "EINVAL"),
            ({"ring_size": 2048}, "EINVAL"),
            ({"ring_size": 3 << 12}, "EINVAL"),
            ({"ring_size": 1 << 25}, "EINVAL"),
            ({"wakeup_bytes": 0}, "EINVAL"),
            ({"wakeup_bytes": 2049}, "EINVAL"),
            ({"reserved": 1}, "EINVAL"),
            ({"size": 32}, None),
            ({}, "EBUSY"),
        ])
        self.assertEqual([client.error(command, argument=1) for command in ("start", "stop")], ["EINVAL"] * 2)

    def test_invalid_events(self):
        client = self.client()
        client.prepare([], cpus=())
        self.assert_errors(client, "add_event", {"role": LOADS} | EVENTS[LOADS], [
            ({"cpu": 2}, "ENODEV"),
            ({"cpu": 2**32 - 1}, "ENODEV"),
            ({"role": NR_ROLES}, "EINVAL"),
            ({"pmu_type": 2}, "EINVAL"),
            ({"config1": 4096}, "EINVAL"),
            ({"role": STORES, "config": EVENTS[STORES]["config"]}, "EINVAL"),
            ({"period": 15}, "EINVAL"),
            ({"period": 2**30 + 1}, "EINVAL"),
            ({"rate": 0}, "EINVAL"),
            ({"rate": 20001}, "EINVAL"),
            ({"reserved": 1}, "EINVAL"),
            ({"flags": WITH_KERNEL}, "EINVAL"),
            ({"role": IBS_OP, "config1": 0, "period": 4097}, "EINVAL"),
            ({}, None),
            ({}, "EEXIST"),
        ])
        self.assert_errors(client, "add_event", {"role": TIMER} | EVENTS[TIMER], [
            ({field: 4}, "EINVAL") for field in ("pmu_type", "config", "config1", "period", "rate", "flags")
        ])
        self.assert_errors(client, "set_period", {"role": LOADS, "period": 5000, "rate": 100}, [
            ({"role": STORES}, "ENOENT"),
            ({"cpu": 1}, "ENOENT"),
            ({"period": 0}, "EINVAL"),
            ({"rate": 0}, "EINVAL"),
            ({"reserved": 1}, "EINVAL"),
        ])
        self.assert_errors(client, "stats", {"role": LOADS}, [({"cpu": 1}, "ENOENT"), ({"reserved": 1}, "EINVAL")])
        for command, fields in (("stats", {}), ("set_period", {"period": 5000, "rate": 100})):
            for wild in ({"cpu": 2**31}, {"role": 2**31}):
                self.assertIn(client.error(command, **fields | wild), ("EINVAL", "ENOENT", "ENODEV"))
        self.assert_errors(client, "map", {}, [
            ({"cpu": 1}, "ENOENT"),
            ({"cpu": 2**32}, "ENOENT"),
            ({"length": 4096}, "EINVAL"),
            ({"length": 1 << 20}, "EINVAL"),
            ({"flags": 2}, "EINVAL"),
        ])
        self.assertEqual(self.live_events(), 1)

    def test_invalid_targets(self):
        client = self.client(model=None)
        client.prepare([], cpus=())
        self.assert_errors(client, "add_target", {}, [
            ({"kind": 0}, "EINVAL"),
            ({"kind": ALL + 1}, "EINVAL"),
            ({"kind": ALL, "id": 1}, "EINVAL"),
            ({"kind": ALL, "reserved": 1}, "EINVAL"),
            ({"kind": PROCESS, "id": -1}, "EINVAL"),
            ({"kind": PROCESS, "id": 30000}, "ESRCH"),
            ({"kind": CGROUP, "id": 0}, "EBADF"),
            ({"kind": CGROUP, "id": 999}, "EBADF"),
        ])
        self.assertEqual(client.error("remove_target", kind=PROCESS, id=client.pid), "ENOENT")

    def test_close_releases_every_counter(self):
        client = self.client()
        client.record_all(PEBS_ROLES)
        self.assertEqual(self.live_events(), 8)
        script = self.play(1)
        child = client("fork")
        self.started.append(child["child"])
        self.guest.run(f": >{child['child']}.log")
        self.assertEqual(child["child_errno"], errno.EPERM)
        # Neither the mappings nor the child's copy of the file may keep the session going.
        client("close")
        self.assert_released()
        self.assertEqual({record.pid for record in client.read()}, {script.pid})

    def test_death_releases_every_counter(self):
        client = self.client()
        client.record_all((*PEBS_ROLES, TIMER), ring_size=SMALL_RING)
        self.start("player 1000000 0 1")
        client("poll", timeout_ms=60000)
        self.assertEqual(self.live_events(), 8)
        self.assertNotEqual(self.guest.attempt("rmmod memwatch")[0], 0)
        self.kill(client.pid)
        self.assert_released()

    def test_process_filter(self):
        client = self.client()
        target = self.start_stopped('player 3 0 1; sh -c "player 4 0 1; true"; exec player 5 0 1')
        client.prepare([STORES])
        client("start")
        self.play(2)
        client("add_target", kind=PROCESS, id=target)
        self.play(2)
        family = [Script(line) for line in self.finish(target, "CONT").splitlines()]
        self.play(2)
        self.assertEqual(len(family), 3)
        self.assertEqual(collections.Counter(record.pid for record in client.read()), {s.pid: s.stores for s in family})

    def test_removed_process_is_not_recorded(self):
        client = self.client()
        target = self.start_stopped("exec player 5 0 1")
        client.prepare([STORES])
        client("add_target", kind=PROCESS, id=target)
        client("start")
        client("remove_target", kind=PROCESS, id=target)
        script = Script(self.finish(target, "CONT"))
        self.assertEqual(client.total("interrupts", [STORES]), script.stores)
        self.assertEqual(client.read(), [])

    def test_cgroup_filter(self):
        client = self.client()
        self.guest.run("mkdir -p /sys/fs/cgroup/watched/below /sys/fs/cgroup/beside")

        def play_in(cgroup):
            return Script(self.guest.run(f"echo 0 >/sys/fs/cgroup/{cgroup}/cgroup.procs; player 3 0 1"))

        client.prepare([STORES])
        cgroup = client("open_cgroup")["fd"]
        client("add_target", kind=CGROUP, id=cgroup)
        self.assertEqual(client.error("add_target", kind=CGROUP, id=cgroup), "EBUSY")
        client("start")
        inside = [play_in("watched"), play_in("watched/below")]
        play_in("beside")
        client("remove_target", kind=CGROUP, id=cgroup)
        play_in("watched")
        self.assertEqual(collections.Counter(record.pid for record in client.read()), {s.pid: s.stores for s in inside})

    def test_deleted_cgroup_can_be_replaced(self):
        client = self.client()
        client.prepare([STORES])
        self.guest.run("mkdir -p /sys/fs/cgroup/watched/below")
        deleted = client("open_cgroup")["fd"]
        client("add_target", kind=CGROUP, id=deleted)
        self.guest.run("cd /sys/fs/cgroup; rmdir watched/below watched; mkdir watched")
        client("remove_target", kind=CGROUP, id=deleted)
        self.assertEqual(client.error("remove_target", kind=CGROUP, id=deleted), "ENOENT")
        self.assertEqual(client.error("add_target", kind=CGROUP, id=deleted), "ENOENT")
        client("add_target", kind=CGROUP, id=client("open_cgroup")["fd"])
        client("start")
        script = Script(self.guest.run("echo 0 >/sys/fs/cgroup/watched/cgroup.procs; player 3 0 1"))
        self.assertEqual([record.pid for record in client.read()], [script.pid] * script.stores)

    def test_cpu_hotplug(self):
        client = self.client()
        self.set_online(1, False)
        client.record_all([STORES])
        for _ in range(2):
            self.assertEqual([client.stats(cpu, STORES)["state"] for cpu in (0, 1)], [RUNNING, OFFLINE])
            self.assertEqual(self.live_events(), 1)
            self.assert_stores_arrive(client, "0")
            self.set_online(1, True)
            wait_until(lambda: client.stats(1, STORES)["state"] == RUNNING, "the event to come back")
            self.assert_stores_arrive(client)
            self.set_online(1, False)
        self.assertEqual(client.stats(1, STORES)["produced"], 8)

    def test_cpu_comes_online_and_refuses_its_event(self):
        client = self.client("sapphire_rapids")
        self.set_online(1, False)
        client.record_all([LOADS], cpus=[1])
        self.set_online(1, True)
        wait_until(lambda: client.stats(1, LOADS)["state"] == FAILED, "the failure")
        self.assertEqual(client.stats(1, LOADS)["error"], errno.ENODATA)

    def test_no_counter(self):
        client = self.client()
        self.hold_counters()
        client.record_all([STORES], cpus=[0])
        wait_until(lambda: client.stats(0, STORES)["state"] == NO_COUNTER, "the state")
        self.assertGreater(client.stats(0, STORES)["no_counter"], 0)
        self.hold_counters(0)
        wait_until(lambda: client.stats(0, STORES)["state"] == RUNNING, "another try")
        self.assert_stores_arrive(client, "0")

    def test_retries_leave_later_events_alone(self):
        client = self.client()
        client.record_all([LOADS], cpus=[0], config1=64)
        client.record_all([LOADS], cpus=[0], config1=30)
        client.record_all([STORES], cpus=[0])
        refusals = self.pmu_count("refusals")
        wait_until(lambda: self.pmu_count("refusals") > refusals, "a retry")
        self.assertEqual(
            [(row["state"], row["no_counter"]) for row in self.proc_table()],
            [("running", "0"), ("no_counter", "1"), ("running", "0")],
        )
        self.assert_stores_arrive(client, "0")

    def test_each_loss_of_the_counter_counts_once(self):
        client = self.client()
        client.record_all([STORES], cpus=[0])
        for losses, role in enumerate((LOCAL_HITM, REMOTE_HITM), 1):
            self.hold_counters()
            # A new event makes perf place the old ones again.
            client("add_event", role=role, **EVENTS[role])
            client("stop")
            self.hold_counters(0)
            client("start")
            stats = client.stats(0, STORES)
            self.assertEqual((stats["state"], stats["no_counter"]), (RUNNING, losses))

    def test_stop_stops(self):
        client = self.client()
        client.record_all([STORES])
        client("stop")
        self.play(3)
        self.assertEqual(client.stats(0, STORES)["state"], STOPPED)
        self.assertEqual(client.read(), [])

    def test_proc_file(self):
        client = self.client()
        self.assertEqual(self.proc_table(), [])
        client.record_all([STORES], ring_size=SMALL_RING)
        script = self.play(200, "1")
        lost = script.stores - len(samples_in(client.read()))
        columns = ("owner", "cpu", "role", "state", "produced", "lost", "throttles")
        self.assertEqual(
            [" ".join(row[column] for column in columns) for row in self.proc_table()],
            [f"{client.pid} 0 stores running 0 0 0", f"{client.pid} 1 stores running {script.stores} {lost} 0"],
        )
        client("close")
        self.assertEqual(self.proc_table(), [])


class EmulationTests:
    def test_nmis_arrive_while_the_other_cpu_restores_its_fpu(self):
        """This provokes the race in QEMU that pmu/pmu_samples.c describes."""
        self.load("skylake", module=False)
        self.start("taskset 2 fpu_restorer")
        self.assertEqual(Script(self.guest.run("player 40000 0")).stores, 40000)


class ProbeTests:
    """For kernels that have the probe PMUs, whose types validation cannot tell from a CPU's."""

    def test_probe_pmus_are_refused(self):
        client = self.client(model=None)
        client.prepare([], cpus=())
        for pmu in ("kprobe", "uprobe"):
            self.assert_errors(client, "add_event", PEBS | {"role": LOADS, "pmu_type": self.pmu_type(pmu)}, [
                ({"config1": 0}, "EINVAL"),
                ({"config1": 4095}, "EFAULT"),
                ({"config1": 4096}, "EINVAL"),
            ])
