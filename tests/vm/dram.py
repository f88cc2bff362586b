# SPDX-License-Identifier: GPL-2.0-only
"""The DRAM detectors in a guest with two sockets. Its nodes are real; its counters follow a script."""

import collections
import contextlib
import itertools
import json

import build
import qemu
from case import PARAMETERS, wait_until
from findings import OPTIONS, FindingCase
from service import SETTINGS, read_stats, wait_for_stats

IMC = "/sys/module/emulated_imc/parameters"
LINE = 64

# Commands a microsecond. The last channel of each socket has no memory.
Rates = collections.namedtuple("Rates", "reads writes activates precharges")
EMPTY = Rates(0, 0, 0, 0)
CALM = [Rates(20, 10, 6, 3), Rates(21, 9, 6, 3), Rates(19, 11, 6, 3), EMPTY]
TROUBLED = [Rates(30, 10, 28, 20), Rates(120, 40, 112, 80), Rates(28, 12, 28, 20), EMPTY]
SOCKETS = [TROUBLED, CALM]
BANDWIDTHS = {
    (socket, f"uncore_imc_{channel}", direction): rate * LINE * 1e6
    for socket, channels in enumerate(SOCKETS)
    for channel, rates in enumerate(channels)
    for direction, rate in (("read", rates.reads), ("write", rates.writes))
    if rate
}
SKEW, CONFLICT_RATIO = 2, 0.5
SOCKET_KINDS = {"channel_imbalance", "row_buffer_conflicts"}

PEAK = 300 * LINE * 10**6
UTILISATIONS = [0.8, 0.3]
IDLE_LATENCY = {"local": 200, "remote": 350}
# Only local loads are slower than when idle: by so much that their cost counts in however slow a guest.
LOCAL_LATENCY, RELATIVE_LATENCY = 8000, 40

# The rates of emulated_pmu.c's stall events, and the split that they make.
STALLS = {
    "prefetch": ("2000,1600,1400,100,150,50", {"latency_bound": 0.6, "bandwidth_bound": 0.1}),
    "move_less": ("2000,1600,1000,1400,300,200", {"latency_bound": 0, "bandwidth_bound": 0.7}),
}

# The sweeper's arrays, and samples enough of each for every node that reads it to count.
ARRAYS = {"touched_by_one": 120, "touched_by_both": 120, "far_away": 40}

# Where the kernel says which CPU this is. Covering it spares a boot for each model.
MODALIAS = "/sys/devices/system/cpu/modalias"
SKYLAKE_SP, SAPPHIRE_RAPIDS, GRANITE_RAPIDS, CLEARWATER_FOREST, METEOR_LAKE, UNKNOWN_MODEL = 0x55, 0x8F, 0xAD, 0xDD, 0xAA, 0xFE
# Thirds of these are whole, for the sub-channels.
ONE_SOCKET_RATES = [Rates(30, 12, 21, 9), Rates(33, 9, 21, 9), Rates(27, 15, 21, 9), EMPTY]

PERF_STAT_OF = "perf stat -a -x, -o stat.csv --per-socket --no-merge -e"
ALIASES = "uncore_imc/cas_count_read/,uncore_imc/cas_count_write/"
PERF_STAT = f"{PERF_STAT_OF} {ALIASES}"
PerfRow = collections.namedtuple("PerfRow", "time channel bytes running_ns running_share")


def pretend_intel_model(guest, model):
    guest.run(f"echo cpu:type:x86,ven0000fam0006mod{model:04X}:feature:,0000 >modalias; mount --bind modalias {MODALIAS}")


def bandwidths_in(report):
    return {
        (socket["socket"], channel["name"], direction): channel[f"{direction}_bytes_per_second"]
        for socket in report["controllers"]
        for channel in socket["channels"]
        for direction in ("read", "write")
    }


def of_kind(findings, kind):
    return [finding for finding in findings if finding["kind"] == kind]


def by_object(findings):
    return {finding["object"]["name"]: finding for finding in findings}


def is_well_sampled(subjects, arrays):
    samples = {name: subject["accesses"][0]["samples"] for name, subject in by_object(subjects).items()}
    return all(samples.get(name, 0) >= least for name, least in arrays.items())


