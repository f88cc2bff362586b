# SPDX-License-Identifier: GPL-2.0-only
"""A cgroup of the caller's own, so that a scan sees nothing but what the caller started."""

import os
import tempfile
import time
from pathlib import Path

PLACES = [Path("/sys/fs/cgroup"), Path("/sys/fs/cgroup/unified")]
MOUNT = next((place for place in PLACES if (place / "cgroup.controllers").exists()), None)


def unavailable():
    if not MOUNT or not os.access(MOUNT, os.W_OK):
        return "needs root and a writable cgroup2"
    if "perf_event" in Path("/proc/self/cgroup").read_text():
        return "the perf_event controller belongs to cgroup version 1"
    return None


class Temporary:
    """`top` and `path` are as in /proc/PID/cgroup; `enter` is for preexec_fn."""

    def __init__(self, below=""):
        self.top_directory = Path(tempfile.mkdtemp(prefix="memwatch-test-", dir=MOUNT))
        self.directory = self.top_directory / below
        self.directory.mkdir(parents=True, exist_ok=True)
        self.top = f"/{self.top_directory.name}"
        self.path = f"/{self.directory.relative_to(MOUNT)}"

    def enter(self):
        (self.directory / "cgroup.procs").write_text("0")

    def remove(self):
        while self.top_directory.exists() and "populated 1" in (self.top_directory / "cgroup.events").read_text():
            (self.top_directory / "cgroup.kill").write_text("1")
            time.sleep(0.01)
        for directory, _, _ in os.walk(self.top_directory, topdown=False):
            os.rmdir(directory)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.remove()


def memory_parent():
    """Where a cgroup with a memory limit can be made, and the name of that limit's file; or None."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers == "memory":
            # Below our own, so that whatever limits the tests still holds.
            own = Path(f"/sys/fs/cgroup/memory{path}")
            return (own, "memory.limit_in_bytes") if os.access(own, os.W_OK) else None
    if MOUNT and os.access(MOUNT, os.W_OK) and "memory" in (MOUNT / "cgroup.subtree_control").read_text():
        return MOUNT, "memory.max"
    return None


class MemoryLimit:
    """The limit is on the parent of the cgroup that `prefix` starts a command in. End the command first."""

    def __init__(self):
        parent, self.file = memory_parent()
        self.top = Path(tempfile.mkdtemp(prefix="memwatch-test-", dir=parent))
        self.inner = self.top / "inner"
        self.inner.mkdir()
        self.prefix = ["sh", "-c", 'echo 0 >"$0" && exec "$@"', self.inner / "cgroup.procs"]

    def set(self, size):
        (self.top / self.file).write_text(str(size))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        deadline = time.monotonic() + 10
        while (self.inner / "cgroup.procs").read_text() and time.monotonic() < deadline:
            time.sleep(0.01)
        self.inner.rmdir()
        self.top.rmdir()


def is_memory_limited():
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        top = Path("/sys/fs/cgroup", "memory" * (controllers == "memory"))
        if controllers not in ("memory", ""):
            continue
        for group in Path(path), *Path(path).parents:
            files = [Path(f"{top}{group}", f"memory.{name}") for name in ("max", "high", "limit_in_bytes")]
            limits = [file.read_text().strip() for file in files if file.exists()]
            if any(limit != "max" and int(limit) < 1 << 62 for limit in limits):
                return True
    return False
