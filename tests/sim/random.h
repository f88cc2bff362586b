/* SPDX-License-Identifier: GPL-2.0-only */
/* All chance in a simulation comes from here, so that a seed always gives the same run. */
#ifndef SIM_RANDOM_H
#define SIM_RANDOM_H

#include "base/hash.h"

static inline uint64_t sim_below(uint64_t *state, uint64_t limit)
{
	return (uint64_t)((__uint128_t)mw_hash(++*state, 0) * limit >> 64);
}

/* It can be @low, but not @high. */
static inline double sim_between(uint64_t *state, double low, double high)
{
	return low + (high - low) * (double)(int64_t)(mw_hash(++*state, 0) >> 11) * 0x1p-53;
}

#endif
