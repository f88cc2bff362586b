# SPDX-License-Identifier: GPL-2.0-only
# Alert rules for memwatchd. List this file under rule_files in prometheus.yml.
groups:
  - name: memwatch
    rules:
      # memwatchd already holds a finding open until it is really gone, so no "for" is needed.
      - alert: MemwatchCostlySharing
        expr: memwatch_workload_cost_ratio{kind=~".*_sharing"} >= 0.2
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.kind }} in {{ if $labels.pod_name }}pod {{ $labels.pod_namespace }}/{{ $labels.pod_name }}{{ else }}{{ $labels.cgroup }}{{ end }}
            on {{ $labels.instance }}
          description: >-
            A process there spends {{ $value | humanizePercentage }} of its CPU time waiting for a
            cache line. Run memwatchctl stats on the node for the process, source line and fix.

      - alert: MemwatchLastingSharing
        expr: memwatch_workload_cost_ratio{kind=~".*_sharing"} >= 0.05 < 0.2
        for: 1h
        labels:
          severity: info
        annotations:
          summary: >-
            {{ $labels.kind }} in {{ if $labels.pod_name }}pod {{ $labels.pod_namespace }}/{{ $labels.pod_name }}{{ else }}{{ $labels.cgroup }}{{ end }}
            on {{ $labels.instance }}
          description: >-
            For an hour a process there has spent 5% or more of its CPU time waiting for a cache
            line. Run memwatchctl stats on the node for the process, source line and fix.

      # Many programs are memory-bound by their nature, so that kind raises no alert.
      - alert: MemwatchCostlyDram
        expr: memwatch_workload_cost_ratio{kind=~"dram_contention|numa_imbalance"} >= 0.2
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.kind }} in {{ if $labels.pod_name }}pod {{ $labels.pod_namespace }}/{{ $labels.pod_name }}{{ else }}{{ $labels.cgroup }}{{ end }}
            on {{ $labels.instance }}
          description: Run memwatchctl stats on the node for the process, object and fix.

      - alert: MemwatchSocketTrouble
        expr: memwatch_findings{kind=~"channel_imbalance|row_buffer_conflicts"} > 0
        for: 10m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.kind }} on {{ $labels.instance }}"
          description: Run memwatchctl stats on the node for the socket, and the processes that load it.

      - alert: MemwatchScanFailing
        expr: memwatch_scan_failing == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "memwatchd cannot scan {{ $labels.instance }}"
          description: Having no findings there means nothing. memwatchctl stats gives the reason.

      - alert: MemwatchLeftPaused
        expr: memwatch_paused == 1
        for: 24h
        labels:
          severity: info
        annotations:
          summary: "memwatchd has been paused for a day on {{ $labels.instance }}"
          description: Run memwatchctl resume if the counters are no longer needed elsewhere.

      - alert: MemwatchLosingSamples
        expr: rate(memwatch_samples_lost_total[10m]) > 0.1 * rate(memwatch_samples_total[10m])
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "memwatchd drops records on {{ $labels.instance }}"
          description: It gets too little CPU time to empty its rings, and may miss findings.
