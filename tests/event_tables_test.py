# SPDX-License-Identifier: GPL-2.0-only
"""Every event that memwatch programs, recognises or recommends, against perf's tables for each model.

The emulated PMU has our own codes, so only this notices a wrong one.
"""

import collections
import functools
import itertools
import operator
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import event_tables, marks
from support.event_tables import Model
from support.workloads import BUILD, ROOT

# What the driver shows in sysfs: for each PMU's name, its directories and their events.
NEHALEM = {"mem-loads": "event=0x0b,umask=0x10,ldlat=3"}
SANDY_BRIDGE = {"mem-loads": "event=0xcd,umask=0x1,ldlat=3", "mem-stores": "event=0xcd,umask=0x2"}
HASWELL = SANDY_BRIDGE | {"mem-stores": "event=0xd0,umask=0x82"}
REDWOOD_COVE = SANDY_BRIDGE
GOLDEN_COVE = REDWOOD_COVE | {"mem-loads-aux": "event=0x03,umask=0x82"}
ATOM = {"mem-loads": "event=0xd0,umask=0x5,ldlat=3", "mem-stores": "event=0xd0,umask=0x6"}
HYBRID = {"cpu_core": REDWOOD_COVE, "cpu_atom": ATOM}
SYSFS = {
    **dict.fromkeys(("nehalem", "westmere"), {"cpu": NEHALEM}),
    **dict.fromkeys(("sandybridge", "ivybridge"), {"cpu": SANDY_BRIDGE}),
    **dict.fromkeys(("haswell", "broadwell", "skylake", "icelake"), {"cpu": HASWELL}),
    "sapphire_rapids": {"cpu": GOLDEN_COVE},
    "granite_rapids": {"cpu": REDWOOD_COVE},
    **dict.fromkeys(("gracemont", "crestmont", "darkmont"), {"cpu": ATOM}),
    "alderlake_hybrid": HYBRID | {"cpu_core": GOLDEN_COVE},
    **dict.fromkeys(("meteorlake_hybrid", "lunarlake_hybrid", "arrowlake_hybrid", "pantherlake_hybrid"), HYBRID),
    "arrowlake_h_hybrid": HYBRID | {"cpu_lowpower": ATOM},
}
TYPES = {"cpu": 4, "cpu_core": 4, "cpu_atom": 10, "cpu_lowpower": 11}
FORMATS = {"event": "config:0-7", "umask": "config:8-15", "ldlat": "config1:0-15"}
SEVERAL_SOCKETS = """nehalemep nehalemex westmereep-dp westmereex jaketown ivytown haswellx broadwellx skylakex
    cascadelakex icelakex sapphirerapids emeraldrapids graniterapids sierraforest clearwaterforest""".split()

# For each purpose, the sets of events that serve it. memwatch must program exactly one of the sets.
LOCAL_HITM = r"mem_load(_uops)?_(l3|llc)_hit_retired\.xsnp_hitm|mem_load_uops_retired\.hitm"
# Ice Lake's name for the same event. From Lion Cove on it is the name of another.
RENAMED_HITM = "mem_load_l3_hit_retired.xsnp_fwd"
REMOTE_HITM = r"mem_load(_uops)?_(l3|llc)_miss_retired\.remote_hitm"
ALL_STORES = r"mem_(uops|inst)_retired\.all_stores"
FB_FULL, L2_STALLS = r"l1d(_pend)?_miss\.fb_full", r"l1d(_pend)?_miss\.l2_stalls?"
PURPOSES = {
    "loads": [[r"mem_(trans|uops)_retired\.load_latency_gt_32|mem_inst_retired\.latency_above_threshold_32"]],
    "stores": [[ALL_STORES + r"|mem_trans_retired\.(precise_store|store_sample)|mem_uops_retired\.store_latency"]],
    "spare stores": [[ALL_STORES]],
    "local HITM": [[LOCAL_HITM]],
    "remote HITM": [[REMOTE_HITM]],
    "cycles": [[r"cpu_clk_unhalted\.thread_p"]],
    "any stall": [[r"cycle_activity\.(stalls_total|cycles_no_execute)"]],
    "load pending": [[r"cycle_activity\.stalls_l1d_(miss|pending)"],
                     [rf"memory_stalls\.{level}" for level in ("l2", "l3", "mem")]],
    "store buffer": [[r"resource_stalls\.sb"], [r"exe_activity\.bound_on_stores"]],
    "queues full": [[FB_FULL, r"offcore_requests_buffer\.sq_full"], [FB_FULL, L2_STALLS],
                    [FB_FULL, L2_STALLS, r"xq\.full(_cycles)?"]],
}
NEED_ADDRESSES = ("spare stores", "local HITM", "remote HITM")
SAMPLED = ("loads", "stores", "local HITM", "remote HITM")
# Skylake's and Broadwell's FB_FULL counts requests, and with this counter mask the cycles that have any.
IN_CYCLES = 1 << 24

