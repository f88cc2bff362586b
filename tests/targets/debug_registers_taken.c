// SPDX-License-Identifier: GPL-2.0-only
/* False sharing in threads whose debug registers are all in use, as under a debugger. */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../workloads/harness.h"

static uint64_t counters[WORKERS] LINE_ALIGNED;
static uint64_t untouched LINE_ALIGNED;

static uint64_t worker(int id)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(attr),
		.bp_type = HW_BREAKPOINT_W,
		.bp_addr = (uintptr_t)&untouched,
		.bp_len = sizeof(untouched),
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	uint64_t done;

	while (syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) >= 0)
		continue;
	for (done = 0; running(); done++)
		__atomic_fetch_add(&counters[id], 1, __ATOMIC_RELAXED);
	return done;
}

int main(int argc, char **argv)
{
	uint64_t done;

	harness_init(argc, argv);
	done = run_threads(WORKERS, worker);
	return report(done, counters[0] + counters[1] == done);
}
