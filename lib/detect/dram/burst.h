/* SPDX-License-Identifier: GPL-2.0-only */
/* A burst is an instruction's addresses, for some times in a row that one thread runs it. */
#ifndef MW_DETECT_DRAM_BURST_H
#define MW_DETECT_DRAM_BURST_H

#include "stream/loop.h"

/* @chain changes when a chase starts anew. */
struct mw_burst_hit {
	uint64_t address;
	uint64_t chain;
};

/* The figure that most votes were for, if any had most. */
struct mw_majority {
	uint64_t figure;
	uint64_t lead;
};

/**
 * struct mw_step_sums - the steps from one address to the next, in all of an instruction's bursts
 * @nr_short: those that stay within a run; they cover @short_bytes
 * @nr_even_short: those of them that are like the one before, and mostly @short_step long
 * @nr_jumps: the others
 * @nr_even_leaps: jumps after which a run starts as far from the last as that did, mostly by @leap
 * @nr_odd_leaps: and after which it does not; @nr_far of them go a long way
 * @column_jumps: from one return to the next, in the last burst that saw several; else 0
 * @nr_pairs: of a jump and a place that its burst had been at before
 * @nr_resumed: those where the jump goes on from that place
 * @nr_repeated: and where it goes to some of the same bytes, as skewed lookups make them but streams do not
 * @nr_halved: steps that are half as long as the one before, as in a binary search
 * @nr_chains: how often a chase started anew
 */
struct mw_step_sums {
	uint64_t nr_short;
	uint64_t short_bytes;
	uint64_t nr_even_short;
	struct mw_majority short_step;
	uint64_t nr_jumps;
	uint64_t nr_even_leaps;
	struct mw_majority leap;
	uint64_t nr_odd_leaps;
	uint64_t column_jumps;
	uint64_t nr_far;
	uint64_t nr_resumed;
	uint64_t nr_pairs;
	uint64_t nr_repeated;
	uint64_t nr_halved;
	uint64_t nr_chains;
};

/* The instruction uses @size bytes at each of the @count @hits. */
void mw_step_sums_add(struct mw_step_sums *sums, const struct mw_burst_hit *hits, size_t count,
		      unsigned int size, const struct mw_loop *loop);

#endif
