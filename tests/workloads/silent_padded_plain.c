// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each thread increments a counter in its own line. The counters are the last word of one line
 * and the first of the next, as close as they can be without sharing.
 *
 * expect: silent
 */

#include "harness.h"

static volatile struct {
	char padding[CACHE_LINE - sizeof(uint64_t)];
	uint64_t counts[WORKERS];
} LINE_ALIGNED counters;

static uint64_t worker(int id)
{
	uint64_t done;

	for (done = 0; running(); done++)
		counters.counts[id]++;
	return done;
}

int main(int argc, char **argv)
{
	uint64_t done;

	harness_init(argc, argv);
	done = run_threads(WORKERS, worker);
	return report(done, counters.counts[0] + counters.counts[1] == done);
}
