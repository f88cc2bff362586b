# SPDX-License-Identifier: GPL-2.0-only
"""How fast the engine takes samples, and how it copes with a large machine's."""

import itertools
import json
import random
import statistics
import subprocess

from support import workloads
from support.perf_data import Recording

from .common import benchmark

MILLION = 1_000_000
HOT_LINE = 0x600000
MAX_MEBIBYTES = 64


def write_rounds(recording, samples):
    """As perf does: in rounds, and within a round CPU by CPU."""
    while batch := list(itertools.islice(samples, 20000)):
        recording.samples(sorted(batch, key=lambda sample: sample[2]))
        recording.round()


def server_samples(count):
    """Eight threads over 64 MiB, from 200 instructions. A tenth of the samples are on one line."""
    chance = random.Random(1)
    for i in range(count):
        thread, op, hot = chance.randrange(8), chance.random() < 0.3, chance.random() < 0.1
        ip = 0x406000 + (op if hot else chance.randrange(2, 200)) * 16
        address = HOT_LINE + thread * 8 if hot else 0x10000000 + chance.randrange(1 << 23) * 8
        hitm = hot or chance.random() < 0.01
        yield 100, 101 + thread, thread, 10**9 + i * 2000, ip, address, 250 if hitm else 40, int(op), hitm


def record_server(path, count):
    with open(path, "wb") as out, Recording(out, cpus=8) as recording:
        recording.comm(100, "server")
        recording.mmap(100, 0x400000, 0x10000, str(workloads.CTL), prot="r-x")
        recording.mmap(100, HOT_LINE, 0x20000000)
        write_rounds(recording, server_samples(count))


def measured(command):
    """GNU time forks from a small process; a child of ours would start with our peak."""
    return ["time", "-f", "%e %U %S %M", *command]


def parse_usage(errors):
    """Seconds, CPU seconds and MiB."""
    seconds, user, system, kibibytes = map(float, errors.split()[-4:])
    return seconds, user + system, kibibytes / 1024


def usage_of(command):
    done = subprocess.run(measured(command), capture_output=True, text=True, check=True)
    assert hex(HOT_LINE) in done.stdout, done.stdout[:2000]
    return parse_usage(done.stderr)


def alternate(commands, runs):
    """The median usage of each. They take turns, since the host's speed drifts."""
    rounds = [[usage_of(command) for command in commands] for _ in range(runs)]
    return [[statistics.median(column) for column in zip(*usages)] for usages in zip(*rounds)]


@benchmark(runs=7)
def engine(args):
    """how many samples one core reads, sorts and analyses in a second"""
    path, count = args.scratch / "perf.data", 10 * MILLION
    record_server(path, count)
    rates = sorted(count / usage_of([workloads.CTL, "report", path])[1] for _ in range(args.runs))
    print(f"{statistics.median(rates) / MILLION:.1f} million samples a second ({rates[0] / MILLION:.1f} to {rates[-1] / MILLION:.1f})")
    return statistics.median(rates) >= 10 * MILLION


@benchmark(runs=3)
def report(args):
    """`report` beside `perf c2c report` on a million samples"""
    path = args.scratch / "perf.data"
    record_server(path, MILLION)
    commands = [[workloads.CTL, "report", path], ["perf", "c2c", "report", "--stdio", "-i", path]]
    ours, perf = alternate(commands, args.runs)
    for name, (seconds, _, mebibytes) in [("memwatchctl report", ours), ("perf c2c report", perf)]:
        print(f"{name:30} {seconds:6.2f} s {mebibytes:7.1f} MiB")
    print(f"{perf[0] / ours[0]:.0f} times faster, in 1/{perf[2] / ours[2]:.0f} of the memory")
    return perf[0] >= 100 * ours[0] and perf[2] >= 20 * ours[2]


def large_machine_samples(count):
    """Each sample is on a line of its own, and one in seven is a HITM. But one in 50 is on one hot line."""
    chance = random.Random(1)
    for i in range(count):
        hot = i % 50 == 0
        process, thread = (0, i // 50 % 2) if hot else divmod(chance.getrandbits(32) % 10_000, 2)
        pid, address = 1000 + 2 * process, HOT_LINE + thread * 8 if hot else 0x10000000 + i * 64
        ip = 0x406000 + (0 if hot else 2 + chance.getrandbits(32) % 198) * 16
        yield pid, pid + thread, (2 * process + thread) % 512, 10**9 + i * 200, ip, address, 250, int(hot and i // 100 % 2), hot or i % 7 == 0


def record_large_machine(out, count, **options):
    with Recording(out, cpus=512, **options) as recording:
        for pid in range(1000, 11_000, 2):
            recording.comm(pid, "server")
            recording.mmap(pid, 0x400000, 0x10000, "/absent", prot="r-x")
            recording.mmap(pid, HOT_LINE, 1 << 36)
        write_rounds(recording, large_machine_samples(count))


@benchmark(runs=5)
def scale(args):
    """`report` on a recording of 512 CPUs, 5,000 processes and 10,000 threads, and on one ten times as long"""
    paths = {count: args.scratch / f"{count}.data" for count in (MILLION, 10 * MILLION)}
    for count, path in paths.items():
        with open(path, "wb") as out:
            record_large_machine(out, count)
    figures = alternate([[workloads.CTL, "report", path] for path in paths.values()], args.runs)
    for count, (_, seconds, mebibytes) in zip(paths, figures):
        print(f"{count:11,} samples {seconds:6.2f} s {mebibytes:7.1f} MiB")
    (_, short, _), (_, long, mebibytes) = figures
    return long <= 12 * short and mebibytes <= MAX_MEBIBYTES


@benchmark(millions=103)
def haystack(args):
    """whether the same machine's one hot line is found among 100 million cold ones, which come through a pipe"""
    count, output = args.millions * MILLION, args.scratch / "report.json"
    command = measured([workloads.CTL, "report", "-", "--format", "json", "--output", output])
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as reader:
        record_large_machine(reader.stdin, count, pipe=True)
        _, seconds, mebibytes = parse_usage(reader.communicate()[1])
    result = json.loads(output.read_text())
    found = [(finding["kind"], finding["line_address"]) for finding in result["findings"]]
    print(f"{result['samples']['total']:,} samples, {count - count // 50:,} cold lines: {seconds:.1f} s of CPU, {mebibytes:.1f} MiB; found {found}")
    return found == [("false_sharing", hex(HOT_LINE))] and result["samples"]["total"] == count and mebibytes <= MAX_MEBIBYTES
