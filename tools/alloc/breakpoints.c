// SPDX-License-Identifier: GPL-2.0-only
/* A program that opens a hardware breakpoint has memwatch leave the debug registers to it. */
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "restrictions.h"
#include "tracking.h"

/* Longer than any of memwatch's windows. */
#define HANDOVER_NS (400 * NSEC_PER_MSEC)

/* A window may be open as memwatch is told, so for a while a refusal only means to try again. */
static long open_perf_event(long number, const struct perf_event_attr *attr, long pid, long cpu,
			    long group, long flags)
{
	static uint64_t told_at;
	int saved_errno = errno;

	for (;;) {
		long result = next.syscall(number, attr, pid, cpu, group, flags);
		uint64_t now, first = 0;

		if ((result < 0 && errno != ENOSPC) || attr->type != PERF_TYPE_BREAKPOINT)
			return result;
		now = mw_clock_ns(CLOCK_MONOTONIC_COARSE);
		if (__atomic_compare_exchange_n(&told_at, &first, now, false, __ATOMIC_RELAXED,
						__ATOMIC_RELAXED))
			first = now;
		__atomic_store_n(&signpost.sets_breakpoints, true, __ATOMIC_RELAXED);
		if (result >= 0 || !now || mw_since(now, first) > HANDOVER_NS)
			return result;
		/* Threads that ask without a break contend in the kernel, and a filter may forbid sleeping. */
		while (mw_clock_ns(CLOCK_MONOTONIC_COARSE) == now)
			continue;
		errno = saved_errno;
	}
}

/* The C library has no function for perf_event_open, so programs use syscall(). */
void *route_syscall(long number, long first, long second, long third)
{
	void *function = examine_syscall(number, (const long[]){ first, second, third });

	return number == SYS_perf_event_open ? (void *)open_perf_event : function;
}
