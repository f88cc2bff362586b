/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A thread that only stores to a line takes no samples there, and a window has room for few threads. So a
 * line is known to be one thread's own only when every other busy thread has been watched on it.
 */
#ifndef MW_DETECT_SHARING_CENSUS_H
#define MW_DETECT_SHARING_CENSUS_H

#include "detect/sharing/coverage.h"
#include "stream/window.h"

/**
 * struct census - all zeroes is an empty one
 * @watched: for each thread, one bit for each word of the line
 * @of_generations: the words that had at some time been watched in all the threads that were busy then
 */
struct census {
	struct mw_table watched;
	unsigned int of_generations;
};

/* What tells which threads are busy. A thread that has been running all the time has @full_heat. */
struct roll {
	const struct mw_model *model;
	uint64_t now;
	uint64_t full_heat;
	unsigned int nr_cpus;
};

/**
 * struct exemption - the threads that a census need not wait for
 * @owner: the line's only user, or 0
 * @peers: by their ids, threads that count only if they are in the window; may be NULL
 */
struct exemption {
	pid_t owner;
	const struct mw_table *peers;
};

/* Returns true if the window has watched anything new. */
bool census_record(struct census *census, const struct mw_window *window);
/* After that, for a line whose threads may come and go. Later ones are then taken to do as those before them did. */
void census_record_generation(struct census *census, const struct roll *roll,
			      const struct mw_window *window);
/* The words that have yet to be watched in a thread. */
unsigned int census_lacks(const struct census *census, pid_t tid, unsigned int line_size);
/* Whether all of the window's line has been watched in each busy thread that can reach it. */
bool census_is_complete(const struct census *census, const struct roll *roll,
			const struct mw_window *window, struct exemption exemption);
/* The whole words that the most of those threads have yet to be watched on. False if there are none. */
bool census_choose(const struct census *census, const struct roll *roll,
		   const struct mw_window *window, struct exemption exemption,
		   struct cell cells[MW_NR_BREAKPOINTS]);
void census_uninit(struct census *census);

/* The heat that the thread would have if it had been running all of its life. */
uint64_t full_heat_of(const struct roll *roll, const struct mw_thread *thread);
bool thread_is_busy(const struct roll *roll, const struct mw_thread *thread);
/* Whether the thread had a CPU for long enough to have shown what it does. */
bool thread_was_present(const struct mw_window *window, const struct mw_window_thread *thread);

#endif