# Early tables are incomplete: the last version that is known to be, and what it may lack.
INCOMPLETE = {
    "alderlake": ((1, 27), "cpu_atom local HITM"),
    "alderlaken": ((1, 27), r"cpu local HITM|mem_load_uops_retired\.hitm"),
    "lunarlake": ((1, 1), ".*"),
}

# All of a table's events that match must be counted, and nothing else.
COMMANDS = {
    "read": r"unc_m_cas_count(_sch\d)?[._]rd|umc_cas_cmd\.rd",
    "write": r"unc_m_cas_count(_sch\d)?[._]wr|umc_cas_cmd\.wr",
    "half read": "unc_m_rd_data",
    "half write": "unc_m_wr_data",
    "activate": r"unc_m_act_count(\.(all|rd|wr|byp)|_total)|umc_act_cmd\.all",
    "precharge": r"unc_m_pre_count[._]page_miss",
}
PRECHARGES_FOR_ACCESSES = r"unc_m_pre_count\.(rd|wr|ufill)"
FREE_RUNNING = {"read": "unc_mc0_rdcas_count_freerun", "write": "unc_mc0_wrcas_count_freerun"}
# Zen 4, 5 and 6.
AMD = [Model("AuthenticAMD", 25, 0x11), Model("AuthenticAMD", 26, 0x02), Model("AuthenticAMD", 26, 0x50)]
MODELS = [Model("GenuineIntel", family, number) for family, end in ((6, 256), (18, 16)) for number in range(end)] + AMD

# The rows of the table in docs/dram.md.
MANUAL = {
    "Haswell-EP to Cascade Lake": "haswellx broadwellx broadwellde skylakex cascadelakex",
    "Ice Lake-SP": "icelakex",
    "Sapphire and Emerald Rapids": "sapphirerapids emeraldrapids",
    "Granite Rapids, Sierra and Clearwater Forest": "graniterapids sierraforest clearwaterforest",
    "Alder and Raptor Lake": "alderlake alderlaken",
    "Meteor Lake to Panther Lake": "meteorlake arrowlake lunarlake pantherlake",
    "AMD, from Zen 4": "amdzen4 amdzen5 amdzen6",
}
UP_TO_ICE_LAKE = "haswellx broadwellx skylakex cascadelakex icelakex"
SAPPHIRE, GRANITE = MANUAL["Sapphire and Emerald Rapids"], MANUAL["Granite Rapids, Sierra and Clearwater Forest"]
ALDER, METEOR = MANUAL["Alder and Raptor Lake"], MANUAL["Meteor Lake to Panther Lake"]
# Every other mention of an event in what users read, and the CPUs that it is meant for.
MENTIONS = {
    r"unc_m_cas_count\.(rd|wr)": f"{UP_TO_ICE_LAKE} {SAPPHIRE}",
    r"unc_m_cas_count_sch[01]\.(rd|wr)": GRANITE,
    r"unc_m_cas_count_rd|unc_m_pre_count_page_miss": f"{ALDER} {METEOR}",
    r"unc_m_(rd|wr)_data": METEOR,
    r"unc_m_pre_count\.page_miss": UP_TO_ICE_LAKE,
    r"unc_m_pre_count\.(rd|wr)": f"{SAPPHIRE} {GRANITE}",
    r"mem_load_uops_retired\.hitm": "alderlaken",
    r"mem_inst_retired\.all_stores": "sapphirerapids emeraldrapids graniterapids alderlake meteorlake",
}
EVENT_NAME = (r"\b(?:unc_m|umc)_[a-z]\w*(?:\.\w+)?"
              r"|\b(?:mem_\w+_retired|cycle_activity|resource_stalls|offcore_\w+|ocr)\.\w+")
