/* SPDX-License-Identifier: GPL-2.0-only */
/* The XOR functions that agree with the most of some pairs, all of one component. */
#ifndef MW_MACHINE_DRAM_MAP_FIT_H
#define MW_MACHINE_DRAM_MAP_FIT_H

#include "machine/dram_map/map.h"

/* No bit within a line chooses anything, so the lowest stands for a function's constant. */
#define FIT_CONSTANT UINT64_C(1)
/* Of the pairs that put the functions to a test, one in so many may be wrong. */
#define FIT_WRONG_ONE_IN 8

/**
 * struct fit - of @count @pairs
 * @nr_spare: the pairs beyond those that any functions could be made to fit
 * @masks: by index bit; one of the solutions, so that they are arbitrary in @unknown
 */
struct fit {
	const struct mw_dram_pair *pairs;
	size_t count;
	size_t nr_spare;
	size_t nr_wrong;
	unsigned int nr_masks;
	uint64_t masks[MW_INDEX_BITS];
	uint64_t unknown[MW_INDEX_BITS];
};

struct fit fit_pairs(const struct mw_dram_pair *pairs, size_t count);
unsigned int fit_predict(const struct fit *fit, uint64_t address);

static inline bool fit_agrees(const struct fit *fit, const struct mw_dram_pair *pair)
{
	return fit_predict(fit, pair->address) == pair->index;
}

static inline bool fit_is_good(const struct fit *fit)
{
	return fit->nr_wrong * FIT_WRONG_ONE_IN <= fit->nr_spare;
}

#endif
