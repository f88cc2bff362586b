# SPDX-License-Identifier: GPL-2.0-only
"""The model's predictions against OpenBLAS, whose loops it has never measured."""

import json
import os
import re
import statistics
import subprocess
from pathlib import Path
from typing import NamedTuple

from support import workloads

from .common import CannotRun, benchmark, ctl, install

# Of each vector, from the first-level cache to DRAM.
SIZES_KIB = [12, 160, 360, 2560, 9216, 81920]
# OpenBLAS keeps a call with no more elements than this to one thread.
SHARED_ABOVE = 10000


class Use(NamedTuple):
    example: str
    routine: str
    earlier_calls: int
    increment: int = 1


USES = {
    "ddot, first call": Use("dot-product", "ddot", 0),
    "daxpy, first call": Use("daxpy", "daxpy", 0),
    "ddot, repeated": Use("blas-ddot", "ddot", 2),
    "daxpy, repeated": Use("blas-daxpy", "daxpy", 2),
    "ddot, increment 20": Use("blas-ddot", "ddot", 2, 20),
    "daxpy, increment 20": Use("blas-daxpy", "daxpy", 2, 20),
}


def cpus_of_cores():
    """The first allowed CPU of each core, as memwatchctl model takes them."""
    cores = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        cores.setdefault(Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text(), cpu)
    return list(cores.values())


class Library:
    def __init__(self, scratch):
        try:
            install("libopenblas0-pthread")
        except subprocess.CalledProcessError:
            raise CannotRun("it needs OpenBLAS, which is Debian's libopenblas0-pthread") from None
        self.program = scratch / "blas_calls"
        source = Path(__file__).parent / "programs/blas_calls.c"
        subprocess.run(["gcc", "-O3", "-march=native", "-o", self.program, source], check=True)
        self.cpus = cpus_of_cores()[:2]
        self.environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        # On a CPU that is newer than itself, OpenBLAS falls back on its oldest kernels.
        if self.kernels() == "Prescott":
            flags = Path("/proc/cpuinfo").read_text().split()
            best = "SkylakeX" if "avx512vl" in flags else "Haswell" if "avx2" in flags else "Prescott"
            self.environment["OPENBLAS_CORETYPE"] = best

    def call(self, use, size, nr_threads):
        command = [self.program, use.routine, size, use.increment, use.earlier_calls, *self.cpus[:nr_threads]]
        done = subprocess.run(list(map(str, command)), env=self.environment, capture_output=True, text=True)
        if done.returncode:
            raise CannotRun(done.stderr.strip())
        return done.stdout.split()

    def kernels(self):
        return self.call(USES["ddot, first call"], 4096, 1)[0]


def model_point(scratch, use, size, nr_threads):
    text = (workloads.ROOT / f"examples/{use.example}.model").read_text()
    for name, value in ("size", size), ("threads", nr_threads):
        text = re.sub(rf"(?m)^sweep {name} = .*", f"let {name} = {value}", text)
    if use.increment > 1:
        text = text.replace("[t of threads]", f"[t of threads] stride {8 * use.increment}")
    (scratch / "blas.model").write_text(text)
    return json.loads(ctl("model", scratch / "blas.model", "--format", "json"))["points"][0]


def compare(args, library, use, size, nr_threads):
    """OpenBLAS's time, and the errors of the prediction and of the pattern's own run, all taken in turns."""
    turns = []
    for _ in range(args.turns):
        point = model_point(args.scratch, use, size, nr_threads)
        if point["error"] is None:
            raise CannotRun(point["not_run"])
        ns = float(library.call(use, size, nr_threads)[1])
        turns.append((ns, point["predicted_ns"] / ns - 1, point["measured_ns"] / ns - 1))
    return map(statistics.median, zip(*turns))


@benchmark(turns=3, only=[])
def blas(args):
    """how far the model's predictions are from OpenBLAS's ddot and daxpy, on one and two threads"""
    library = Library(args.scratch)
    print(f"OpenBLAS has its {library.kernels()} kernels.")
    if len(library.cpus) < 2:
        print("There is one core, so two threads are left out.")
    print(f"{'':20} threads    vector    OpenBLAS  predicted  pattern's run")
    errors = {}
    for name, use in USES.items():
        if args.only and not any(part in name for part in args.only):
            continue
        for nr_threads in range(1, len(library.cpus) + 1):
            for size in (1024 * kib for kib in SIZES_KIB):
                if nr_threads > 1 and size // (8 * use.increment) <= SHARED_ABOVE:
                    continue
                ns, error, own_error = compare(args, library, use, size, nr_threads)
                print(f"{name:20} {nr_threads:7} {size // 1024:8}K {ns / 1000:8.2f} us", end=" ")
                print(f"{error:+10.0%} {own_error:+14.0%}")
                errors.setdefault(f"{name}, {nr_threads} thread(s)", []).append(abs(error))
    if not errors:
        raise CannotRun(f"nothing matches; there are: {'; '.join(USES)}")
    errors["all"] = sum(errors.values(), [])
    for name, some in errors.items():
        print(f"{name:33} median {statistics.median(some):4.0%}, worst {max(some):4.0%}")
    return statistics.median(errors["all"]) <= 0.15