STAT_READER = ROOT / "lib/source/perf_stat/row.c"


def ask(*arguments, lines=()):
    """The rows that build/list-events prints, by their first word."""
    output = subprocess.run([BUILD / "list-events", *map(str, arguments)], input="\n".join(lines),
                            stdout=subprocess.PIPE, text=True, check=True)
    rows = collections.defaultdict(list)
    for kind, *words in (line.split("\t") for line in output.stdout.splitlines()):
        rows[kind].append(words)
    return rows


@functools.cache
def ask_of_cores(pmu_name, sockets):
    with tempfile.TemporaryDirectory() as sysfs:
        for cpu, (unit, aliases) in enumerate(SYSFS[pmu_name].items()):
            files = {"type": TYPES[unit], "cpus": cpu, "caps/pmu_name": pmu_name}
            files |= {f"format/{name}": text for name, text in FORMATS.items()}
            files |= {f"events/{name}": text for name, text in aliases.items()}
            for name, text in files.items():
                Path(sysfs, unit, name).parent.mkdir(parents=True, exist_ok=True)
                Path(sysfs, unit, name).write_text(f"{text}\n")
        return ask("cores", sysfs, len(SYSFS[pmu_name]), sockets)


def named(pattern, events):
    return [event for event in events if re.fullmatch(pattern, event.name)]


def serving(pattern, events):
    found = named(pattern, events)
    return found or named(RENAMED_HITM, events) if pattern == LOCAL_HITM else found


def counts(config, event):
    return config == event.config or (config == event.config | IN_CYCLES and re.fullmatch(FB_FULL, event.name))


def config_of(terms):
    fields = dict(term.split("=") for term in terms.split(","))
    return int(fields.pop("event"), 0) | sum(int(mask, 0) for mask in fields.values()) << 8


def includes(config, event):
    return config & 0xFF == event.config & 0xFF and config | event.config == config


def union(events):
    return functools.reduce(operator.or_, (event.config for event in events), 0)


