# SPDX-License-Identifier: GPL-2.0-only
"""The model's predictions for strides and non-temporal stores, on patterns that a seed draws."""

import json
import random
import statistics

from .common import benchmark, ctl

# What each does before the timed part, and in it. x and y have the size, and s is the stride.
SHAPES = {
    "stride, after a fill": ("thread 0: write x", "thread 0: {op} x stride s"),
    "stride, repeated": ("thread 0: write x, {op} x stride s, {op} x stride s", "thread 0: {op} x stride s"),
    "stride, from DRAM": ("", "thread 0: {op} x stride s"),
    "stride, two arrays": ("thread 0: write x, write y", "thread 0: read x stride s, write y stride s"),
    "stride, two threads": ("thread 0: write x", "thread t in 0..1: {op} x[t of 2] stride s"),
    "stride, columns": ("thread 0: write x", "thread 0: for c in 0..15: {op} x stride s from 8 * c % s"),
    "stream, copy": ("thread 0: write x, write y", "thread 0: read x, stream y"),
    "stream, then read": ("thread 0: write x", "thread 0: stream x thread 1: read x"),
    "stream, two threads": ("thread 0: write x", "thread t in 0..1: stream x[t of 2], stream y[t of 2]"),
}


def draw(dice, shape):
    """Half of the strides are powers of two. Sizes go from 16 KiB, or 64 strides, to 64 MiB."""
    stride = 2 ** dice.randint(4, 15) if dice.random() < 0.5 else 8 * int(2 ** dice.uniform(1, 11))
    smallest = max(16, stride // 16) if shape.startswith("stride") else 16
    kib = int(smallest * (65536 / smallest) ** dice.random())
    op = dice.choice(["read", "write"])
    before, timed = (part.format(op=op) for part in SHAPES[shape])
    return f"let s = {stride} array x[{kib}K] array y[{kib}K] {before} timed {{ {timed} }}"


def summary(errors):
    errors = sorted(map(abs, errors))
    if not errors:
        return "cannot run here"
    high = errors[len(errors) * 9 // 10]
    return f"median {statistics.median(errors):4.0%}, 90th percentile {high:4.0%}, of {len(errors)}"


@benchmark(seed=2, points=12, verbose=False)
def strides(args):
    """how far the predictions for strides and non-temporal stores are from the measured times"""
    pattern, profile = args.scratch / "drawn.model", args.scratch / "machine.json"
    ways = {"fresh costs": [], "--machine": ["--machine", profile]}
    errors = {way: {shape: [] for shape in SHAPES} for way in ways}
    dice = random.Random(args.seed)
    ctl("calibrate", "--machine", profile)
    for shape in [*SHAPES] * args.points:
        pattern.write_text(draw(dice, shape))
        for way, options in ways.items():
            (point,) = json.loads(ctl("model", pattern, *options, "--format", "json"))["points"]
            if point["error"] is None:
                continue
            errors[way][shape].append(point["error"])
            if args.verbose:
                print(f"{way:12} {point['error']:+6.0%} of {point['measured_ns']:9.0f} ns", pattern.read_text())

    met = True
    for way, by_shape in errors.items():
        for shape, some in by_shape.items():
            print(f"{way:12} {shape:21} {summary(some)}")
        for kind in "stride", "stream":
            some = [abs(error) for shape in SHAPES if shape.startswith(kind) for error in by_shape[shape]]
            print(f"{way:12} {f'all {kind}s':21} {summary(some)}")
            # With a profile, the error also holds whatever has changed on the machine since.
            met &= way == "--machine" or statistics.median(some) <= 0.15
    return met