def durations(seconds):
    """Longer each time, for a guest that has not yet done enough to be judged."""
    while seconds < qemu.PATIENCE / 3:
        yield seconds
        seconds *= 2


class DramCase(FindingCase):
    kernel = "6.1"
    machine = qemu.TWO_SOCKETS

    @classmethod
    def programs(cls):
        return [*super().programs(), build.product() / "memwatchd"]

    @classmethod
    def modules(cls):
        return [*super().modules(), *build.dram_modules()]

    @classmethod
    def boot(cls):
        super().boot()
        # It would mend the placement that the tests are about.
        cls.guest.run("echo 0 >/proc/sys/kernel/numa_balancing")

    def rates(self, sockets):
        return ",".join(str(rate) for channels in sockets for rates in channels for rate in rates)

    def load_controllers(self):
        self.guest.run(f"insmod /modules/emulated_imc.ko rates={self.rates(SOCKETS)}")

    def save_profile(self, path):
        profile = {
            "machine_profile": 1,
            "model": self.guest.run("sed -n 's/^model name.*: //p' /proc/cpuinfo").splitlines()[0],
            "cpus": 2,
            "measured_at": 1000,
            "dram_latency": {name: {"cycles": cycles} for name, cycles in IDLE_LATENCY.items()},
            "sockets": [{"socket": socket, "read": PEAK} for socket in range(2)],
        }
        self.guest.run(f"echo '{json.dumps(profile)}' >{path}.new; mv {path}.new {path}")

    def start_sweeper(self, command="sweeper"):
        pid = self.start(command)
        self.wait_for_stop(pid)
        self.guest.run(f"kill -CONT {pid}")
        return pid

    def watch(self, target, seconds, enough, options="", wrapper=""):
        for duration in durations(seconds):
            self.guest.run(f"{wrapper} memwatchctl attach {target} {OPTIONS} --duration {duration} {options}")
            report = self.take_report()
            if enough(report):
                return report
        self.fail(f"not enough in {report}")

    def assert_near(self, got, wanted, tolerance=0.005):
        self.assertEqual(got.keys(), wanted.keys())
        for key, value in wanted.items():
            self.assertAlmostEqual(got[key], value, delta=tolerance * value, msg=(key, got))

    def assert_metrics(self, finding, **wanted):
        self.assert_near({name: finding["metrics"][name] for name in wanted}, wanted)

    def assert_socket_finding(self, finding):
        self.assertEqual(finding["socket"], 0)
        if finding["kind"] == "channel_imbalance":
            self.assertEqual(finding["channel"], "uncore_imc_1")
            self.assert_metrics(finding, channel_skew=SKEW)
        else:
            self.assert_metrics(finding, row_hit_ratio=0.3, row_empty_ratio=0.2, row_conflict_ratio=CONFLICT_RATIO)


