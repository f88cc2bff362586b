/* SPDX-License-Identifier: GPL-2.0-only */
/* Which instructions get a burst of execute breakpoints, and the hits of the one that is under way. */
#ifndef MW_DETECT_DRAM_BURSTS_H
#define MW_DETECT_DRAM_BURSTS_H

#include "detect/allowance.h"
#include "detect/dram/traffic.h"
#include "stream/window.h"

/* A burst this long has its window to itself, since each hit holds its thread up for some microseconds. */
#define MW_MAX_BURST_HITS 256

/**
 * struct mw_bursts - the hits of the open window, if that is on code
 * @thread: its first, which has the same breakpoints as any other
 * @is_own: it is a burst, and not another detector's probe, whose few hits are only a glimpse
 * @tids: for each breakpoint, the thread whose hits are kept
 */
struct mw_bursts {
	struct mw_window_thread thread;
	struct mw_burst_hit hits[MW_NR_BREAKPOINTS][MW_MAX_BURST_HITS];
	bool is_own;
	pid_t tids[MW_NR_BREAKPOINTS];
	size_t nr_hits[MW_NR_BREAKPOINTS];
};

bool mw_bursts_plan(const struct mw_traffic *traffic, const struct mw_allowance *allowance,
		    struct mw_window *window);
/* Takes windows of any kind. */
void mw_bursts_begin(struct mw_bursts *bursts, const struct mw_window *window);
/* Returns how many hits of that instruction came before, or SIZE_MAX if this one is not kept. */
size_t mw_bursts_add(struct mw_bursts *bursts, const struct mw_access *access, uint64_t chain);
/* @process is that of the window's thread, or NULL if it is gone. */
void mw_bursts_end(struct mw_bursts *bursts, struct mw_traffic *traffic,
		   const struct mw_process *process, uint64_t time);

#endif
