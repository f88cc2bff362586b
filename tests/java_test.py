# SPDX-License-Identifier: GPL-2.0-only
"""Running JVMs: their methods, lines and fields, objects that move, and fixes that compile."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import cli, machine, service
from support.programs import ProgramCase, fields_of
from support.workloads import CACHE, ROOT

PROJECT = ROOT / "tests/bench/programs/shop"
SOURCE = "src/main/java/shop/Shop.java"
# With this, it is not left to chance whether an object's fields are on one line.
ALIGNED = "-XX:ObjectAlignmentInBytes=64"
NOBODY = {"user": 65534, "group": 65534}


def line_of(mark):
    lines = (PROJECT / SOURCE).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}")]
    return number


def writes_of(finding):
    return {(each["field"], each["function"], each["line"]) for each in finding["accesses"] if each["op"] != "read"}


LEDGER = {("Ledger.orders", "shop.Shop.order", line_of("orders")),
          ("Ledger.refunds", "shop.Shop$Ledger.refund", line_of("refunds"))}


def setUpModule():
    global built
    if not shutil.which("javac"):
        raise unittest.SkipTest("no JDK is installed")
    built = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    built.chmod(0o755)
    shutil.copytree(PROJECT / "src", built / "src")
    subprocess.run(["javac", "--release", "11", "-d", "target/classes", SOURCE], cwd=built, check=True)


def shop(mode, *flags, java="java"):
    return [java, *flags, "-cp", built / "target/classes", "shop.Shop", mode]


class JavaCase(ProgramCase):
    def watch(self, command, kind="false_sharing", options=()):
        return self.the_finding(self.run_until_found(*command, options=options), kind)

    def assert_patch_keeps_the_counts(self, finding, mode):
        """The program itself checks them."""
        fix = finding["fix"]
        self.assertTrue(fix["patch"], fix["patch_missing"])
        shutil.copytree(built / "src", self.scratch / "src")
        subprocess.run(["patch", "-sp1", "--fuzz=0"], input=fix["patch"], text=True, check=True,
                       cwd=self.scratch / Path(fix["patch_directory"]).relative_to(built))
        subprocess.run(["java", SOURCE, mode], cwd=self.scratch, env={**os.environ, "RUN_S": "0.05"},
                       stdout=subprocess.DEVNULL, check=True)


@machine.needs_contention
class HotSpot(JavaCase):
    def test_inherited_fields_keep_their_names_in_a_recording(self):
        db = self.scratch / "run.db"
        finding = self.watch(shop("fields", ALIGNED, "-XX:+UseG1GC"), options=["--record", db])
        self.assertEqual(writes_of(finding), LEDGER)
        self.assertEqual((finding["language"], finding["fix"]["shape"]), ("java", "independent_fields"))
        self.assertEqual((finding["object"]["storage"], finding["object"]["type"]), ("heap", "shop.Shop.Ledger"))
        self.assertIn("refunds++; // refunds", {each["source"] for each in finding["accesses"]})
        self.assertIn("Contended", finding["advice"])
        self.assertRegex(finding["repair"]["live_reason"], "^the JVM places")
        self.assertEqual(json.loads(self.ctl("report", "--rejudge", db, "--format", "json")[0]), self.report())
        self.assert_patch_keeps_the_counts(finding, "fields")

        # With no old generation to rest in, the object moves at each collection.
        moved = self.watch(shop("moving", ALIGNED, "-XX:+UseSerialGC", "-Xmn64m", "-XX:+NeverTenure"))
        self.assertEqual((fields_of(moved) - {None}, moved["id"]), ({"Ledger.orders", "Ledger.refunds"}, finding["id"]))

    def test_an_arrays_length_with_wide_pointers(self):
        finding = self.watch(shop("length", ALIGNED, "-XX:+UseParallelGC", "-XX:-UseCompressedOops",
                                  "-XX:-UseCompressedClassPointers", "-Xshare:off"))
        self.assertEqual(writes_of(finding), {("Aisles.visits.array[0]", "shop.Shop$Aisles.visit", line_of("visits"))})
        self.assertIn("Aisles.visits.array.length", fields_of(finding))
        self.assertIn("java.util.concurrent.atomic.AtomicLongArray.incrementAndGet",
                      {each["via"] for each in finding["accesses"]})
        self.assertEqual(finding["fix"]["shape"], "read_mostly_beside_hot")
        self.assert_patch_keeps_the_counts(finding, "length")

    def test_the_card_table(self):
        ctl = self.begin_run(*shop("cards", "-XX:+UseParallelGC"))
        self.hear_in_full(ctl)
        self.finish(ctl)
        # The two objects may or may not have the same card.
        (finding,) = self.report()["findings"]
        self.assertEqual(writes_of(finding), {("card table", "shop.Shop.fill", line_of("cards"))})
        self.assertIn("-XX:+UseCondCardMark", finding["advice"])

    @unittest.skipUnless(os.geteuid() == 0, "needs root, to become another user")
    def test_root_attaches_to_a_users_counter(self):
        target = self.start(*shop("counter"), stdin=subprocess.PIPE, cwd="/", **NOBODY)
        finding = self.the_finding(self.end_once_found(self.attach(target), target), "true_sharing")
        self.assertEqual(writes_of(finding), {("AtomicLong.value", "shop.Shop.draw", line_of("tickets"))})
        self.assertIn("LongAdder", finding["advice"])

    def test_a_newer_jdk_with_compact_headers(self):
        home = Path(os.environ.get("MEMWATCH_NEW_JDK") or CACHE / "jdk")
        if not (home / "bin/java").exists():
            self.skipTest("set MEMWATCH_NEW_JDK to the folder of JDK 25 or later, or run scripts/test with micromamba")
        finding = self.watch(shop("statics", "-XX:+UseCompactObjectHeaders", java=home / "bin/java"))
        self.assertIn(("Shop.served", "shop.Shop.serve", line_of("served")), writes_of(finding))
        self.assertEqual(finding["object"]["storage"], "global")

    def test_a_jvm_that_is_not_understood(self):
        library, source = self.scratch / "libjvm.so", self.scratch / "jvm.c"
        source.write_text("void *gHotSpotVMStructs = &gHotSpotVMStructs, *gHotSpotVMTypes = &gHotSpotVMTypes;")
        subprocess.run(["gcc", "-shared", "-fPIC", source, "-o", library], check=True)
        finding = self.watch(["env", f"LD_PRELOAD={library}", cli.TARGETS / "jit", cli.UNTIL_TOLD])
        self.assertIn(f"`jcmd {finding['accesses'][0]['pid']} Compiler.perfmap`", finding["debug_info_missing"])


@machine.needs_contention
class Service(service.ServiceCase):
    def daemon_command(self, *options):
        """The service rests for 200 times as long as naming took, which under the sanitizers can be a minute."""
        return [cli.BUILD / "memwatchd", *super().daemon_command(*options)[1:]]

    def test_it_names_the_objects_of_a_library(self):
        self.serve()
        target = self.start(*shop("atomics"), stdin=subprocess.PIPE)
        self.ctl("attach", target.pid, "--keep")
        self.assertRegex(self.wait_for_finding(target)["finding.0.field"], r"^Cache\.(hits|misses|bytes)\.value$")
