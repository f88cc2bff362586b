# SPDX-License-Identifier: GPL-2.0-only
"""The metrics, alert rules and dashboard against a real Prometheus on loopback."""

import json
import re
import subprocess
import urllib.parse
import urllib.request

from support import machine
from support.cli import CONTENDED
from support.service import ServiceCase, free_port
from support.workloads import ROOT

RULES = ROOT / "dist" / "prometheus" / "alerts.yml"
DASHBOARD = ROOT / "dist" / "grafana" / "memwatch.json"
POD = "0a1b2c3d-0000-4000-8000-123456789abc"
CONTAINER = "c0ffee" * 10 + "abcd"


class Monitoring(ServiceCase):
    @classmethod
    def setUpClass(cls):
        cls.programs = subprocess.check_output(ROOT / "tests" / "prometheus" / "fetch", text=True).strip()

    def promtool(self, *arguments, text=None):
        done = subprocess.run([f"{self.programs}/promtool", *arguments], input=text, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def start_prometheus(self, target_port):
        config = {
            "global": {"scrape_interval": "200ms", "evaluation_interval": "200ms"},
            "rule_files": [str(RULES)],
            "scrape_configs": [{"job_name": "memwatch", "static_configs": [{"targets": [f"127.0.0.1:{target_port}"]}]}],
        }
        (self.scratch / "prometheus.yml").write_text(json.dumps(config))
        self.address = f"127.0.0.1:{free_port()}"
        self.start(
            f"{self.programs}/prometheus",
            f"--config.file={self.scratch}/prometheus.yml",
            f"--storage.tsdb.path={self.scratch}/data",
            f"--web.listen-address={self.address}",
            stderr=subprocess.DEVNULL,
        )

    def query(self, expression):
        url = f"http://{self.address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
                return [series["metric"] for series in json.load(answer)["data"]["result"]]
        except OSError as error:
            self.assertNotEqual(getattr(error, "code", None), 400, expression)
            return []

    def test_rules(self):
        self.promtool("check", "rules", RULES)
        self.promtool("test", "rules", ROOT / "tests" / "prometheus" / "alerts_test.yml")

    def test_rules_and_dashboard_name_only_metrics_that_exist(self):
        self.serve()
        for name in re.findall(r"memwatch_\w+", RULES.read_text() + DASHBOARD.read_text()):
            self.assertIn(f"# TYPE {name} ", self.metrics())

    @machine.needs_contention
    def test_the_alert_fires_and_ends_with_the_workload(self):
        port = free_port()
        self.serve("--listen", f"127.0.0.1:{port}")
        self.start_prometheus(port)
        target = self.keep()
        firing = 'ALERTS{alertstate="firing"}'
        (alert,) = self.wait_for(lambda: self.query(firing))
        self.assertEqual((alert["alertname"], alert["kind"]), ("MemwatchCostlySharing", "false_sharing"))
        for panel in json.loads(DASHBOARD.read_text())["panels"]:
            for query in panel["targets"]:
                expression = query["expr"].replace("$instance", ".*").replace("$__rate_interval", "1m")
                # Without memory-controller counters, such a query can only be shown to be valid.
                self.wait_for(lambda: self.query(expression) or "memwatch_dram_" in expression)
        target.kill()
        self.wait_for(lambda: not self.query(firing))
        self.assertTrue(self.query('memwatch_findings{kind="false_sharing"} == 0'))

    @machine.needs_contention
    def test_labels_of_a_pod_with_a_hostile_cgroup_name(self):
        pod = f"kubepods-burstable-pod{POD.replace('-', '_')}.slice"
        group = self.make_cgroup(f'kubepods.slice/{pod}/cri-containerd-{CONTAINER}.scope/"}} 1\\\033\udcff')
        self.serve()
        self.ctl("attach", self.start(CONTENDED, 300, preexec_fn=group.enter).pid, "--keep")
        self.wait_for(lambda: f'pod_uid="{POD}",container_id="{CONTAINER}"}} 1\n' in self.metrics())
        self.assertIn('/\\"} 1\\\\??",', self.metrics())
        self.promtool("check", "metrics", text=self.metrics())