class ControllerTests:
    def perf_rows(self):
        rows = []
        for line in self.guest.run("grep MiB stat.csv | grep -v '<not'").splitlines():
            *time, socket, _, mebibytes, _, event, running_ns, percent = line.split(",")[:-2]
            name, alias, _ = event.split("/")
            channel = int(socket[1:]), name, alias.removeprefix("cas_count_")
            rows.append(PerfRow(float(*time), channel, float(mebibytes) * 2**20, int(running_ns), float(percent) / 100))
        return [row for row in rows if row.bytes]

    def perf_bandwidths(self, rows):
        """By the time that perf's events had a counter, which no delay in its reading can distort."""
        moved, seconds = collections.Counter(), collections.Counter()
        for row in rows:
            moved[row.channel] += row.bytes * row.running_share
            seconds[row.channel] += row.running_ns / 1e9
        return {channel: moved[channel] / seconds[channel] for channel in moved}

    def test_bandwidth_agrees_with_perf_stat_while_they_multiplex(self):
        self.load_controllers()
        report = self.watch(self.start("sleep 1000"), 1, lambda r: r["controllers"], wrapper=f"{PERF_STAT} --")
        rows = self.perf_rows()
        self.assertEqual({row.channel for row in rows if row.running_share < 1}, BANDWIDTHS.keys())
        # perf cuts its shares to whole percents.
        self.assert_near(bandwidths_in(report), self.perf_bandwidths(rows), 0.011 / min(r.running_share for r in rows))
        self.assert_near(bandwidths_in(report), BANDWIDTHS)

    def test_report_reads_what_perf_stat_wrote(self):
        self.load_controllers()
        self.guest.run(f"{PERF_STAT} -I 500 --interval-count 2; memwatchctl report stat.csv --format json -o report.json")
        report, rows = self.take_report(), self.perf_rows()
        self.assert_near(self.perf_bandwidths(rows), BANDWIDTHS)
        moved = {channel: sum(row.bytes for row in rows if row.channel == channel) for channel in BANDWIDTHS}
        self.assert_near(bandwidths_in(report), {channel: moved[channel] / rows[-1].time for channel in moved})
        (finding,) = of_kind(report["findings"], "channel_imbalance")
        self.assertEqual((finding["socket"], finding["channel"]), (0, "uncore_imc_1"))

    def test_polls_keep_to_their_grid(self):
        def times(report):
            """The last is when the watching ended."""
            return [point["time"] for socket in (report["controllers"] or [])[:1] for point in socket["timeline"][:-1]]

        def caught_up(report):
            """A poller that counted from its last poll could never have a short interval."""
            return any(later - earlier < 0.5 for earlier, later in itertools.pairwise(times(report)))

        self.load_controllers()
        report = self.watch(self.start("sleep 1000"), 2.7, caught_up)
        slots = [int(time / 0.5) for time in times(report)]
        self.assertEqual(slots, sorted(set(slots) - {0}), times(report))
        self.assert_near(bandwidths_in(report), BANDWIDTHS)

    def test_impossible_count_is_refused(self):
        # The command starts after the first reading, and ends only when another has met the jump.
        self.load_controllers()
        jump = f"echo 1 >{IMC}/jump; while grep -q Y {IMC}/jump; do usleep 100000; done"
        self.guest.run(f"memwatchctl run {OPTIONS} --no-allocations -- sh -c '{jump}; sleep 0.6'")
        report = self.take_report()
        self.assertIn("1 impossible count", " ".join(report["warnings"]))
        self.assert_near(bandwidths_in(report), BANDWIDTHS)


class GenerationTests:
    """Controllers whose aliases in sysfs are missing or misleading."""

    @contextlib.contextmanager
    def hardware(self, boxes, model):
        pretend_intel_model(self.guest, model)
        self.guest.run(f"insmod /modules/emulated_imc.ko model={boxes} cpumask=0 rates={self.rates([ONE_SOCKET_RATES])}")
        try:
            yield
        finally:
            if self.guest.alive:
                self.guest.run(f"umount {MODALIAS}; rmmod emulated_imc")

    def report_of_perf_stat(self, model, events):
        """perf takes its table of events from the variable."""
        self.guest.run(f"PERF_CPUID=GenuineIntel-6-{model:X}-0 {PERF_STAT_OF} {events} sleep 0.1")
        self.guest.run("memwatchctl report stat.csv --format json -o report.json")
        return self.take_report()

    def assert_all_traffic(self, report):
        (socket,) = report["controllers"]
        got = {direction: socket[f"{direction}_bytes_per_second"] for direction in ("read", "write")}
        self.assert_near(got, {"read": 90 * LINE * 1e6, "write": 36 * LINE * 1e6})

    def test_each_generation_shows_all_its_traffic(self):
        def has_row_buffers(report):
            """Granite Rapids' six events take turns with four counters."""
            self.assertNotEqual(report["detectors"]["channels"]["state"], "unavailable", report["detectors"])
            return any(socket["row_conflict_ratio"] for socket in report["controllers"] or [])

        target = self.start("sleep 1000")
        for boxes, model in (("sapphire", SAPPHIRE_RAPIDS), ("early_granite", CLEARWATER_FOREST),
                             ("granite", GRANITE_RAPIDS), ("meteor", METEOR_LAKE)):
            with self.subTest(boxes), self.hardware(boxes, model):
                report = self.watch(target, 0.3, has_row_buffers)
                self.assert_all_traffic(report)
                self.assertAlmostEqual(report["controllers"][0]["row_conflict_ratio"], 9 / 42, delta=0.005)

    def test_an_unknown_cpu_is_not_counted_by_its_aliases(self):
        with self.hardware("early_granite", UNKNOWN_MODEL):
            report = self.watch(self.start("sleep 1000"), 0.3, lambda report: True)
        self.assertFalse(report["controllers"])
        self.assertEqual(report["detectors"]["channels"]["state"], "unavailable")
        self.assertIn("GenuineIntel-6-FE", report["detectors"]["channels"]["reason"])

    def test_the_advised_perf_stat_needs_no_aliases(self):
        _, _, advice = self.guest.attempt("echo text >stat.csv; memwatchctl report stat.csv")
        with self.hardware("sapphire", SAPPHIRE_RAPIDS):
            report = self.report_of_perf_stat(SAPPHIRE_RAPIDS, advice.partition(" -e ")[2].split()[0])
        self.assertEqual([len(socket["channels"]) for socket in report["controllers"]], [3])
        self.assertEqual(report["warnings"], [])

    def test_perf_stat_of_one_sub_channel_gets_a_warning(self):
        with self.hardware("early_granite", GRANITE_RAPIDS):
            report = self.report_of_perf_stat(GRANITE_RAPIDS, ALIASES)
        self.assertIn("half", " ".join(report["warnings"]))


