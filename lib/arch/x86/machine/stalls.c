// SPDX-License-Identifier: GPL-2.0-only
/* The events are those of Molka et al. Cores without SQ_FULL get those of perf's tma_sq_full. */
#include "base/alloc.h"
#include "machine/counters/stalls.h"
#include "machine/counters/sysfs_pmu.h"

#define EVENT(event, umask, cmask) ((event) | (umask) << 8 | (cmask) << 24)

/* clang-format off */
#define UNHALTED_CYCLES		{ MW_CYCLES_ACTIVE, EVENT(0x3c, 0x00, 0) }
#define STALLS_TOTAL		{ MW_STALL_ANY, EVENT(0xa3, 0x04, 4) }
#define STALLS_L1D_MISS		{ MW_STALL_LOAD_PENDING, EVENT(0xa3, 0x0c, 12) }
#define RESOURCE_STALLS_SB	{ MW_STALL_STORE_BUFFER, EVENT(0xa2, 0x08, 0) }
#define BOUND_ON_STORES		{ MW_STALL_STORE_BUFFER, EVENT(0xa6, 0x40, 2) }
#define FB_FULL(cmask)		{ MW_STALL_QUEUES_FULL, EVENT(0x48, 0x02, cmask) }
#define SQ_FULL			{ MW_STALL_QUEUES_FULL, EVENT(0xb2, 0x01, 0) }
#define L2_STALLS		{ MW_STALL_QUEUES_FULL, EVENT(0x48, 0x04, 0) }
#define XQ_FULL_CYCLES		{ MW_STALL_QUEUES_FULL, EVENT(0x2d, 0x01, 1) }
/* Lion Cove splits the stalls after an L1 miss by the level that they wait for. */
#define STALLS_FOR_L2		{ MW_STALL_LOAD_PENDING, EVENT(0x46, 0x02, 0) }
#define STALLS_FOR_L3		{ MW_STALL_LOAD_PENDING, EVENT(0x46, 0x04, 0) }
#define STALLS_FOR_MEMORY	{ MW_STALL_LOAD_PENDING, EVENT(0x46, 0x08, 0) }
#define L1D_MISS_FB_FULL	{ MW_STALL_QUEUES_FULL, EVENT(0x49, 0x02, 0) }
#define L1D_MISS_L2_STALLS	{ MW_STALL_QUEUES_FULL, EVENT(0x49, 0x04, 0) }

static const struct mw_stall_event haswell[] = {
	UNHALTED_CYCLES, STALLS_TOTAL, STALLS_L1D_MISS,
	RESOURCE_STALLS_SB, FB_FULL(1), SQ_FULL, {}
}, icelake[] = {
	UNHALTED_CYCLES, STALLS_TOTAL, STALLS_L1D_MISS,
	RESOURCE_STALLS_SB, FB_FULL(0), L2_STALLS, {}
}, golden_cove[] = {
	UNHALTED_CYCLES, STALLS_TOTAL, STALLS_L1D_MISS,
	RESOURCE_STALLS_SB, FB_FULL(0), L2_STALLS, XQ_FULL_CYCLES, {}
}, redwood_cove[] = {
	UNHALTED_CYCLES, STALLS_TOTAL, STALLS_L1D_MISS,
	BOUND_ON_STORES, FB_FULL(0), L2_STALLS, XQ_FULL_CYCLES, {}
}, lion_cove[] = {
	UNHALTED_CYCLES, STALLS_TOTAL, STALLS_FOR_L2, STALLS_FOR_L3, STALLS_FOR_MEMORY,
	BOUND_ON_STORES, L1D_MISS_FB_FULL, L1D_MISS_L2_STALLS, XQ_FULL_CYCLES, {}
};
/* clang-format on */

static const struct {
	const char *directory;
	const char *pmu_name;
	const struct mw_stall_event *events;
} cores[] = {
	{ "cpu", "haswell", haswell },
	{ "cpu", "broadwell", haswell },
	{ "cpu", "skylake", haswell },
	{ "cpu", "icelake", icelake },
	{ "cpu", "sapphire_rapids", golden_cove },
	{ "cpu", "granite_rapids", redwood_cove },
	{ "cpu_core", "alderlake_hybrid", golden_cove },
	{ "cpu_core", "meteorlake_hybrid", redwood_cove },
	{ "cpu_core", "lunarlake_hybrid", lion_cove },
	{ "cpu_core", "arrowlake_hybrid", lion_cove },
	{ "cpu_core", "arrowlake_h_hybrid", lion_cove },
	{ "cpu_core", "pantherlake_hybrid", lion_cove },
};

void mw_stall_pmu_init(struct mw_stall_pmu *pmu, const char *sysfs)
{
	*pmu = (struct mw_stall_pmu){};
	for (size_t i = 0; !pmu->events && i < ARRAY_SIZE(cores); i++) {
		char *directory = mw_format("%s/%s", sysfs, cores[i].directory);

		if (mw_sysfs_pmu_is_named(directory, cores[i].pmu_name) &&
		    mw_sysfs_pmu_type(directory, &pmu->type))
			pmu->events = cores[i].events;
		free(directory);
	}
}
