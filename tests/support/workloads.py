# SPDX-License-Identifier: GPL-2.0-only
"""The workloads, what each is expected to give, and how a report is judged against that."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("BUILD", "build")).resolve()
CTL = BUILD / "memwatchctl"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "memwatch"
SOURCES = ROOT / "tests" / "workloads"
LEVELS = {"O2": "workloads", "O0": "workloads-O0"}
ALLOCATES = re.compile(r"alloc|map_shared|new|make_|resize")
TWIN = re.compile(r"; twin: (?:silent|(\w+) in ([\w|]+))$", re.M)

# A service that happens to run on this machine is not under test.
os.environ["MEMWATCH_RUN_DIR"] = "/nonexistent"
os.environ["MEMWATCH_STATE_DIR"] = "/nonexistent"
os.environ.pop("DEBUGINFOD_URLS", None)


class Workload:
    def __init__(self, source, directory="workloads"):
        text = source.read_text()
        self.name = source.stem
        self.source = source
        self.program = BUILD / directory / self.name
        self.optimised = directory == LEVELS["O2"]
        self.expected = re.search(r"expect: ([\w|]+)", text).group(1).split("|")
        self.silent = set(self.expected) <= {"silent", "inconclusive"}
        self.silent_states = [{"silent": "ok"}.get(word, word) for word in self.expected] if self.silent else ["ok"]
        self.twin = None if self.silent else self.program.with_name(self.name + "-fixed")
        # The kind of sharing that the fix may rightly leave, and in which fields; both are None if it leaves none.
        self.kind_left, self.fields_left = TWIN.search(text).groups() if self.twin else (None, None)
        self.lines = {n for n, line in enumerate(text.splitlines(), 1) if "/* contended */" in line}

    def fault_in(self, report):
        """What is wrong with a report on this workload, or None."""
        sharing = report["detectors"]["sharing"]
        findings = sharing_in(report)
        # Beside the right finding, a lesser suspect may stay undecided.
        if sharing["state"] not in (("ok", "inconclusive") if findings else self.silent_states):
            return f"state {sharing}"
        if self.silent:
            return f"reported {describe(report)}" if findings else None
        if not findings or findings[0]["kind"] not in self.expected:
            return f"expected {'|'.join(self.expected)}, got {describe(report)}"
        if "false_sharing" not in self.expected and has_false_sharing(report):
            return f"also called it false sharing: {describe(report)}"
        named = {(a["file"], a["line"]) for a in findings[0]["accesses"]}
        if not named <= {(str(self.source), line) for line in self.lines}:
            return f"named {sorted(named, key=str)}, expected only lines {sorted(self.lines)}"
        return self.fault_in_names(findings[0]) if self.optimised else None

    def fault_in_names(self, finding):
        text = self.source.read_text()
        for field in {access["field"] for access in finding["accesses"]}:
            if not field or not all(re.search(rf"\b{word}\b", text) for word in re.findall(r"[A-Za-z_]\w*", field)):
                return f"named the field {field}"
        if finding["object"]["storage"] in ("heap", "shared"):
            file, _, line = (finding["object"]["allocated_at"] or "").partition(":")
            if file != self.source.name or not ALLOCATES.search(text.splitlines()[int(line) - 1]):
                return f"allocated at {finding['object']['allocated_at']}"
        return None

    def unfixed_in(self, report):
        """The findings in a report that the twin must not have."""

        def may_remain(finding):
            return finding["kind"] == self.kind_left and all(
                re.search(rf"\b({self.fields_left})\b", access["field"] or "") for access in finding["accesses"]
            )

        return [finding for finding in sharing_in(report) if not may_remain(finding)]

    def fault_in_twin(self, report):
        """What is wrong with a report on this workload's twin, or None."""
        if self.unfixed_in(report):
            return f"reported {describe(report)}"
        sharing = report["detectors"]["sharing"]
        return None if sharing["state"] == "ok" else f"state {sharing}"


def sharing_in(report):
    return [finding for finding in report["findings"] if finding["kind"].endswith("_sharing")]


def has_false_sharing(report):
    return any(finding["kind"] == "false_sharing" for finding in report["findings"])


def describe(report):
    found = [f"{f['kind']} {f['cost']['time_share']:.0%}" for f in report["findings"]]
    return ", ".join(found) or "nothing"


def load(directory="workloads", patterns=()):
    sources = sorted(p for p in SOURCES.iterdir() if p.suffix in (".c", ".cpp", ".rs"))
    return [
        Workload(source, directory)
        for source in sources
        if source.stem != "harness" and (not patterns or any(p in source.stem for p in patterns))
    ]


def parse_rate(output):
    return float(re.search(r"^rate (\S+)$", output, re.M).group(1))


def rate_of(program, seconds):
    return parse_rate(subprocess.check_output([program, str(seconds)], text=True))


def watch(command, *options):
    """Runs a command under memwatchctl, and returns the JSON report."""
    with tempfile.NamedTemporaryFile() as output:
        done = subprocess.run(
            [CTL, "run", "--format", "json", "--output", output.name, *options, "--", *map(str, command)],
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, f"{command}: status {done.returncode}: {done.stderr}"
        return json.loads(Path(output.name).read_text())


def with_fix_pasted(name, code):
    """The source of a C workload, with a finding's fix.code in place of the struct that it declares."""
    tag = re.search(r"^struct (\w+) \{", code, re.M)[1]
    declaration = re.compile(rf"^struct {tag} \{{.*?^\}}.*?;\n", re.M | re.S)
    text, count = declaration.subn(lambda _: code, (SOURCES / f"{name}.c").read_text())
    assert count == 1, code
    return text