class Audit:
    """Goes through all models once, and notes what is wrong and what the tables cannot tell."""

    def __init__(self):
        self.faults = collections.defaultdict(set)
        self.checked = collections.Counter()
        self.unchecked = collections.defaultdict(set)
        for model, pmu_name in event_tables.pmu_names().items():
            if pmu_name in SYSFS:
                for table in self.tables_of(model):
                    self.check_cores(table, pmu_name)
                    self.check_recorded(table, model, pmu_name)
        for pmu_name in SYSFS.keys() - event_tables.pmu_names().values():
            self.unchecked["no driver for"].add(pmu_name)
        for model in MODELS:
            self.check_controllers(model)
        self.check_names()

    def expect(self, area, holds, fault):
        self.checked[area] += 1
        if not holds:
            self.faults[area].add(fault)

    def tables_of(self, model):
        if not (tables := event_tables.tables_of(model)):
            self.unchecked["no table for"].add(str(model))
        return tables

    def expect_in_table(self, area, table, what, holds, fault):
        version, lacking = INCOMPLETE.get(table.name, ((), ""))
        if not holds and table.version <= version and re.fullmatch(lacking, what):
            self.unchecked["too early a table for"].add(table.name if lacking == ".*" else f"{table.name}'s {what}")
        else:
            self.expect(area, holds, f"{table.name}: {what}: {fault}")

    def check_cores(self, table, pmu_name):
        rows = ask_of_cores(pmu_name, 2 if table.name in SEVERAL_SOCKETS else 1)["event"]
        for unit in SYSFS[pmu_name]:
            events = [event for event in table.events if event.unit == unit]
            ours = collections.defaultdict(list)
            for _, purpose, config in (row for row in rows if int(row[0]) == TYPES[unit]):
                ours[purpose].append(int(config))
            nr_leaders = len(ours.pop("leader", []))
            self.expect("cores", "loads" in ours, f"{table.name}: {unit} samples no loads")
            for purpose, configs in ours.items():
                self.check_purpose(table, f"{unit} {purpose}", purpose, configs, events)
            if pmu_name not in ("nehalem", "westmere", "sandybridge", "ivybridge", "haswell"):
                usable = any(event.has_address for event in serving(LOCAL_HITM, events))
                self.expect("cores", "local HITM" in ours or not usable,
                            f"{table.name}: {unit} leaves its HITM event unused")
                self.check_counters(table, ours, events, nr_leaders)

    def check_purpose(self, table, what, purpose, configs, events):
        if purpose in NEED_ADDRESSES:
            events = [event for event in events if event.has_address]

        def is_served_by(patterns):
            return len(patterns) == len(configs) and all(
                any(counts(config, event) for config in configs for event in serving(pattern, events))
                for pattern in patterns)

        meanings = {f"{config:#x}": [event.name for event in events if event.config == config] for config in configs}
        self.expect_in_table("cores", table, what, any(map(is_served_by, PURPOSES[purpose])), meanings)

    def check_counters(self, table, ours, events, nr_leaders):
        """The sampling events must fit together, and leave one of the first four counters for others."""
        first_four = set(range(4))
        choices = [event.counters for purpose in SAMPLED for config in ours.get(purpose, [])
                   for event in [event for event in events if event.config == config][:1]] + [first_four] * nr_leaders
        fits = any(len(set(pick)) == len(pick) and first_four - set(pick) for pick in itertools.product(*choices))
        self.expect("cores", fits, f"{table.name}: the sampling events have only the counters {choices}")

    def check_recorded(self, table, model, pmu_name):
        """In a perf.data, by name and by code. Only the HITM events matter: other samples have a data source."""
        events = [event for event in table.events if event.has_address and event.unit in SYSFS[pmu_name]]
        cases = [(event, name) for event in events for name in (event.name, f"r{event.config:x}")]
        answer = ask("recorded", f"{model.vendor},{model.family},{model.number},1",
                     lines=[f"{TYPES[event.unit]} {event.config} {event.unit} {name}" for event, name in cases])
        truth = {(event.unit, event.config): role for unit in SYSFS[pmu_name]
                 for role, pattern in (("local HITM", LOCAL_HITM), ("remote HITM", REMOTE_HITM))
                 for event in serving(pattern, [event for event in events if event.unit == unit])}
        for (event, name), (role,) in zip(cases, answer["role"], strict=True):
            self.expect("recorded", truth.get((event.unit, event.config)) == (role if "HITM" in role else None),
                        f"{table.name}: {event.unit}/{name}/, which is {event.name}, is taken for {role}")
        self.expect("recorded", answer["flags_clean_forwards"] == ask_of_cores(pmu_name, 1)["flags_clean_forwards"],
                    f"{model}: a file and a live run disagree on whether a HITM flag proves a write")

    def check_controllers(self, model):
        rows = ask("controllers", model)
        if not rows:
            for table in event_tables.tables_of(model):
                # Xeon Phi is not supported.
                self.expect("controllers", table.name == "knightslanding" or not named(COMMANDS["read"], table.events),
                            f"{model}: {table.name} has controllers that memwatch does not know")
            return
        pattern = rows["event"][0][0]
        ours = collections.defaultdict(list)
        for _, command, terms in rows["event"]:
            ours[command].append(terms)
        if pattern == "uncore_imc":
            # These counters are the driver's own invention.
            for command, (terms,) in ours.items():
                alias = re.search(rf'data_{command}s, +"{terms}"', event_tables.driver("uncore_snb.c"))
                self.expect("controllers", alias, f"{model}: {terms}")
            return
        names = FREE_RUNNING if "free_running" in pattern else COMMANDS
        for table in self.tables_of(model):
            for command, all_terms in ours.items():
                self.check_command(table, names[command], command, all_terms)
            self.check_banks(table, rows["bank"])

    def check_command(self, table, pattern, command, all_terms):
        events = named(pattern, table.events) or named(PRECHARGES_FOR_ACCESSES, table.events) * (command == "precharge")
        configs = list(map(config_of, all_terms))
        is_whole = all(any(includes(config, event) for config in configs) for event in events)
        is_pure = all(config == union(event for event in events if includes(config, event)) for config in configs)
        self.expect_in_table("controllers", table, command, is_whole and is_pure,
                             f"{all_terms}, for {[(event.name, hex(event.config)) for event in events]}")

    def check_banks(self, table, rows):
        configs = {event.name: event.config for event in table.events}
        for rank, bank, config in rows:
            name = f"unc_m_rd_cas_rank{rank}." + ("allbanks" if bank == "-1" else f"bank{bank}")
            if name in configs:
                self.expect("controllers", configs[name] == int(config),
                            f"{table.name}: {name} is not {int(config):#x}")
            else:
                self.unchecked["no events for the banks of"].add(f"{table.name}'s rank {rank}")

    def expect_name(self, name, table_names, where):
        for table_name in table_names.split():
            if table := event_tables.all_tables().get(table_name):
                self.expect_in_table("names", table, name, named(re.escape(name), table.events),
                                     f"{where} names it, and perf does not")
            else:
                self.unchecked["no table for"].add(table_name)

    def check_manual(self, page):
        """Returns the page without its table of events."""
        rows = re.search(r"(?m)^\| CPU \| Reads and writes.*\n.*\n((?:\|.*\n)+)", page).group(1)
        above = []
        for label, *cells in ([cell.strip() for cell in row.strip("|").split("|")] for row in rows.splitlines()):
            above = [above[index] if cell == "the same" else cell for index, cell in enumerate(cells)]
            for name in re.findall(EVENT_NAME, " ".join(above)):
                self.expect_name(name, MANUAL[label], "docs/dram.md")
        return page.replace(rows, "")

    def check_names(self):
        folders = ("docs", "dist", "examples", "lib", "tools", "daemon")
        aliases = event_tables.driver("uncore_snb.c") + event_tables.driver("uncore_snbep.c")
        recognisable = {event.name for table in event_tables.all_tables().values() for event in table.events}
        paths = itertools.chain(ROOT.glob("*.md"), *((ROOT / folder).rglob("*") for folder in folders))
        for path in filter(Path.is_file, paths):
            text, where = path.read_text(errors="replace"), path.relative_to(ROOT)
            if path == ROOT / "docs/dram.md":
                text = self.check_manual(text)
            for alias in re.findall(r"uncore_imc\w*/(\w+)/", text):
                self.expect("names", f"DESC({alias}," in aliases, f"{where}: the driver has no {alias}")
            for name in set(re.findall(EVENT_NAME, text)):
                # It recognises names, so each need only be some CPU's.
                if path == STAT_READER:
                    self.expect("names", name in recognisable, f"{where} names {name}, and no table does")
                    continue
                tables = [tables for pattern, tables in MENTIONS.items() if re.fullmatch(pattern, name)]
                self.expect("names", tables, f"{where}: add the CPUs for {name} to MENTIONS")
                self.expect_name(name, " ".join(tables), where)


