# SPDX-License-Identifier: GPL-2.0-only
"""memwatchd in the container that the DaemonSet describes. tests/vm/privileges takes its privileges away one by one."""

import json

import pods
from case import GuestCase


class Container(GuestCase):
    kernel = "6.12"
    needs_both_cpus = True

    @classmethod
    def programs(cls):
        return pods.programs()

    @classmethod
    def modules(cls):
        return []

    def test_the_daemon_set_finds_and_names_the_bug_of_another_pod(self):
        node = pods.Node(self.guest)
        node.start_service()
        self.assertEqual((node.is_ready(), node.stats()["transport"]), (True, "bpf"), node.log())
        self.assertIn("Seccomp:\t2", self.guest.run(f"cat /proc/{node.service}/status"))
        target = node.start_target()
        self.assertIn("0::/../../pod", node.execute(f"cat /proc/{target}/cgroup")[1].decode())

        labels = {"cgroup": pods.TARGET_CGROUP, "pod_uid": pods.POD_UID, "container_id": pods.CONTAINER_ID,
                  "pod_namespace": "shop", "pod_name": "cart-0"}
        wanted = labels | {"finding.0.kind": "false_sharing", "finding.0.object": "traffic"}
        stats = node.wait_for_finding(target)
        self.assertEqual({key: stats[key] for key in wanted}, wanted)
        self.assertRegex(stats["finding.0.file"], r"neighbours\.c$")
        port = node.container["ports"][0]["containerPort"]
        metrics = self.guest.run(f"nsenter -t {node.service} -n wget -qO- http://127.0.0.1:{port}/metrics")
        self.assertIn('pod_namespace="shop",pod_name="cart-0"} 1\n', metrics)
        self.guest.run("crun kill target KILL")

        (saved,) = json.loads(node.execute("memwatchctl history --format json")[1])["findings"]
        self.assertEqual({key: saved[key] for key in labels}, labels)
        self.assertEqual(saved["cgroup_id"], int(self.guest.run(f"stat -c %i /sys/fs/cgroup{pods.TARGET_CGROUP}")))
        self.assertNotIn("cannot", node.log())
        node.stop()
