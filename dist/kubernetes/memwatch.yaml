# SPDX-License-Identifier: GPL-2.0-only
# memwatchd on every node. Set the image, and see docs/clusters.md.
apiVersion: v1
kind: Namespace
metadata:
  name: memwatch
  labels:
    # No lower level admits hostPID.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: memwatch
  namespace: memwatch
data:
  # memwatchd.conf(5) has the settings. After a change, restart the DaemonSet.
  memwatchd.conf: |
    listen = 0.0.0.0:9847
---
# The metrics name the pods of every namespace that have findings, and take no password.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: memwatch
  namespace: memwatch
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: memwatch
  # With no rule for egress, it can reach nothing itself.
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        # Where Prometheus runs.
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: metrics
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: memwatch
  namespace: memwatch
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: memwatch
  template:
    metadata:
      labels:
        app.kubernetes.io/name: memwatch
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9847"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
      tolerations:
        - operator: Exists
          effect: NoSchedule
      containers:
        - name: memwatchd
          image: memwatch:local
          ports:
            - name: metrics
              containerPort: 9847
          # A rollout then fails on a node where the scan cannot run.
          readinessProbe:
            exec:
              command: [grep, -Eqx, "scan (on|off)", /run/memwatch/stats]
          # No limit on CPU: a throttled service would leave its breakpoints armed for longer.
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile:
              type: RuntimeDefault
            # The default profile hides every process that has another one, such as the node's own.
            appArmorProfile:
              type: Unconfined
            capabilities:
              drop: [ALL]
              # Debian's and Ubuntu's kernels may want SYS_ADMIN in place of the first two.
              add:
                - PERFMON # To sample.
                - BPF # To filter the samples in the kernel.
                - SYS_PTRACE # The mappings and root directories of other processes.
                - DAC_READ_SEARCH # Programs that only their own user may read.
                - SETUID # Debug info is read by a child that becomes the target's user,
                - SETGID # with that user's groups,
                - KILL # and is killed if it hangs.
                - SYSLOG # Where the kernel's code is, to name its functions.
                - IPC_LOCK # Rings beyond kernel.perf_event_mlock_kb.
          volumeMounts:
            - name: settings
              mountPath: /etc/memwatch
              readOnly: true
            # Anyone may write to an emptyDir, so the service makes a folder of its own in it.
            - name: run
              mountPath: /run
            - name: state
              mountPath: /var/lib/memwatch
            - name: cgroups
              mountPath: /sys/fs/cgroup
              readOnly: true
            - name: pod-logs
              mountPath: /var/log/pods
              readOnly: true
      volumes:
        - name: settings
          configMap:
            name: memwatch
        - name: run
          emptyDir:
            medium: Memory
        # The history, which so outlasts the pod.
        - name: state
          hostPath:
            path: /var/lib/memwatch
            type: DirectoryOrCreate
        # For the whole paths of other pods' cgroups.
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
        # Only the names of its folders are read, for the pods' names.
        - name: pod-logs
          hostPath:
            path: /var/log/pods
            type: Directory
