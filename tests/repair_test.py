# SPDX-License-Identifier: GPL-2.0-only
"""run --fix, --verify and fix --numa."""

import ctypes.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from recording_test import FIXTURE
from support import machine
from support.cli import CONTENDED, CTL, TARGETS, wait_until
from support.perf_data import Recording
from support.programs import TARGET_SOURCES, ProgramCase, marked_line
from support.repair import report_blaming, sites_in
from support.workloads import BUILD

REGRESSION = TARGETS / "calloc_regression"
C_WAYS = {"malloc", "calloc", "realloc", "aligned_alloc", "memalign", "posix_memalign"}
CPP_WAYS = {"new", "new_array", "new_aligned"}
HAS_NUMA = Path("/proc/self/numa_maps").exists()

# It says how many of its blocks start on a line.
COUNTING = r"""
#include <stdio.h>
#include <stdlib.h>
__attribute__((constructor)) void blamed(void)
{
	static void *volatile blocks[8];
	int aligned = 0;

	for (volatile int i = 0; i < 8; i++) {
		blocks[i] = malloc(40);
		aligned += (long)blocks[i] % 64 == 0;
	}
	printf("%s\n", aligned == 8 ? "aligned" : "scattered");
}
int main(void) { return 0; }
"""

USES_JEMALLOC = r"""
#include <stdio.h>
void *mallocx(size_t size, int flags);
void sdallocx(void *block, size_t size, int flags);
void work(void) { sdallocx(mallocx(100, 0), 100, 0); puts("freed"); }
"""

HAS_ITS_OWN_MMAP = r"""
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
static void *volatile block;
long mmap(long at, long size, int protection, int flags, int fd, long offset)
{
	return syscall(SYS_mmap, at, size, protection, flags, fd, offset);
}
__attribute__((noinline)) void blamed(void) { block = malloc(40); }
int main(int argc, char **argv)
{
	blamed();
	((void (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "work"))();
}
"""

# Like some libraries, it frees with sdallocx() wherever that exists.
FORKS_UNDER_THE_LOADERS_LOCK = r"""
#define _GNU_SOURCE
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
void sdallocx(void *block, size_t size, int flags) __attribute__((weak));
static void *volatile block;
static volatile int is_held, is_forked;
static int hold(struct dl_phdr_info *info, size_t size, void *unused)
{
	for (is_held = 1; !is_forked;)
		usleep(1000);
	return 1;
}
static void *list(void *unused) { return dl_iterate_phdr(hold, NULL), NULL; }
__attribute__((noinline)) void blamed(void) { block = malloc(40); }
int main(void)
{
	pthread_t thread;
	int status;

	pthread_create(&thread, NULL, list, NULL);
	while (!is_held)
		usleep(1000);
	if (!fork()) {
		alarm(30);
		mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		blamed();
		sdallocx(block, 40, 0);
		_exit(0);
	}
	is_forked = 1;
	wait(&status);
	printf("status %d\n", status);
}
"""


class RepairCase(ProgramCase):
    def save(self, report):
        path = self.scratch / "blame.json"
        path.write_text(report if isinstance(report, str) else json.dumps(report))
        return path

    def repair(self, report, *command, options=(), **how):
        return self.ctl("run", "--fix", self.save(report), *self.to_json, *options, "--", *command, **how)

    def build(self, text, *flags, name="program"):
        source = self.scratch / "source.c"
        source.write_text(text)
        subprocess.run(["gcc", "-O2", source, *flags, "-o", self.scratch / name], check=True)
        return self.scratch / name

    def blame(self, program):
        return report_blaming(sites_in(program, "blamed"))


