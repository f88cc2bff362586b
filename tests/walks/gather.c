// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sums random elements of a table, in a loop so short that its misses overlap.
 *
 * expect: random huge_pages|move_less
 */
#include <sys/mman.h>

#include "walk.h"

#define NR_LOOKUPS 1048576
#define HUGE_PAGE (2 << 20)

static uint64_t *table;
static size_t count;

static void prepare(size_t bytes)
{
	count = bytes / sizeof(*table);
	table = aligned_alloc(HUGE_PAGE, (bytes + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE);
	if (!table || madvise(table, bytes, IS_FIXED ? MADV_HUGEPAGE : MADV_NORMAL))
		err(1, "no table");
	memset(table, 1, bytes);
}

static uint64_t pass(void)
{
	static uint64_t nr_drawn;
	uint64_t sum = 0, first = nr_drawn;

	for (uint64_t i = first; i < first + NR_LOOKUPS; i++)
		sum += table[(mix(i) >> 32) * count >> 32]; /* waits */
	nr_drawn += NR_LOOKUPS;
	return sum;
}
