# SPDX-License-Identifier: GPL-2.0-only
"""Does the kubelet's and containerd's part for a pod in a guest, and has crun make the container."""

import json
import re
import shlex
import shutil

import build
from case import wait_until
from service import SETTINGS, read_stats
from support import kubernetes

# What containerd gives every container of a pod.
MOUNTS = [
    {"destination": "/proc", "type": "proc", "source": "proc", "options": ["nosuid", "noexec", "nodev"]},
    {"destination": "/dev", "type": "tmpfs", "source": "tmpfs", "options": ["nosuid", "mode=755"]},
    {"destination": "/sys", "type": "sysfs", "source": "sysfs", "options": ["nosuid", "noexec", "nodev", "ro"]},
    {"destination": "/sys/fs/cgroup", "type": "cgroup", "source": "cgroup", "options": ["nosuid", "noexec", "ro"]},
]
MASKED = "/proc/acpi /proc/kcore /proc/keys /proc/timer_list /proc/sched_debug /proc/scsi /sys/firmware".split()
READ_ONLY = "/proc/bus /proc/fs /proc/irq /proc/sys /proc/sysrq-trigger".split()
# The runtime passes on its own limit, which is this under an older systemd.
MEMLOCK = {"type": "RLIMIT_MEMLOCK", "hard": 65536, "soft": 65536}

# The kubelet's cgroupfs driver, under which a path from one pod to another does not name kubepods.
OWN_CGROUP = f"/kubepods/burstable/pod11111111-0000-4000-8000-111111111111/{'a' * 64}"
POD_UID = "22222222-0000-4000-8000-222222222222"
CONTAINER_ID = "b" * 64
TARGET_CGROUP = f"/kubepods/burstable/pod{POD_UID}/{CONTAINER_ID}"

# Its program and debug file are its user's alone, and are in no other root.
TARGET = {
    "containers": [{
        "image": "shop", "command": ["/app/split"],
        "securityContext": {"runAsUser": 1000, "capabilities": {"drop": ["ALL"]}},
    }],
}


def programs():
    ours = [build.product() / name for name in ("memwatchd", "memwatchctl")]
    return [*ours, *build.split_program(), shutil.which("crun")]


def default_seccomp(capabilities):
    """containerd's list for all, and what it adds for each capability. All else fails."""
    source = (kubernetes.fetch("containerd") / "seccomp_default.go").read_text()
    names = r"[^}]*?Names: +\[\]string\{(.*?)\}"
    lists = [re.search(names, source, re.S)[1], '"socket" "ptrace" "arch_prctl" "clone"']
    lists += re.findall(rf'case "(?:{"|".join(capabilities)})":{names}', source, re.S)
    rules = [{"names": sorted(set(re.findall(r'"(\w+)"', " ".join(lists)))), "action": "SCMP_ACT_ALLOW"}]
    if "CAP_SYS_ADMIN" not in capabilities:
        rules.append({"names": ["clone3"], "action": "SCMP_ACT_ERRNO", "errnoRet": 38})
    return {"defaultAction": "SCMP_ACT_ERRNO", "syscalls": rules}


