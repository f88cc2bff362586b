# SPDX-License-Identifier: GPL-2.0-only
"""Drives guest/client.c over the guest's spare port. The numbers are those of uapi/memwatch.h."""

import collections
import errno
import json

LOADS, STORES, LOCAL_HITM, REMOTE_HITM, IBS_OP, TIMER, NR_ROLES = range(7)
LOST, IN_KERNEL = 128, 129
WITH_KERNEL = 1
PROCESS, CGROUP, ALL = 1, 2, 3
STOPPED, RUNNING, OFFLINE, NO_COUNTER, FAILED = range(5)
HAS_ADDR, HAS_LATENCY, HAS_DATA_SRC, EXACT_IP = 1, 2, 4, 8

PEBS = {"pmu_type": 4, "period": 10000, "rate": 20000}
EVENTS = {
    LOADS: PEBS | {"config": 0x01CD, "config1": 30},
    STORES: PEBS | {"config": 0x82D0},
    LOCAL_HITM: PEBS | {"config": 0x04D2},
    REMOTE_HITM: PEBS | {"config": 0x04D3},
    IBS_OP: {"period": 65536, "rate": 20000},
    TIMER: {"period": 10_000_000},
}

Sample = collections.namedtuple(
    "Sample", "type size time pid tid ip period flags addr latency data_src", defaults=[None] * 3
)
Lost = collections.namedtuple("Lost", "type size time count")


def samples_in(records):
    return [record for record in records if record.type != LOST]


def lost_in(records):
    return sum(record.count for record in records if record.type == LOST)


class Client:
    def __init__(self, guest):
        self.guest = guest
        self.cpus = ()
        self.pid = int(guest.run("client </dev/ttyS2 >/dev/ttyS2 2>&1 & echo $!; : >$!.log"))

    def attempt(self, command, **fields):
        request = " ".join([command, *(f"{name}={value}" for name, value in fields.items())])
        answer = self.guest.exchange(self.guest.spare, request)
        if not answer.startswith("{"):
            self.guest.fail(f"{request}: {answer}")
        return json.loads(answer)

    def error(self, command, **fields):
        """The name of the errno, or None."""
        number = self.attempt(command, **fields)["errno"]
        return "EOPNOTSUPP" if number == errno.EOPNOTSUPP else errno.errorcode.get(number)

    def __call__(self, command, **fields):
        answer = self.attempt(command, **fields)
        assert not answer["errno"], f"{command} {fields}: {errno.errorcode[answer['errno']]}"
        return answer

    def prepare(self, roles, cpus=(0, 1), ring_size=1 << 16, wakeup_bytes=1024, **event):
        self.cpus = cpus
        self("open")
        self("setup", ring_size=ring_size, wakeup_bytes=wakeup_bytes)
        for cpu in cpus:
            for role in roles:
                self("add_event", cpu=cpu, role=role, **EVENTS[role] | event)
            self("map", cpu=cpu)

    def record_all(self, roles, **options):
        self.prepare(roles, **options)
        self("add_target", kind=ALL)
        self("start")

    def read(self, **fields):
        rows = [row for cpu in self.cpus for row in self("read", cpu=cpu, **fields)["records"]]
        return [Lost(*row) if row[0] == LOST else Sample(*row) for row in rows]

    def stats(self, cpu, role):
        return self("stats", cpu=cpu, role=role)

    def total(self, name, roles):
        return sum(self.stats(cpu, role)[name] for cpu in self.cpus for role in roles)
