/* SPDX-License-Identifier: GPL-2.0-only */
/* Stage 4: what one window's hits say of how a line moves between cores. */
#ifndef MW_DETECT_SHARING_TRANSFERS_H
#define MW_DETECT_SHARING_TRANSFERS_H

#include "detect/sharing/evidence.h"

/* An event can overrun its quota by one before the kernel stops it. */
#define MAX_HITS (MW_WINDOW_MAX_THREADS * MW_NR_BREAKPOINTS * (MW_WINDOW_MAX_QUOTA + 1))

/**
 * struct hit - one breakpoint hit
 * @task: as in struct mw_access
 * @accessor: its index in the line's evidence, or -1
 * @thread: an index into the window's threads
 * @breakpoint: and into that thread's breakpoints
 * @unplaced_size: the size of an access that could lie anywhere in its cell, else 0
 */
struct hit {
	uint64_t time;
	uint64_t task;
	int accessor;
	unsigned int core;
	uint8_t thread;
	uint8_t breakpoint;
	uint8_t unplaced_size;
	bool write;
};

struct hits {
	struct hit items[MAX_HITS];
	unsigned int count;
};

/**
 * struct exchange - how the line moved during one window
 * @nr_transfers: hits that had to take the line from another core
 * @nr_prompt: those of them that came right after the hit before
 * @hitters: one bit for each thread of the window that had a hit
 * @nr_visits: the most hits by one accessor
 * @explained_cpus: how many CPUs' worth of stalling transfers at the measured rate can cause
 */
struct exchange {
	bool contended;
	unsigned int nr_transfers;
	unsigned int nr_prompt;
	uint64_t hitters;
	unsigned int nr_visits;
	double explained_cpus;
};

/* What a window means for its suspect. A sweep's specimen takes several to reach an outcome. */
enum outcome {
	OUTCOME_PENDING,
	OUTCOME_CONTENDED,
	OUTCOME_CLEAR,
};

/* Takes linear time. Updates the line's coverage, and marks its regular accessors. */
struct exchange exchange_study(const struct mw_window *window, const struct hits *hits,
			       struct evidence *evidence);

/* walk.c: the bytes that two of the @hitters went round in order. */
__uint128_t find_walked_bytes(const struct hits *hits, uint64_t hitters,
			      const struct evidence *evidence);

#endif
