/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_SOURCE_PERF_RING_H
#define MW_SOURCE_PERF_RING_H

#include "source/perf/attr.h"
#include "source/perf/record.h"
#include "source/ring.h"
#include "stream/window.h"

/**
 * struct mw_perf_ring - a perf event's ring
 * @layout: of the records in it
 * @watched: the thread whose breakpoints write to it, or NULL for other events
 * @nr_hits: of each of those, since its quota was last filled
 */
struct mw_perf_ring {
	struct mw_ring ring;
	struct mw_perf_layout layout;
	const struct mw_window_thread *watched;
	unsigned int nr_hits[MW_NR_BREAKPOINTS];
};

/* @size is a power of two, and at least a page. -ENOBUFS if it cannot be locked in memory. */
int mw_perf_ring_map(struct mw_ring_set *set, struct mw_perf_ring *perf, int fd, size_t size,
		     struct mw_perf_layout layout);

/* For a format that reads the records in its own way: the next one's time, and that record itself. */
uint64_t mw_perf_ring_time(struct mw_ring *ring);
const struct perf_event_header *mw_perf_ring_next(struct mw_ring *ring);

#endif