class SubNumaTests:
    def test_each_nodes_channels_are_judged_apart(self):
        def judged(*reads):
            self.guest.run(f"echo {self.rates([[Rates(rate, 0, 0, 0) for rate in reads]])} >{IMC}/rates")
            report = self.watch(target, 1.2, lambda r: r["detectors"]["channels"]["state"] != "too_few_samples")
            self.assertEqual(report["detectors"]["channels"]["state"], "ok")
            return report

        self.guest.run("insmod /modules/emulated_imc.ko cpumask=0")
        target = self.start("sleep 1000")
        report = judged(100, 100, 1, 2)
        self.assertEqual(report["findings"], [])
        self.assertAlmostEqual(report["controllers"][0]["channel_skew"], 1, delta=0.01)
        (finding,) = judged(100, 100, 20, 60)["findings"]
        self.assertEqual((finding["kind"], finding["channel"]), ("channel_imbalance", "uncore_imc_3"))
        self.assert_metrics(finding, channel_skew=1.5)


class LoadTests:
    def test_contention_has_the_socket_findings_as_causes(self):
        def enough(report):
            kinds = {finding["kind"] for finding in report["findings"]}
            return kinds >= SOCKET_KINDS | {"dram_contention"} and "far_away" in by_object(report["measurements"])

        self.load("skylake")
        self.load_controllers()
        self.save_profile("machine.json")
        target = self.start_sweeper(f"sweeper {LOCAL_LATENCY} {IDLE_LATENCY['remote']}")
        report = self.watch(target, 1.6, enough, "--machine machine.json")

        causes = [finding for finding in report["findings"] if finding["kind"] in SOCKET_KINDS]
        for cause in causes:
            self.assert_socket_finding(cause)
            self.assertEqual(
                [(by["pid"], by["process"], by["function"], by["object"]["name"]) for by in cause["loaded_by"]],
                [(target, "sweeper", "play_load", "touched_by_one")],
            )
        (finding,) = of_kind(report["findings"], "dram_contention")
        self.assertEqual((finding["pid"], finding["object"]["name"]), (target, "touched_by_one"))
        self.assertCountEqual([cause["id"] for cause in finding["causes"]], [cause["id"] for cause in causes])
        self.assert_metrics(finding, local_latency_cycles=LOCAL_LATENCY, relative_latency=RELATIVE_LATENCY)
        self.assert_near(dict(enumerate(s["utilisation"] for s in report["controllers"])), dict(enumerate(UTILISATIONS)))

    def test_numa_placement_by_the_timer(self):
        report = self.watch(self.start_sweeper(), 1.5, lambda report: is_well_sampled(report["measurements"], ARRAYS))
        self.assertEqual(report["sampler"], "timer")
        found = by_object(of_kind(report["findings"], "numa_imbalance"))
        remedies = {name: (finding["fix"]["shape"], finding["nodes"]) for name, finding in found.items()}
        self.assertEqual(remedies, {"touched_by_one": ("first_touch", [0, 1]), "far_away": ("bind", [0])})
        self.assert_metrics(found["touched_by_one"], numa_imbalance=1)
        self.assert_metrics(found["far_away"], local_share=0)
        self.assert_metrics(by_object(report["measurements"])["touched_by_both"], numa_imbalance=0, local_share=1)

    def test_stall_counters_split_latency_from_bandwidth(self):
        def counted(report):
            return [f for f in of_kind(report["findings"], "memory_bound") if f["metrics"].get("stalled")]

        self.load("skylake")
        # The sweeper's pattern would choose the remedy. This has none, which leaves that to the counters.
        target = self.start("sh -c 'while :; do :; done'")
        for remedy, (rates, split) in STALLS.items():
            self.guest.run(f"echo {rates} >{PARAMETERS}/stall_rates")
            (finding,) = counted(self.watch(target, 0.7, counted))
            self.assertEqual((finding["pid"], finding["fix"]["shape"]), (target, remedy))
            self.assert_metrics(finding, stalled=0.8, memory_bound=0.7, **split)
            self.assertEqual("frequency" in finding["advice"], split["bandwidth_bound"] > 0.5)

    def test_calibration_takes_its_latencies_from_the_sampler(self):
        self.load("skylake")
        self.guest.run("insmod /modules/emulated_accesses.ko latencies={local},{remote}".format(**IDLE_LATENCY))
        # One CPU leaves far less to measure.
        profile = json.loads(self.guest.run("taskset 1 memwatchctl calibrate --machine own.json >&2; cat own.json"))
        self.assertEqual(
            {name: (latency["cycles"], latency["sampled"]) for name, latency in profile["dram_latency"].items()},
            {name: (cycles, True) for name, cycles in IDLE_LATENCY.items()},
        )
        if not profile["cut_short"]:
            self.assertEqual([socket["socket"] for socket in profile["sockets"] if socket["read"]], [0])


