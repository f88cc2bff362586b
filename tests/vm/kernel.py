# SPDX-License-Identifier: GPL-2.0-only
"""Sharing inside the guest's kernel, through the module.

QEMU runs a locked instruction as one of the host's, so two virtual CPUs really contend. But all else is many times
slower, so a descriptor's count shows only in a call that does little else. With KASAN and lockdep it never reaches 1%.
"""

import re
from pathlib import Path

import build
from findings import OPTIONS
from support.perf_data import LOAD, STORE, Recording, Sample
from support.programs import marked_line, place_of

LINE = 0xFFFF888001234500
WATCH = f"memwatchctl run {OPTIONS} --no-allocations --transport module -- system_calls"


class KernelTests:
    @classmethod
    def programs(cls):
        return [*super().programs(), build.test_target("system_calls")]

    def test_the_time_in_the_kernel_has_its_call_and_line(self):
        self.load()
        self.guest.run(f"{WATCH} pread own 2")
        report = self.take_report()
        entry = report["kernel"]["entries"][0]
        self.assertEqual((entry["entry"], place_of(entry["origin"])),
                         ("pread64", marked_line("system_calls.c", "pread")), report)
        self.assertTrue(report["kernel"]["functions"], report)
        self.assertEqual([finding for finding in report["findings"] if finding["object"]["type"] == "struct file"], [])


class KernelSharingTests(KernelTests):
    def test_one_descriptor(self):
        self.load()
        ctl = int(self.guest.run(f"{WATCH} poll shared 600 >/dev/ttyS2 2>&1 & echo $!; : >$!.log"))
        self.started.append(ctl)
        self.assertIn("sharing in the kernel", self.guest.exchange(self.guest.spare))
        self.finish(ctl, "TERM")
        findings = self.take_report()["findings"]
        (finding,) = [finding for finding in findings if finding["object"]["type"] == "struct file"]
        counting = [access for access in finding["accesses"] if access["field"] == "file.f_count"]
        self.assertEqual({(access["entry"], place_of(access["origin"])) for access in counting},
                         {("poll", marked_line("system_calls.c", "poll"))}, finding)


class DebugInfoTests:
    """This kernel has neither BTF nor BPF, so its code comes from /proc/kcore and its types from vmlinux."""

    @classmethod
    def programs(cls):
        cls.write_perf_data(build.BUILD / "vm" / "fput.data")
        return [*super().programs(), build.kernel("debug") / "build" / "vmlinux", build.BUILD / "vm" / "fput.data"]

    @classmethod
    def write_perf_data(cls, path):
        """Two threads contend in fput(), in a boot that had the kernel's code 16 MiB higher."""
        vmlinux, shift = build.kernel("debug") / "build" / "vmlinux", 16 << 20
        text = int(re.search(r"^(\w+) T _text$", build.call("nm", vmlinux), re.M)[1], 16)
        ip = int(re.search(r"^(\w+):.*lock dec", build.call("objdump", "--disassemble=fput", vmlinux), re.M)[1], 16)
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "wb") as out, Recording(out) as recording:
            notes = build.call("readelf", "-n", vmlinux)
            recording.build_id("[kernel.kallsyms]", re.search(r"Build ID: (\w+)", notes)[1])
            recording.mmap(-1, text + shift, 64 << 20, "[kernel.kallsyms]_text", offset=text + shift, prot="r-x")
            recording.comm(100, "server")
            recording.samples(Sample(100, 100 + i % 2, i % 2, 1000 + i, ip + shift, LINE, 200, op, op == LOAD)
                              for i, op in enumerate([LOAD, LOAD, STORE, STORE] * 100))

    def test_a_perf_data_gets_names_from_vmlinux(self):
        self.guest.run("""mkdir -p /usr/lib/debug/boot; ln -sf /bin/vmlinux /usr/lib/debug/boot/vmlinux-$(uname -r)
            memwatchctl report /bin/fput.data --format json -o report.json""")
        (finding,) = self.take_report()["findings"]
        self.assertEqual((finding["kind"], finding["object"]["type"], finding["fix"]["shape"]),
                         ("true_sharing", "struct file", "one_descriptor"), finding)
        for access in finding["accesses"]:
            self.assertEqual((access["function"], Path(access["file"]).name), ("fput", "file_table.c"))
            self.assertRegex(access["field"], r"^file\.f_count")
