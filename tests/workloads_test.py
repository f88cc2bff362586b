# SPDX-License-Identifier: GPL-2.0-only
"""Each workload and its twin, once at -O2 and once at -O0. tests/bench repeats them."""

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
            faults = [find_fault(workloads.watch([program, 5 * SECONDS])) for _ in range(3)]
            self.assertGreaterEqual(faults.count(None), 2, faults)

    setattr(Workloads, f"test_{name}", test)


for level, directory in workloads.LEVELS.items():
    for workload in workloads.load(directory):
        add_test(f"{workload.name}_{level}", workload.program, workload.fault_in)
        if workload.twin:
            add_test(f"{workload.name}_{level}_twin", workload.twin, workloads.fault_in_twin)
