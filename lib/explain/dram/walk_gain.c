// SPDX-License-Identifier: GPL-2.0-only
/* The gain of a change to an access pattern. docs/patterns.md says how well it does. */
#include "explain/advice/walks.h"
#include "explain/dram/walk.h"

/* Once the waiting is gone, the loop's own instructions remain, which the timer cannot tell from it. */
#define MAX_SPLIT_FACTOR 8.0
/* Some of the wait lands on instructions that use no memory, so the highest gain allows for more of it. */
#define HIDDEN_SHARE 1.15
#define MAX_SHARE 0.97

/* By how much a remedy shortens the wait that it is for: typically, at least and at most. */
struct factors {
	double usual;
	double low;
	double high;
};

static struct factors of_splitting(const struct mw_walk *walk)
{
	double less = (double)walk->fetched_bytes / (double)walk->used_bytes;
	double usual = fmin(less, MAX_SPLIT_FACTOR);

	return (struct factors){ usual, sqrt(usual) / 1.2, 3 * less };
}

/* A line that is filled through the cache is first read and later written back, so it crosses the bus twice. */
static struct factors of_streaming(const struct mw_loop *loop)
{
	double less = (double)(loop->nr_reading + 2 * loop->nr_filling) /
		      (loop->nr_reading + loop->nr_filling);

	/* A single core may be limited by its own buffers and not by DRAM, and then loses a little. */
	return (struct factors){ pow(less, 0.7), 0.85, 1.4 * less };
}

static struct factors of_prefetching(const struct mw_walk *walk)
{
	if (walk->pattern == MW_PATTERN_CHASE)
		return (struct factors){ 4, 1.3, 12 };
	if (walk->nr_streams && walk->nr_streams <= FEW_STREAMS)
		return (struct factors){ 1.3, 0.85, 4 };
	return (struct factors){ 2, 1.1, 6 };
}

static struct factors factors_of(const struct mw_verdict *verdict, enum mw_remedy remedy)
{
	const struct mw_walk *walk = &verdict->walk;

	switch (remedy) {
	case MW_REMEDY_INTERCHANGE_LOOPS:
		return (struct factors){ 7, 1.5, 30 };
	case MW_REMEDY_BLOCK_LOOPS:
		return (struct factors){ 2.5, 1.2, 8 };
	case MW_REMEDY_PAD_STRIDE:
		return (struct factors){ 3, 1.3, 10 };
	case MW_REMEDY_SPLIT_FIELDS:
		return walk->used_bytes ? of_splitting(walk) : (struct factors){};
	case MW_REMEDY_STREAMING_STORES:
		return of_streaming(&verdict->lead->site->gait->loop);
	case MW_REMEDY_FEWER_STREAMS:
		return (struct factors){ 1.7, 1.1, 4 };
	case MW_REMEDY_PREFETCH:
		return of_prefetching(walk);
	case MW_REMEDY_REORDER_DATA:
		return walk->pattern == MW_PATTERN_CHASE ? (struct factors){ 25, 4, 100 } :
							   (struct factors){ 4, 1.3, 15 };
	default:
		return (struct factors){};
	}
}

static double gain_of(double share, double factor)
{
	return 1 / (1 - share + share / factor);
}

struct mw_gain mw_walk_gain(const struct mw_verdict *verdict, enum mw_remedy remedy)
{
	double share = fmin((double)verdict->helped_ns / (double)max(verdict->whole_ns, 1), 1);
	struct factors factors;

	if (!verdict->lead)
		return (struct mw_gain){ .lack = "the pattern of the accesses is unknown" };
	factors = factors_of(verdict, remedy);
	if (!factors.usual)
		return (struct mw_gain){ .lack = "it depends on how much less data can be moved" };
	return (struct mw_gain){ gain_of(share, factors.usual), gain_of(share, factors.low),
				 gain_of(fmin(share * HIDDEN_SHARE, fmax(share, MAX_SHARE)),
					 factors.high) };
}

static double gain_of_both(double a, double b)
{
	return 1 / fmax(1 / a + 1 / b - 1, fmin(1 - MAX_SHARE, 1 / fmax(a, b)));
}

struct mw_gain mw_walk_gain_of_both(struct mw_gain a, struct mw_gain b)
{
	return (struct mw_gain){ gain_of_both(a.expected, b.expected), gain_of_both(a.low, b.low),
				 gain_of_both(a.high, b.high) };
}
