// SPDX-License-Identifier: GPL-2.0-only
#include <cpuid.h>
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "machine/counters/sysfs_pmu.h"
#include "arch/x86/machine/cpu.h"

#define CPUID_FEATURES 1
#define CPUID_ECX_HYPERVISOR (1U << 31)

/* In cycles. It skips L1 and L2 hits, which cannot be transfers between cores. */
#define LOAD_LATENCY_FLOOR "ldlat=30"
#define XSNP_HITM "event=0xd2,umask=0x04"
#define GRACEMONT_HITM "event=0xd1,umask=0x20"
#define REMOTE_HITM "event=0xd3,umask=0x04"
#define ALL_STORES "event=0xd0,umask=0x82"

/**
 * struct core - what sysfs does not tell of a kind of core
 * @directory: with @pmu_name, how sysfs shows it
 * @local_hitm: with @remote_hitm, its precise HITM events, or NULL
 * @spare_stores: for where mem-stores can use one counter only. It gives no latency and no HITM.
 * @tells_clean_forwards: a load's data source tells a clean line that a nearby core forwards from a modified one
 *
 * The HITM events, the stores, mem-loads-aux, most stall events and, before Ice Lake, the loads can use
 * only the first four counters. One of those must stay free: a scan's events go before every task's, so
 * the stall counters and perf stat would never count. Haswell with SMT has only two counters for PEBS.
 * From Crestmont on, the efficiency cores' HITM events give no address.
 */
static const struct core {
	const char *directory;
	const char *pmu_name;
	const char *local_hitm;
	const char *remote_hitm;
	const char *spare_stores;
	bool tells_clean_forwards;
} cores[] = {
	{ "cpu", "broadwell", XSNP_HITM, .tells_clean_forwards = true },
	{ "cpu", "skylake", XSNP_HITM, .tells_clean_forwards = true },
	{ "cpu", "icelake", XSNP_HITM, REMOTE_HITM },
	{ "cpu", "sapphire_rapids", XSNP_HITM, .spare_stores = ALL_STORES },
	{ "cpu", "granite_rapids", XSNP_HITM, REMOTE_HITM, ALL_STORES },
	{ "cpu", "gracemont", GRACEMONT_HITM, .tells_clean_forwards = true },
	{ "cpu", "crestmont", .tells_clean_forwards = true },
	{ "cpu", "darkmont", .tells_clean_forwards = true },
	{ "cpu_core", "alderlake_hybrid", XSNP_HITM, .spare_stores = ALL_STORES },
	{ "cpu_atom", "alderlake_hybrid", GRACEMONT_HITM, .tells_clean_forwards = true },
	{ "cpu_core", "meteorlake_hybrid", XSNP_HITM, .spare_stores = ALL_STORES },
	{ "cpu_core", "lunarlake_hybrid", XSNP_HITM, .tells_clean_forwards = true },
	{ "cpu_core", "arrowlake_hybrid", XSNP_HITM, .tells_clean_forwards = true },
	{ "cpu_core", "arrowlake_h_hybrid", XSNP_HITM, .tells_clean_forwards = true },
	{ "cpu_core", "pantherlake_hybrid", XSNP_HITM, .tells_clean_forwards = true },
};

static const char *const before_skylake[] = {
	"nehalem", "westmere", "sandybridge", "ivybridge", "haswell", "broadwell",
};

struct cpuid {
	unsigned int eax, ebx, ecx, edx;
};

static struct cpuid read_cpuid(unsigned int leaf)
{
	struct cpuid id = {};

	__get_cpuid(leaf, &id.eax, &id.ebx, &id.ecx, &id.edx);
	return id;
}

bool mw_machine_is_virtual(void)
{
	return read_cpuid(CPUID_FEATURES).ecx & CPUID_ECX_HYPERVISOR;
}

static bool own_ibs_reports_hitm(void)
{
	unsigned int signature = read_cpuid(CPUID_FEATURES).eax;

	return x86_ibs_reports_hitm((signature >> 8 & 0xf) + (signature >> 20 & 0xff),
				    (signature >> 4 & 0xf) | (signature >> 12 & 0xf0));
}

static bool is_before_skylake(const char *directory)
{
	for (size_t i = 0; i < ARRAY_SIZE(before_skylake); i++)
		if (mw_sysfs_pmu_is_named(directory, before_skylake[i]))
			return true;
	return false;
}

static struct core describe_core(const char *directory, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(cores); i++)
		if (!strcmp(name, cores[i].directory) &&
		    mw_sysfs_pmu_is_named(directory, cores[i].pmu_name))
			return cores[i];
	return (struct core){ .tells_clean_forwards = !strcmp(name, "cpu_atom") ||
						      !strcmp(name, "cpu_lowpower") ||
						      is_before_skylake(directory) };
}

static void add_event(const char *directory, const char *terms, struct mw_pmu_event event,
		      struct mw_cpu_events *cpu)
{
	if (terms && mw_sysfs_pmu_encode(directory, terms, &event))
		cpu->events[cpu->nr_events++] = event;
}

static void read_pebs(const char *directory, uint32_t type, const struct core *core,
		      struct mw_cpu_events *cpu)
{
	struct mw_pmu_event loads = { MW_EVENT_LOADS, type }, stores = { MW_EVENT_STORES, type },
			    aux = {}, spare = {};

