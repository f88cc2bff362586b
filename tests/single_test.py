# SPDX-License-Identifier: GPL-2.0-only
"""The single file, in roots that have no libraries, or only glibc 2.17."""

import functools
import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import machine, marks, toolchains
from support.cli import PATIENCE
from support.demo import DemoCase
from support.programs import TARGET_SOURCES, marked_line
from support.workloads import BUILD, ROOT

SINGLE = BUILD / "single/memwatchctl"
USER = 4321
ALLOC = "libmemwatch-alloc.so"

PLUGIN = '#include <unistd.h>\n__attribute__((constructor)) void start(void) { write(2, "a plugin", 8); }'
RIGHTS = r"""
#include <stdio.h>
#include "base/rights.h"
int main(void)
{
    for (uid_t uid = 0; uid <= 7; uid += 7) {
        const struct mw_rights *rights = mw_rights_of_user(uid);

        printf("%u: %u", uid, rights->gid);
        for (size_t i = 0; i < rights->nr_groups; i++)
            printf(" %u", rights->groups[i]);
        puts("");
    }
}
"""


@functools.cache
def build():
    subprocess.run(["make", "-s", "-C", ROOT, f"BUILD={os.environ.get('BUILD', 'build')}", "single"], check=True)


@functools.cache
def old_programs():
    folder, root = tempfile.TemporaryDirectory(), toolchains.sysroot("2.17")
    command = ["gcc", f"--sysroot={root}", f"-B{root}/usr/lib64", f"-L{root}/lib64", "-O2", "-g", "-D_GNU_SOURCE"]
    subprocess.run([*command, TARGET_SOURCES / "old_libc/pair.c", "-pthread", "-o", f"{folder.name}/pair"], check=True)
    # With neither libpthread nor libdl.
    subprocess.run([*command, TARGET_SOURCES / "old_libc/loaded.c", "-o", f"{folder.name}/loaded"], check=True)
    return folder


def cannot_make_roots():
    return os.geteuid() or subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode


@unittest.skipIf(cannot_make_roots(), "changing the root takes root and a mount namespace")
class InRoot(DemoCase):
    def setUp(self):
        super().setUp()
        build()
        self.root = self.scratch / "root"
        for name in ("proc", "sys", "etc", "out", "home/user", "var/cache", "run", "tmp"):
            (self.root / name).mkdir(parents=True)
        for name in ("out", "tmp"):
            (self.root / name).chmod(0o1777)
        os.chown(self.root / "home/user", USER, USER)
        shutil.copy(SINGLE, self.root)
        self.report_path = self.root / "out/report.json"
        self.to_json = ["--format", "json", "--output", "/out/report.json"]

    def add_old_glibc(self):
        shutil.copytree(toolchains.sysroot("2.17") / "lib64", self.root / "lib64", symlinks=True)
        for program in Path(old_programs().name).iterdir():
            shutil.copy(program, self.root)

    def inside(self, *command, user=0, mounts=None, system=("proc", "sys"), **variables):
        """`mounts` gives folders their options. The mounts end with the command's namespace."""
        steps = [f"mount --rbind /{folder} {folder}" for folder in system]
        steps += [
            f"mount --bind {folder} {folder} && mount -o remount,bind,{how} {folder}"
            for folder, how in (mounts or {}).items()
        ]
        environment = [f"{name}={value}" for name, value in variables.items()]
        last = ["env", "-i", *environment, shutil.which("chroot"), f"--userspec={user}:{user}", ".", *map(str, command)]
        return [
            "unshare",
            "--mount",
            "sh",
            "-c",
            f"cd {shlex.quote(str(self.root))} && {' && '.join(steps)} && exec {shlex.join(last)}",
        ]

    def call(self, *command, **how):
        return self.finish(self.start(*self.inside(*command, **how)))


