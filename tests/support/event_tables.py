# SPDX-License-Identifier: GPL-2.0-only
"""What the kernel's source says of each x86 CPU: perf's tables of events, and the PMU's name in sysfs.

The source is Debian's 6.12, or the unpacked tree that $MEMWATCH_KERNEL_SOURCE names.
"""

import csv
import functools
import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import NamedTuple

from .workloads import CACHE

ARCHIVE = Path("/usr/src/linux-source-6.12.tar.xz")
TABLES = "tools/perf/pmu-events/arch/x86"
DRIVERS = "arch/x86/events/intel"
FAMILIES = "arch/x86/include/asm/intel-family.h"

# The fields of an event that make up perf_event_attr.config, with their first bits.
CONFIG_BITS = {"EventCode": 0, "UMask": 8, "RdWrMask": 8, "EdgeDetect": 18, "AnyThread": 21,
               "Invert": 23, "CounterMask": 24}


class Event(NamedTuple):
    """`name` is in lower case, as perf lists it. `unit` is "cpu" where the table gives none."""

    name: str
    unit: str
    config: int
    counters: frozenset
    has_address: bool


class Table(NamedTuple):
    name: str
    version: tuple

    @property
    def events(self):
        return _events(self.name)


class Model(NamedTuple):
    vendor: str
    family: int
    number: int

    def __str__(self):
        return f"{self.vendor}-{self.family}-{self.number:X}"


@functools.cache
def source():
    if named := os.environ.get("MEMWATCH_KERNEL_SOURCE"):
        return Path(named)
    tree = CACHE / "event-tables-6.12"
    if not tree.exists():
        if not ARCHIVE.exists():
            raise unittest.SkipTest("install linux-source-6.12, or set MEMWATCH_KERNEL_SOURCE")
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            top = ARCHIVE.name.removesuffix(".tar.xz")
            parts = [f"{top}/{part}" for part in (TABLES, DRIVERS, FAMILIES)]
            subprocess.run(["tar", "-C", scratch, "-I", "xz -T0", "-xf", ARCHIVE, *parts], check=True)
            Path(scratch, top).rename(tree)
    return tree


@functools.cache
def driver(name):
    return (source() / DRIVERS / name).read_text()


@functools.cache
def _events(table):
    def event(entry):
        # An event with two codes can use either.
        config = sum(int(str(entry.get(field, 0)).split(",")[0], 0) << bit for field, bit in CONFIG_BITS.items())
        counters = frozenset(int(word) for word in entry.get("Counter", "").split(",") if word.isdigit())
        return Event(entry["EventName"].lower(), entry.get("Unit", "cpu"), config, counters,
                     entry.get("Data_LA") == "1")

    paths = [path for path in (source() / TABLES / table).glob("*.json")
             if not re.search("metric|uncore-(?!memory)", path.name)]
    return [event(entry) for path in sorted(paths) for entry in json.loads(path.read_text()) if "EventName" in entry]


@functools.cache
def _index():
    with open(source() / TABLES / "mapfile.csv") as file:
        rows = list(csv.reader(file))[1:]
    return [(re.compile(pattern.replace("[:xdigit:]", "0-9A-F")),
             Table(name, tuple(map(int, re.findall(r"\d+", version)))))
            for pattern, version, name, _ in rows]


def all_tables():
    return {table.name: table for _, table in _index()}


def tables_of(model):
    """perf takes the first that matches. One model can have two, which its stepping tells apart."""
    def first(stepping):
        names = (str(model), f"{model}-{stepping}")
        return next((table for pattern, table in _index() if any(map(pattern.fullmatch, names))), None)

    return sorted({first(0), first(7)} - {None})


@functools.cache
def pmu_names():
    """By Model. In the driver's switch, each model's case comes before the name that it gets."""
    header, switch = (source() / FAMILIES).read_text(), driver("core.c").partition(" intel_pmu_init(void)")[2]
    numbers = {name: Model("GenuineIntel", int(family), int(number, 16))
               for name, family, number in re.findall(r"#define (INTEL_\w+)\s+IFM\((\d+), *(\w+)\)", header)}
    names, waiting = {}, []
    for case, name in re.findall(r'case (INTEL_\w+):|\tname = "(.*)";', switch):
        if case:
            waiting.append(numbers[case])
        else:
            names |= dict.fromkeys(waiting, name)
            waiting = []
    return names