@marks.slow
class EventTables(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.audit = Audit()

    def assert_sound(self, area, least_checks):
        self.assertFalse(self.audit.faults[area], "\n" + "\n".join(sorted(self.audit.faults[area])))
        self.assertGreater(self.audit.checked[area], least_checks)

    def test_the_stand_in_for_sysfs_has_the_drivers_events_and_all_of_our_cores(self):
        for terms in {terms for units in SYSFS.values() for aliases in units.values() for terms in aliases.values()}:
            self.assertTrue(f'"{terms}"' in event_tables.driver("core.c"), terms)
        for file in ("pmu.c", "stalls.c"):
            cores = re.findall(r'\{ "(cpu\w*)", "(\w+)"', (ROOT / "lib/arch/x86/machine" / file).read_text())
            self.assertTrue(cores)
            self.assertEqual([(unit, name) for unit, name in cores if unit not in SYSFS.get(name, {})], [])

    def test_sampling_and_stall_events(self):
        self.assert_sound("cores", 300)

    def test_events_in_recorded_files(self):
        self.assert_sound("recorded", 1000)

    def test_memory_controller_events(self):
        self.assert_sound("controllers", 500)

    def test_names_in_advice_and_the_manual(self):
        self.assert_sound("names", 100)

    def test_the_tables_cover_every_model(self):
        if self.audit.unchecked:
            gaps = [f"{why} {', '.join(sorted(what))}" for why, what in sorted(self.audit.unchecked.items())]
            self.skipTest("unchecked, with " + "; ".join(gaps))
