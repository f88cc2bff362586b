// SPDX-License-Identifier: GPL-2.0-only
/* Each thread counts in a small object of its own, from operator new. The twin aligns the type. */
#include <cinttypes>
#include <cstdio>

#include "fixed_work.h"

struct ALIGNED_IF_FIXED Counter {
	uint64_t hits = 0;
};

static Counter *counters[WORKERS];
static uint64_t steps;

static uint64_t worker(int id)
{
	Counter *counter = counters[id];
	uint64_t key = id;

	for (uint64_t i = 0; i < steps; i++) {
		key = compute(key, 2);
		__atomic_fetch_add(&counter->hits, key >> 63, __ATOMIC_RELAXED);
	}
	return steps;
}

static bool share_a_line()
{
	return counters[0] &&
	       (uintptr_t)counters[0] / CACHE_LINE == (uintptr_t)counters[1] / CACHE_LINE;
}

int main(int argc, char **argv)
{
	static volatile int tries = 8;

	steps = steps_from(argc, argv);
	/* A line boundary may fall between two objects, so look for a pair that has none. */
	for (; tries && !share_a_line(); tries = tries - 1) {
		counters[0] = counters[1];
		counters[1] = new Counter; /* allocates */
	}
	run_to_the_end(worker);
	printf("%" PRIu64 " %" PRIu64 "\n", counters[0]->hits, counters[1]->hits);
	return 0;
}
