# SPDX-License-Identifier: GPL-2.0-only
"""Other versions of glibc, of the kernel's headers and of gcc, from conda-forge."""

import functools
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from .workloads import ROOT

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "memwatch", "toolchains")
TRIPLE = "x86_64-conda-linux-gnu"


def environment(name, *packages):
    prefix = CACHE / name
    if not (prefix / "complete").exists():
        if not shutil.which("micromamba"):
            raise unittest.SkipTest(f"micromamba is not installed, to fetch {packages[0]}")
        subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages], check=True)
        (prefix / "complete").touch()
    return prefix


def sysroot(glibc):
    """2.17 is that of CentOS 7. 2.28 comes with the headers of Linux 4.18."""
    return environment(f"glibc-{glibc}", f"sysroot_linux-64={glibc}") / TRIPLE / "sysroot"


def rhel_9_gcc():
    """With RHEL 9's glibc and the headers of its 5.14."""
    return environment("gcc-11", "gcc_impl_linux-64=11", "sysroot_linux-64=2.34") / "bin" / f"{TRIPLE}-gcc"


def newest_gcc():
    return environment("gcc", "gcc_impl_linux-64>=16", "sysroot_linux-64>=2.39") / "bin" / f"{TRIPLE}-gcc"


@functools.cache
def _libraries():
    script = '. scripts/packages.sh && dpkg -L "${BUILD_PACKAGES[@]/libc6-dev/libncursesw6}"'
    if not shutil.which("dpkg"):
        raise unittest.SkipTest("this is not Debian, so the libraries' headers cannot be told from glibc's")
    folder = tempfile.TemporaryDirectory()
    for name in subprocess.check_output(["bash", "-c", script], cwd=ROOT, text=True).splitlines():
        if name.startswith("/usr/include/") and name.endswith(".h"):
            place = name.removeprefix("/usr/include/").removeprefix("x86_64-linux-gnu/").removeprefix("libiberty/")
            link = Path(folder.name, "include", place)
        # libncursesw.so is a linker script, which names the real file.
        elif name.endswith((".so", "/libiberty.a", "/libncursesw.so.6")):
            link = Path(folder.name, "lib", Path(name).name)
        else:
            continue
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.is_symlink():
            link.symlink_to(name)
    return folder


def libraries():
    """This machine's libraries without its glibc, laid out as on Fedora: no multiarch, and a bare demangle.h."""
    return Path(_libraries().name)
