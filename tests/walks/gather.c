// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sums random elements of a table. Its loop is short and has no branch, yet its misses could overlap more.
 *
 * expect: random prefetch
 */
#include "walk.h"

#define NR_LOOKUPS 1048576
#define AHEAD 16

static uint64_t *table;
static size_t count;

static void prepare(size_t bytes)
{
	count = bytes / sizeof(*table);
	table = filled(count, sizeof(*table));
}

static uint64_t pass(void)
{
	static uint64_t nr_drawn;
	uint64_t sum = 0, first = nr_drawn;

	for (uint64_t i = first; i < first + NR_LOOKUPS; i++) {
		if (IS_FIXED)
			__builtin_prefetch(&table[(mix(i + AHEAD) >> 32) * count >> 32]);
		sum += table[(mix(i) >> 32) * count >> 32]; /* waits */
	}
	nr_drawn += NR_LOOKUPS;
	return sum;
}
