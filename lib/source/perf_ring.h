/* SPDX-License-Identifier: GPL-2.0-only */
/* perf's ring buffers, read as one stream in time order. */
#ifndef MW_SOURCE_PERF_RING_H
#define MW_SOURCE_PERF_RING_H

#include "source/perf_attr.h"
#include "source/perf_record.h"
#include "source/window.h"

/**
 * struct mw_ring - one mapped ring; all zeroes is an unmapped one
 * @layout: of the events that write to it
 * @watched: the breakpoints that write to it, if any
 * @head: the kernel's position when the current drain began
 * @next_time: of the record at @tail
 */
struct mw_ring {
	struct perf_event_mmap_page *control;
	size_t size;
	struct mw_perf_layout layout;
	const struct mw_window_thread *watched;
	uint64_t head;
	uint64_t tail;
	uint64_t next_time;
};

/* @record holds one that wraps round the end of its ring. */
struct mw_ring_set {
	MW_DECLARE_VEC(struct mw_ring *) rings;
	uint64_t record[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

/* @size is a power of two, and at least a page. 0 or a negative errno. */
int mw_ring_map(struct mw_ring_set *set, struct mw_ring *ring, int fd, size_t size,
		struct mw_perf_layout layout);
void mw_ring_unmap(struct mw_ring_set *set, struct mw_ring *ring);

/*
 * Delivers the records up to time @until; later ones wait, since another ring may yet get earlier
 * ones. Returns true if a ring was filling up, so that the next drain should come soon.
 */
bool mw_ring_set_drain(struct mw_ring_set *set, uint64_t until, const struct mw_record_sink *sink);

#endif
