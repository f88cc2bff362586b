# SPDX-License-Identifier: GPL-2.0-only
"""From Ice Lake to Redwood Cove, a load says HITM of a clean line too."""

import json

from report_test import CODE, PID, exchange
from support import cli
from support.perf_data import LOAD, REMOTE, Recording

# Haswell-EP, Skylake-SP, Coffee and Comet Lake, Sierra Forest, and Lunar, Arrow and Panther Lake.
EXACT = [f"GenuineIntel,6,{model},1" for model in (63, 85, 158, 165, 175, 189, 198, 204)]
# Ice Lake-SP, Tiger Lake, Sapphire Rapids, Rocket Lake, Granite Rapids, a later family, and a file that does not tell.
INEXACT = [f"GenuineIntel,6,{model},1" for model in (106, 140, 143, 167, 173)] + ["GenuineIntel,19,1,0", ""]
LOADS = [sample for sample in exchange((0, 8)) if sample.op == LOAD]


class Forwards(cli.Case):
    def verdict(self, samples, cpuid):
        path = self.scratch / "perf.data"
        with open(path, "wb") as out, Recording(out, cpuid=cpuid) as recording:
            recording.comm(PID, "server")
            recording.mmap(PID, CODE, 0x1000, "/absent/server", prot="r-x")
            recording.samples(samples)
        report = json.loads(self.ctl("report", "--format", "json", path)[0])
        return [finding["kind"] for finding in report["findings"]] or report["detectors"]["sharing"]["state"]

    def test_the_flag_alone_proves_a_write_only_where_clean_lines_lack_it(self):
        for cpuid in EXACT + INEXACT:
            with self.subTest(cpuid):
                self.assertEqual(self.verdict(LOADS, cpuid), ["false_sharing"] if cpuid in EXACT else "inconclusive")

    def test_a_read_only_table_is_no_finding(self):
        table = [sample for sample in exchange((0, 8), 4000, lines=60) if sample.op == LOAD]
        self.assertEqual(self.verdict(table, INEXACT[0]), "inconclusive")

    def test_a_store_or_a_remote_hitm_proves_a_write(self):
        for samples in (exchange((0, 8)), [sample._replace(hitm=REMOTE) for sample in LOADS]):
            self.assertEqual(self.verdict(samples, INEXACT[0]), ["false_sharing"])
