# SPDX-License-Identifier: GPL-2.0-only
"""What a running process holds and has used."""

import contextlib
import os
import re
import subprocess
from pathlib import Path

from .evidence import wait_until

BPF_PROG_TYPE_KPROBE, BPF_PROG_TYPE_PERF_EVENT = 2, 7


def descriptors_of(process):
    """A line for each, with what it refers to. One may close while they are listed, which ls bears."""
    return subprocess.run(["ls", "-l", f"/proc/{process.pid}/fd"], capture_output=True, text=True).stdout


def bpf_links_of(process, program_type):
    """How many of its programs of one type are hooked to something."""
    descriptors = []
    for path in Path(f"/proc/{process.pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            descriptors.append(dict(re.findall(r"^(\w+):\s*(.*)", path.read_text(), re.M)))
    programs = {each["prog_id"] for each in descriptors if each.get("prog_type") == str(program_type)}
    return sum("link_id" in each and each["prog_id"] in programs for each in descriptors)


def allocator_probes_of(process):
    return bpf_links_of(process, BPF_PROG_TYPE_KPROBE)


def cpu_samplers_of(process):
    return bpf_links_of(process, BPF_PROG_TYPE_PERF_EVENT)


def cpu_seconds_of(process):
    return cpu_seconds_of_pid(process.pid)


def cpu_seconds_of_pid(pid):
    """With the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def cpu_seconds_below(pid):
    """Of its living descendants. One may end while they are listed."""
    total = 0
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            total += cpu_seconds_of_pid(child) + cpu_seconds_below(child)
    return total


def wait_for_work(process, cpu_seconds):
    """Samples come with CPU time, so this waits for a number of them however busy the machine is."""
    goal = cpu_seconds_of(process) + cpu_seconds
    wait_until(lambda: cpu_seconds_of(process) >= goal)


def wait_for_work_below(ctl, cpu_seconds):
    """The same for the command that memwatchctl runs."""
    goal = cpu_seconds_below(ctl.pid) + cpu_seconds
    wait_until(lambda: cpu_seconds_below(ctl.pid) >= goal)
