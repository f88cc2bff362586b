# SPDX-License-Identifier: GPL-2.0-only
"""`doctor --self-test` on emulated hardware. tests/vm/self-test tries more CPUs and faults."""

import json

from dram import STALLS

HARDWARE_CHECKS = ("hardware_perf", "hardware_bpf", "hardware_module", "levels", "stalls", "controllers")
SOUND_STALLS = STALLS["prefetch"][0]


def run_self_test(guest, model="skylake", pmu="", imc="", accesses="", stalls=SOUND_STALLS):
    """Gives the hardware's checks. An emulated CPU does not stall, so the timer's fail, and overlap cannot be tested."""
    _, out, err = guest.attempt(
        f"""cd /modules
        insmod emulated_pmu.ko model={model} stall_rates={stalls} {pmu}
        insmod emulated_imc.ko {imc}
        insmod emulated_accesses.ko {accesses}
        insmod memwatch.ko
        memwatchctl doctor --self-test --format json"""
    )
    assert out, err
    checks = json.loads(out)["checks"]
    for name in "test_overlap_timer", "test_overlap_counters":
        assert checks[name]["state"] == "unavailable" and checks[name]["detail"].startswith("not tested: "), checks[name]
    return {name: checks[f"test_{name}"] for name in HARDWARE_CHECKS}


def states_of(checks):
    return {name: check["state"] for name, check in checks.items()}


class SelfTestTests:
    def test_self_test_tells_the_faulty_path_from_the_sound_ones(self):
        checks = run_self_test(self.guest, pmu="module_fault=no_stores")
        self.assertEqual(states_of(checks), dict.fromkeys(HARDWARE_CHECKS, "ok") | {"hardware_module": "failed"}, checks)
        self.assertIn("too few stores", checks["hardware_module"]["detail"])
