# SPDX-License-Identifier: GPL-2.0-only
"""Tries fix.patch on small programs, without watching them run.

A program's functions one() and two() each store to their datum. It prints the addresses of the two,
and then its results. A generated perf.data says that two threads fought over them there.
"""

import json
import re
import shutil
import subprocess

from . import cli
from .perf_data import STORE, Recording, Sample

LINE = 64
STORES = re.compile(r"^ *(\w+):\t(?:lock|xchg +%\w+,.*\(|(?:mov|add|inc)\w* +(?:\S+,)?\S*\([^)]*\)(?: +#.*)?$)", re.M)
COMPILERS = {
    ".c": ["gcc", "-O1", "-g", "-no-pie", "-Wall", "-Wextra", "-Werror", "-Iinclude"],
    ".cpp": ["g++", "-O1", "-g", "-no-pie", "-Wall", "-Wextra", "-Werror"],
    ".rs": ["rustc", "--edition=2021", "-Copt-level=1", "-g", "-Crelocation-model=static", "-Dwarnings"],
}


class PatchCase(cli.Case):
    def write(self, files):
        """`files` has the text or the bytes for each name. The first is the main one."""
        self.folder = self.scratch / f"project {len(list(self.scratch.iterdir()))}"
        self.names = list(files)
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def build_and_run(self):
        suffix = (self.folder / self.names[0]).suffix
        if not shutil.which(COMPILERS[suffix][0]):
            self.skipTest(f"{COMPILERS[suffix][0]} is not installed")
        units = self.names[:1] if suffix == ".rs" else [name for name in self.names if name.endswith(suffix)]
        done = subprocess.run([*COMPILERS[suffix], *units, "-o", "program"], cwd=self.folder, capture_output=True,
                              text=True, errors="replace")
        self.assertEqual(done.returncode, 0, done.stderr)
        one, two, *results = subprocess.check_output([self.folder / "program"], text=True).split()
        return int(one, 16), int(two, 16), results

    def store_in(self, function):
        listing = subprocess.check_output(["objdump", f"--disassemble={function}", "--no-show-raw-insn",
                                           self.folder / "program"], text=True)
        return int(STORES.findall(listing)[-1], 16)

    def record(self, files, offsets=(0,)):
        """The threads also fight at each of `offsets` from their data."""
        self.write(files)
        *addresses, self.results = self.build_and_run()
        self.assertEqual(addresses[0] // LINE, addresses[1] // LINE, "the program has no false sharing")
        program, ips = self.folder / "program", [self.store_in("one"), self.store_in("two")]
        segments = re.findall(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) (...)",
                              subprocess.check_output(["readelf", "-lW", program], text=True))
        with open(self.scratch / "perf.data", "wb") as out, Recording(out) as recording:
            recording.comm(100, "program")
            recording.fork(100, 101, 100)
            recording.mmap(100, addresses[0] & ~0xFFF, 0x1000)
            for *numbers, rights in segments:
                offset, start, size = (int(number, 16) for number in numbers)
                recording.mmap(100, start & ~0xFFF, (size + (start & 0xFFF) + 0xFFF) & ~0xFFF, str(program),
                               offset=offset & ~0xFFF,
                               prot=rights.lower().replace("e", "x"), inode=program.stat().st_ino)
            recording.samples(Sample(100, 100 + cpu, cpu, 1000 + i * 1000, ips[cpu],
                                     addresses[cpu] + offsets[i // 20 % len(offsets)], 200, *how)
                              for i, cpu in enumerate([0, 1] * 300) for how in ((0, True), (STORE,)))

    def output(self, *options):
        return subprocess.check_output([cli.CTL, "report", self.scratch / "perf.data", *options])

    def fix(self):
        (finding,) = json.loads(self.output("--format", "json"))["findings"]
        return finding["fix"]

    def assert_patched(self, files, tool=("patch", "-p1", "--fuzz=0", "--binary"), offsets=(0,)):
        """Returns the lines that the patch adds."""
        self.record(files, offsets)
        fix = self.proposed = self.fix()
        self.assertTrue(fix["patch"], fix)
        subprocess.run(tool, input=fix["patch"].encode(), cwd=fix["patch_directory"], check=True, capture_output=True)
        one, two, results = self.build_and_run()
        self.assertNotEqual(one // LINE, two // LINE, fix["patch"])
        self.assertEqual(results, self.results, fix["patch"])
        return [line.strip() for line in re.findall(r"^\+(?!\+\+)(.*)", fix["patch"], re.M)]

    def assert_refused(self, reason):
        fix = self.fix()
        self.assertIsNone(fix["patch"])
        self.assertRegex(fix["patch_missing"] or "", reason)
