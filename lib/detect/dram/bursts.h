/* SPDX-License-Identifier: GPL-2.0-only */
/* Which instructions get a burst of execute breakpoints, and the hits of the one that is under way. */
#ifndef MW_DETECT_DRAM_BURSTS_H
#define MW_DETECT_DRAM_BURSTS_H

#include "detect/allowance.h"
#include "detect/dram/traffic.h"
#include "stream/window.h"

/* For all the breakpoints of a window together. Each hit holds its thread up for some microseconds. */
#define MW_MAX_BURST_HITS (MW_NR_BREAKPOINTS * MW_WINDOW_MAX_QUOTA)

/* @thread has no breakpoints between bursts. */
struct mw_bursts {
	struct mw_window_thread thread;
	struct mw_burst_hit hits[MW_NR_BREAKPOINTS][MW_MAX_BURST_HITS];
	size_t nr_hits[MW_NR_BREAKPOINTS];
};

bool mw_bursts_plan(const struct mw_traffic *traffic, const struct mw_allowance *allowance,
		    struct mw_window *window);
/* Takes windows of any kind. */
void mw_bursts_begin(struct mw_bursts *bursts, const struct mw_window *window);
/* Returns how many hits of that instruction came before. */
size_t mw_bursts_add(struct mw_bursts *bursts, const struct mw_access *access, uint64_t chain);
/* @process is that of the window's thread, or NULL if it is gone. */
void mw_bursts_end(struct mw_bursts *bursts, struct mw_traffic *traffic,
		   const struct mw_process *process, uint64_t time);

static inline bool mw_bursts_are_on(const struct mw_bursts *bursts)
{
	return bursts->thread.nr_breakpoints;
}

#endif
