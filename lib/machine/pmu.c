// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "machine/pmu.h"

void mw_pmu_uninit(struct mw_pmu *pmu)
{
	free(pmu->cpus);
	*pmu = (struct mw_pmu){ .sampler = MW_SAMPLER_TIMER };
}

const char *mw_sampler_name(enum mw_sampler sampler)
{
	static const char *const names[MW_NR_SAMPLERS] = {
		[MW_SAMPLER_AUTO] = "auto",
		[MW_SAMPLER_TIMER] = "timer",
		[MW_SAMPLER_PEBS] = "pebs",
		[MW_SAMPLER_IBS] = "ibs",
	};

	return names[sampler];
}
