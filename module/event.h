/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_EVENT_H
#define MW_EVENT_H

#include <linux/perf_event.h>

#include "filter.h"
#include "pacer.h"
#include "ring.h"

/* When the PEBS driver begins the next interval: before the handler runs, or after. */
enum mw_rearming {
	MW_REARMING_UNKNOWN,
	MW_REARMS_EARLY,
	MW_REARMS_LATE,
};

/**
 * struct mw_event - one role on one CPU; it outlives the counters that hotplug takes away
 * @config: what user space asked for
 * @filter: the session's
 * @ring: the CPU's
 * @counter: NULL while the CPU is offline, or after @error
 * @error: why @counter could not be created, as a negative errno
 * @starved: @no_counter already includes the present lack of a hardware counter
 * @seen_interrupts: @interrupts at the last mw_event_revive()
 * @silent_since: no sample is known to have come after this time
 * @no_counter: see struct memwatch_stats, as for the four below
 * @interrupts: written only by the handler, like everything after it
 * @produced: samples offered to @ring
 * @lost: samples that @ring refused
 * @throttles: interrupts after which perf paused @counter
 * @armed_period: what a PEBS counter is counting down; also set with each restart
 * @rearming: known from the first sample of @counter on
 * @pacer: may be reset while @counter is disabled
 *
 * All functions need the session's lock.
 */
struct mw_event {
	struct memwatch_event config;
	const struct mw_filter *filter;
	struct mw_ring *ring;
	struct perf_event *counter;
	int error;
	bool starved;
	u64 seen_interrupts;
	u64 silent_since;
	u64 no_counter;
	u64 interrupts;
	u64 produced;
	u64 lost;
	u64 throttles;
	u32 armed_period;
	enum mw_rearming rearming;
	struct mw_pacer pacer;
};

struct mw_event *mw_event_create(const struct memwatch_event *config,
				 const struct mw_filter *filter, struct mw_ring *ring);
void mw_event_destroy(struct mw_event *event);
void mw_event_build_attr(struct perf_event_attr *attr, const struct memwatch_event *config);
int mw_event_open(struct mw_event *event);
void mw_event_close(struct mw_event *event);
void mw_event_start(struct mw_event *event);
void mw_event_stop(struct mw_event *event);
void mw_event_revive(struct mw_event *event);
int mw_event_set_period(struct mw_event *event, u32 period, u32 rate);
void mw_event_get_stats(struct mw_event *event, bool running, struct memwatch_stats *stats);

#endif
