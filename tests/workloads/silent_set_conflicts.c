// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each thread walks its own 4 KiB-aligned arrays in lockstep. They compete for one cache set and
 * miss all the time, but no line is shared.
 *
 * After mimalloc issue 568, where this was taken for false sharing.
 *
 * expect: silent
 */

#include "harness.h"

#define PAGE 4096
#define ARRAYS 32
#define LENGTH (PAGE / sizeof(uint64_t))

static volatile uint64_t arrays[WORKERS][ARRAYS][LENGTH] __attribute__((aligned(PAGE)));

static uint64_t worker(int id)
{
	uint64_t done;

	for (done = 0; running(); done += ARRAYS * LENGTH) {
		for (size_t i = 0; i < LENGTH; i++) {
			for (int array = 0; array < ARRAYS; array++)
				arrays[id][array][i]++;
		}
	}
	return done;
}

int main(int argc, char **argv)
{
	uint64_t done;

	harness_init(argc, argv);
	done = run_threads(WORKERS, worker);
	return report(done, (arrays[0][0][0] + arrays[1][0][0]) * ARRAYS * LENGTH == done);
}
