// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "machine/counters/pmu.h"

void mw_pmu_uninit(struct mw_pmu *pmu)
{
	free(pmu->cpus);
	*pmu = (struct mw_pmu){ .sampler = MW_SAMPLER_TIMER };
}

bool mw_pmu_has_event(const struct mw_pmu *pmu, unsigned int cpu, enum mw_event_role role)
{
	for (unsigned int i = 0; cpu < pmu->nr_cpu_ids && i < pmu->cpus[cpu].nr_events; i++)
		if (pmu->cpus[cpu].events[i].role == role)
			return true;
	return false;
}

const char *mw_sampler_name(enum mw_sampler sampler)
{
	static const char *const names[MW_NR_SAMPLERS] = {
		[MW_SAMPLER_AUTO] = "auto", [MW_SAMPLER_TIMER] = "timer",
		[MW_SAMPLER_PEBS] = "pebs", [MW_SAMPLER_IBS] = "ibs",
		[MW_SAMPLER_SPE] = "spe",
	};

	return names[sampler];
}
