// SPDX-License-Identifier: GPL-2.0-only
/*
 * Both threads increment random words of one 128 MiB table. Nearly every access misses, but they
 * almost never meet in a line.
 *
 * expect: silent
 */

#include "harness.h"

#define BUCKET_BITS 23
#define BUCKETS (1UL << BUCKET_BITS)

/* A word for each thread, so that no update is lost. */
struct bucket {
	uint64_t counts[WORKERS];
};

static struct bucket *table;

static uint64_t worker(int id)
{
	/* Not seeds 0 and 1: one follows the other, and the threads would walk in step. */
	uint64_t state = id * 12345UL, done;

	for (done = 0; running(); done++) {
		state = compute(state, 1);
		table[state >> (64 - BUCKET_BITS)].counts[id]++;
	}
	return done;
}

int main(int argc, char **argv)
{
	uint64_t sum = 0, done;

	harness_init(argc, argv);
	table = alloc_lines(BUCKETS * sizeof(*table));
	done = run_threads(WORKERS, worker);
	for (size_t i = 0; i < BUCKETS; i++)
		sum += table[i].counts[0] + table[i].counts[1];
	return report(done, sum == done);
}
