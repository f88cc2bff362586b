// SPDX-License-Identifier: GPL-2.0-only
#include "judge/dram/walks.h"

/* Hits in a row tell no more of where an instruction goes than a probe's few would. */
#define HITS_A_SIGHTING 16

static void read_registers(struct mw_grounds *grounds, struct mw_gait *gait)
{
	const struct mw_loop *loop = &gait->loop;
	uint64_t address = mw_decode_sum(grounds->decoder, &loop->companion.address);
	uint64_t to_go = mw_decode_sum(grounds->decoder, &loop->to_go);
	uint64_t gap = mw_decode_sum(grounds->decoder, &loop->gap);

	gait->companion_low = min(gait->companion_low, address);
	gait->companion_high = max(gait->companion_high, address);
	gait->gap = min(gap, -gap);
	/* A counter may have 32 bits, and the registers' upper halves then say nothing. */
	if (loop->counter_step)
		gait->nr_passes = max(gait->nr_passes, llabs((int32_t)to_go) / loop->counter_step);
}

void mw_walks_take_sample(struct mw_grounds *grounds, struct mw_traffic *traffic,
			  const struct mw_process *process, const struct mw_access *access)
{
	struct mw_gait *gait = mw_traffic_gait(traffic, process, access->ip);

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
	if (access->origin == MW_ORIGIN_SAMPLE && access->precision == MW_ADDRESS_EXACT)
		read_registers(grounds, gait);
}

bool mw_walks_take_hit(struct mw_grounds *grounds, const struct mw_traffic *traffic,
		       struct mw_bursts *bursts, const struct mw_process *process,
		       const struct mw_access *access)
{
	struct mw_gait *gait = mw_traffic_gait(traffic, process, access->ip);
	size_t nr_before = SIZE_MAX;

	if (gait && access->precision == MW_ADDRESS_EXACT) {
		nr_before = mw_bursts_add(bursts, access,
					  mw_decode_chain(grounds->decoder, &gait->loop));
		if (!nr_before)
			read_registers(grounds, gait);
	}
	return !bursts->is_own || nr_before % HITS_A_SIGHTING == 0;
}
