# SPDX-License-Identifier: GPL-2.0-only
# For `promtool test rules`.
rule_files:
  - ../../dist/prometheus/alerts.yml
evaluation_interval: 5m
tests:
  - interval: 5m
    input_series:
      - series: memwatch_workload_cost_ratio{instance="a",kind="false_sharing",cgroup="/heavy"}
        values: 0.5x20
      - series: memwatch_workload_cost_ratio{instance="a",kind="true_sharing",cgroup="/mild"}
        values: 0.1x20
      - series: memwatch_workload_cost_ratio{instance="a",kind="true_sharing",cgroup="/slight"}
        values: 0.03x20
      - series: memwatch_workload_cost_ratio{instance="a",kind="memory_bound",cgroup="/stream"}
        values: 0.9x20
      - series: memwatch_workload_cost_ratio{instance="a",kind="numa_imbalance",cgroup="/far"}
        values: 0.3x20
      - series: memwatch_findings{instance="a",kind="channel_imbalance"}
        values: 0x20
      - series: memwatch_findings{instance="e",kind="channel_imbalance"}
        values: 1x20
      - series: memwatch_scan_failing{instance="a"}
        values: 0x300
      - series: memwatch_scan_failing{instance="b"}
        values: 1x300
      - series: memwatch_paused{instance="a"}
        values: 0x300
      - series: memwatch_paused{instance="c"}
        values: 1x300
      - series: memwatch_samples_total{instance="a"}
        values: 0+1000x20
      - series: memwatch_samples_lost_total{instance="a"}
        values: 0+10x20
      - series: memwatch_samples_total{instance="d"}
        values: 0+1000x20
      - series: memwatch_samples_lost_total{instance="d"}
        values: 0+500x20
    promql_expr_test:
      - expr: count by (alertname, instance, cgroup) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="MemwatchCostlySharing",instance="a",cgroup="/heavy"}', value: 1 }
      - expr: count by (alertname, instance, cgroup) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - { labels: '{alertname="MemwatchCostlySharing",instance="a",cgroup="/heavy"}', value: 1 }
          - { labels: '{alertname="MemwatchLastingSharing",instance="a",cgroup="/mild"}', value: 1 }
          - { labels: '{alertname="MemwatchScanFailing",instance="b"}', value: 1 }
          - { labels: '{alertname="MemwatchCostlyDram",instance="a",cgroup="/far"}', value: 1 }
          - { labels: '{alertname="MemwatchSocketTrouble",instance="e"}', value: 1 }
          - { labels: '{alertname="MemwatchLosingSamples",instance="d"}', value: 1 }
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 24h10m
        exp_samples:
          - { labels: '{alertname="MemwatchScanFailing",instance="b"}', value: 1 }
          - { labels: '{alertname="MemwatchLeftPaused",instance="c"}', value: 1 }
  - interval: 5m
    input_series:
      - series: memwatch_workload_cost_ratio{instance="a",kind="false_sharing",cgroup="/heavy"}
        values: 0.5x2
      - series: memwatch_workload_cost_ratio{instance="a",kind="true_sharing",cgroup="/c",pod_namespace="shop",pod_name="cart"}
        values: 0.5x2
    alert_rule_test:
      - alertname: MemwatchCostlySharing
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, kind: false_sharing, cgroup: /heavy }
            exp_annotations:
              summary: false_sharing in /heavy on a
              description: &description >-
                A process there spends 50% of its CPU time waiting for a cache line. Run memwatchctl
                stats on the node for the process, source line and fix.
          - exp_labels: { severity: warning, instance: a, kind: true_sharing, cgroup: /c, pod_namespace: shop, pod_name: cart }
            exp_annotations:
              summary: true_sharing in pod shop/cart on a
              description: *description