class DramServiceTests:
    def start_service(self, round, **stats):
        settings = f"{SETTINGS}\nround = {round}\nresolve_rounds = 1\nopen_threshold = 1%"
        self.guest.run(f"rm -rf /run/memwatch state; echo '{settings}' >conf")
        self.start("memwatchd --config conf --state-dir state")
        wait_for_stats(self.guest, **stats)
        return self.start("memwatchctl watch")

    def hear(self, watcher, kinds, wanted):
        """The latest event of each kind that is as wanted."""

        def heard():
            lines = self.guest.run(f"cat {watcher}.log").split("\n")[:-1]
            events = {e["kind"]: e for e in map(json.loads, lines) if e.get("kind") in kinds and wanted(e)}
            return events.keys() == kinds and events

        return wait_until(heard, f"events of {kinds}")

    def wait_for_stat(self, name, path="/run/memwatch/stats"):
        return wait_until(lambda: name in (stats := read_stats(self.guest, path)) and stats, f"{name} in {path}")

    def wait_for_series(self, name):
        def series():
            _, out, _ = self.guest.attempt(f"grep '^memwatch_{name}{{' /run/memwatch/metrics.prom")
            return [line.rsplit(" ", 1) for line in out.decode().splitlines()]

        return {labels.partition(name)[2]: float(value) for labels, value in wait_until(series, name)}

    def assert_published(self, event, **metrics):
        """In the event, in its process's stats file and for Prometheus."""
        self.assert_metrics(event, **metrics)
        path = f"/run/memwatch/{event['pid']}/stats"

        def listed():
            stats = read_stats(self.guest, path)
            return [(stats, key.removesuffix("id")) for key, value in stats.items() if value == event["id"]]

        ((stats, prefix),) = wait_until(listed, f"{event} in {path}")
        self.assert_near({name: float(stats[prefix + name]) for name in metrics}, metrics)
        for name, value in metrics.items():
            series = self.wait_for_series(f"workload_{name}{'_ratio' * name.endswith('bound')}")
            self.assert_near(series, {f'{{kind="{event["kind"]}",cgroup="/"}}': value})

    def controller_events(self):
        return int(self.guest.run(f"cat {IMC}/live_events"))

    def test_service_polls_the_controllers(self):
        self.load_controllers()
        watcher = self.start_service("1s", netlink="usersock")
        for finding in self.hear(watcher, SOCKET_KINDS, lambda event: event["event"] == "open").values():
            self.assert_socket_finding(finding)

        stats = self.wait_for_stat("socket_finding.1.kind")
        self.assertEqual({stats[f"socket_finding.{number}.kind"] for number in range(2)}, SOCKET_KINDS)
        names = {key.removesuffix("name"): name for key, name in stats.items() if key.startswith("socket.") and key.endswith(".name")}
        bandwidths = {
            (int(key.split(".")[1]), name, direction): float(stats[f"{key}{direction}_bytes_per_second"])
            for key, name in names.items()
            for direction in ("read", "write")
        }
        self.assert_near(bandwidths, BANDWIDTHS)
        self.assertEqual(stats["socket.0.utilisation"], "unavailable")
        self.assert_near(self.wait_for_series("dram_channel_skew"), {'{socket="0"}': SKEW, '{socket="1"}': 1})
        self.assertEqual(
            self.wait_for_series("dram_read_bytes_total").keys(),
            {f'{{socket="{socket}",channel="{name}"}}' for socket, name, _ in BANDWIDTHS},
        )

        counters = self.controller_events()
        self.assertEqual(counters, sum(len(rates) for channels in SOCKETS for rates in channels))
        self.guest.run("memwatchctl pause")
        self.assertEqual(self.controller_events(), 0)
        self.guest.run(f"echo {self.rates([CALM, CALM])} >{IMC}/rates; memwatchctl resume")
        self.hear(watcher, SOCKET_KINDS, lambda event: event["event"] == "resolve")
        self.assertEqual(self.controller_events(), counters)

    def test_service_finds_contention_once_it_has_a_profile(self):
        self.load("skylake")
        self.load_controllers()
        watcher = self.start_service("1000s", netlink="generic", sampler="pebs")
        self.hear(watcher, SOCKET_KINDS, lambda event: event["loaded_by"] == [])
        # No remote loads: after naming their finding, the service would rest for long in a slow guest.
        target = self.start_sweeper(f"sweeper {LOCAL_LATENCY}")
        self.hear(watcher, SOCKET_KINDS, lambda event: [by["pid"] for by in event["loaded_by"]] == [target])

        self.save_profile("state/machine.json")
        self.assert_near(
            self.wait_for_series("dram_utilisation_ratio"),
            {f'{{socket="{socket}"}}': share for socket, share in enumerate(UTILISATIONS)},
        )
        finding = self.hear(watcher, {"dram_contention"}, lambda event: True)["dram_contention"]
        self.assertEqual((finding["pid"], finding["object"]["name"]), (target, "touched_by_one"))
        causes = self.hear(watcher, SOCKET_KINDS, lambda event: "touched_by_one" in by_object(event["loaded_by"]))
        self.assertCountEqual([cause["id"] for cause in finding["causes"]], [cause["id"] for cause in causes.values()])

        self.assertIn("socket_finding.0.loaded_by.0.object touched_by_one\n", self.guest.run("memwatchctl stats"))
        # Anyone may read this file.
        self.assertNotIn("loaded_by", self.guest.run("cat /run/memwatch/stats"))
        self.assert_published(finding, relative_latency=RELATIVE_LATENCY)
        findings = self.wait_for_series("findings")
        self.assertEqual([findings[f'{{kind="{kind}"}}'] for kind in SOCKET_KINDS], [1, 1])

    def test_service_finds_an_imbalance_by_the_timer(self):
        watcher = self.start_service("1000s", sampler="timer")
        target = self.start_sweeper("sweeper heap")
        finding = self.hear(watcher, {"numa_imbalance"}, lambda event: True)["numa_imbalance"]
        self.assertEqual((finding["pid"], finding["function"]), (target, "sweep_one"))
        # Until the first node has samples enough, it is the second alone that has its pages elsewhere.
        imbalance = {(0, 1): 1, (1,): 0}[tuple(finding["nodes"])]
        self.assert_published(finding, numa_imbalance=imbalance)

    def test_service_counts_stalls(self):
        self.load("skylake")
        rates, split = STALLS["prefetch"]
        self.guest.run(f"echo {rates} >{PARAMETERS}/stall_rates")
        watcher = self.start_service("1000s", sampler="pebs")
        target = self.start("sh -c 'while :; do :; done'")
        try:
            finding = self.hear(watcher, {"memory_bound"}, lambda event: event["pid"] == target)["memory_bound"]
            self.assert_published(finding, **split)
        finally:
            # In Linux 6.1 a task that was once counted, as our shell may be, does not survive the PMU's unloading.
            self.guest.close()
