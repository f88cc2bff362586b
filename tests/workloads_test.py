# SPDX-License-Identifier: GPL-2.0-only
"""Each workload once at -O2 and once at -O0, and its twin at -O2. tests/bench repeats them all."""

import unittest

from support import machine, workloads

SECONDS = 0.6


@machine.needs_contention
class Workloads(unittest.TestCase):
    pass


def add_test(name, program, find_fault):
    def test(self):
        if not program.exists() and "rust" in name:
            self.skipTest("rustc is not installed")
        fault = find_fault(workloads.watch([program, SECONDS]))
        # For a moment, a hypervisor may run both CPUs on one core, or only one of them.
        if fault:
            print(f"({fault}; two of three longer runs must be right)", end=" ", flush=True)
            faults = []
            while len(faults) < 3 and faults.count(None) < 2:
                faults.append(find_fault(workloads.watch([program, 5 * SECONDS])))
            self.assertGreaterEqual(faults.count(None), 2, faults)

    setattr(Workloads, f"test_{name}", test)


for level, directory in workloads.LEVELS.items():
    for workload in workloads.load(directory):
        add_test(f"{workload.name}_{level}", workload.program, workload.fault_in)
        if workload.twin and workload.optimised:
            add_test(f"{workload.name}_{level}_twin", workload.twin, workloads.fault_in_twin)
