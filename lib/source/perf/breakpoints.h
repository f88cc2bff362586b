/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Hardware breakpoints: the third stage of the funnel. They are perf events, so they send the target
 * no signal, and the kernel removes them when memwatch dies.
 */
#ifndef MW_SOURCE_PERF_BREAKPOINTS_H
#define MW_SOURCE_PERF_BREAKPOINTS_H

#include "source/perf/ring.h"

/* @leader_fd owns the ring, and switches all of @fds on with one call. @waited_ns is as of then. */
struct mw_armed_thread {
	int leader_fd;
	int fds[MW_NR_BREAKPOINTS];
	unsigned int nr_fds;
	uint64_t waited_ns;
	struct mw_perf_ring perf;
};

/**
 * struct mw_breakpoints - the breakpoints of one window
 * @model: has the windows' processes; NULL where we watch ourselves
 * @started_at: when they were switched on
 * @nr_events: mw_perf_foreign_events() when the window was prepared
 * @nr_threads_seen: the model's count at that time
 */
struct mw_breakpoints {
	struct mw_ring_set *rings;
	const struct mw_model *model;
	unsigned int quota;
	uint64_t started_at;
	uint64_t nr_events;
	uint64_t nr_threads_seen;
	struct mw_armed_thread threads[MW_WINDOW_MAX_THREADS];
	unsigned int nr_threads;
};

/*
 * Sets up @window, which must stay in place until it is released, but does not start it. Threads
 * that are gone or that refuse are taken out of it. Returns the last refusal, or 0. That is -ENOSPC
 * for a process that needs its debug registers itself.
 */
int mw_breakpoints_prepare(struct mw_breakpoints *breakpoints, struct mw_window *window);
/* Sleep right after this, so that a thread whose CPU we took runs alongside the others. */
void mw_breakpoints_start(struct mw_breakpoints *breakpoints);
/* Gives a whole quota again to each breakpoint whose hits have been read. Sleep right after this too. */
void mw_breakpoints_refill(struct mw_breakpoints *breakpoints);
/* Sets the end of @window, and its threads' absences. Drain the rings, and then release: that unmaps them. */
void mw_breakpoints_stop(struct mw_breakpoints *breakpoints, struct mw_window *window);
void mw_breakpoints_release(struct mw_breakpoints *breakpoints);

#endif
