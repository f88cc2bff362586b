/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An instruction whose stalls are spread over many lines, none hot alone. A few of the lines are
 * watched as specimens, and stand for the rest.
 */
#ifndef MW_DETECT_SHARING_SWEEP_H
#define MW_DETECT_SHARING_SWEEP_H

#include "detect/sharing/transfers.h"

enum stride {
	STRIDE_UNKNOWN,
	STRIDE_STEADY,
	STRIDE_SCATTERED,
};

struct track_point {
	uint64_t time;
	uint64_t offset;
};

/* One thread's latest samples, for as long as they move one way. */
struct track {
	pid_t tid;
	unsigned int nr_points;
	struct track_point first;
	struct track_point last;
};

/* A sample of a sweep. @other_tid is a thread that was sampled on the same line before, or 0. */
struct sighting {
	uint64_t offset;
	bool is_repeat;
	pid_t other_tid;
};

/**
 * struct sweep - offsets are within the instruction's backing memory
 * @lines_seen: one bit for each hash of a sampled line, to count the first few distinct ones
 * @nr_repeats: sightings on a line that had been seen before
 * @nr_crossings: those of them by another thread
 * @users: the thread that was sampled at @latest, and any other that was before
 * @runners: the threads that were sampled at it, by their ids
 * @writes: the instruction does
 * @nr_trials: of a scattered one: lines that were watched, and did not come up again; @revisits if one did
 * @duration_ns: long enough for the threads to come round again; 0 until it has been tried
 * @splits: how finely the last specimen had to be cut
 * @specimen: the line that is being watched, or NULL
 * @specimen_users: @users when it was chosen
 * @nr_joint_windows: those of its windows that began with a writer and another user known
 * @nr_hits: of the open window, whose looks add up to @exchange
 * @is_crowded: its last window found a hot line whose users had to wait for CPUs
 * @nr_specimens: those that were finished, but for any that no thread visited
 * @nr_unvisited: those, if the window was as long as it can be
 * @eluded: a window that lay ahead of it was never visited
 * @nr_peaceful: the finished ones that had a writer and another user, who could have met and did not
 * @nr_unfair: specimens that were dropped, since their threads had too little CPU time to meet
 * @nr_adopted: lines that were made suspects, as specimens for hardware samples
 * @votes: the contended specimens, by kind
 * @examples: the most fully watched specimen of each kind
 */
struct sweep {
	uint64_t lowest;
	uint64_t highest;
	uint64_t latest;
	uint64_t lines_seen;
	uint64_t nr_sightings;
	uint64_t nr_repeats;
	uint64_t nr_crossings;
	pid_t users[2];
	struct mw_table runners;
	bool writes;
	unsigned int nr_trials;
	bool revisits;
	struct track track;
	enum stride stride;

	uint64_t duration_ns;
	uint8_t splits;
	struct evidence *specimen;
	pid_t specimen_users[2];
	unsigned int specimen_windows;
	unsigned int nr_joint_windows;
	bool specimen_contended;
	unsigned int nr_hits;
	struct exchange exchange;
	bool is_crowded;

	unsigned int nr_specimens;
	unsigned int nr_unvisited;
	unsigned int nr_peaceful;
	unsigned int nr_unfair;
	bool eluded;
	unsigned int nr_adopted;
	unsigned int votes[MW_NR_KINDS];
	struct evidence *examples[MW_NR_KINDS];
};

enum sweep_need {
	SWEEP_NEEDS_NOTHING,
	SWEEP_NEEDS_PROBE,
	SWEEP_NEEDS_WATCH,
};

void sweep_free(struct sweep *sweep);
void sweep_add_sighting(struct sweep *sweep, const struct mw_access *access,
			const struct sighting *sighting);

enum sweep_need sweep_need(const struct sweep *sweep);
/* Sets the window's line offset and duration, and the cells to watch. */
void sweep_plan(const struct sweep *sweep, uint64_t now, struct mw_window *window,
		struct cell cells[MW_NR_BREAKPOINTS]);

/* The threads that are known to use the line of a planned window; the second may be 0. */
void sweep_choose_users(const struct sweep *sweep, const struct mw_window *window, pid_t users[2]);

/*
 * The threads that a specimen's census need not wait for. If those that run the instruction shared its
 * lines, samples would show that. A quiet writer runs other code.
 */
struct exemption sweep_exemption(const struct sweep *sweep, const struct mw_window *window);

/* Returns the evidence that the window's hits belong in. */
struct evidence *sweep_window_begin(struct sweep *sweep, const struct mw_window *window);
/* @look is the window, but with the begin and end of one look. */
void sweep_look_end(struct sweep *sweep, const struct mw_window *look, const struct hits *hits);
enum outcome sweep_window_end(struct sweep *sweep, const struct roll *roll,
			      const struct mw_window *window);

unsigned int sweep_nr_contended(const struct sweep *sweep);
/* How many lines it uses, going by the samples. */
uint64_t sweep_nr_lines(const struct sweep *sweep);
/* Whether it has so few lines that each is judged by itself. */
bool sweep_is_narrow(const struct sweep *sweep);
/* Whether its lines are known to be harmless, but for the share of its specimens that were contended. */
bool sweep_is_cleared(const struct sweep *sweep);
/* Whether samples have shown that several threads write to its lines. */
bool sweep_has_rivals(const struct sweep *sweep);
bool sweep_is_convicted(const struct sweep *sweep);
/* Fills in @conflict as prove_by_hits() does; returns the contended share of the lines, or 0. */
double sweep_prove(const struct sweep *sweep, struct mw_conflict *conflict);

#endif
