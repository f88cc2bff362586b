/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_MACHINE_TOPOLOGY_H
#define MW_MACHINE_TOPOLOGY_H

#include "base/error.h"

#define MW_CPU_OFFLINE (-1)

/**
 * struct mw_topology - which CPUs share a core, and so a first-level cache
 * @core_of: by CPU number; MW_CPU_OFFLINE where there is no such CPU
 * @nr_cpu_ids: the length of @core_of
 * @nr_cpus: online ones
 * @nr_cores: online ones
 */
struct mw_topology {
	int *core_of;
	unsigned int nr_cpu_ids;
	unsigned int nr_cpus;
	unsigned int nr_cores;
};

int mw_topology_init(struct mw_topology *topology, struct mw_error *error);
void mw_topology_uninit(struct mw_topology *topology);

/* A CPU that came online later counts as a core of its own. */
static inline unsigned int mw_core_of(const struct mw_topology *topology, unsigned int cpu)
{
	if (cpu < topology->nr_cpu_ids && topology->core_of[cpu] != MW_CPU_OFFLINE)
		return topology->core_of[cpu];
	return topology->nr_cores + cpu;
}

#endif
