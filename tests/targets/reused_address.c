// SPDX-License-Identifier: GPL-2.0-only
/* One contended block is freed, and another takes its address. Both come through one wrapper. */
#include <stdlib.h>

#include "../workloads/harness.h"

static uint64_t *counters;

static __attribute__((noinline)) void *must_allocate(size_t size)
{
	void *block = malloc(size);

	if (!block)
		abort();
	return block;
}

static uint64_t worker(int id)
{
	while (running())
		__atomic_add_fetch(&counters[id], 1, __ATOMIC_RELAXED);
	return 1;
}

int main(int argc, char **argv)
{
	uintptr_t first;

	harness_init(argc, argv);
	counters = must_allocate(WORKERS * sizeof(*counters)); /* first */
	first = (uintptr_t)counters;
	run_round(WORKERS, worker, time_left() / 3);
	free(counters);
	counters = must_allocate(WORKERS * sizeof(*counters)); /* second */
	return report(run_threads(WORKERS, worker), first == (uintptr_t)counters);
}
