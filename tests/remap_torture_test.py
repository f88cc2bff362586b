# SPDX-License-Identifier: GPL-2.0-only
"""A repaired program stays exact whatever it does. tests/remap/torture is the long form."""

import os
import random
import subprocess
import unittest

from remap_commands_test import cannot_remap
from support import evidence, machine, marks, torture
from support.torture import BUILDS, ENDINGS, HAZARDS, STORAGES, Victim

SEED = 1
NOBODY = 65534
NEW_PID_NAMESPACE = ("unshare", "--pid", "--fork", "--kill-child")


@marks.live
@unittest.skipIf(cannot_remap(), cannot_remap())
class Torture(unittest.TestCase):
    def repaired(self, *arguments, **options):
        victim = self.enterContext(Victim(*arguments, SEED, **options))
        victim.repair()
        return victim

    def suffer_all(self, victim, count):
        for hazard in HAZARDS:
            victim.suffer(hazard, count)
        victim.undo()

    def test_each_hazard_in_each_build_and_storage(self):
        for build, storage in [*zip(BUILDS, STORAGES), ("pie-O2", "data"), ("static-O2", "heap")]:
            with self.subTest(build=build, storage=storage), Victim(build, storage, SEED) as victim:
                victim.repair()
                self.suffer_all(victim, 5)

    def test_a_block_is_freed_and_used_by_other_threads(self):
        victim = self.repaired("pie-O2", "heap")
        victim.suffer("reuse", 8, least_rollbacks=1)
        victim.undo()

    def test_calls_that_end_it_and_a_new_repair_after_each(self):
        for storage in sorted({storage for storage, _ in ENDINGS.values()}):
            with self.subTest(storage=storage), Victim("pie-O2", storage, SEED) as victim:
                for deed in (deed for deed in ENDINGS if ENDINGS[deed][0] == storage):
                    victim.repair()
                    victim.end_by(deed, ENDINGS[deed][1])

    def test_exec_then_dlopen_then_seccomp(self):
        victim = self.repaired("pie-O2", "data")
        victim.exec()
        for deed, call in (("dlopen", "mmap"), ("seccomp", "seccomp")):
            victim.repair()
            victim.end_by(deed, call)

    def test_a_library_is_unloaded_as_soon_as_it_is_patched(self):
        with Victim("pie-O2", "heap", SEED) as victim:
            victim.do("plug")
            subprocess.run(victim.driver_command("keep"), capture_output=True)
            evidence.wait_until(lambda: not victim.has_agent())
            victim.do("unplugged")
            victim.do("check")
            self.assertIn("it called munmap", victim.status().ending)

    @unittest.skipUnless(os.access("/dev/userfaultfd", os.W_OK) and os.geteuid() == 0, "needs root and that device")
    def test_root_repairs_another_users_process(self):
        self.suffer_all(self.repaired("pie-O2", "heap", user=NOBODY, group=NOBODY, extra_groups=[]), 1)

    def test_a_process_in_a_pid_namespace(self):
        if subprocess.run([*NEW_PID_NAMESPACE, "true"], capture_output=True).returncode:
            self.skipTest("needs the right to make a pid namespace")
        self.suffer_all(self.repaired("pie-O2", "data", wrapper=NEW_PID_NAMESPACE), 1)

    def test_the_driver_is_killed_at_any_point(self):
        self.assertIn("abandoned", torture.kill_at_random(random.Random(SEED), torture.driver_operation, 8, 3))

    @machine.needs_contention
    def test_memwatchctl_is_killed_at_any_point(self):
        self.assertIn("abandoned", torture.kill_at_random(random.Random(SEED), torture.real_operation, 3, 0))
