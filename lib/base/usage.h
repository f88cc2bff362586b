/* SPDX-License-Identifier: GPL-2.0-only */
/* memwatch's own CPU time, in user and kernel mode together. */
#ifndef MW_BASE_USAGE_H
#define MW_BASE_USAGE_H

#include <sys/resource.h>
#include <sys/time.h>

#include "base/util.h"

/* @who is as for getrusage(). */
static inline uint64_t mw_used_ns(int who)
{
	struct rusage usage;
	struct timeval sum;

	getrusage(who, &usage);
	timeradd(&usage.ru_utime, &usage.ru_stime, &sum);
	return sum.tv_sec * NSEC_PER_SEC + sum.tv_usec * NSEC_PER_USEC;
}

/* Of this process, and the children that it has waited for. */
static inline uint64_t mw_used_with_children_ns(void)
{
	return mw_used_ns(RUSAGE_SELF) + mw_used_ns(RUSAGE_CHILDREN);
}

#endif
