# SPDX-License-Identifier: GPL-2.0-only
"""Driving tests/targets/table_layouts.c, and looking at a process's pages without memwatch."""

import ctypes
import mmap
import os
import re
from pathlib import Path

from .workloads import BUILD

PROGRAM = BUILD / "targets" / "table_layouts"
MIB = 1 << 20
MADV_COLLAPSE = 25
CAP_SYS_NICE = 23


def field_of(path, key):
    return re.search(rf"(?m)^{key}:\s*(\w+)", Path(path).read_text())[1]


def huge_bytes(pid):
    return int(field_of(f"/proc/{pid}/smaps_rollup", "AnonHugePages")) << 10


def anonymous_bytes(pid):
    return int(field_of(f"/proc/{pid}/smaps_rollup", "Anonymous")) << 10


def cannot_collapse():
    """Also where every process gets huge pages anyway, which leaves nothing to repair."""
    setting = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    if not setting.exists() or "[madvise]" not in setting.read_text():
        return "transparent huge pages are not in madvise mode"
    if not int(field_of("/proc/self/status", "CapEff"), 16) >> CAP_SYS_NICE & 1:
        return "needs CAP_SYS_NICE"
    libc = ctypes.CDLL(None, use_errno=True)
    with mmap.mmap(-1, 4 * MIB, mmap.MAP_PRIVATE) as memory:
        memory.write(bytes(4 * MIB))
        start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        if libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(4 * MIB), MADV_COLLAPSE):
            return f"the kernel collapses no pages: {os.strerror(ctypes.get_errno())}"
    return None


def tell(process, seconds):
    process.stdin.write(f"{seconds}\n")
    process.stdin.flush()


def hear(process):
    """The rate of its last turn, or 0 once it has filled its table."""
    return float(process.stdout.readline())


def table_below(ctl):
    """The pid of the program among memwatchctl's children."""
    children = Path(f"/proc/{ctl.pid}/task/{ctl.pid}/children").read_text().split()
    (pid,) = [child for child in children if Path(f"/proc/{child}/comm").read_text().strip() == PROGRAM.name]
    return int(pid)
