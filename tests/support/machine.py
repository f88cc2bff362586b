# SPDX-License-Identifier: GPL-2.0-only
"""What this machine can run, found out without memwatch, so that its faults cause no skip."""

import ctypes
import functools
import os
import re
import statistics
import struct
import unittest
from pathlib import Path

from . import marks, workloads

SYS_PERF_EVENT_OPEN = 298
SYS_BPF = 321
BPF_MAP_TYPE_ARRAY = 2
USER_MODE_ONLY = 1 << 5 | 1 << 6


def perf_refusal(kind, breakpoint=(0, 0, 0)):
    attr = struct.pack("IIQQQQQIIQQ", kind, 72, 0, 0, 0, 0, USER_MODE_ONLY, 0, *breakpoint)
    fd = ctypes.CDLL(None, use_errno=True).syscall(SYS_PERF_EVENT_OPEN, attr, 0, -1, -1, 0)
    if fd < 0:
        return os.strerror(ctypes.get_errno())
    os.close(fd)
    return None


def cannot_sample():
    refusal = perf_refusal(1)
    return refusal and f"perf_event_open is refused: {refusal}"


def cannot_use_bpf():
    """Tries the smallest BPF map there is."""
    attr = struct.pack("IIII", BPF_MAP_TYPE_ARRAY, 4, 4, 1)
    fd = ctypes.CDLL(None, use_errno=True).syscall(SYS_BPF, 0, attr, len(attr))
    if fd < 0:
        return f"BPF is refused: {os.strerror(ctypes.get_errno())}"
    os.close(fd)
    return "BPF takes root" if os.geteuid() else None


def cannot_probe():
    return cannot_use_bpf() if Path("/sys/bus/event_source/devices/uprobe").exists() else "the kernel has no uprobes"


def cannot_filter():
    """For the bpf transport."""
    version = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    if version < (6, 1) or not Path("/sys/kernel/btf/vmlinux").exists():
        return "needs Linux 6.1 with BTF"
    return cannot_use_bpf()


def cannot_see_kernel():
    """For the kernel's samples, its code, and the names of its functions and fields."""
    if os.geteuid():
        return "the kernel's samples take root"
    with open("/proc/kallsyms") as symbols:
        if not any(int(line.split()[0], 16) for line in symbols):
            return "the kernel hides its addresses"
    return cannot_filter()


def cores_are_separate():
    """A hypervisor may put two virtual CPUs on one core, where no line ever moves."""
    (neighbours,) = workloads.load(patterns=["ccbench_independent"])
    gains = [workloads.rate_of(neighbours.twin, 0.1) / workloads.rate_of(neighbours.program, 0.1) for _ in range(3)]
    return statistics.median(gains) > 1.2


@functools.cache
def cannot_contend():
    cpus = Path("/sys/devices/system/cpu")
    cores = {(cpus / f"cpu{n}/topology/thread_siblings_list").read_text() for n in os.sched_getaffinity(0)}
    if len(cores) < 2:
        return "needs two separate cores"
    if cannot_sample():
        return cannot_sample()
    if refusal := perf_refusal(5, breakpoint=(3, 0x10000, 8)):
        return f"breakpoints are refused: {refusal}"
    return None if cores_are_separate() else "the CPUs do not behave as two separate cores"


def needs_sampling(test):
    return marks.live(unittest.skipIf(cannot_sample(), cannot_sample())(test))


def needs_contention(test):
    return marks.live(unittest.skipIf(cannot_contend(), cannot_contend())(test))
