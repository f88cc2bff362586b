# SPDX-License-Identifier: GPL-2.0-only
"""Fortran's names, advice and patches. unit/fortran_patch_test.c has the uses that must stop a patch."""

import shutil
import subprocess

from support import machine
from support.programs import ProgramCase, fields_of
from support.workloads import ROOT

PROGRAMS = ROOT / "tests/bench/programs"
FREE_FORM = ("particles", "tallies.f90", "particles.f90")
FIXED_FORM = ("legacy", "legacy.f", "kernels.f")


def elements(name, rows, columns):
    return {f"{name}({row + 1},{column + 1})" for row in range(rows) for column in range(columns)}


@machine.needs_contention
class Fortran(ProgramCase):
    def gfortran(self, folder, *arguments):
        if not shutil.which("gfortran"):
            self.skipTest("gfortran is not installed")
        subprocess.run(["gfortran", "-fopenmp", *arguments], cwd=folder, check=True)

    def check(self, program, cases):
        """Names each mode's data, and then checks that the program still counts right with that mode's patch."""
        name, *files = program
        folder = shutil.copytree(PROGRAMS / name, self.scratch / name)
        self.gfortran(folder, "-O2", "-g", *files)
        for mode, (fields, storage, shape, words) in cases.items():
            with self.subTest(mode):
                self.set_environment(RUN_S=100)
                finding = self.find(folder / "a.out", mode)
                fix = finding["fix"]
                self.assertLessEqual(fields_of(finding), fields)
                self.assertEqual((len(fields_of(finding)) > 1, finding["object"]["storage"]), (True, storage))
                self.assertEqual((finding["language"], fix["shape"]), ("fortran", shape))
                self.assertIn(words, finding["advice"])

                patched = shutil.copytree(folder, self.scratch / mode)
                subprocess.run(["patch", "-sp1", "--fuzz=0"], input=fix["patch"], text=True, cwd=patched, check=True)
                (patched / "code.f90").write_text(fix["code"])
                self.gfortran(patched, "-fcheck=bounds", "code.f90", *files)
                self.set_environment(RUN_S=0.01)
                subprocess.run([patched / "a.out", mode], check=True, stdout=subprocess.DEVNULL)

    def test_free_form(self):
        self.check(FREE_FORM, {
            "traffic": ({"traffic%sent", "traffic%received"}, "global", "independent_fields", "before `received`"),
            "tallied": ({"tallied(0)", "tallied(1)"}, "global", "thread_slots", "add a leading dimension of 8"),
            "spectrum": (elements("spectrum", 2, 24), "heap", "thread_slots", "put the thread index last"),
            "moments": (elements("moments", 5, 2), "heap", "short_rows", "pad the leading dimension by 8"),
        })

    def test_fixed_form(self):
        self.check(FIXED_FORM, {
            "tally": ({"nin", "nout"}, "global", "independent_fields", "wherever the COMMON block is declared"),
        })
