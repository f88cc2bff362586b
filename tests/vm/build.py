# SPDX-License-Identifier: GPL-2.0-only
"""Builds what goes into a guest, each thing at most once in a run, whichever thread asks."""

import collections
import functools
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = ROOT / os.environ.get("BUILD", "build")


def once(function):
    cached, locks = functools.cache(function), collections.defaultdict(threading.Lock)

    @functools.wraps(function)
    def wrapper(*arguments):
        with locks[arguments]:
            return cached(*arguments)

    return wrapper


def call(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{done.args}: status {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def make(*arguments):
    return call("nice", "make", "-s", f"-j{os.cpu_count()}", "-C", ROOT, *arguments)


@once
def kernel(name):
    """The directory of `vmlinuz` and `build`. Progress goes to the terminal: it can take minutes."""
    return Path(subprocess.check_output([HERE / "kernels", name], text=True).strip())


@once
def disk():
    return Path(subprocess.check_output([HERE / "disk"], text=True).strip())


@once
def packages():
    """Without the one that has the debug symbols. They are not compressed, since a guest is slow to unpack them."""
    call("nice", ROOT / "dist" / "build-debs", BUILD / "deb", product(),
         env=os.environ | {"DPKG_DEB_COMPRESSOR_TYPE": "none"})
    return [path for name in ("memwatch", "memwatch-dkms") for path in BUILD.glob(f"deb/{name}_*.deb")]


@once
def make_for_kernel(name, *arguments):
    directory = BUILD / "vm" / kernel(name).name
    # KASAN pads stack frames beyond tinyconfig's limit.
    flags = ["KCFLAGS=-Wframe-larger-than=2048"] if name == "debug" else []
    make(*arguments, f"KDIR={kernel(name)}/build", f"BUILD={directory}", *flags)
    return directory


def copy_for_dkms(directory):
    """Puts the module's source where DKMS looks for it, and returns its version."""
    version = re.search(r'PACKAGE_VERSION="(.*)"', (ROOT / "dkms.conf").read_text()).group(1)
    source = directory / f"memwatch-{version}"
    shutil.rmtree(source, ignore_errors=True)
    for folder in ("module", "uapi"):
        shutil.copytree(ROOT / folder, source / folder)
    for file in ("Kbuild", "dkms.conf"):
        shutil.copy(ROOT / file, source)
    return version


def dkms_build_command(scratch, release, headers):
    """One that keeps all of DKMS's state in `scratch`."""
    version = copy_for_dkms(scratch / "src")
    (scratch / "tree").mkdir(exist_ok=True)
    trees = ["--dkmstree", scratch / "tree", "--sourcetree", scratch / "src", "--installtree", scratch / "modules"]
    # Under its real name, dkms might find this machine's sign-file, and make itself a key for it.
    alias = f"{release}-guest"
    return ["/usr/sbin/dkms", "build", f"memwatch/{version}", "-k", alias, "--kernelsourcedir", headers, *trees]


@once
def dkms_module(name):
    headers = (kernel(name) / "build").resolve()
    scratch = BUILD / "vm" / "dkms"
    shutil.rmtree(scratch, ignore_errors=True)
    call("nice", *dkms_build_command(scratch, headers.name.removeprefix("linux-headers-"), headers))
    (built,) = scratch.glob("tree/memwatch/*/*-guest/*/module/memwatch.ko")
    return built


def module(name):
    """The debug kernel's build already shows the warnings of 6.12, so its Debian twin gets DKMS's."""
    return dkms_module(name) if name == "6.12" else make_for_kernel(name, "module") / "memwatch.ko"


def kunit_module():
    return make_for_kernel("debug", "kunit-module") / "memwatch_kunit.ko"


def pmu_module(name):
    return make_for_kernel(name, "-f", "tests/vm/vm.mk", "pmu") / "pmu" / "emulated_pmu.ko"


def dram_modules():
    return [pmu_module("6.1").with_name(f"emulated_{name}.ko") for name in ("imc", "accesses")]


@once
def guest_programs():
    make("-f", "tests/vm/vm.mk", f"BUILD={BUILD}/vm", "guest")
    return sorted((BUILD / "vm" / "guest").iterdir())


@once
def test_target(name):
    target = Path(os.environ.get("BUILD", "build"), "targets", name)
    make(f"BUILD={target.parents[1]}", target)
    return ROOT / target


@once
def split_program():
    """A guest program without its debug info, and the file that its debug link names."""
    (whole,) = [path for path in guest_programs() if path.name == "neighbours"]
    program, debug = BUILD / "vm" / "split", BUILD / "vm" / "split.debug"
    call("objcopy", "--only-keep-debug", whole, debug)
    call("objcopy", "--strip-debug", f"--add-gnu-debuglink={debug}", whole, program)
    return [program, debug]


@once
def product():
    """The directory of the programs and the preloaded library."""
    make(f"BUILD={os.environ.get('BUILD', 'build')}", "all")
    return BUILD


def install_packages():
    script = '. scripts/packages.sh && install_missing "${BUILD_PACKAGES[@]}" "${VM_PACKAGES[@]}"'
    subprocess.run(["bash", "-c", script], cwd=ROOT, check=True)