class Node:
    def __init__(self, guest):
        self.guest = guest
        self.running = []
        # The name of the runtime's profile, if a test has loaded it.
        self.apparmor_default = None
        objects = kubernetes.manifest()
        self.spec = objects["DaemonSet"]["spec"]["template"]["spec"]
        self.settings = objects["ConfigMap"]["data"]
        (self.container,) = self.spec["containers"]
        self.entrypoint = json.loads(re.search(r"(?m)^ENTRYPOINT (.*)", (build.ROOT / "Containerfile").read_text())[1])
        image = f"/images/{self.container['image']}"
        guest.run(
            f"""rm -rf /images /var/lib/memwatch
            mkdir -p {image}/usr/sbin /images/shop/app /var/log/pods
            cp -al /bin /lib /lib64 {image}; cp -al /lib /lib64 /images/shop
            mv {image}/bin/memwatchd {image}/usr/sbin; rm {image}/bin/split*
            cp /bin/split* /images/shop/app; chown 1000:1000 /images/shop/app/*; chmod 700 /images/shop/app/*
            # Debian's kernel has a third level, which takes CAP_SYS_ADMIN.
            echo 2 >/proc/sys/kernel/perf_event_paranoid"""
        )

    def write(self, path, text):
        self.guest.run(f"cat >{path} <<'END'\n{text}\nEND")

    def make_volume(self, volume, bundle):
        if host_path := volume.get("hostPath"):
            command = {"DirectoryOrCreate": "mkdir -p", "Directory": "test -d"}[host_path["type"]]
            self.guest.run(f"{command} {host_path['path']}")
            return host_path["path"]
        path = f"{bundle}/{volume['name']}"
        self.guest.run(f"mkdir -m 777 {path}")
        for name, text in self.settings.items() if "configMap" in volume else ():
            self.write(f"{path}/{name}", text + SETTINGS)
        return path

    def mounts_of(self, spec, bundle):
        """A pod's own mount takes the place of the runtime's."""
        volumes = {volume["name"]: volume for volume in spec.get("volumes", [])}
        mounts = {mount["destination"]: mount for mount in MOUNTS}
        for mount in spec["containers"][0].get("volumeMounts", []):
            mounts[mount["mountPath"]] = {
                "destination": mount["mountPath"], "type": "bind",
                "source": self.make_volume(volumes[mount["name"]], bundle),
                "options": ["rbind", "rprivate", "ro" if mount.get("readOnly") else "rw"],
            }
        return list(mounts.values())

    def start(self, name, spec, cgroup):
        """Returns the pid of its first process, as the node sees it."""
        (container,) = spec["containers"]
        security, bundle = container["securityContext"], f"/run/pods/{name}"
        assert security["capabilities"]["drop"] == ["ALL"] and not security.get("privileged")
        capabilities = [f"CAP_{word}" for word in security["capabilities"].get("add", [])]
        self.guest.run(f"rm -rf {bundle}; mkdir -p {bundle}")
        shared = {"pid": spec.get("hostPID"), "network": spec.get("hostNetwork"), "ipc": spec.get("hostIPC")}
        linux = {
            "cgroupsPath": cgroup, "maskedPaths": MASKED, "readonlyPaths": READ_ONLY,
            "namespaces": [{"type": kind} for kind in ("mount", "uts", "cgroup", *shared) if not shared.get(kind)],
        }
        if security.get("seccompProfile") == {"type": "RuntimeDefault"}:
            linux["seccomp"] = default_seccomp(capabilities)
        process = {
            "args": container.get("command", self.entrypoint) + container.get("args", []),
            "cwd": "/", "env": ["PATH=/bin"], "rlimits": [MEMLOCK],
            "user": {"uid": security["runAsUser"], "gid": security["runAsUser"]},
            "noNewPrivileges": security.get("allowPrivilegeEscalation") is False,
            "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), capabilities),
        }
        if security.get("appArmorProfile") != {"type": "Unconfined"} and self.apparmor_default:
            process["apparmorProfile"] = self.apparmor_default
        root = {"path": f"/images/{container['image']}", "readonly": security.get("readOnlyRootFilesystem", False)}
        config = {"ociVersion": "1.0.2", "root": root, "process": process, "linux": linux}
        self.write(f"{bundle}/config.json", json.dumps(config | {"mounts": self.mounts_of(spec, bundle)}, indent=0))
        self.running.append(name)
        # The guest's root is its initramfs, which cannot be pivoted away from.
        return int(self.guest.run(
            f"""crun run --detach --no-pivot --bundle {bundle} --pid-file {bundle}/pid {name} >{bundle}/log 2>&1 ||
                {{ cat {bundle}/log; false; }}
            cat {bundle}/pid"""
        ))

    def start_service(self):
        def has_started():
            self.guest.run(f"kill -0 {self.service} || {{ cat /run/pods/memwatch/log; false; }}")
            return self.stats()

        self.service = self.start("memwatch", self.spec, OWN_CGROUP)
        wait_until(has_started, "the service's stats")

    def start_target(self):
        self.guest.run(f"mkdir -p /var/log/pods/shop_cart-0_{POD_UID}")
        return self.start("target", TARGET, TARGET_CGROUP)

    def stop(self):
        while self.running:
            self.guest.run(f"crun delete --force {self.running.pop()}")

    def stats(self, pid=""):
        return read_stats(self.guest, f"/proc/{self.service}/root/run/memwatch/{pid}/stats")

    def wait_for_finding(self, target):
        return wait_until(lambda: "finding.0.id" in (stats := self.stats(target)) and stats, "the target's finding")

    def log(self):
        return self.guest.run("cat /run/pods/memwatch/log")

    def execute(self, command):
        """As kubectl exec does. Gives the status, the output and the errors."""
        return self.guest.attempt(f"crun exec memwatch {command}")

    def is_ready(self):
        return not self.execute(shlex.join(self.container["readinessProbe"]["exec"]["command"]))[0]
