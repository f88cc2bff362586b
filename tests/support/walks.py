# SPDX-License-Identifier: GPL-2.0-only
"""The programs of tests/walks, and how a report is judged against what each is expected to give."""

import re
import subprocess
from pathlib import Path

from support import workloads


class Walk:
    def __init__(self, source):
        text = source.read_text()
        self.name = source.stem
        self.source = source
        self.pattern, shapes = re.search(r"expect: (\w+) ([\w|]+)", text).groups()
        self.shapes = shapes.split("|")
        self.lines = {n for n, line in enumerate(text.splitlines(), 1) if "/* waits */" in line}

    def build(self, directory, *flags):
        program = directory / "".join([self.name, *flags])
        subprocess.run(["cc", "-O2", "-g", "-D_GNU_SOURCE", *flags, "-o", program, self.source], check=True)
        return program

    def fault_in(self, report):
        """What is wrong with the costliest memory-bound finding of a report on this program, or None."""
        finding = next(iter(memory_bound(report)), None)
        if not finding:
            return "no finding"
        if finding["pattern"] != self.pattern or finding["fix"]["shape"] not in self.shapes:
            return f"expected {self.pattern} and {'|'.join(self.shapes)}"
        line = finding["accesses"][0]["line"]
        return None if line in self.lines else f"named line {line}"


def large_kib():
    """Well more than this machine's caches hold."""
    caches = Path("/sys/devices/system/cpu/cpu0/cache")
    sizes = [int(path.read_text().rstrip("K\n")) for path in caches.glob("index*/size")]
    return max([256 << 10, *(size * 3 // 2 for size in sizes)])


def memory_bound(report):
    return [finding for finding in report["findings"] if finding["kind"] == "memory_bound"]


WALKS = {source.stem: Walk(source) for source in sorted((workloads.ROOT / "tests" / "walks").glob("*.c"))}
