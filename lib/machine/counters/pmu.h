/* SPDX-License-Identifier: GPL-2.0-only */
/* Which performance monitoring units the kernel offers. lib/arch/ supplies the part that depends on the CPU. */
#ifndef MW_MACHINE_COUNTERS_PMU_H
#define MW_MACHINE_COUNTERS_PMU_H

#include "base/error.h"

#define MW_SYSFS_PMUS "/sys/bus/event_source/devices"

enum mw_event_role {
	MW_EVENT_TIMER,
	MW_EVENT_WATCH,
	MW_EVENT_PROBE,
	/* PEBS, or anything else whose data_src tells of a load or a store. */
	MW_EVENT_LOADS,
	MW_EVENT_STORES,
	/* The precise snoop events: every sample is a HITM load, whatever its data_src says. */
	MW_EVENT_LOCAL_HITM,
	MW_EVENT_REMOTE_HITM,
	/* Samples every kind of operation. */
	MW_EVENT_IBS,
	/* An event whose samples say nothing about memory, even if they have those fields. */
	MW_EVENT_OTHER,
	/* Arm's, and only in a perf.data. Like IBS, it samples every kind of operation. */
	MW_EVENT_SPE,
	MW_NR_EVENT_ROLES,
};

enum mw_sampler {
	MW_SAMPLER_AUTO,
	MW_SAMPLER_TIMER,
	MW_SAMPLER_PEBS,
	MW_SAMPLER_IBS,
	/* Only in a perf.data. */
	MW_SAMPLER_SPE,
	MW_NR_SAMPLERS,
};

#define MW_MAX_PMU_EVENTS 4

/**
 * struct mw_pmu_event - a hardware sampling event
 * @leader_config: of an event that must lead its group, or 0
 * @spare_config: of a plainer event for the same role that can use other counters, or 0
 */
struct mw_pmu_event {
	enum mw_event_role role;
	uint32_t type;
	uint64_t config;
	uint64_t config1;
	uint64_t leader_config;
	uint64_t spare_config;
};

/* How one CPU samples memory accesses; hybrid CPUs differ. */
struct mw_cpu_events {
	struct mw_pmu_event events[MW_MAX_PMU_EVENTS];
	unsigned int nr_events;
};

/**
 * struct mw_pmu - how the machine samples memory accesses
 * @sampler: MW_SAMPLER_TIMER if it cannot
 * @flags_clean_forwards: a load's HITM flag is also set for an unmodified line from a nearby core
 * @uses_spare: the events that have a spare have been changed to that
 * @perf_only: why the module cannot drive these events, or NULL
 * @cpus: by CPU number
 */
struct mw_pmu {
	enum mw_sampler sampler;
	bool reports_hitm;
	bool flags_clean_forwards;
	bool uses_spare;
	const char *perf_only;
	struct mw_cpu_events *cpus;
	unsigned int nr_cpu_ids;
};

/* Reads @sysfs, normally MW_SYSFS_PMUS. If there is no sampler, @why says so, and what would help. */
void mw_pmu_init(struct mw_pmu *pmu, const char *sysfs, unsigned int nr_cpu_ids,
		 unsigned int nr_sockets, struct mw_error *why);
/* Afterwards @pmu describes a machine with no hardware sampler. */
void mw_pmu_uninit(struct mw_pmu *pmu);
bool mw_pmu_has_event(const struct mw_pmu *pmu, unsigned int cpu, enum mw_event_role role);

bool mw_machine_is_virtual(void);
void mw_explain_no_controllers(struct mw_error *why);

/* As in JSON and on the command line. */
const char *mw_sampler_name(enum mw_sampler sampler);

#endif
