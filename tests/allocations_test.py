# SPDX-License-Identifier: GPL-2.0-only
"""Allocation sites, through the preloaded library and through probes."""

import ctypes.util
import subprocess
import unittest
from pathlib import Path

from support import machine
from support.cli import CTL, HEARING_TWICE, TARGETS, UNTIL_TOLD, wait_until
from support.programs import TARGET_SOURCES, ProgramCase, fields_of, marked_line
from support.usage import allocator_probes_of

FUNCTIONS = ["malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "mmap", "large"]
OTHER_ALLOCATORS = ["jemalloc", "tcmalloc_minimal"]


def is_probed(pid):
    """The first probe that a process hits gives it this mapping."""
    return "[uprobes]" in Path(f"/proc/{pid}/maps").read_text()


class SiteTests:
    def flood(self):
        """The threads then cycle through more blocks than a cache holds."""
        self.set_environment(FLOOD=1)
        self.incidental_kinds = ("memory_bound",)

    def assert_site(self, finding, function, source):
        self.assertEqual(self.report()["allocations"], {"source": source, "gap": None})
        size = 256 << 12 if function == "large" else 256
        expected = {"storage": "heap", "name": None, "type": "struct queue", "size": size}
        self.assertEqual(finding["object"], expected | {"allocated_at": marked_line("queue.c", function)})
        self.assertEqual(fields_of(finding), {"queue.pushed", "queue.popped"})

    def test_each_function(self):
        for function in FUNCTIONS:
            with self.subTest(function):
                self.set_environment(ALLOCATOR=function)
                self.assert_site(self.track(TARGETS / "queue"), function, self.source)

    def test_other_allocators(self):
        for name in OTHER_ALLOCATORS:
            with self.subTest(name):
                library = ctypes.util.find_library(name) or self.skipTest(f"{name} is not installed")
                program = self.compile(TARGET_SOURCES / "queue.c", f"-l:{library}")
                self.assert_site(self.track(program), "malloc", self.source)


@machine.needs_contention
class Library(SiteTests, ProgramCase):
    source = "library"

    def track(self, program):
        return self.find(program)

    def test_a_block_from_the_midst_of_a_flood(self):
        self.flood()
        self.assert_site(self.find(TARGETS / "queue"), "malloc", "library")

    def test_a_program_that_is_sampled_before_the_library_is_loaded(self):
        """The loader runs a program's auditor before it maps what is preloaded."""
        source = self.scratch / "auditor.c"
        source.write_text("int la_version(int v) { for (volatile int i = 0; i < 200000000; i++); return v; }")
        auditor = self.scratch / "auditor.so"
        subprocess.run(["gcc", "-shared", "-fPIC", "-o", auditor, source], check=True)
        program = self.compile(TARGET_SOURCES / "queue.c", f"-Wl,--audit={auditor}")
        self.assert_site(self.find(program), "malloc", "library")

    def test_a_reused_address_is_a_new_object(self):
        ctl = self.begin_run(TARGETS / "reused_address", UNTIL_TOLD, options=HEARING_TWICE)
        self.hear(ctl, "sharing in")
        print(file=ctl.stdin, flush=True)
        self.hear(ctl, "sharing in")
        self.finish(ctl)
        sites = [marked_line("reused_address.c", mark) for mark in ("first", "second")]
        self.assertEqual(sorted(finding["object"]["allocated_at"] for finding in self.report()["findings"]), sites)


@machine.needs_sampling
class Harmless(ProgramCase):
    def test_the_program_sees_no_difference(self):
        alone = subprocess.check_output([TARGETS / "allocator_user"], text=True)
        self.assertIn("kept, after Cannot allocate memory\ncoroutine 0\nswitched stack 0\n", alone)
        self.assertEqual(self.ctl("run", *self.to_json, "--", TARGETS / "allocator_user")[0], alone)
        self.assertEqual(self.report()["allocations"]["source"], "library")

    def test_sanitized_and_static_programs_run(self):
        for flag in ("-fsanitize=address", "-fsanitize=thread", "-static"):
            with self.subTest(flag):
                out, err = self.ctl("run", *self.to_json, "--", self.compile(TARGET_SOURCES / "malloc_rate.c", flag), 0.05)
                self.assertEqual((out.split()[0], err), ("rate", ""))

    def test_a_leak_checker_still_finds_a_large_leak(self):
        source = self.scratch / "leak.c"
        source.write_text("#include <stdlib.h>\nvoid *volatile p;\nint main(void) { for (int i = 0; i < 9; i++) p = malloc(100000); }")
        self.assertIn("LeakSanitizer", self.start(CTL, "run", *self.to_json, "--", self.compile(source, "-fsanitize=leak")).stderr.read())

    def test_taking_mallocs_address_is_not_replacing_it(self):
        source = self.scratch / "stub.c"
        work = "while (clock() < CLOCKS_PER_SEC / 2) for (int i = 0; i < 1000000; i++) p = malloc;"
        source.write_text(f"#include <stdlib.h>\n#include <time.h>\nvoid *volatile p;\nint main(void) {{ {work} }}")
        self.assertEqual(self.run_report(self.compile(source, "-fno-pie", "-no-pie"))["allocations"]["source"], "library")

    def test_no_allocations_leaves_the_environment_alone(self):
        self.assertNotIn("libmemwatch", self.ctl("run", *self.to_json, "--no-allocations", "--", "env")[0])
        self.assertEqual(self.report()["allocations"], {"source": None, "gap": "switched off with --no-allocations"})


@machine.needs_contention
@unittest.skipIf(machine.cannot_probe(), machine.cannot_probe())
class Probes(SiteTests, ProgramCase):
    source = "probes"

    def probe(self, *command, options=()):
        """Attaches to a program that is waiting for input."""
        self.set_environment(WAIT=1)
        target = self.start(*command, stdin=subprocess.PIPE)
        wait_until(lambda: "pipe" in Path(f"/proc/{target.pid}/wchan").read_text())
        ctl = self.attach(target, "--allocations", *options)
        wait_until(lambda: allocator_probes_of(ctl))
        # It attaches them all in one go.
        wait_until(lambda: "sigtimedwait" in Path(f"/proc/{ctl.pid}/wchan").read_text())
        print(file=target.stdin, flush=True)
        return target, ctl

    def track(self, program):
        target, ctl = self.probe(program, 30)
        finding = self.finding_of(ctl)
        target.kill()
        return finding

    def test_static_program(self):
        self.assert_site(self.track(self.compile(TARGET_SOURCES / "queue.c", "-static")), "malloc", "probes")

    def test_a_flood_switches_them_off(self):
        self.flood()
        _, ctl = self.probe(TARGETS / "queue", 30)
        wait_until(lambda: not allocator_probes_of(ctl))
        finding = self.finding_of(ctl)
        self.assertIn("switched off, since the program allocates too often", self.report()["allocations"]["gap"])
        self.assertEqual(fields_of(finding), {"queue.pushed", "queue.popped"})

    def test_bad_alloc_is_still_caught(self):
        for name in [None, *OTHER_ALLOCATORS]:
            with self.subTest(name):
                libraries = [f"-l:{ctypes.util.find_library(name) or self.skipTest('not installed')}"] if name else []
                target, ctl = self.probe(self.compile(TARGET_SOURCES / "bad_alloc.cpp", *libraries, compiler="g++"))
                wait_until(lambda: is_probed(target.pid))
                self.assertEqual(self.finish(target)[0], "caught\n")
                self.finish(ctl)
