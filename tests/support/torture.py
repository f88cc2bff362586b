# SPDX-License-Identifier: GPL-2.0-only
"""Drives the programs of tests/remap/. A victim checks itself, and does each deed only when its page is away."""

import collections
import contextlib
import json
import os
import select
import subprocess
import time
import unittest
from pathlib import Path

from .evidence import wait_until
from .workloads import BUILD

DRIVER = BUILD / "remap/driver"
BUILDS = ("pie-O2", "pie-O0", "fixed-O2", "static-O2")
STORAGES = ("heap", "mmap", "bss", "data")
PAUSE_NS = 50_000
ANSWER_SECONDS = 60

# The repair outlasts these. With each is the least number of roll-backs that it must cause.
HAZARDS = {"late": 20, "kernel": 3, "guest": 1, "cancel": 1, "fork": 4, "spawn": 2, "signal": 1, "nest": 1, "jump": 0,
           "throw": 0}
# These end it. With each are the storage that it needs, and the system call that is the reason, if any.
ENDINGS = {"munmap": ("mmap", "munmap"), "madvise": ("mmap", "madvise"), "mprotect": ("mmap", "mprotect"),
           "mremap": ("mmap", "mremap"), "robust": ("mmap", "exit"), "inherit": ("mmap", "futex"),
           "setuid": ("mmap", "setuid"), "realloc": ("block", "mremap"), "brk": ("brk", "brk"),
           "unshare": ("heap", "unshare"), "realtime": ("heap", "sched_setscheduler"), "scan": ("heap", None)}

Status = collections.namedtuple("Status", "is_kept switches rollbacks ending")


def require(condition, message):
    if not condition:
        raise AssertionError(message)


class Victim:
    """`wrapper` is a command that starts it as its only child. Other options go to Popen."""

    def __init__(self, build, storage, seed, checks="order", wrapper=(), **options):
        self.name = f"victim-{build} {storage} {checks} {seed}"
        # By descriptor, since another user may be unable to reach the build.
        with open(BUILD / f"remap/victim-{build}", "rb") as program:
            self.process = subprocess.Popen(
                [*wrapper, f"/proc/self/fd/{program.fileno()}", storage, checks, str(seed)], text=True,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, pass_fds=[program.fileno()],
                **options)
        self.instructions = self.answer("start", "0x").split()
        self.pid = self.process.pid
        if wrapper:
            self.pid = int(Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def answer(self, deed, start):
        require(select.select([self.process.stdout], [], [], ANSWER_SECONDS)[0], f"{self.name} hangs in {deed}")
        line = self.process.stdout.readline()
        require(line.startswith(start), f"{self.name}, in {deed}: {line or f'status {self.process.wait()}'}")
        return line

    def do(self, deed, count=1, answer="done"):
        if self.process.poll() is None:
            os.write(self.process.stdin.fileno(), f"{deed} {count}\n".encode())
        return self.answer(deed, answer)

    def driver_command(self, verb):
        return [DRIVER, verb, str(self.pid), str(PAUSE_NS), *self.instructions]

    def drive(self, verb):
        result = subprocess.run(self.driver_command(verb), capture_output=True, text=True)
        if result.returncode:
            self.do("check")
        require(not result.returncode, f"{self.name}: {verb} gave {result.returncode}: {result.stderr}")
        return result.stdout

    def status(self):
        *numbers, ending = self.drive("tell").split(" ", 3)
        return Status(*map(int, numbers), ending.strip())

    def has_agent(self):
        for thread in os.listdir(f"/proc/{self.pid}/task"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if Path(f"/proc/{self.pid}/task/{thread}/comm").read_text() == "memwatch-agent\n":
                    return True
        return False

    def repair(self):
        wait_until(lambda: not self.has_agent())
        self.drive("keep")
        self.do("patched")

    def undo(self):
        """Gives the agent's last status."""
        self.drive("undo")
        self.do("pristine")
        self.do("check")
        return self.status()

    def suffer(self, hazard, count, least_rollbacks=None):
        before = self.status()
        self.do(hazard, count)
        after = self.status()
        self.do("check")
        require(after.is_kept, f"{self.name}: {hazard} has ended the repair: {after.ending}")
        least = count * (HAZARDS[hazard] if least_rollbacks is None else least_rollbacks)
        require(after.rollbacks - before.rollbacks >= least, f"{self.name}: {hazard} went from {before} to {after}")
        return after

    def end_by(self, deed, call):
        """Gives the agent's last status."""
        self.do(deed)
        self.do("pristine")
        self.do("check")
        status = self.status()
        reason = f"it called {call}" if call else "it read all of its memory"
        require(not status.is_kept and reason in status.ending, f"{self.name}: {deed} left {status}")
        return status

    def exec(self):
        self.instructions = self.do("exec", answer="0x").split()
        self.do("pristine")

    def outlive(self, command, seconds):
        """Kills the command that long after its agent has come, or never. Gives its time before and after that."""
        started = time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as operation:
            while not self.has_agent():
                if operation.poll() is not None:
                    self.do("check")
                    output = operation.stdout.read()
                    if output.startswith("{") and not json.loads(output)["findings"]:
                        raise unittest.SkipTest("the threads did not contend, as when the host gives them one core")
                    raise AssertionError(f"{self.name} got no agent: {output}")
                time.sleep(0.001)
            began = time.monotonic()
            with contextlib.suppress(subprocess.TimeoutExpired):
                operation.wait(seconds)
            operation.kill()
        spent = time.monotonic() - began
        self.do("check")
        self.do("park")
        return began - started, spent

    def outlive_start(self, command, seconds):
        """Kills the command that long after its start, which may be while it has borrowed a thread."""
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as operation:
            time.sleep(seconds)
            operation.kill()
        self.do("check")
        self.do("park")

    def recover(self):
        """Waits for the end of the lease. Gives "kept", "abandoned" if the lease ran out, or "none"."""
        wait_until(lambda: not self.has_agent() or self.status().is_kept)
        self.do("resume")
        is_kept = self.has_agent()
        if is_kept:
            self.do("patched")
            self.undo()
        self.do("pristine")
        self.do("check")
        return "kept" if is_kept else "abandoned" if "went away" in self.status().ending else "none"


def driver_operation(victim):
    return victim.driver_command("measure")


def real_operation(victim):
    return [BUILD / "memwatchctl", "fix", str(victim.pid), "--sharing", "--budget", "25", "--format", "json"]


def kill_at_random(chance, operation, count, nr_early):
    """Counts what came of `count` kills over the agent's part of an operation, and `nr_early` around its coming.

    The victims wait for the end of their leases together.
    """
    with contextlib.ExitStack() as stack:
        def start():
            victim = Victim(chance.choice(BUILDS), chance.choice(STORAGES), chance.getrandbits(32), "sums")
            return stack.enter_context(victim)

        first = start()
        before, whole = first.outlive(operation(first), None)
        first.recover()
        first.do("park")
        victims = []
        for part in range(count):
            victims.append(start())
            victims[-1].outlive(operation(victims[-1]), whole * (part + chance.random()) / count)
        for _ in range(nr_early):
            victims.append(start())
            victims[-1].outlive_start(operation(victims[-1]), before * chance.uniform(0.5, 1.1))
        outcomes = collections.Counter()
        for victim in victims:
            outcomes[victim.recover()] += 1
            victim.do("park")
        return outcomes