@machine.needs_contention
class Finding(InRoot):
    def test_in_a_root_with_no_libraries(self):
        self.build_demo(self.root / "demo", "-static")
        self.assert_is_the_demos(
            self.finding_from(
                *self.inside("/memwatchctl", "run", *self.to_json, "--record", "/out/run.db", "--", "/demo")
            )
        )
        self.assertIn("stats.replies_sent", self.call("/memwatchctl", "report", "/out/run.db")[0])

    def test_without_sys(self):
        self.build_demo(self.root / "demo", "-static")
        command = self.inside("/memwatchctl", "run", *self.to_json, "--", "/demo", system=["proc"])
        self.assert_is_the_demos(self.finding_from(*command))

    def test_it_says_that_proc_is_missing(self):
        for command in (["doctor"], ["run", "--", "/memwatchctl", "--version"]):
            said = self.finish(self.start(*self.inside("/memwatchctl", *command, system=["sys"])), 1)
            self.assertIn("/proc is not mounted", "".join(said))

    def test_it_says_that_it_cannot_download_debug_info(self):
        self.build_demo(self.root / "demo", "-static", "-s", "-Wl,--build-id")
        ctl = self.start(
            *self.inside("/memwatchctl", "run", *self.to_json, "--", "/demo", DEBUGINFOD_URLS="file:///out")
        )
        heard = self.hear(ctl, "sharing in")
        ctl.terminate()
        self.assertIn("DEBUGINFOD_URLS is ignored", heard + self.finish(ctl, 128 + 15)[1])

    def test_without_the_system_calls_of_newer_kernels(self):
        subprocess.run(
            ["gcc", "-static", TARGET_SOURCES / "old_libc/old_kernel.c", "-o", self.root / "old_kernel"], check=True
        )
        self.build_demo(self.root / "demo", "-static")
        command = self.inside("/old_kernel", "/memwatchctl", "run", *self.to_json, "--transport=perf", "--", "/demo")
        self.assert_is_the_demos(self.finding_from(*command))

    def test_a_user_names_and_repairs_an_allocation_under_glibc_2_17(self):
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
            self.skipTest("users may not sample")
        self.add_old_glibc()
        how = {"user": USER, "HOME": "/home/user", "mounts": {"tmp": "ro,noexec"}}
        finding = self.finding_from(*self.inside("/memwatchctl", "run", *self.to_json, "--", "/pair", PATIENCE, **how))
        self.assertEqual(self.report()["allocations"]["source"], "library")
        self.assertEqual(f"old_libc/{finding['object']['allocated_at']}", marked_line("old_libc/pair.c", "allocates"))

        self.assertEqual(self.call("/pair", 0)[0], "one line\n")
        # In about one layout in seven, our library lies between the segments of this loader.
        repaired = ("/memwatchctl", "run", "--fix", "/out/report.json", "--", "/pair", 0)
        self.assertEqual({self.call(*repaired, **how)[0] for _ in range(25)}, {"two lines\n"})


