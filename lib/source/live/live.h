/* SPDX-License-Identifier: GPL-2.0-only */
/* The source that samples running processes. It puts the parts of this folder together. */
#ifndef MW_SOURCE_LIVE_LIVE_H
#define MW_SOURCE_LIVE_LIVE_H

#include "source/code.h"
#include "source/live/allocations.h"
#include "source/live/counters.h"
#include "source/live/java.h"
#include "source/live/pause.h"

/**
 * struct mw_live - running processes as a source
 * @gap: between two looks, when its events are closed to save their cost, and yet it counts as watching
 * @add_health: lets whoever drives the source add to its health; it gets the sink's context
 * @sampler: with @transport and @knows_hitm, what @sampling has or last had
 * @roles: of the hardware's events, on all CPUs together
 * @setup_ns: how long it took to get ready, which whoever drives the source fills in
 * @clocked_ns: the target's CPU time by its processes' clocks
 * @counted_ns: and by the events that have been closed, which also know of brief processes
 * @bystanders_ns: the CPU time of other programs under those events, which took @bystanders_paid_ns of it
 * @command_user_ns: of a command that has ended and all that it waited for, which whoever reaped it fills in
 * @page_error: as in struct mw_health
 * @early_end: why watching ended before it should have, or NULL
 */
struct mw_live {
	struct mw_feed feed;
	struct mw_sampling sampling;
	struct mw_live_scope *scope;
	struct mw_allocations *allocations;
	struct mw_jvms *jvms;
	struct mw_counters counters;
	struct mw_code_reader code;
	struct mw_pause pause;
	struct mw_pause gap;
	void (*add_health)(void *context, struct mw_health *health);
	enum mw_sampler sampler;
	enum mw_transport transport;
	bool knows_hitm;
	unsigned int roles;
	uint64_t setup_ns;
	uint64_t started_at;
	uint64_t stopped_at;
	uint64_t clocks_read_at;
	uint64_t clocked_ns;
	uint64_t counted_ns;
	uint64_t bystanders_ns;
	double bystanders_paid_ns;
	uint64_t command_user_ns;
	int page_error;
	char *early_end;
};

/* @live is zeroed, but for its source's sink. Call mw_live_uninit() whatever this returns. */
int mw_live_init(struct mw_live *live, const struct mw_live_options *options,
		 struct mw_budget *budget, struct mw_error *error);
/* All references to its processes must have been dropped. It sends no records. */
void mw_live_uninit(struct mw_live *live);
int mw_live_start(struct mw_live *live, const struct mw_target *target, struct mw_error *error);

/* Delivers all records so far. Returns true if more are coming fast. */
bool mw_live_drain(struct mw_live *live);
/* Does the scope's upkeep, and reads the CPU clocks, if those are due. */
void mw_live_tend(struct mw_live *live, uint64_t now);
void mw_live_read_clocks(struct mw_live *live);

/* For a transport with events on the threads: closes them all, and opens them again with this period. */
void mw_live_look_away(struct mw_live *live);
void mw_live_look_again(struct mw_live *live, uint64_t period_ns);
/* Threads that have inherited their events need descriptors of their own for that. */
bool mw_live_can_look_again(const struct mw_live *live);
/*
 * Whether an event that has just been opened on a thread of the model may be used. The model can be out of
 * date, and the kernel closes only those events at a privileged exec that were opened before it.
 */
bool mw_live_vouches_for(const struct mw_live *live, pid_t tid);

/* Both deliver what is left, and release every event and probe. */
void mw_live_pause(struct mw_live *live);
void mw_live_stop(struct mw_live *live);
/* Picks up the processes that are left, and their new descendants. After a failure, stop it. */
int mw_live_resume(struct mw_live *live, struct mw_error *error);
/* Watching is about to end before the user wanted it to, so the report must not read as clean. */
void mw_live_note_early_end(struct mw_live *live, const char *why);

/* Whether anything is left to watch or, during a pause, to pick up. A scan never runs out. */
bool mw_live_has_targets(const struct mw_live *live);

#endif
