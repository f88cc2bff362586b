# SPDX-License-Identifier: GPL-2.0-only
"""Reports that blame chosen calls, made from binutils' view of a program."""

import re
import subprocess


def output_of(*command):
    return subprocess.check_output([str(word) for word in command], text=True)


def build_id_of(path):
    return re.search(r"Build ID: (\w+)", output_of("readelf", "-n", path))[1]


def calls_in(path, function):
    """Pairs of a callee, and the call as a report gives it."""
    listing = output_of("objdump", "-F", "-w", f"--disassemble={function}", path)
    address, offset = (int(number, 16) for number in re.search(r"^(\w+) <.*> \(File Offset: (\w+)\):", listing, re.M).groups())
    build_id = build_id_of(path)
    return [
        (callee, {"path": str(path), "build_id": build_id, "offset": hex(int(at, 16) + len(code.split()) - 1 - address + offset)})
        for at, code, callee in re.findall(r"^ *(\w+):\t([\w ]+)\tcall [^<\n]*<(\w+)@", listing, re.M)
    ]


def calls_within(operator):
    """How that operator new calls the allocator; nothing for any other function."""
    function = {"_Znwm": "_Znwm", "_Znam": "_Znwm", "_ZnwmSt11align_val_t": "_ZnwmSt11align_val_t"}.get(operator)
    if not function:
        return []
    runtime = output_of("g++", "-print-file-name=libstdc++.so.6").strip()
    return [call for callee, call in calls_in(runtime, function) if callee in ("malloc", "aligned_alloc")]


def sites_in(program, function):
    """Every call that the function makes to a library, followed through operator new."""
    return [calls_within(callee) + [call] for callee, call in calls_in(program, function)]


def report_blaming(sites, method="isolate", process="program"):
    repair = {"method": method, "sites": [{"calls": calls} for calls in sites]}
    kind = "numa_imbalance" if method == "interleave" else "false_sharing"
    return {"schema": 1, "findings": [{"id": "1", "kind": kind, "process": process, "line_size": 64, "repair": repair}]}
