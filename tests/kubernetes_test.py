# SPDX-License-Identifier: GPL-2.0-only
"""The manifest against Kubernetes' types, and the names of pods. tests/vm/container.py runs the manifest."""

import json
import re
import shutil
import signal
import unittest

from support import kubernetes, machine
from support.cli import CONTENDED
from support.service import ServiceCase, needs_root

POD = "0a1b2c3d-0000-4000-8000-123456789abc"
CONTAINER = "c0ffee" * 10 + "abcd"
SCALARS = {"string": [str], "number": [int], "boolean": [bool], "IntOrString": [int, str]}


def violations(models, value, kind, place):
    """Yields where `value` is not of the TypeScript type `kind`."""
    if kind in SCALARS:
        if type(value) not in SCALARS[kind]:
            yield f"{place} is no {kind}"
    elif not isinstance(value, list if kind.startswith("Array<") else dict):
        yield f"{place} is no {kind}"
    elif inner := re.fullmatch(r"Array<(.*)>|\{ \[key: string\]: (.*) \}", kind):
        for key, item in enumerate(value) if inner[1] else value.items():
            yield from violations(models, item, inner[1] or inner[2], f"{place}.{key}")
    else:
        source = re.sub(r"\{\n\s*(\[key: string\]: \w+);\n\s*\}", r"{ \1 }", (models / f"{kind}.d.ts").read_text())
        # A field that has the name of a keyword begins with an underscore there.
        fields = {name: rest for name, *rest in re.findall(r"(?m)^    '_?(\w+)'(\??): (.*);$", source)}
        for name, (optional, _) in fields.items():
            if not optional and name not in value:
                yield f"{place}.{name} is missing"
        for name, item in value.items():
            if name in fields:
                yield from violations(models, item, fields[name][1], f"{place}.{name}")
            else:
                yield f"{place}.{name} is unknown"


class Manifest(unittest.TestCase):
    def setUp(self):
        self.objects = kubernetes.manifest()
        self.template = self.objects["DaemonSet"]["spec"]["template"]
        (self.container,) = self.template["spec"]["containers"]

    def violations(self):
        models = kubernetes.fetch("models")
        return [found for kind, item in self.objects.items() for found in violations(models, item, f"V1{kind}", kind)]

    @unittest.skipUnless(shutil.which("npm"), "needs npm, to fetch Kubernetes' types")
    def test_it_fits_the_schema_and_mistakes_do_not(self):
        self.assertEqual(self.violations(), [])
        self.template["spec"]["hostPid"] = True
        self.template["metadata"]["annotations"]["prometheus.io/port"] = 9847
        del self.container["name"]
        self.assertEqual(
            sorted(found.removeprefix("DaemonSet.spec.template.") for found in self.violations()),
            ["metadata.annotations.prometheus.io/port is no string", "spec.containers.0.name is missing",
             "spec.hostPid is unknown"],
        )

    def test_its_parts_agree(self):
        (port,) = self.container["ports"]
        self.assertEqual(self.template["metadata"]["annotations"]["prometheus.io/port"], str(port["containerPort"]))
        self.assertIn(f":{port['containerPort']}\n", self.objects["ConfigMap"]["data"]["memwatchd.conf"])
        policy = self.objects["NetworkPolicy"]["spec"]
        self.assertEqual(policy["ingress"][0]["ports"], [{"port": port["name"]}])
        for selector in policy["podSelector"], self.objects["DaemonSet"]["spec"]["selector"]:
            self.assertEqual(selector["matchLabels"], self.template["metadata"]["labels"])


class PodNames(ServiceCase):
    def setUp(self):
        super().setUp()
        self.logs = self.scratch / "pods"
        self.folder = self.logs / f"shop_cart-7d9f_{POD}"
        self.group = self.make_cgroup(f"kubepods/burstable/pod{POD}/{CONTAINER}")
        self.serve(config=f"pod_log_dir = {self.logs}")

    def keep_in_pod(self, *command):
        target = self.start(*command, preexec_fn=self.group.enter)
        self.ctl("attach", target.pid, "--keep")
        return target

    def labels_after_a_refresh(self, target):
        uptime = int(self.stats()["uptime_seconds"])
        self.wait_for(lambda: int(self.stats()["uptime_seconds"]) > uptime + 1)
        return [self.stats(target)[key] for key in ("pod_uid", "pod_namespace", "pod_name")]

    def test_a_name_may_come_late_and_outlasts_its_folder(self):
        target = self.keep_in_pod("sleep", 300)
        self.assertEqual(self.wait_for(lambda: self.stats(target))["pod_name"], "unavailable")
        self.folder.mkdir(parents=True)
        self.wait_for(lambda: self.stats(target)["pod_name"] == "cart-7d9f")
        self.folder.rmdir()
        self.assertEqual(self.labels_after_a_refresh(target), [POD, "shop", "cart-7d9f"])

        self.config.write_text("pod_log_dir = off")
        self.daemon.send_signal(signal.SIGHUP)
        self.wait_for(lambda: self.stats(target)["pod_name"] == "unavailable")

    @needs_root
    @machine.needs_contention
    def test_every_output_has_the_name(self):
        self.folder.mkdir(parents=True)
        self.subscribe()
        target = self.keep_in_pod(CONTENDED, 300)
        opened = self.wait_for_event("open")
        stats = json.loads(self.ctl("stats", target.pid, "--format", "json")[0])
        self.wait_for(lambda: 'pod_namespace="shop",pod_name="cart-7d9f"} 1\n' in self.metrics())
        self.folder.rmdir()
        target.kill()
        resolved = self.wait_for_event("resolve")
        saved = json.loads(self.ctl("history", "--format", "json")[0])["findings"][0]
        for output in opened, stats, resolved, saved:
            self.assertEqual((output["pod_namespace"], output["pod_name"]), ("shop", "cart-7d9f"))
        self.assertIn(f"(pid {target.pid}, pod shop/cart-7d9f)", self.ctl("history")[0])
