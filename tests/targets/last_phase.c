// SPDX-License-Identifier: GPL-2.0-only
/* Threads compute, then count in memory of their own, and only at the end share a line. */
#include "../workloads/harness.h"

/* The share of the run that is left when each phase ends. */
#define AFTER_COMPUTING 0.55
#define AFTER_COUNTING 0.11
#define BINS 4096
#define BATCH 3000

static uint64_t totals[CACHE_LINE / sizeof(uint64_t)] LINE_ALIGNED;
static double seconds;

static uint64_t worker(int id)
{
	uint64_t *bins = alloc_lines(BINS * sizeof(*bins)), value = 1;

	while (time_left() > AFTER_COMPUTING * seconds)
		value = compute(value, BATCH);
	while (time_left() > AFTER_COUNTING * seconds) {
		for (int i = 0; i < BATCH; i++) {
			value = compute(value, 1);
			__atomic_fetch_add(&bins[(value >> 32) % BINS], 1, __ATOMIC_RELAXED);
		}
	}
	while (running())
		__atomic_fetch_add(&totals[id], 1, __ATOMIC_RELAXED); /* contended */
	return totals[id];
}

int main(int argc, char **argv)
{
	harness_init(argc, argv);
	seconds = time_left();
	return report(run_threads(WORKERS, worker), true);
}
