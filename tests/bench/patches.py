# SPDX-License-Identifier: GPL-2.0-only
"""Whether a finding's patch applies, compiles, ends the finding and gains what the twin does."""

import os
import re
import shutil
import statistics
import subprocess
from pathlib import Path
from typing import NamedTuple

from support import workloads
from support.machine import cannot_contend

from .common import benchmark

PROGRAMS = Path(__file__).with_name("programs")
TARGET = 0.8
NO_LOSS = 0.9
MOST_PATCHES = 3
WATCH_SECONDS = 0.7
CC = "cc -O2 -g -pthread -Wall -Werror -o program"
CXX = "c++ -O2 -g -pthread -Wall -Werror -o program"
FC = "gfortran -O2 -g -fopenmp -o program"
CONTENDED = "@jdk.internal.vm.annotation.Contended"
ALIGNED = "-XX:ObjectAlignmentInBytes=64"
RUSTC = "rustc --edition 2021 -O -g -o program"
GO = 'test -z "$(gofmt -l .)" && go build -o program'
GO_SOURCES = Path(__file__).parents[1] / "targets" / "go"


class Case(NamedTuple):
    """The commands run in a folder with copies of `sources`, and the program gets its seconds in $RUN_S.

    The first number that it prints is its rate, and it fails if its results are wrong.
    `twin` builds the same program as its author would fix it, and `run_twin` runs that, if not `run`.
    """

    name: str
    sources: list
    build: str
    twin: str = None
    run: str = "./program"
    run_twin: str = None


def with_twin(file, compiler, flag="-DFIXED"):
    return Case(Path(file).stem, [PROGRAMS / file], f"{compiler} {file}", f"{compiler} {flag} {file}")


def in_modes(folder, build, *modes):
    return [Case(f"{folder}_{mode}", list((PROGRAMS / folder).iterdir()), build,
                 run=f"./program {mode}") for mode in modes]


def in_go(mode, twin):
    """`twin` is a script for sed that pads by hand."""
    build = f"{GO} shapes.go"
    return Case(f"go_{mode}", [GO_SOURCES / "shapes.go"], build,
                twin and f"sed -i '{twin}' shapes.go && gofmt -w . && {build}", f"./program {mode}")


def in_java(mode, edit="", flags="", twin_flags=""):
    """The twin is the source after the sed script `edit`, and may use @Contended."""
    source = "src/main/java/shop/Shop.java"
    build = f"javac -Xlint:all,-serial,-auxiliaryclass -Werror -d classes {source}"
    exports = "--add-exports java.base/jdk.internal.vm.annotation=ALL-UNNAMED"
    twin = f"sed -i '{edit}' {source} && javac {exports} -d classes {source}"
    run = f"-cp classes shop.Shop {mode}"
    return Case(f"java_{mode}", [PROGRAMS / "shop/src"], build, twin, f"java {flags} {run}",
                f"java -XX:-RestrictContended {flags} {twin_flags} {run}")


CASES = [
    with_twin("size_classes.cpp", CXX),
    with_twin("best_fit.cpp", CXX + " -fopenmp"),
    with_twin("store_under_lock.c", CC + " -DWORK=40"),
    with_twin("rwlock_vocab.rs", RUSTC, "--cfg FIXED"),
    with_twin("scratch_rows.F90", FC),
    *in_modes("particles", FC + " tallies.f90 particles.f90", "traffic", "tallied", "fates", "spectrum", "walkers",
              "dose", "moments", "tracks", "locals"),
    *in_modes("legacy", FC + " legacy.f kernels.f", "tally", "percpu", "work", "part"),
    *in_modes("broker", CC + " -Iinclude src/*.c", "topic", "lanes", "drops", "cursors", "retries"),
    *in_modes("solver", CC + " -fopenmp solver.c", "energy", "forces", "moments", "histogram", "cells"),
    *in_modes("cache", CXX + " -Iinclude src/*.cpp", "meter", "locks", "evictions", "tickets", "weights"),
    *in_modes("crawler", RUSTC + " -D warnings -A dropping_copy_types -A unknown_lints src/main.rs", "progress",
              "statics", "hosts", "frontiers"),
    Case("go_shard_map", [GO_SOURCES / "shard_map.go"], *[f"{GO} shard_map.go"] * 2, run_twin="./program fixed"),
    in_go("fields", "s/^\\t\\(reads\\|writes\\) *atomic/_ [128]byte\\n&/; s/stats{.*}$/stats{}/"),
    *(in_go(mode, "s/^\\tbytes int64/_ [128]byte\\n&/") for mode in ("pointers", "structs", "array", "pool")),
    in_go("shards", "s/^\\thits int64/&\\n_ [96]byte/"),
    in_go("checked", "s/^\\tlanes/_ [128]byte\\n&/"),
    in_go("generic", "s/^\\t\\(in\\|out\\) *atomic/_ [128]byte\\n&/"),
    in_go("slice", "s/int64, 2)/int64, 32)/; s/id := range counters/id := 0; id < 32; id += 16/"),
    in_go("elements", "s/int64, 2)/int64, 32)/; s/id := range tallies/id := 0; id < 32; id += 16/"),
    in_go("captured", "s/right int64/right [16]int64/; s/&\\(left\\|middle\\|right\\)/&[0]/"),
    in_go("globals", "s/countB *int64/countB [32]int64/; s/&countB/&[16]/"),
    *in_modes("gateway", GO, "traffic", "striped", "table", "locks", "totals", "served", "limit", "passed", "rows",
              "boxed"),
    # With this alignment, it is not left to chance whether an object's fields are on one line.
    in_java("fields", f"s/private volatile long refunds/{CONTENDED} &/", ALIGNED),
    in_java("handle", f"s/volatile int entered, left/{CONTENDED} &/", ALIGNED),
    in_java("statics", "s/static volatile long served;/static long a,b,c,d,e,f,g; & static long h,i,j,k,l,m,n;/"),
    *(in_java(mode, twin_flags="-XX:ObjectAlignmentInBytes=128") for mode in ("objects", "atomics")),
    *(in_java(mode, "s/aisles, 0,/aisles, 16,/; s/? 1 : 32/? 48 : 48/", ALIGNED) for mode in ("slots", "length")),
    in_java("plain", "s/new long.2./new long[64]/; s/weights, 0,/weights, 16,/; s/weights, 1,/weights, 48,/", ALIGNED),
]


