# SPDX-License-Identifier: GPL-2.0-only
"""The generator of programs behind `tests/bench/run generated`."""

import collections
import os
import subprocess
import sys
from pathlib import Path

from generator import parameters, source
from generator.program import Program, build_all
from support import cli

SEEDS = range(1, 301)
TRACING = r"""
#include <stdio.h>
#define TRACED(cell) (*(printf("%d %p\n", self->id, (void *)&(cell)), &(cell)))
#define IN_TURN() ({ for (int id = 0; id < schedule.threads; id++) batch(&(struct worker){ id, id + 1 }); 0; })
"""


def traits(program):
    drawn = program.parameters
    return {drawn.shape, drawn.access, drawn.work_ns and drawn.work}


def print_addresses(program):
    """Changes it to run a batch for each thread in turn, and to print each address that the thread uses."""
    program.text = TRACING + source.write(
        program.parameters, program.layout._replace(cells=[f"TRACED({cell})" for cell in program.layout.cells])
    ).replace("drive(&schedule, batch)", "IN_TURN()")


def most_threads_on_a_line(program, executable, line_size):
    """All that only read count as one, since they do not contend with each other."""
    users = collections.defaultdict(set)
    for line in subprocess.check_output([executable], text=True).splitlines():
        thread, address = line.split()
        users[int(address, 16) // line_size].add("readers" if program.roles[int(thread)][0] == "read" else thread)
    return max(map(len, users.values()))


class Generator(cli.Case):
    def test_every_shape_shares_a_line_and_its_twin_not_even_a_pair_of_lines(self):
        candidates = [Program(seed, self.scratch) for seed in SEEDS]
        chosen = list({program.parameters.shape: program for program in candidates}.values())
        for program in chosen:
            print_addresses(program)
        build_all(chosen, self.scratch)
        for program in chosen:
            with self.subTest(seed=program.seed):
                self.assertGreater(most_threads_on_a_line(program, program.buggy, 64), 1)
                self.assertEqual(most_threads_on_a_line(program, program.twin, 128), 1)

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
