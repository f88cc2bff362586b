// SPDX-License-Identifier: GPL-2.0-only
/* A saving is the part of a wait for memory that huge pages take away. */
#include <math.h>

#include "explain/dram/page_gain.h"
#include "machine/page.h"

#define TYPICAL_REACH_BYTES (UINT64_C(8) << 20)
/* Beyond what was measured, each doubling of the memory adds this, since less of the page tables is cached. */
#define SAVING_A_DOUBLING 0.025
#define MAX_SAVING 0.85
/* A run of this length waits as long for its lines as for its start. */
#define EVEN_RUN_BYTES 2048.0

/*
 * The range: the saving may be so many times smaller or larger, and off by this much besides. It
 * depends on how much of the page tables other programs leave in the last-level cache.
 */
#define CLOSE_FACTOR 2.2
#define ROUGH_FACTOR 2.6
#define LEEWAY 0.05

struct savings {
	double of[MW_NR_LOAD_ORDERS];
};

/* For a machine without a profile, at the smallest size that calibration measures. */
static const struct savings typical = { {
	[MW_LOADS_DEPENDENT] = 0.08,
	[MW_LOADS_INDEPENDENT] = 0.08,
	[MW_LOADS_STRIDED] = 0.25,
	[MW_LOADS_SEQUENTIAL] = 0.03,
} };

static double measured_saving(const struct mw_paging *paging, int index, size_t order)
{
	const double *ns = paging->load_ns[index][order];

	return fmax(1 - ns[MW_HUGE_PAGES] / ns[MW_SMALL_PAGES], 0);
}

/* A saving is a small difference of two noisy times, so the sizes on both sides count for a quarter each. */
static struct savings savings_at(const struct mw_paging *paging, int index)
{
	int below = index > 0 && mw_paging_has_size(paging, index - 1) ? index - 1 : index;
	int above = index + 1 < MW_NR_PAGING_SIZES && mw_paging_has_size(paging, index + 1) ?
			    index + 1 :
			    index;
	struct savings savings;

	for (size_t order = 0; order < MW_NR_LOAD_ORDERS; order++)
		savings.of[order] = measured_saving(paging, index, order) / 2 +
				    measured_saving(paging, below, order) / 4 +
				    measured_saving(paging, above, order) / 4;
	return savings;
}

static double between(double from, double to, double part)
{
	return from + (to - from) * fmin(fmax(part, 0), 1);
}

static struct savings extrapolate(struct savings savings, double doublings)
{
	for (size_t order = 0; order < MW_NR_LOAD_ORDERS; order++)
		if (order != MW_LOADS_SEQUENTIAL)
			savings.of[order] += SAVING_A_DOUBLING * fmax(doublings, 0);
	return savings;
}

/* @at counts the doublings from the smallest size. Returns false if no size was measured. */
static bool look_up(const struct mw_paging *paging, double at, struct savings *savings)
{
	int below = -1;

	for (int i = 0; i < MW_NR_PAGING_SIZES; i++) {
		struct savings above;

		if (!mw_paging_has_size(paging, i))
			continue;
		above = savings_at(paging, i);
		for (size_t order = 0; order < MW_NR_LOAD_ORDERS; order++)
			savings->of[order] = below < 0 ?
						     above.of[order] :
						     between(savings->of[order], above.of[order],
							     (at - below) / (i - below));
		if (i >= at)
			return true;
		below = i;
	}
	*savings = extrapolate(*savings, at - below);
	return below >= 0;
}

static double saving_of(const struct savings *savings, const struct mw_walk *walk)
{
	double sequential = savings->of[MW_LOADS_SEQUENTIAL];
	double random = savings->of[walk->overlaps ? MW_LOADS_INDEPENDENT : MW_LOADS_DEPENDENT];

	switch (walk->pattern) {
	case MW_PATTERN_SEQUENTIAL:
		return sequential;
	case MW_PATTERN_STRIDED:
		return between(sequential, savings->of[MW_LOADS_STRIDED],
			       (double)walk->stride / MW_SMALL_PAGE_SIZE);
	case MW_PATTERN_CHASE:
		return savings->of[MW_LOADS_DEPENDENT];
	case MW_PATTERN_RANDOM:
		return random;
	case MW_PATTERN_RUNS:
		return between(sequential, random,
			       EVEN_RUN_BYTES / (EVEN_RUN_BYTES + (double)walk->run_bytes));
	default:
		return (sequential + savings->of[MW_LOADS_DEPENDENT] +
			savings->of[MW_LOADS_INDEPENDENT]) /
		       3;
	}
}

