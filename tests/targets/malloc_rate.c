// SPDX-License-Identifier: GPL-2.0-only
/* Allocates and frees, with $STEPS multiplications in between. */
#include <stdlib.h>

#include "../workloads/harness.h"

#define LIVE_BLOCKS 1024

static uint64_t worker(int id)
{
	int steps = (int)strtol(getenv("STEPS") ?: "0", NULL, 10);
	static uint64_t *blocks[LIVE_BLOCKS];
	uint64_t state = 1, done;

	for (done = 0; running(); done++) {
		uint64_t **slot = &blocks[done % LIVE_BLOCKS];

		state = compute(state, steps + 1);
		free(*slot);
		*slot = malloc(16 + (state >> 57));
		**slot = state;
	}
	return done;
}

int main(int argc, char **argv)
{
	harness_init(argc, argv);
	return report(run_threads(1, worker), true);
}
