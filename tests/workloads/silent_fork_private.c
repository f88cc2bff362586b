// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two forked processes add to neighbouring slots of a global array. The addresses fall in one
 * line, but each process has its own copy of the page.
 *
 * expect: silent
 */

#include <stdatomic.h>

#include "harness.h"

static atomic_ulong slots[CACHE_LINE / sizeof(atomic_ulong)] LINE_ALIGNED;

static uint64_t worker(int id)
{
	while (running())
		atomic_fetch_add(&slots[id], 1);
	return slots[id];
}

int main(int argc, char **argv)
{
	uint64_t done;

	harness_init(argc, argv);
	done = run_processes(WORKERS, worker);
	return report(done, !slots[0] && !slots[1]);
}
