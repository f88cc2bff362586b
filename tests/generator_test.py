# SPDX-License-Identifier: GPL-2.0-only
"""The generator of programs behind `tests/bench/run generated`."""

import os
import subprocess
import sys
from pathlib import Path

from generator import parameters
from generator.program import Program, build_all
from support import cli

SEEDS = range(1, 301)


def traits(program):
    drawn = program.parameters
    return {drawn.shape, drawn.access, drawn.work_ns and drawn.work}


class Generator(cli.Case):
    def test_a_seed_gives_the_same_program_in_another_process(self):
        script = f"from generator.program import *; print([Program(seed, HERE).text for seed in {SEEDS}])"
        environment = os.environ | {"PYTHONHASHSEED": "1"}
        printed = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parent, env=environment)
        texts = [Program(seed, self.scratch).text for seed in SEEDS]
        self.assertEqual(printed.decode().strip(), str(texts))
        self.assertGreater(len(set(texts)), 0.95 * len(texts))

    def test_every_shape_access_and_kind_of_work_compiles_and_runs(self):
        candidates, chosen, seen = [Program(seed, self.scratch) for seed in SEEDS], [], set()
        while traits(best := max(candidates, key=lambda program: len(traits(program) - seen))) - seen:
            chosen.append(best)
            seen |= traits(best)
        self.assertFalse({*parameters.SHAPES, *parameters.DATA_ACCESSES, *parameters.LOCKS, *parameters.WORKS} - seen)
        build_all(chosen, self.scratch)
        for program in chosen:
            with self.subTest(seed=program.seed):
                self.assertTrue(program.lines)
                self.assertNotEqual(program.buggy.read_bytes(), program.twin.read_bytes())
                for executable in program.buggy, program.twin:
                    self.assertEqual(set(program.work_of(executable, 0.01)), set(program.roles))
