# SPDX-License-Identifier: GPL-2.0-only
"""What a running process holds and has used."""

import os
import subprocess
from pathlib import Path


def descriptors_of(process):
    """A line for each, with what it refers to. One may close while they are listed, which ls bears."""
    return subprocess.run(["ls", "-l", f"/proc/{process.pid}/fd"], capture_output=True, text=True).stdout


def cpu_seconds_of(process):
    """With the children that it has waited for."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
