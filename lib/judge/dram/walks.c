// SPDX-License-Identifier: GPL-2.0-only
#include "judge/dram/walks.h"

/* Hits in a row tell no more of where an instruction goes than a probe's few would. */
#define HITS_A_SIGHTING 16

void mw_walks_take_sample(struct mw_grounds *grounds, struct mw_traffic *traffic,
			  const struct mw_process *process, const struct mw_access *access)
{
	struct mw_gait *gait = mw_traffic_gait(traffic, process, access->ip);
	uint64_t address;

	if (!gait) {
		gait = mw_traffic_add_gait(traffic, process, access);
		if (!gait)
			return;
		if (!mw_decode_loop(grounds->decoder, process, access, &gait->loop))
			gait->loop = (struct mw_loop){ .unrolling = 1 };
	}
	gait->seen_at = access->time;
	if (access->precision == MW_ADDRESS_EXACT)
		mw_gait_visit(gait, access->address);
	if (access->origin != MW_ORIGIN_SAMPLE)
		return;
	address = mw_decode_companion(grounds->decoder, &gait->loop);
	gait->companion_low = min(gait->companion_low, address);
	gait->companion_high = max(gait->companion_high, address);
}

bool mw_walks_take_hit(struct mw_grounds *grounds, const struct mw_traffic *traffic,
		       struct mw_bursts *bursts, const struct mw_process *process,
		       const struct mw_access *access)
{
	const struct mw_gait *gait = mw_traffic_gait(traffic, process, access->ip);

	return gait && access->precision == MW_ADDRESS_EXACT &&
	       mw_bursts_add(bursts, access, mw_decode_chain(grounds->decoder, &gait->loop)) %
			       HITS_A_SIGHTING ==
		       0;
}
