# SPDX-License-Identifier: GPL-2.0-only
"""Writes a perf.data with Arm SPE's packets, as `perf c2c record` would on a Neoverse core."""

import struct
from typing import NamedTuple

from .perf_data import Event, Recording, attr

INTERVAL = 4096
# What perf gives as the CPU's id. It knows the data sources of the first, and not of the second.
NEOVERSE_N1, UNKNOWN_CORE = "0x00000000410fd0c0", "0x00000000510fffe0"

# Neoverse's data sources.
L1, L2, PEER_CORE, SYSTEM_CACHE, PEER_CLUSTER, OTHER_CHIP, DRAM = 0x0, 0x8, 0x9, 0xB, 0xC, 0xD, 0xE
LOAD, STORE, BRANCH = b"\x49\x00", b"\x49\x01", b"\x4a\x01"

_PMU = 8
_SAMPLE, _AUXTRACE_INFO, _AUXTRACE, _TIME_CONV = 9, 70, 71, 79
_USER, _KIND_SPE, _MADE_UP_ID = 2, 4, 1_000_000_001
# IP, TID, TIME, CPU and IDENTIFIER; then ADDR, WEIGHT, DATA_SRC and PHYS_ADDR.
_PLAIN = 0x1 | 0x2 | 0x4 | 0x80 | 0x10000
_MEMORY = _PLAIN | 0x8 | 0x4000 | 0x8000 | 0x80000
_RETIRED, _L1_ACCESS, _L1_REFILL, _TLB_ACCESS = 0x2, 0x4, 0x8, 0x10
_MISPREDICTED, _LLC_ACCESS, _LLC_MISS, _REMOTE = 0x80, 0x100, 0x200, 0x400
_EVENTS_BY_SOURCE = {
    L1: 0,
    L2: _L1_REFILL,
    DRAM: _L1_REFILL | _LLC_ACCESS | _LLC_MISS,
    OTHER_CHIP: _L1_REFILL | _LLC_ACCESS | _LLC_MISS | _REMOTE,
}

TRACE = Event(
    "arm_spe_0/ts_enable=1,load_filter=1,store_filter=1/",
    attr(_PMU, 0x600000001, period=INTERVAL, sample_type=_MEMORY),
    1,
)
TRACKING = Event("dummy:u", attr(1, 9, period=1, sample_type=_PLAIN), 2)
MACHINE = {"arch": "aarch64", "cpuid": NEOVERSE_N1, "pmus": {"armv8_pmuv3_0": 7, "arm_spe_0": _PMU}}


class Operation(NamedTuple):
    tid: int
    cpu: int
    time: int
    ip: int
    addr: int
    op: bytes = LOAD
    source: int = L1
    latency: int = 4


def _packets(operation, with_source, with_context):
    tid, _, time, ip, addr, op, source, latency = operation
    non_secure, in_kernel = 1 << 63, ip >> 63 << 61
    packets = struct.pack("<BQ", 0xB0, ip % (1 << 56) | non_secure | in_kernel) + op + struct.pack("<BH", 0x98, latency)
    if with_context:
        packets += struct.pack("<BI", 0x65, tid)
    if op == BRANCH:
        packets += struct.pack("<BHBQ", 0x52, _RETIRED | _MISPREDICTED, 0xB1, addr | non_secure)
    else:
        events = _RETIRED | _L1_ACCESS | _TLB_ACCESS | _EVENTS_BY_SOURCE.get(source, _L1_REFILL | _LLC_ACCESS)
        packets += struct.pack("<BHBQ", 0x52, events, 0xB2, addr)
    if op == LOAD and with_source:
        packets += struct.pack("<BB", 0x43, source)
    return packets + struct.pack("<BQ", 0x71, time)


class SpeRecording(Recording):
    """The raw trace."""

    def __init__(self, out, **options):
        super().__init__(out, **MACHINE | options, events=[TRACE, TRACKING])
        # One tick of the timestamps is a nanosecond.
        self.record(_TIME_CONV, struct.pack("<5Q2B6x", 0, 1, 0, 0, 0, 1, 0))
        self.record(_AUXTRACE_INFO, struct.pack("<I4xQQ", _KIND_SPE, _PMU, 1))

    def operations(self, operations, *, with_source=True, with_context=True):
        """Writes a buffer for each CPU. Its operations must be in time order."""
        buffers = {}
        for operation in operations:
            buffers.setdefault(operation.cpu, bytearray()).extend(_packets(operation, with_source, with_context))
        for cpu, data in buffers.items():
            data += bytes(-len(data) % 8)
            self.record(_AUXTRACE, struct.pack("<3QIiI4x", len(data), 0, 0, cpu, -1, cpu), payload=data)

    def _trailer(self, pid, tid, time):
        return struct.pack("<iiQ8xQ", pid, tid, time, TRACKING.id)


class ConvertedRecording(Recording):
    """What `perf inject --itrace=M` makes of a trace, for data sources that only other versions of perf give."""

    def __init__(self, out, **options):
        with_period = 0x100
        memory = Event("memory", attr(0, 0, period=0, sample_type=_MEMORY | with_period), _MADE_UP_ID)
        super().__init__(out, **MACHINE | options, events=[TRACE, TRACKING, memory])

    def operations(self, pid, operations, *, period=1):
        """Here a `source` is perf's whole word for it."""
        for tid, cpu, time, ip, addr, _, source, latency in operations:
            body = struct.pack("<QQii7Q", _MADE_UP_ID, ip, pid, tid, time, addr, cpu, period, latency, source, 0)
            self.record(_SAMPLE, body, misc=_USER)

    _trailer = SpeRecording._trailer