@machine.needs_contention
class FromRealReports(RepairCase):
    def assert_repaired(self, program, method, source):
        recording = self.scratch / "run.db"
        finding = self.finding_of(self.start(CTL, "run", *self.to_json, "--record", recording, "--", program, 1e5), status=128 + 15)
        self.assertEqual((finding["repair"]["method"], finding["repair"]["live"]), (method, "remap"))
        self.assertEqual({site["allocated_at"] for site in finding["repair"]["sites"]}, {marked_line(source, "allocates")})
        self.assertIn("`memwatchctl run --fix REPORT.json`", " ".join(self.ctl("report", self.report_path)[0].split()))

        expected = subprocess.check_output([program, "10"], text=True, stderr=subprocess.DEVNULL, preexec_fn=self.take_one_cpu)
        for blame in (self.save(self.report()), recording):
            self.assertEqual(self.ctl("run", "--fix", blame, *self.to_json, "--", program, 10)[0], expected)
            (repair,) = self.report()["repairs"]
            self.assertEqual((repair["id"], repair["blocks"], repair["problem"]), (finding["id"], 8, None))
            self.assertIsNot(repair["gone"], False)

    @staticmethod
    def take_one_cpu():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    def test_a_misaligned_array(self):
        self.assert_repaired(REGRESSION, "align", "calloc_regression.c")

    def test_objects_from_new(self):
        self.assert_repaired(self.compile(TARGET_SOURCES / "new_counters.cpp", compiler="g++"), "isolate", "new_counters.cpp")

    def test_parts_of_one_block_are_left_to_remapping(self):
        for program in TARGETS / "queue", BUILD / "workloads/linear_regression":
            with self.subTest(program.name):
                repair = self.find(program)["repair"]
                self.assertEqual((repair["method"], repair["live"], repair["sites"]), ("remap", "remap", []))

    def test_a_finding_that_stays(self):
        finding = self.find(TARGETS / "queue")
        finding["repair"] = report_blaming(sites_in(TARGETS / "queue", "main"))["findings"][0]["repair"]
        blame = self.save({"schema": 1, "findings": [finding]})
        self.find(TARGETS / "queue", options=["--fix", blame])
        self.assertIs(self.report()["repairs"][0]["gone"], False)


@machine.needs_sampling
@unittest.skipUnless(shutil.which("g++"), "g++ is not installed")
class Stress(RepairCase):
    @classmethod
    def setUpClass(cls):
        cls.program = Path(cls.enterClassContext(tempfile.TemporaryDirectory()), "program")
        subprocess.run(["g++", "-O1", "-pthread", TARGET_SOURCES / "allocator_stress.cpp", "-o", cls.program], check=True)
        cls.sites = sites_in(cls.program, "blamed")

    def stress(self, method, *prefix):
        return set(self.repair(report_blaming(self.sites, method), *prefix, self.program)[0].splitlines())

    def test_glibc(self):
        self.assertEqual(self.stress("isolate"), {f"blamed apart {way}" for way in C_WAYS | CPP_WAYS | {"reallocarray"}})
        self.assertEqual(self.report()["repairs"][0]["blocks"], 1000)

    def test_other_allocators(self):
        for name in ("jemalloc", "tcmalloc_minimal"):
            with self.subTest(name):
                library = ctypes.util.find_library(name) or self.skipTest(f"{name} is not installed")
                lines = self.stress("isolate", "sh", "-c", f'LD_PRELOAD="$LD_PRELOAD:{library}" exec "$0"')
                self.assertEqual(lines - {"blamed apart reallocarray"}, {f"blamed apart {way}" for way in C_WAYS})

    def test_a_jemalloc_that_is_not_malloc_gets_its_blocks_back(self):
        library = ctypes.util.find_library("jemalloc") or self.skipTest("jemalloc is not installed")
        script = f"""if True:
            from ctypes import *
            mallocx = CDLL("{library}").mallocx
            mallocx.restype = c_void_p
            blocks = set()
            for _ in range(100):
                blocks.add(block := mallocx(c_size_t(100), 0))
                CDLL(None).sdallocx(c_void_p(block), c_size_t(100), 0)
            print(len(blocks))"""
        # It needs more thread-local storage than dlopen() has by default.
        tunable = "GLIBC_TUNABLES=glibc.rtld.optional_static_tls=65536"
        report = report_blaming(self.sites, "isolate")
        self.assertLess(int(self.repair(report, "sh", "-c", f'{tunable} "$0" -c "$1"', sys.executable, script, self.program)[0]), 100)

    def test_a_jemalloc_whose_mmap_is_the_programs_own(self):
        jemalloc = ctypes.util.find_library("jemalloc") or self.skipTest("jemalloc is not installed")
        library = self.build(USES_JEMALLOC, "-shared", "-fPIC", f"-l:{jemalloc}", name="library.so")
        program = self.build(HAS_ITS_OWN_MMAP, "-rdynamic")
        tunable = "GLIBC_TUNABLES=glibc.rtld.optional_static_tls=65536"
        for setting in (tunable, f'LD_PRELOAD="$LD_PRELOAD:libc.so.6:{library}"'):
            with self.subTest(setting):
                command = ("sh", "-c", f'{setting} "$0" "$1"', program, library)
                self.assertEqual(self.repair(self.blame(program), *command)[0], "freed\n")

    def test_a_child_frees_although_the_fork_caught_the_loaders_lock_held(self):
        program = self.build(FORKS_UNDER_THE_LOADERS_LOCK, "-pthread")
        self.assertEqual(self.repair(self.blame(program), program)[0], "status 0\n")

    @unittest.skipUnless(HAS_NUMA, "the kernel has no NUMA")
    def test_interleaving(self):
        expected = C_WAYS | CPP_WAYS | {"mmap", "reallocarray"}
        self.assertEqual(self.stress("interleave"), {f"blamed interleaved {way}" for way in expected})


