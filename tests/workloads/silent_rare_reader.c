// SPDX-License-Identifier: GPL-2.0-only
/*
 * One thread spends its time on locked adds, and another reads the neighbouring word once a
 * millisecond. The line is shared, but padding would gain nothing.
 *
 * expect: silent
 */

#include <stdatomic.h>

#include "harness.h"

static struct {
	atomic_ulong requests;
	volatile uint64_t log_level;
} LINE_ALIGNED server;

static uint64_t serve(void)
{
	uint64_t done;

	for (done = 0; running(); done++)
		atomic_fetch_add(&server.requests, 1);
	return done;
}

static uint64_t worker(int id)
{
	if (id == 0)
		return serve();
	while (running() && !server.log_level)
		sleep_for(0.001);
	return 0;
}

int main(int argc, char **argv)
{
	uint64_t done;

	harness_init(argc, argv);
	done = run_threads(WORKERS, worker);
	return report(done, server.requests == done);
}
