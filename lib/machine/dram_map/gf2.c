// SPDX-License-Identifier: GPL-2.0-only
#include "machine/dram_map/gf2.h"

static unsigned int highest(uint64_t terms)
{
	return 63 - __builtin_clzll(terms);
}

/* Gives the terms that the system cannot cancel. */
static uint64_t reduce(const struct mw_gf2 *system, uint64_t terms, unsigned int *sides)
{
	while (terms && system->terms[highest(terms)]) {
		*sides ^= system->sides[highest(terms)];
		terms ^= system->terms[highest(terms)];
	}
	return terms;
}

void mw_gf2_add(struct mw_gf2 *system, uint64_t terms, unsigned int sides)
{
	terms = reduce(system, terms, &sides);
	if (!terms)
		return;
	system->terms[highest(terms)] = terms;
	system->sides[highest(terms)] = sides;
	system->rank++;
}

uint64_t mw_gf2_determined(const struct mw_gf2 *system)
{
	uint64_t determined = 0;
	unsigned int sides = 0;

	for (uint64_t unknown = 1; unknown; unknown <<= 1)
		if (!reduce(system, unknown, &sides))
			determined |= unknown;
	return determined;
}

uint64_t mw_gf2_solution(const struct mw_gf2 *system, unsigned int side)
{
	uint64_t solution = 0;

	for (unsigned int i = 0; i < ARRAY_SIZE(system->terms); i++) {
		uint64_t others = __builtin_parityll(system->terms[i] & solution);

		solution |= (others ^ (system->sides[i] >> side & 1)) << i;
	}
	return solution;
}