@machine.needs_sampling
class Matching(RepairCase):
    def test_ways_to_build(self):
        for flags in (["-no-pie"], ["-Wl,-z,max-page-size=0x200000"]):
            with self.subTest(flags):
                program = self.build(COUNTING, *flags)
                self.assertEqual(self.repair(self.blame(program), program), ("aligned\n", ""))

    def test_a_library_that_allocates_as_it_is_loaded(self):
        library = self.build(COUNTING, "-shared", "-fPIC", name="library.so")
        program = self.build("#include <dlfcn.h>\nint main(int argc, char **argv) { return !dlopen(argv[1], RTLD_NOW); }")
        self.assertEqual(self.repair(self.blame(library), program, library)[0], "aligned\n")
        self.build("int main(void) { return 0; }", "-Wl,--no-as-needed", library)
        self.assertEqual(self.repair(self.blame(library), program)[0], "aligned\n")

    def test_another_build_behind_a_script_is_left_alone(self):
        blame = self.blame(self.build(COUNTING))
        other = self.build(COUNTING, "-Wl,--build-id=0x" + "ab" * 20, name="other")
        script = self.scratch / "script"
        script.write_text(f"#!/bin/sh\n{other}\nexit 7\n")
        script.chmod(0o755)
        self.assertEqual(self.repair(blame, script, status=7)[0], "scattered\n")
        self.assertIn("no block was seen", self.report()["repairs"][0]["problem"])


@machine.needs_sampling
class Verify(RepairCase):
    def setUp(self):
        super().setUp()
        self.program = self.build(COUNTING)

    def verify(self, script, **how):
        return self.repair(self.blame(self.program), "sh", "-c", script, self.program, options=["--verify"], **how)

    def test_output_is_compared(self):
        with open(self.program, "rb") as data:
            for script, same in [('"$0"', False), ("cksum", True), ("echo $$", None)]:
                self.verify(script, stdin=data)
                self.assertIs(self.report()["verification"]["same_output"], same, script)

    def test_a_repair_that_does_harm(self):
        self.verify('[ -z "$MEMWATCH_REPAIR" ] || { sleep 0.05; dd if=/dev/zero of=/dev/null bs=32M count=1 status=none; }')
        timing = self.report()["verification"]
        self.assertLess(timing["speedup_low"], timing["speedup"])
        self.assertLess(timing["speedup"], 1)
        self.assertGreater(timing["extra_bytes"], 8 << 20)
        self.assertIn("the repair does not help", self.ctl("report", self.report_path)[0])

    def test_a_failing_command(self):
        self.assert_one_line(self.verify("exit 3", status=1), "status 3 without the repair")
        self.assert_one_line(self.verify('[ -z "$MEMWATCH_REPAIR" ]', status=1), "status 1 with the repair")


