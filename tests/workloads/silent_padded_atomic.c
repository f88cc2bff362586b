// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each thread does locked adds on its own line. They take nearly all of its time, and none of
 * that is sharing.
 *
 * expect: silent
 */

#include <stdatomic.h>

#include "harness.h"

struct slot {
	atomic_ulong count;
} LINE_ALIGNED;

static struct slot *slots;

static uint64_t worker(int id)
{
	uint64_t done;

	for (done = 0; running(); done++)
		atomic_fetch_add(&slots[id].count, 1);
	return done;
}

int main(int argc, char **argv)
{
	uint64_t done;

	harness_init(argc, argv);
	slots = alloc_lines(WORKERS * sizeof(*slots));
	done = run_threads(WORKERS, worker);
	return report(done, slots[0].count + slots[1].count == done);
}
