/* SPDX-License-Identifier: GPL-2.0-only */
/* What all parts of the live source share. */
#ifndef MW_SOURCE_LIVE_FEED_H
#define MW_SOURCE_LIVE_FEED_H

#include "budget/budget.h"
#include "machine/counters/controllers.h"
#include "process/procfs.h"
#include "source/live/kernel.h"
#include "source/ring.h"
#include "source/source.h"

/**
 * struct mw_live_hooks - for a caller that runs several engines on other users' behalf
 * @admits: whether a process may be studied; asked again each second while it is busy
 * @may_arm: whether a thread's debug registers are free
 * @executed: a process has replaced its program
 */
struct mw_live_hooks {
	bool (*admits)(void *context, pid_t pid);
	bool (*may_arm)(void *context, pid_t tid);
	void (*executed)(void *context, pid_t pid);
};

/**
 * struct mw_live_options - how to sample running processes
 * @scanning: the target will be whole CPUs or cgroups, and not a tree of processes
 * @spares_module: the module is no candidate for the best transport
 * @is_unprivileged: a process that gains privileges by an exec must be let go
 * @max_descriptors: for following threads, and again for files; 0 leaves it to RLIMIT_NOFILE
 * @max_mappings: of all processes together; 0 for the default
 * @controllers: that the caller polls; with NULL the source polls its own
 * @hooks: may be NULL; each gets @context
 */
struct mw_live_options {
	enum mw_sampler sampler;
	enum mw_transport transport;
	enum mw_tracking tracking;
	bool scanning;
	bool spares_module;
	bool is_unprivileged;
	size_t max_descriptors;
	size_t max_mappings;
	struct mw_controllers *controllers;
	const struct mw_live_hooks *hooks;
	void *context;
};

/**
 * struct mw_feed - the way from the kernel's rings to the stream
 * @intake: gets each record of the rings, and decides what @source delivers for it
 * @records_missing: a ring may have overflowed, so the model must be checked against /proc
 */
struct mw_feed {
	struct mw_source source;
	struct mw_live_options options;
	struct mw_topology topology;
	struct mw_live_kernel kernel;
	struct mw_budget *budget;
	struct mw_ring_set rings;
	struct mw_record_sink intake;
	bool records_missing;
};

/* Sends the name that /proc shows for a thread, which for the first one is that of its process. */
void mw_feed_name(const struct mw_feed *feed, pid_t pid, pid_t tid);
/* The same for the thread that a repair has added, if any. It sleeps, so no sample would have it named. */
void mw_feed_name_repair_thread(const struct mw_feed *feed, pid_t pid);

static inline bool mw_may_be_repaired_code(const struct mw_map_event *event)
{
	return event->executable && !event->writable && !*event->path;
}

/* Sends the name and the mappings that /proc shows for @pid, read through its live thread @tid. */
int mw_feed_describe(struct mw_feed *feed, pid_t pid, pid_t tid);
/* Sends the end of each of these threads, and frees the list. */
void mw_feed_end_threads(const struct mw_feed *feed, struct mw_pids *tids);

bool mw_feed_admits(const struct mw_feed *feed, pid_t pid);
/* The same, but it asks the hook only once a second of the stream's @time. */
bool mw_feed_still_admits(const struct mw_feed *feed, struct mw_process *process, uint64_t time);
void mw_feed_note_exec(const struct mw_feed *feed, pid_t pid);

#endif