class BadInput(RepairCase):
    def setUp(self):
        super().setUp()
        self.good = report_blaming(sites_in(REGRESSION, "main"), process=REGRESSION.name[:15])

    def refuses(self, report, program, *phrases):
        self.assert_one_line(self.repair(report, program, status=1), *phrases)
        self.assertFalse(self.report_path.exists())

    def test_programs(self):
        self.refuses(self.good, CONTENDED, "it is about calloc_regressi, not")
        self.refuses(self.good, shutil.copy(CONTENDED, self.scratch / REGRESSION.name), "has been rebuilt")
        self.refuses(self.good, self.build(COUNTING, "-static"), "linked statically")
        setuid = Path(shutil.copy(REGRESSION, self.scratch / "setuid"))
        setuid.chmod(0o4700)
        self.refuses(self.good, setuid, "is setuid")

    def test_reports(self):
        text = json.dumps(self.good)
        for report, phrase in [
            (text[:-9], "cannot repair with"),
            ("// baseline\n" + text, "JSON has no comments"),
            (self.ctl("report", FIXTURE)[0], "not as text but with --output REPORT.json"),
            ("{}", "not a memwatch report"),
            (self.good | {"schema": 2}, "newer memwatch"),
            (self.good | {"findings": []}, "no findings"),
            (self.good | {"findings": [7]}, "finding 1 is damaged"),
            (self.good | {"findings": [{"kind": "false_sharing"}]}, "finding 1 has no `repair`"),
            (text.replace('"isolate"', '"mend"'), "unknown `repair.method`"),
            (text.replace('"line_size": 64', '"line_size": 48'), "`line_size`"),
            (text.replace('"0x', '"0x;'), "in hexadecimal"),
            (text.replace('"offset"', '"place"'), "an `offset`"),
            (text.replace('"build_id": "', '"build_id": ";0'), "a `build_id`"),
            (report_blaming([], "remap"), "1 to 32 `repair.instructions`"),
            (self.good | {"findings": [{"kind": "false_sharing", "repair": {"method": "remap", "instructions": [{"offset": "0x1"}]}}]}, "a `build_id`"),
            (report_blaming([]), "no `repair.sites`"),
            (report_blaming([[]]), "1 to 16 `calls`"),
            (report_blaming([sites_in(REGRESSION, "main")[0] * 17]), "1 to 16 `calls`"),
        ]:
            with self.subTest(phrase):
                self.refuses(report, REGRESSION, phrase)

    def test_files_other_than_json(self):
        cut, perf_data = self.scratch / "cut.db", self.scratch / "perf.data"
        cut.write_bytes(FIXTURE.read_bytes()[:5000])
        with open(perf_data, "wb") as out, Recording(out):
            pass
        for path, phrase in [
            (FIXTURE, "its finding 1 has no `repair`"),
            (cut, "damaged"),
            (perf_data, "a perf.data does not tell where memory was allocated"),
            (self.save("<!DOCTYPE html>"), "neither as a recording nor as a JSON report"),
            (self.scratch / "absent.db", "No such file"),
        ]:
            with self.subTest(phrase):
                self.assert_one_line(self.ctl("run", "--fix", path, REGRESSION, status=1), str(path), phrase)

    def test_a_recording_in_a_pipe(self):
        for command in ('run --fix <(cat "$1") true', 'report <(cat "$1")', 'report --rejudge <(cat "$1")'):
            shell = self.start("bash", "-c", f'"$0" {command}', CTL, FIXTURE)
            self.assert_one_line(self.finish(shell, 1), "cannot be read through a pipe")

    def test_usage(self):
        self.assert_one_line(self.ctl("run", "--fix", "-", "true", status=2), "standard input is the command's")
        path = self.save(self.good)
        self.assert_one_line(self.ctl("run", "--verify", "true", status=2), "goes with --fix")
        self.assert_one_line(self.ctl("run", "--fix", path, "--output", path, "true", status=2), "overwrite")
        self.assert_one_line(self.ctl("fix", 1, status=2), "needs --numa")
        self.assert_one_line(self.ctl("fix", 1, "--sharing", "--undo", status=2), "one at a time")


@machine.needs_contention
@unittest.skipIf(not HAS_NUMA or Path("/sys/devices/system/node/node1").exists(), "it takes a machine with one NUMA node")
class OnOneNode(RepairCase):
    def test_there_is_nowhere_to_move_pages(self):
        self.assert_one_line(self.ctl("fix", self.start("sleep", 60).pid, "--numa", status=1), "one NUMA node")

    @unittest.skipUnless(os.cpu_count() == len(os.sched_getaffinity(0)) <= 32, "the CPUs do not map to as many nodes")
    def test_a_second_node_that_only_hwloc_believes_in(self):
        self.set_environment(HWLOC_SYNTHETIC=f"numa:{os.cpu_count()} core:1 pu:1")
        target = self.start(TARGETS / "big_arrays", "chase", 100000, 60)
        wait_until(lambda: len(os.listdir(f"/proc/{target.pid}/task")) > 1)
        options = ["--numa", "--duration", 0.7, "--budget", 5]
        self.ctl("fix", target.pid, *options, "--dry-run", *self.to_json)
        move = self.report()["moves"][0]
        self.assertAlmostEqual(move["misplaced_bytes"] / move["resident_bytes"], 0.5, delta=0.1)
        self.assertEqual((move["before"]["numa_imbalance"], move["moved_bytes"], move["after"]), (1, 0, None))
        out, _ = self.ctl("fix", target.pid, *options, status=1)
        self.assertRegex(out, r"(?s)Moved 0 bytes.*a node has no memory.*Before: imbalance 1.00.*After:  imbalance 1.00")
