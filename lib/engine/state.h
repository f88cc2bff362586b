/* SPDX-License-Identifier: GPL-2.0-only */
/* The engine's state, shared by its parts. */
#ifndef MW_ENGINE_STATE_H
#define MW_ENGINE_STATE_H

#include "engine/budget.h"
#include "engine/engine.h"
#include "source/breakpoints.h"
#include "source/decoder.h"
#include "source/timer.h"

/**
 * struct mw_engine - one session of watching
 * @refusal: why this machine or user allows no breakpoints at all, or 0
 * @last_refusal: why the last refused window was
 * @sampled_ns: the target's CPU time by its samples
 * @clocked_ns: and by its clocks
 * @records_missing: a ring may have overflowed, so the model must be checked against /proc
 * @nr_unfollowed: threads and descendants that could not be attached to, the last with @follow_error
 * @news: a digest of the conflicts when they were last announced
 */
struct mw_engine {
	struct mw_topology topology;
	struct mw_model model;
	struct mw_ring_set rings;
	struct mw_timer timer;
	struct mw_breakpoints breakpoints;
	struct mw_decoder *decoder;
	struct mw_sharing *sharing;
	struct mw_budget budget;

	struct mw_window window;
	bool window_open;
	uint64_t boost_until;
	uint64_t trap_ns;
	int refusal;
	int last_refusal;

	pid_t pid;
	char name[MW_NAME_SIZE];
	uint64_t started_at;
	uint64_t stopped_at;
	uint64_t clocks_read_at;
	uint64_t resynced_at;
	uint64_t sampled_ns;
	uint64_t clocked_ns;
	struct mw_counts counts;
	bool records_missing;
	unsigned int nr_unfollowed;
	int follow_error;
	uint64_t news;
};

/* stream.c: feeds all records so far to the model and the detectors. True if more come fast. */
bool engine_drain(struct mw_engine *engine);
void engine_read_clocks(struct mw_engine *engine);

/* follow.c */
void engine_resync(struct mw_engine *engine);

#endif