/* What its pages would add up to if they lay side by side. A column has one page in each row. */
static uint64_t bytes_in_play(const struct mw_page_use *use)
{
	const struct mw_walk *walk = &use->walk;

	if (walk->pattern == MW_PATTERN_STRIDED && walk->stride)
		return min(walk->nr_rows ?: UINT64_MAX, use->footprint / walk->stride) *
		       min(walk->stride, MW_SMALL_PAGE_SIZE);
	if (walk->pattern == MW_PATTERN_RANDOM && walk->nr_streams)
		return walk->nr_streams * MW_SMALL_PAGE_SIZE;
	return use->footprint;
}

/* Below the smallest size that is measured, the misses die away as the pages come to fit in the TLB. */
static void fade(struct savings *savings, uint64_t bytes, uint64_t reach_bytes)
{
	double fitting = (double)min(reach_bytes, mw_paging_size(0)) / 2;
	double part = log2((double)bytes / fitting) / log2((double)mw_paging_size(0) / fitting);

	for (size_t order = 0; order < MW_NR_LOAD_ORDERS; order++)
		savings->of[order] =
			between(fmin(savings->of[MW_LOADS_SEQUENTIAL], savings->of[order]),
				savings->of[order], part);
}

static double speedup(double share, double saving)
{
	return 1 / (1 - share * between(0, MAX_SAVING, saving / MAX_SAVING));
}

static const char *why_none(const struct mw_page_facts *pages, const struct mw_walk *walk)
{
	if (pages->huge_share >= 1)
		return "it is in huge pages already";
	if (pages->obstacle == MW_OBSTACLE_FILE)
		return "it is a mapped file, whose file system chooses the pages; a copy in anonymous memory could have huge ones";
	/* Small pages lie anywhere in physical memory, which spreads such rows over more sets. */
	if (walk->pattern == MW_PATTERN_STRIDED &&
	    (walk->conflicts || (walk->stride && walk->stride % MW_SMALL_PAGE_SIZE == 0)))
		return "its stride crowds a few sets of the cache, and huge pages can make that worse; pad the rows first";
	return NULL;
}

void mw_predict_page_gain(struct mw_page_facts *pages, const struct mw_page_use *use,
			  const struct mw_paging *paging)
{
	uint64_t bytes = max(bytes_in_play(use), 1);
	double at = log2((double)bytes / (double)mw_paging_size(0));
	double share = fmin(use->stall_share, 1) * (1 - pages->huge_share);
	double expected, low, high, factor;
	struct savings savings = {};

	pages->reach_bytes = paging ? paging->tlb[MW_SMALL_PAGES].reach_bytes : 0;
	pages->gain.lack = why_none(pages, &use->walk);
	if (pages->gain.lack)
		return;
	pages->is_calibrated = paging && look_up(paging, at, &savings);
	if (!pages->is_calibrated)
		savings = extrapolate(typical, at);
	fade(&savings, bytes, pages->reach_bytes ?: TYPICAL_REACH_BYTES);
	expected = saving_of(&savings, &use->walk);
	low = high = expected;
	for (size_t order = 0; !use->walk.pattern && order < MW_NR_LOAD_ORDERS; order++) {
		low = fmin(low, savings.of[order]);
		high = fmax(high, savings.of[order]);
	}
	/* How much of a column stays in the cache varies with the length of the rows. */
	factor = pages->is_calibrated && use->walk.pattern != MW_PATTERN_STRIDED ? CLOSE_FACTOR :
										   ROUGH_FACTOR;
	pages->gain =
		(struct mw_gain){ speedup(share, expected), speedup(share, low / factor - LEEWAY),
				  speedup(share, high * factor + LEEWAY) };
	pages->tlb_share = 1 - 1 / pages->gain.expected;
}
