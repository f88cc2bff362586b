// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each thread copies back and forth between two 8 MiB buffers of its own.
 *
 * expect: silent
 */

#include <string.h>

#include "harness.h"

#define BUFFER_SIZE (8UL << 20)

static char *sources[WORKERS], *copies[WORKERS];

static uint64_t worker(int id)
{
	uint64_t done;

	for (done = 0; running(); done += 2) {
		memcpy(copies[id], sources[id], BUFFER_SIZE);
		memcpy(sources[id], copies[id], BUFFER_SIZE);
	}
	return done;
}

int main(int argc, char **argv)
{
	uint64_t done;

	harness_init(argc, argv);
	for (int id = 0; id < WORKERS; id++) {
		sources[id] = memset(alloc_lines(BUFFER_SIZE), 'a' + id, BUFFER_SIZE);
		copies[id] = alloc_lines(BUFFER_SIZE);
	}
	done = run_threads(WORKERS, worker);
	return report(done, sources[0][BUFFER_SIZE - 1] == 'a' && sources[1][0] == 'b');
}
