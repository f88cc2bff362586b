# SPDX-License-Identifier: GPL-2.0-only
"""Writes synthetic perf.data, as `perf c2c record` would on a Skylake.

    with open(path, "wb") as out, Recording(out, cpus=4) as recording:
        recording.comm(100, "server")
        recording.mmap(100, 0x400000, 0x1000, "/usr/bin/server", prot="r-x")
        recording.samples(
            Sample(100, 100 + i % 2, i % 2, 1000 + i, 0x400100, 0x601000, 200, LOAD, hitm=True)
            for i in range(1000)
        )

Records are written in the order of the calls, whatever their times, which are in nanoseconds.
A time of 0 marks what was there before the recording began.

`perf c2c report` 6.1 reads only the file form, and needs --no-source if a mapped program is absent.
"""

import mmap
import struct
from itertools import islice
from typing import NamedTuple

# SNOOP is the precise local HITM event, for a Recording with `snoop_event`.
LOAD, STORE, SNOOP = 0, 1, 2
# For Sample.hitm, besides False and True: the line came from another socket.
REMOTE = 2
# For a store: its data source says that it is a load.
MISLABELLED = 2

PERIOD = 1000

# For Sample.source: one level, with TLB_MISS and LOCKED at will. Remote DRAM is as from Skylake on.
L1, LFB, L2, L3, LOCAL_DRAM = (bit << 5 | number << 33 for bit, number in ((0x0A, 1), (0x12, 12), (0x22, 2), (0x42, 3), (0x82, 13)))
REMOTE_DRAM = 0x02 << 5 | 13 << 33 | 1 << 37
TLB_MISS, LOCKED = 0x14 << 26, 0x02 << 24
_TLB_HIT, _OPS = 0x1A << 26, (0x02, 0x04, 0x02)


class Sample(NamedTuple):
    """A plain tuple of the first nine fields will do, and is faster. A `source` overrides `hitm`."""

    pid: int
    tid: int
    cpu: int
    time: int
    ip: int
    addr: int
    weight: int = 0
    op: int = LOAD
    hitm: int = False
    source: int = 0


class Event(NamedTuple):
    name: str
    attr: bytes
    id: int


_MMAP2, _LOST, _COMM, _EXIT, _FORK, _SAMPLE = 10, 2, 3, 4, 7, 9
_ATTR, _BUILD_ID, _FINISHED_ROUND, _FEATURE = 64, 67, 68, 80
_KERNEL, _USER, _MISC_DATA, _MISC_EXEC, _MISC_BUILD_ID_SIZE = 1, 2, 1 << 13, 1 << 13, 1 << 15
_FEATURE_BUILD_ID, _FEATURE_CAPABILITIES = 2, 28
_RAW = 4

# IP, TID, TIME, ADDR, ID, CPU, PERIOD, WEIGHT and DATA_SRC.
_SAMPLE_TYPE = 0x1 | 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x4000 | 0x8000
_SAMPLE_RECORD = struct.Struct("<IHHQiiQQQQQQQ")
_FILE_HEADER = struct.Struct("<8s8Q4Q")
_ATTR_SIZE = 128

# By op: name, config, config1. An event's id is its op plus one.
_EVENTS = [
    ("cpu/mem-loads,ldlat=30/P", 0x1CD, 30),
    ("cpu/mem-stores/P", 0x82D0, 0),
    ("mem_load_l3_hit_retired.xsnp_fwd:P", 0x4D2, 0),
]

# By op and hitm. Loads: an L1 hit, a local and a remote HITM. Stores: an L1 hit, a HITM as from
# Golden Cove on, and an L1 hit that the driver calls a load. The snoop event has no data source.
_DATA_SRC = [(0x10268100142, 0x10668800842, 0x13668800042), (0x5080144, 0x10668800844, 0x10268100142), (0x5080021,)]


def _padded(text):
    data = text.encode(errors="surrogateescape")
    return data + bytes(8 - len(data) % 8)


def _string(text):
    return struct.pack("<I", len(_padded(text))) + _padded(text)


def _strings(texts):
    return struct.pack("<I", len(texts)) + b"".join(map(_string, texts))


