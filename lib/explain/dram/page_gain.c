// SPDX-License-Identifier: GPL-2.0-only
/* A saving is the part of a wait for memory that huge pages take away. */
#include <math.h>

#include "explain/dram/page_gain.h"
#include "machine/page.h"

/* Without a profile: the savings at the smallest size that calibration measures. */
#define TYPICAL_SAVING 0.08
#define TYPICAL_SEQUENTIAL_SAVING 0.04
/* Beyond what was measured, each doubling of the memory adds this, since less of the page tables is cached. */
#define SAVING_A_DOUBLING 0.025
#define MAX_SAVING 0.85
/* A run of this length waits as long for its lines as for its start. */
#define EVEN_RUN_BYTES 2048.0

/* The range: the saving may be so many times smaller or larger, and off by this much besides. */
#define CALIBRATED_FACTOR 1.6
#define TYPICAL_FACTOR 2.2
#define LEEWAY 0.03

struct savings {
	double of[MW_NR_LOAD_ORDERS];
};

static struct savings savings_at(const struct mw_paging *paging, unsigned int index)
{
	struct savings savings;

	for (size_t order = 0; order < MW_NR_LOAD_ORDERS; order++) {
		const double *ns = paging->load_ns[index][order];

		savings.of[order] = fmax(1 - ns[MW_HUGE_PAGES] / ns[MW_SMALL_PAGES], 0);
	}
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

static struct savings typical_savings(double at)
{
	struct savings savings;

	for (size_t order = 0; order < MW_NR_LOAD_ORDERS; order++)
		savings.of[order] =
			order == MW_LOADS_SEQUENTIAL ? TYPICAL_SEQUENTIAL_SAVING : TYPICAL_SAVING;
	return extrapolate(savings, at);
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

static double speedup(double share, double saving)
{
	return 1 / (1 - share * between(0, MAX_SAVING, saving / MAX_SAVING));
}

void mw_predict_page_gain(struct mw_page_facts *pages, const struct mw_page_use *use,
			  const struct mw_paging *paging)
{
	double at = log2((double)max(use->footprint, 1) / (double)mw_paging_size(0));
	double share = fmin(use->stall_share, 1) * (1 - pages->huge_share);
	double expected, low, high, factor;
	struct savings savings = {};

	pages->reach_bytes = paging ? paging->tlb[MW_SMALL_PAGES].reach_bytes : 0;
	if (pages->huge_share >= 1) {
		pages->gain.lack = "it is in huge pages already";
		return;
	}
	if (pages->obstacle == MW_OBSTACLE_FILE) {
		pages->gain.lack =
			"it is a mapped file, whose file system chooses the pages; a copy in anonymous memory could have huge ones";
		return;
	}
	pages->is_calibrated = paging && look_up(paging, at, &savings);
	if (!pages->is_calibrated)
		savings = typical_savings(at);
	expected = saving_of(&savings, &use->walk);
	low = high = expected;
	for (size_t order = 0; !use->walk.pattern && order < MW_NR_LOAD_ORDERS; order++) {
		low = fmin(low, savings.of[order]);
		high = fmax(high, savings.of[order]);
	}
	factor = pages->is_calibrated ? CALIBRATED_FACTOR : TYPICAL_FACTOR;
	pages->gain =
		(struct mw_gain){ speedup(share, expected), speedup(share, low / factor - LEEWAY),
				  speedup(share, high * factor + LEEWAY) };
	pages->tlb_share = 1 - 1 / pages->gain.expected;
}
