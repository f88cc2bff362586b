// SPDX-License-Identifier: GPL-2.0-only
/*
 * Both threads keep reading the same line, and nobody writes it.
 *
 * expect: silent
 */

#include "harness.h"

#define ENTRIES 8

static volatile uint64_t weights[ENTRIES] LINE_ALIGNED = { 3, 1, 4, 1, 5, 9, 2, 6 };

static uint64_t worker(int id)
{
	uint64_t index = id, done;

	/* Each load depends on the last, so the loop's time is all spent on this line. */
	for (done = 0; running(); done++)
		index = weights[(index + done) % ENTRIES];
	return done;
}

int main(int argc, char **argv)
{
	harness_init(argc, argv);
	return report(run_threads(WORKERS, worker), true);
}