def case_of(workload):
    source, harness = workload.source, workload.program.with_name("harness.o")
    if source.suffix == ".rs":
        build = f"{RUSTC} -D warnings -C link-arg={harness} -C link-arg=-lc {source.name}"
    else:
        build = f"{CC if source.suffix == '.c' else CXX} -D_GNU_SOURCE -fopenmp {source.name} {harness}"
    return Case(workload.name, [source, *workloads.SOURCES.glob("harness.*")], build, f"cp {workload.twin} program",
                "./program $RUN_S")


def shell(command, folder, seconds=0):
    # rustc would try to use the job server of the make that started the benchmark.
    environment = {**os.environ, "RUN_S": str(seconds), "MAKEFLAGS": ""}
    return subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True, timeout=120)


class Miss(Exception):
    pass


def must(what, done):
    if done.returncode:
        raise Miss(f"{what}: {(done.stderr or done.stdout).strip()[:600]}")
    return done.stdout


def prepare(case, folder, build):
    folder.mkdir(parents=True)
    for source in case.sources:
        (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / source.name)
    must("does not build", shell(build, folder))
    return folder


def findings_in(case, folder):
    seconds = WATCH_SECONDS * (4 if "java" in case.run else 1)
    script = f'cd "$0" && export RUN_S={seconds} && exec {case.run}'
    try:
        return workloads.sharing_in(workloads.watch(["sh", "-c", script, folder]))
    except AssertionError as failure:
        raise Miss(f"fails: {failure}") from failure


def rate_of(command, folder, seconds):
    return float(re.search(r"\d[\d.e+]*", must("fails", shell(command, folder, seconds)))[0])


def patch_all(case, folder, findings, show):
    """Applies the first patch and looks again, as a user would. Returns how many that took, and what is left."""
    count = 0
    while count < MOST_PATCHES and (fixes := [each["fix"] for each in findings if each["fix"]["patch"]]):
        if show:
            print(fixes[0]["patch"])
        command = ["patch", "-p1", "--fuzz=0", "-d", fixes[0]["patch_directory"]]
        must("does not apply", subprocess.run(command, input=fixes[0]["patch"], capture_output=True, text=True))
        must("does not compile", shell(case.build, folder))
        findings, count = findings_in(case, folder), count + 1
    return count, findings


def gains_of(case, folder, patched, args):
    """Of the patch and, if there is one, of the twin."""
    turns = [(case.run, folder / "before"), (case.run, patched)]
    if case.twin:
        turns.append((case.run_twin or case.run, prepare(case, folder / "twin", case.twin)))
    seconds = args.seconds * (5 if "java" in case.run else 1)
    rates = [[rate_of(*turn, seconds) for turn in turns] for _ in range(args.runs)]
    before, *after = map(statistics.median, zip(*rates))
    return [rate / before for rate in after]


def try_case(case, args):
    """Returns what became of it; None if its fix is none of layout."""
    folder = args.scratch / case.name
    patched = prepare(case, folder / "patched", case.build)
    findings = findings_in(case, patched)
    if not findings:
        raise Miss("no finding")
    first = findings[0]
    if not first["fix"]["patch"]:
        # Where bytes are truly shared too, a layout alone may rightly be withheld.
        if first["fix"]["patch_missing"] and first["kind"] == "false_sharing":
            raise Miss(f"{first['fix']['shape']} has no patch: {first['fix']['patch_missing']}")
        return None
    shutil.copytree(patched, folder / "before")
    count, left = patch_all(case, patched, findings, args.show)
    gain, *twin = gains_of(case, folder, patched, args)
    words = f"{first['fix']['shape']}, {count} patch{'es' * (count > 1)}, {gain:.2f}x"
    words += "".join(f", twin {each:.2f}x" for each in twin)
    if left := [each for each in left if each["kind"] != "true_sharing"]:
        raise Miss(f"{words}; leaves {workloads.describe({'findings': left})}")
    # Where bytes are truly shared too, the twin does more than a layout can.
    if gain < (TARGET * twin[0] if twin and first["kind"] == "false_sharing" else NO_LOSS):
        raise Miss(f"{words}; gains too little")
    return words + ("" if first["kind"] == "false_sharing" else f" ({first['kind']})")


@benchmark(cannot_contend, only=[], runs=3, seconds=0.1, show=False)
def patches(args):
    """fix.patch applied and compiled: the finding must go, and the gain reach 80% of the twin's"""
    cases = [case_of(each) for each in workloads.load() if each.twin and each.expected != ["true_sharing"]] + CASES
    met = []
    for case in cases:
        if args.only and not any(part in case.name for part in args.only):
            continue
        try:
            words = try_case(case, args)
            met += [True] * bool(words)
        except Miss as miss:
            words = f"MISSED: {miss}"
            met.append(False)
        print(f"{case.name:24} {words or 'no fix of layout'}")
    print(f"{sum(met)} of {len(met)} layout fixes have a patch that works")
    return all(met)
