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