def _record(kind, misc, body):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def _data_src(op, hitm, source=0):
    if not source:
        return _DATA_SRC[op][hitm]
    return source | _OPS[op] | (0 if source & TLB_MISS else _TLB_HIT)


def attr(pmu, config, *, config1=0, period=PERIOD, precise=0, sample_type=_SAMPLE_TYPE):
    read_id, sample_id_all = 4, 1 << 18
    fields = (pmu, _ATTR_SIZE, config, period, sample_type, read_id, precise << 15 | sample_id_all)
    return struct.pack("<IIQQQQQ8xQ", *fields, config1).ljust(_ATTR_SIZE, b"\0")


def _pebs_event(op):
    name, config, config1 = _EVENTS[op]
    return Event(name, attr(_RAW, config, config1=config1, precise=3), op + 1)


def _id(op):
    return struct.pack("<Q", op + 1)


def _features(cpus, threads_per_core, nodes, events, cpuid, arch, pmus):
    """By feature number: architecture, CPU count and id, event names, cores, nodes and PMUs."""
    of_nodes = [f"{node * cpus // nodes}-{(node + 1) * cpus // nodes - 1}" for node in range(nodes)]
    cores = [
        f"{first}-{min(first + threads_per_core, cpus) - 1}"
        for first in range(0, cpus, threads_per_core)
    ]
    sockets = dies = _strings(of_nodes)
    places = b"".join(struct.pack("<II", cpu // threads_per_core, cpu * nodes // cpus) for cpu in range(cpus))
    names = b"".join(
        event.attr + struct.pack("<I", 1) + _string(event.name) + struct.pack("<Q", event.id) for event in events
    )
    return {
        6: _string(arch),
        7: struct.pack("<II", cpus, cpus),
        9: _string(cpuid),
        12: struct.pack("<II", len(events), _ATTR_SIZE) + names,
        13: sockets + _strings(cores) + places + dies + bytes(4 * cpus),
        14: struct.pack("<I", nodes) + b"".join(struct.pack("<IQQ", n, 1 << 24, 1 << 23) + _string(text) for n, text in enumerate(of_nodes)),
        16: struct.pack("<I", len(pmus)) + b"".join(struct.pack("<I", number) + _string(name) for name, number in pmus.items()),
    }


class Recording:
    """Writes to the binary file `out`, which must be able to seek unless `pipe` is set.

    CPUs are numbered core by core, and each node is a socket. Leaving the `with` block finishes the file; without that, it
    is what a killed perf leaves behind. `events` take the place of the loads and stores, and `pmus` has the type of each name.
    """

    def __init__(self, out, *, pipe=False, cpus=4, threads_per_core=1, snoop_event=False, nodes=1, period=PERIOD,
                 cpuid="GenuineIntel,6,85,4", arch="x86_64", events=None, pmus={"cpu": _RAW}):
        events = events or [_pebs_event(op) for op in ((LOAD, STORE, SNOOP) if snoop_event else (LOAD, STORE))]
        self._out = out
        self._pipe = pipe
        self._features = _features(cpus, threads_per_core, nodes, events, cpuid, arch, pmus)
        self._period = period
        self._inodes = {}
        if pipe:
            out.write(struct.pack("<8sQ", b"PERFILE2", 16))
            for event in events:
                out.write(_record(_ATTR, 0, event.attr + struct.pack("<Q", event.id)))
            for number, data in self._features.items():
                body = struct.pack("<Q", number) + data + bytes(-len(data) % 8)
                out.write(_record(_FEATURE, 0, body))
            return
        ids = b"".join(struct.pack("<Q", event.id) for event in events)
        attrs = b"".join(
            event.attr + struct.pack("<QQ", _FILE_HEADER.size + 8 * i, 8) for i, event in enumerate(events)
        )
        self._attrs = (_FILE_HEADER.size + len(ids), len(attrs))
        self._data_start = sum(self._attrs)
        out.write(self._header(0, 0) + ids + attrs)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if not self._pipe:
            self._finish_file()
        self._out.flush()

    def comm(self, pid, name, *, tid=None, time=0, exec=False):
        """Names a thread. With `exec`, the process starts a new program."""
        body = struct.pack("<ii", pid, tid or pid) + _padded(name)
        self._write(_COMM, _MISC_EXEC if exec else 0, body, pid, tid or pid, time)

    def mmap(self, pid, start, size, path="//anon", *, offset=0, prot="rw-", shared=False,
             inode=None, time=0):
        """Without `inode`, each path of a file gets a number of its own."""
        if inode is None:
            is_file = path.startswith("/") and path != "//anon"
            inode = self._inodes.setdefault(path, len(self._inodes) + 1) if is_file else 0
        bits = sum(1 << i for i, letter in enumerate("rwx") if letter in prot)
        flags = mmap.MAP_SHARED if shared else mmap.MAP_PRIVATE
        major = 8 if inode else 0
        body = struct.pack(
            "<iiQQQIIQQII", pid, pid, start, size, offset, major, 0, inode, 0, bits, flags
        )
        misc = _USER if "x" in prot else _USER | _MISC_DATA
        self._write(_MMAP2, misc, body + _padded(path), pid, pid, time)

    def fork(self, pid, tid, parent_pid, *, time=0):
        """Starts a thread, or a process if `pid` is not `parent_pid`."""
        body = struct.pack("<iiiiQ", pid, parent_pid, tid, parent_pid, time)
        self._write(_FORK, 0, body, pid, tid, time)

    def exit(self, pid, tid, *, time):
        self._write(_EXIT, 0, struct.pack("<iiiiQ", pid, pid, tid, tid, time), pid, tid, time)

    def lost(self, count, *, time):
        self._write(_LOST, 0, _id(LOAD) + struct.pack("<Q", count), 0, 0, time)

    def build_id(self, path, hex_id):
        raw = bytes.fromhex(hex_id)
        body = struct.pack("<i20sB3x", -1, raw, len(raw)) + _padded(path)
        record = _record(_BUILD_ID, _USER | _MISC_BUILD_ID_SIZE, body)
        if self._pipe:
            self._out.write(record)
        else:
            self._features[_FEATURE_BUILD_ID] = self._features.get(_FEATURE_BUILD_ID, b"") + record

    def samples(self, samples):
        """Takes any iterable of Sample. An ip in the upper half makes a kernel sample."""
        pack, size = _SAMPLE_RECORD.pack, _SAMPLE_RECORD.size
        records = (
            pack(_SAMPLE, _KERNEL if ip >> 63 else _USER, size, ip, pid, tid, time, addr, op + 1,
                 cpu, self._period, weight, _data_src(op, *source))
            for pid, tid, cpu, time, ip, addr, weight, op, *source in samples
        )
        while batch := b"".join(islice(records, 4096)):
            self._out.write(batch)

    def record(self, kind, body, *, misc=0, payload=b""):
        """Any other record. A payload follows it, and does not count in its size."""
        self._out.write(_record(kind, misc, body) + payload)

    def capabilities(self, **values):
        """Of the cores' PMU, in the file form."""
        pairs = b"".join(_string(name) + _string(str(value)) for name, value in values.items())
        self._features[_FEATURE_CAPABILITIES] = struct.pack("<I", len(values)) + pairs

    def round(self):
        """Promises that nothing to come is older than what preceded the round before."""
        self._out.write(_record(_FINISHED_ROUND, 0, b""))

    def _write(self, kind, misc, body, pid, tid, time):
        self._out.write(_record(kind, misc, body + self._trailer(pid, tid, time)))

    def _trailer(self, pid, tid, time):
        return struct.pack("<iiQ", pid, tid, time) + _id(LOAD) + bytes(8)

    def _header(self, data_size, feature_bits):
        sections = (*self._attrs, self._data_start, data_size, 0, 0)
        return _FILE_HEADER.pack(
            b"PERFILE2", _FILE_HEADER.size, _ATTR_SIZE + 16, *sections, feature_bits, 0, 0, 0
        )

    def _finish_file(self):
        # A data size of 0 would mean that perf was killed.
        self.round()
        data_end = self._out.tell()
        features = [data for _, data in sorted(self._features.items())]
        offset = data_end + 16 * len(features)
        for data in features:
            self._out.write(struct.pack("<QQ", offset, len(data)))
            offset += len(data)
        self._out.write(b"".join(features))
        self._out.seek(0)
        feature_bits = sum(1 << number for number in self._features)
        self._out.write(self._header(data_end - self._data_start, feature_bits))
        self._out.seek(offset)
