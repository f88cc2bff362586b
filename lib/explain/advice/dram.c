// SPDX-License-Identifier: GPL-2.0-only
/* The advice for the kinds of finding that are about DRAM. It is the same in every language. */
#include "explain/advice/walks.h"

#define MOVE_LESS                                                                               \
	"Move less data: work on blocks that fit in the cache, fuse passes over it, and write " \
	"what is not read again soon with non-temporal stores."
#define PREFETCH \
	"Prefetch a few steps ahead, follow several chains at once, or keep what is used together side by side."

/*
 * Molka et al. lowered the clock only where most cycles waited for bandwidth. All other cycles, and
 * the part of a load's latency that is spent in the core, take longer at a lower clock.
 */
#define MIN_BANDWIDTH_SHARE_TO_SLOW_DOWN 0.5

void mw_advise_numa_imbalance(struct mw_finding *finding)
{
	const struct mw_dram_facts *facts = &finding->dram;
	unsigned int node = facts->nodes.count ? facts->nodes.items[0] : 0;

	if (facts->remedy == MW_REMEDY_BIND)
		mw_advice_add(
			finding,
			"Bind the memory to the threads: they run on node %u, and its pages lie elsewhere. Allocate it with numa_alloc_onnode(), or call mbind(). If the whole program fits on that node, start it with numactl --cpunodebind=%u --membind=%u instead.",
			node, node, node);
	else if (facts->remedy == MW_REMEDY_FIRST_TOUCH)
		mw_advice_add(
			finding,
			"Use first touch: each node works on parts of its own, so let pinned threads initialise the parts that they will use. A page goes to the node that first writes it.");
	else
		mw_advice_add(
			finding,
			"Interleave it: several nodes use the same parts, so spread its pages with numa_alloc_interleaved() or mbind(), or start the program with numactl --interleave=all. If it is only read, a copy on each node is better still.");
}

void mw_advise_dram_contention(struct mw_finding *finding)
{
	if (finding->dram.remedy) {
		mw_advice_add(finding, "Its pages are badly placed, so start there. ");
		mw_advise_numa_imbalance(finding);
	} else {
		mw_advice_add(finding, "More threads will not make it faster. " MOVE_LESS
				       " Otherwise spread the work over more sockets.");
	}
	mw_vec_for_each(cause, &finding->dram.causes)
		mw_advice_add(finding, " Socket %u had %s at the time; see that finding.",
			      cause->socket, mw_kinds[cause->kind]->as_cause);
}

static void advise_without_pattern(struct mw_finding *finding)
{
	if (finding->dram.remedy == MW_REMEDY_MOVE_LESS)
		mw_advice_add(finding,
			      "It is bound by bandwidth, so prefetching will not help. " MOVE_LESS);
	else if (finding->dram.remedy == MW_REMEDY_PREFETCH)
		mw_advice_add(finding, "It is bound by latency. " PREFETCH);
	else
		mw_advice_add(
			finding,
			"Its pattern could not be told, which takes breakpoints and a few instructions with much of the wait; watch for longer. If the code goes through it in order, move less data. If it jumps about, prefetch.");
}

/* Where the pattern is known, mw_advise_walk() has come first. */
void mw_advise_memory_bound(struct mw_finding *finding)
{
	const struct mw_dram_facts *facts = &finding->dram;

	if (facts->remedy == MW_REMEDY_HUGE_PAGES)
		mw_advise_huge_pages(finding);
	else if (!facts->walk.pattern)
		advise_without_pattern(finding);
	if (facts->metrics.of[MW_BANDWIDTH_BOUND_SHARE] > MIN_BANDWIDTH_SHARE_TO_SLOW_DOWN)
		mw_advice_add(
			finding,
			" Most cycles wait for bandwidth, so a lower core frequency may save energy at little cost in speed.");
}

void mw_advise_channel_imbalance(struct mw_finding *finding)
{
	mw_advice_add(
		finding,
		"A stride of a large power of two keeps to one channel: pad such rows by a cache line, or change the order of the loops. If it stays whatever runs, check that all channels have equal DIMMs.");
}

void mw_advise_row_buffer_conflicts(struct mw_finding *finding)
{
	mw_advice_add(
		finding,
		"Too many streams, or scattered accesses, take turns in the same banks. Go through memory in order and in longer runs, use fewer arrays at once, and offset arrays that lie a power of two apart.");
}