	if (!mw_sysfs_pmu_event(directory, "mem-loads", &loads) ||
	    !mw_sysfs_pmu_encode(directory, LOAD_LATENCY_FLOOR, &loads))
		return;
	if (mw_sysfs_pmu_event(directory, "mem-loads-aux", &aux))
		loads.leader_config = aux.config;
	cpu->events[cpu->nr_events++] = loads;
	if (core->spare_stores && mw_sysfs_pmu_encode(directory, core->spare_stores, &spare))
		stores.spare_config = spare.config;
	if (mw_sysfs_pmu_event(directory, "mem-stores", &stores))
		cpu->events[cpu->nr_events++] = stores;
	add_event(directory, core->local_hitm, (struct mw_pmu_event){ MW_EVENT_LOCAL_HITM, type },
		  cpu);
	add_event(directory, core->remote_hitm, (struct mw_pmu_event){ MW_EVENT_REMOTE_HITM, type },
		  cpu);
}

static void read_ibs(const char *directory, uint32_t type, const struct core *core,
		     struct mw_cpu_events *cpu)
{
	struct mw_pmu_event *event = &cpu->events[cpu->nr_events++];

	*event = (struct mw_pmu_event){ MW_EVENT_IBS, type };
	/* Counting operations rather than cycles makes a period a number of accesses. */
	mw_sysfs_pmu_encode(directory, "cnt_ctl", event);
}

static const struct pmu_kind {
	const char *name;
	enum mw_sampler sampler;
	void (*read)(const char *directory, uint32_t type, const struct core *core,
		     struct mw_cpu_events *cpu);
} kinds[] = {
	{ "cpu", MW_SAMPLER_PEBS, read_pebs },	    { "cpu_core", MW_SAMPLER_PEBS, read_pebs },
	{ "cpu_atom", MW_SAMPLER_PEBS, read_pebs }, { "cpu_lowpower", MW_SAMPLER_PEBS, read_pebs },
	{ "ibs_op", MW_SAMPLER_IBS, read_ibs },
};

static const char *module_obstacle(const char *directory, const struct mw_cpu_events *cpu)
{
	if (cpu->events[0].leader_config)
		return "this CPU samples loads only in a perf group, which the module cannot form";
	if (is_before_skylake(directory))
		return "on this CPU a PEBS collision stops an event, and only perf restarts it at once";
	return NULL;
}

static void read_kind(struct mw_pmu *pmu, const char *sysfs, const struct pmu_kind *kind,
		      unsigned int nr_sockets)
{
	bool *covered = mw_zalloc(pmu->nr_cpu_ids * sizeof(*covered));
	char *directory = mw_format("%s/%s", sysfs, kind->name);
	struct core core = describe_core(directory, kind->name);
	struct mw_cpu_events events = {};
	uint32_t type;

	/* Client CPUs have the servers' PMU names, but not this event. */
	if (nr_sockets < 2)
		core.remote_hitm = NULL;
	if (mw_sysfs_pmu_type(directory, &type))
		kind->read(directory, type, &core, &events);
	if (events.nr_events) {
		pmu->sampler = kind->sampler;
		pmu->reports_hitm = kind->sampler == MW_SAMPLER_PEBS || own_ibs_reports_hitm();
		pmu->flags_clean_forwards |=
			kind->sampler == MW_SAMPLER_PEBS && !core.tells_clean_forwards;
		pmu->perf_only = pmu->perf_only ?: module_obstacle(directory, &events);
		mw_sysfs_pmu_cpus(directory, covered, pmu->nr_cpu_ids);
	}
	for (unsigned int cpu = 0; cpu < pmu->nr_cpu_ids; cpu++)
		if (covered[cpu])
			pmu->cpus[cpu] = events;
	free(directory);
	free(covered);
}

static void explain_absence(struct mw_error *why, const char *what, const char *on_bare_metal)
{
	if (mw_machine_is_virtual())
		mw_fail(why, -ENODEV, "no %s PMU (virtual machine); use a bare-metal instance",
			what);
	else
		mw_fail(why, -ENODEV, "no %s PMU; %s", what, on_bare_metal);
}

void mw_pmu_init(struct mw_pmu *pmu, const char *sysfs, unsigned int nr_cpu_ids,
		 unsigned int nr_sockets, struct mw_error *why)
{
	*pmu = (struct mw_pmu){
		.sampler = MW_SAMPLER_TIMER,
		.cpus = mw_zalloc(nr_cpu_ids * sizeof(*pmu->cpus)),
		.nr_cpu_ids = nr_cpu_ids,
	};
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		read_kind(pmu, sysfs, &kinds[i], nr_sockets);
	if (pmu->sampler == MW_SAMPLER_TIMER)
		explain_absence(why, "memory-sampling", "use a kernel that is newer than this CPU");
}

void mw_explain_no_controllers(struct mw_error *why)
{
	explain_absence(why, "memory-controller",
			read_cpuid(0).ebx == signature_AMD_ebx ?
				"from Zen 4 and Linux 6.7 on, run: sudo modprobe amd_uncore" :
				"run: sudo modprobe intel_uncore");
}
