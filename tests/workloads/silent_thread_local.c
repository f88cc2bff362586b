// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each thread adds to thread-local counters. The instructions name the same offsets in both
 * threads; only the segment base tells the copies apart.
 *
 * expect: silent
 */

#include <stdatomic.h>

#include "harness.h"

static _Thread_local atomic_ulong calls;
static _Thread_local volatile uint64_t bytes;

static uint64_t worker(int id)
{
	while (running()) {
		atomic_fetch_add(&calls, 1);
		bytes += 16;
	}
	return calls;
}

int main(int argc, char **argv)
{
	uint64_t done;

	harness_init(argc, argv);
	done = run_threads(WORKERS, worker);
	return report(done, !calls && !bytes);
}
