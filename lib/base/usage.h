/* SPDX-License-Identifier: GPL-2.0-only */
/* CPU time, as getrusage() and wait4() give it. */
#ifndef MW_BASE_USAGE_H
#define MW_BASE_USAGE_H

#include <sys/resource.h>

#include "base/util.h"

static inline uint64_t mw_timeval_ns(struct timeval time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_usec * NSEC_PER_USEC;
}

/* In user and kernel mode together. @who is as for getrusage(). */
static inline uint64_t mw_used_ns(int who)
{
	struct rusage usage;

	getrusage(who, &usage);
	return mw_timeval_ns(usage.ru_utime) + mw_timeval_ns(usage.ru_stime);
}

/* Of this process, and the children that it has waited for. */
static inline uint64_t mw_used_with_children_ns(void)
{
	return mw_used_ns(RUSAGE_SELF) + mw_used_ns(RUSAGE_CHILDREN);
}

#endif
