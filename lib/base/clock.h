/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_BASE_CLOCK_H
#define MW_BASE_CLOCK_H

#include <time.h>

#include "base/util.h"

/* The clock of every record. */
#define MW_CLOCK CLOCK_MONOTONIC

/* 0 if @clock cannot be read. */
static inline uint64_t mw_clock_ns(clockid_t clock)
{
	struct timespec now;

	return clock_gettime(clock, &now) ? 0 : now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static inline uint64_t mw_now(void)
{
	return mw_clock_ns(MW_CLOCK);
}

#endif