@machine.needs_sampling
class Unpacking(InRoot):
    def setUp(self):
        super().setUp()
        self.add_old_glibc()

    def loaded(self, *arguments, **how):
        """The folder from which the command got the library, or None; and what memwatchctl said."""
        out, err = self.call("/memwatchctl", "run", "-o", "/tmp/report", "--", "/loaded", *arguments, **how)
        (self.root / "tmp/report").unlink()
        self.assertNotIn("ld.so", err)
        return Path(out.strip()).parent if out else None, err

    def as_user(self, **how):
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
            self.skipTest("users may not sample")
        return self.loaded(user=USER, **{"HOME": "/home/user"} | how)

    def test_it_unpacks_what_make_installs_and_ignores_what_lies_beside_it(self):
        def links_in(folder):
            return {path.relative_to(folder): path.readlink() for path in folder.glob("platform/**/*.so")}

        shutil.copy(BUILD / ALLOC, self.root)
        folder, _ = self.loaded()
        self.assertEqual(folder.parent, Path("/var/cache/memwatch"))
        self.assertEqual(links_in(self.root / folder.relative_to("/")), links_in(BUILD))

    def test_a_child_that_changes_user_and_outlives_it(self):
        mask = os.umask(0o077)
        self.addCleanup(os.umask, mask)
        self.assertEqual(self.loaded(USER)[0].parent, Path("/var/cache/memwatch"))

    def test_it_passes_over_noexec_and_read_only_folders(self):
        for options in ("ro", "noexec"):
            self.assertEqual(self.loaded(mounts={"var": options})[0].parent, Path("/run/memwatch-libraries"))

    def test_with_no_place_the_command_still_runs(self):
        folder, err = self.as_user(mounts={"home": "noexec"})
        self.assertIsNone(folder)
        self.assertRegex(err, "nothing there may be executed.*XDG_CACHE_HOME.*--no-allocations")
        self.assertEqual(
            self.as_user(mounts={"home": "noexec"}, XDG_CACHE_HOME="/tmp/own")[0].parent,
            Path("/tmp/own/memwatch/libraries"),
        )

    def test_folders_that_others_can_change_are_refused(self):
        (self.root / "tmp/theirs").mkdir()
        os.chown(self.root / "tmp/theirs", USER + 1, USER + 1)
        self.assertIn("/tmp/theirs is another user's", self.as_user(HOME="/tmp/theirs")[1])
        (self.root / "home").chmod(0o775)
        folder, err = self.as_user()
        self.assertIsNone(folder)
        self.assertIn("others can write to /home)", err)

    def test_root_leaves_a_users_home_alone(self):
        self.assertIsNone(self.loaded(mounts={"var": "ro", "run": "ro"}, HOME="/home/user")[0])
        self.assertEqual(list((self.root / "home/user").iterdir()), [])

    def test_a_damaged_library_is_replaced(self):
        library = self.root / self.loaded()[0].relative_to("/") / ALLOC
        whole = library.read_bytes()
        for damage in (whole[:100], bytes(len(whole))):
            library.write_bytes(damage)
            self.assertIsNotNone(self.loaded()[0])
            self.assertEqual(library.read_bytes(), whole)


# Live, since it must not link the file while another class does.
@marks.live
class Contents(unittest.TestCase):
    def setUp(self):
        build()
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def compile(self, text, name, *arguments):
        subprocess.run(
            ["gcc", "-D_GNU_SOURCE", "-xc", "-", *arguments, "-o", self.scratch / name],
            input=text,
            text=True,
            check=True,
        )
        return self.scratch / name

    def test_it_loads_none_of_the_machines_libraries(self):
        def loads_plugin(ctl):
            return (
                "a plugin"
                in subprocess.run(
                    [ctl, "doctor"], env={"HWLOC_PLUGINS_PATH": self.scratch}, capture_output=True, text=True
                ).stderr
            )

        self.assertNotRegex(subprocess.check_output(["readelf", "-ldW", SINGLE], text=True), "INTERP|NEEDED")
        self.compile(PLUGIN, "hwloc_plugin.so", "-shared", "-fPIC")
        if not loads_plugin(BUILD / "memwatchctl"):
            self.skipTest("this hwloc takes no plugins")
        self.assertFalse(loads_plugin(SINGLE))

    @unittest.skipIf(cannot_make_roots(), "changing the root takes root")
    def test_groups_come_from_the_files(self):
        sources = [ROOT / name for name in ("tools/single/accounts.c", "lib/base/rights.c", "lib/base/alloc.c")]
        self.compile(RIGHTS, "rights", f"-I{ROOT}/lib", *sources, "-static", "-ffunction-sections", "-Wl,--gc-sections")
        (self.scratch / "etc").mkdir()
        (self.scratch / "etc/passwd").write_text("+::::::\nann:x:7:70::/:/bin/sh\n")
        (self.scratch / "etc/group").write_text("own:x:70:ann\na:x:71:bob,ann\nb:x:72:anna\n+c:x:73:ann\nd:x:74:ann\n")
        self.assertEqual(
            subprocess.check_output(["chroot", self.scratch, "/rights"], text=True), "0: 65534\n7: 70 70 71 74\n"
        )

    def test_the_notices_name_each_library(self):
        if not shutil.which("dpkg"):
            self.skipTest("this is not Debian")
        head = SINGLE.with_suffix(".licenses").read_text().partition("\n\n")[0]
        self.assertLessEqual(
            {"elfutils", "glibc", "hwloc", "libbpf", "libiberty", "sqlite3", "zydis"}, set(head.split())
        )
        self.assertNotIn("you have to add", head)
