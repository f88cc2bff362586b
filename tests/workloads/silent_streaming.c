// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each thread sweeps its own half of a 64 MiB array. The halves meet inside a line, which each
 * thread touches once a sweep.
 *
 * expect: silent
 */

#include "harness.h"

/* Odd, so that the boundary is not aligned. */
#define BLOCK ((4UL << 20) + 3)

static uint64_t *cells;

static uint64_t worker(int id)
{
	uint64_t *block = &cells[id * BLOCK];
	uint64_t done;

	for (done = 0; running(); done += BLOCK) {
		for (size_t i = 0; i < BLOCK; i++)
			block[i]++;
	}
	return done;
}

int main(int argc, char **argv)
{
	uint64_t done;

	harness_init(argc, argv);
	cells = alloc_lines(WORKERS * BLOCK * sizeof(*cells));
	done = run_threads(WORKERS, worker);
	return report(done, (cells[BLOCK - 1] + cells[BLOCK]) * BLOCK == done);
}
