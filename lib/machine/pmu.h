/* SPDX-License-Identifier: GPL-2.0-only */
/* Which performance monitoring units the kernel offers. A port supplies x86/pmu.c anew. */
#ifndef MW_MACHINE_PMU_H
#define MW_MACHINE_PMU_H

#include "base/error.h"

enum mw_pmu_feature {
	MW_PMU_MEMORY_SAMPLING,
	MW_PMU_MEMORY_CONTROLLERS,
};

/* If not, @why says what is missing and what would bring it. */
bool mw_pmu_has(enum mw_pmu_feature feature, struct mw_error *why);

#endif
