/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding ids are built from these, so their values must never change. */
#ifndef MW_BASE_HASH_H
#define MW_BASE_HASH_H

#include "base/util.h"

/* The SplitMix64 finaliser, over @seed and @value. */
static inline uint64_t mw_hash(uint64_t seed, uint64_t value)
{
	uint64_t x = seed * UINT64_C(0x9e3779b97f4a7c15) + value;

	x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
	return x ^ x >> 31;
}

static inline uint64_t mw_hash_text(uint64_t seed, const char *text)
{
	for (; *text; text++)
		seed = mw_hash(seed, (unsigned char)*text);
	return seed;
}

#endif
