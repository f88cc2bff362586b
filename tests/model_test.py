# SPDX-License-Identifier: GPL-2.0-only
"""memwatchctl model, on this machine. `tests/bench/run model` says how good its predictions are."""

import json
import os
import re

from support import cli, workloads

REREAD = "sweep size = 8K to 16K\narray x[size]\nthread 0: write x\ntimed { thread 0: read x }\n"
HANDOVER = "array x[8K]\nthread 0: write x\ntimed { thread 1: read x }\n"


def one_cpu():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


class Model(cli.Case):
    def setUp(self):
        super().setUp()
        self.pattern = self.scratch / "test.model"
        self.profile = self.scratch / "machine.json"

    def model(self, text, *options, **how):
        self.pattern.write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.ctl("model", self.pattern, *options, **how)

    def points(self, text, *options, **how):
        return json.loads(self.model(text, "--format", "json", *options, **how)[0])["points"]

    def save_profile(self, handoff_ns=None, whole=False):
        """A nanosecond for each byte. Unless it is `whole`, it is from before strides and streams."""
        curve = [{"bytes": size, "ns": size} for size in (4096, 16384)]
        curves = {"load_hit_modified": curve, "load_miss_modified": curve} | ({"stream_hit_modified": curve} if whole else {})
        coherence = [{"threads": count, "handoff_ns": handoff_ns, "curves": curves} for count in (1, 2)]
        self.profile.write_text(json.dumps({"machine_profile": 1, "coherence": coherence} | ({"strides": [{"stride": 64}]} if whole else {})))

    def test_without_a_profile_the_costs_are_measured(self):
        points = self.points(REREAD)
        self.assertEqual([point["settings"] for point in points], [{"size": 8192}, {"size": 16384}])
        for point in points:
            self.assertEqual(point["cases"], {"load_hit_modified": {"bytes": point["settings"]["size"], "predicted_ns": point["predicted_ns"]}})
            self.assertAlmostEqual(point["error"], point["predicted_ns"] / point["measured_ns"] - 1, delta=0.01)

    def test_a_profile_gives_the_prediction(self):
        self.save_profile()
        out, _ = self.model(("\ufeff" + REREAD).replace("\n", "\r\n").replace(" = ", "\xa0=\xa0"), "--machine", self.profile)
        self.assertRegex(out, r"\n +8K +8\.19 us +[\d.]+ us .* load_hit_modified\n +16K +16\.38 us")

    def test_it_says_when_the_cores_are_not_as_the_profile_has_them(self):
        self.save_profile(handoff_ns=1e11)
        out, _ = self.model(HANDOVER, "--machine", self.profile)
        if "more threads" in out:
            self.skipTest("it needs two cores")
        self.assertIn("not as far apart", out)

    def test_a_profile_from_before_the_coherence_costs(self):
        self.profile.write_text(json.dumps({"machine_profile": 1}))
        self.assert_one_line(self.model(REREAD, "--machine", self.profile, status=1), "no coherence costs", "calibrate")

    def test_a_profile_from_before_strides_and_streams(self):
        self.save_profile()
        for access, lack in ("read x stride 256", "no costs of strides"), ("stream x", "no costs of non-temporal stores"):
            self.assert_one_line(self.model(REREAD.replace("read x", access), "--machine", self.profile, status=1), lack, "calibrate")
        # What is not timed needs no costs.
        self.assertEqual(self.points(REREAD.replace("write x", "stream x, write x stride 8"), "--machine", self.profile)[0]["predicted_ns"], 8192)

    def test_strides_and_streams_are_measured_and_run(self):
        (point,) = self.points("array x[64K] thread 0: write x timed: thread 0: read x stride 256, stream x")
        self.assertEqual({name: case["bytes"] for name, case in point["cases"].items()}, {"load_hit_modified": 16384, "stream_hit_modified": 65536})
        self.assertTrue(point["measured_ns"] and all(case["predicted_ns"] for case in point["cases"].values()), point)

    def test_what_cannot_run_is_still_predicted(self):
        self.save_profile()
        (point,) = self.points(HANDOVER, "--machine", self.profile, preexec_fn=one_cpu)
        self.assertEqual((point["predicted_ns"], point["measured_ns"], point["error"]), (8192, None, None))
        self.assertIn("more threads", point["not_run"])

    def test_the_examples_run(self):
        self.save_profile(whole=True)
        examples = list(workloads.ROOT.glob("examples/*.model"))
        self.assertEqual(len(examples), 8)
        for example in examples:
            text = re.sub(r"(?m)^sweep size = .*", "sweep size = 2M", example.read_text())
            for point in self.points(re.sub(r"(?m)^sweep rows = .*", "sweep rows = 64", text), "--machine", self.profile):
                self.assertTrue(point["measured_ns"] or point["threads"] > 1 and point["not_run"], point)

    def test_bad_input_gets_one_error_and_leaves_the_output_alone(self):
        self.report_path.write_text("kept")
        for text, *phrases in [
            (REREAD.replace("read x", "read y"), f"{self.pattern}:4:24: 'y' is not defined"),
            (REREAD.replace("read x", "read x[0 of 16K / size - 1]"), ":4:19: ", "(with size = 16384)"),
            ("sweep a = 1 to 1G sweep b = 1 to 1G\n" + HANDOVER, ":1:1: the sweeps have over 256 points"),
            ("let a = 1" + " + 1" * 5000, "more than 8192 terms"),
            (b"\x7fELF\0\0", "is not text"),
            (" " * (2 << 20), "larger than 1 MiB"),
        ]:
            self.assert_one_line(self.model(text, "--output", self.report_path, status=1), *phrases)
        self.assert_one_line(self.ctl("model", self.scratch / "absent", status=1), "No such file")
        self.assert_one_line(self.ctl("model", self.scratch, status=1), "Is a directory")
        self.assertEqual(self.report_path.read_text(), "kept")
