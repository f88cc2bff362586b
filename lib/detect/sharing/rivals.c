// SPDX-License-Identifier: GPL-2.0-only
/* Between which cores lines move, so that a transfer can be timed between the same ones. */
#include "detect/sharing/detector.h"

void rivals_note(struct mw_sharing *sharing, const struct mw_access *access)
{
	struct mw_rivals *rivals = &sharing->rivals;

	if (access->cpu == MW_CPU_UNKNOWN)
		return;
	if (!rivals->count || mw_core_of(sharing->topology, rivals->cpus[0]) !=
				      mw_core_of(sharing->topology, access->cpu)) {
		rivals->cpus[1] = rivals->cpus[0];
		rivals->count = min(rivals->count + 1, 2);
	}
	rivals->cpus[0] = access->cpu;
	rivals->pid = access->pid;
	rivals->time = access->time;
}

bool mw_sharing_plan_timing(const struct mw_sharing *sharing, uint64_t now,
			    struct mw_rivals *rivals)
{
	*rivals = sharing->rivals;
	return rivals->count == 2 && mw_since(now, rivals->time) < RIVALS_FRESH_NS;
}
