/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's ring buffers, perf's and the module's alike, read as one stream in time order. */
#ifndef MW_SOURCE_RING_H
#define MW_SOURCE_RING_H

#include "stream/record.h"

struct mw_ring;

/**
 * struct mw_ring_format - how to read the record at a ring's tail
 * @time: of that record
 * @take: parses it and moves the tail past it; false if it is of no use
 */
struct mw_ring_format {
	uint64_t (*time)(struct mw_ring *ring);
	bool (*take)(struct mw_ring *ring, struct mw_record *record);
};

/**
 * struct mw_ring - one mapped ring; all zeroes is an unmapped one
 * @mapping: a control page, then the records
 * @kernel_head: in the control page, how far the kernel has written
 * @kernel_tail: in the control page, how far we have read
 * @bounded: it has room for all that can come, so filling up is no reason to drain sooner
 * @head: the kernel's position when the current drain began
 * @next_time: of the record at @tail
 */
struct mw_ring {
	const struct mw_ring_format *format;
	struct mw_ring_set *set;
	void *mapping;
	size_t mapping_size;
	const uint8_t *data;
	size_t size;
	const unsigned long long *kernel_head;
	unsigned long long *kernel_tail;
	bool bounded;
	uint64_t head;
	uint64_t tail;
	uint64_t next_time;
};

struct mw_ring_set {
	MW_DECLARE_VEC(struct mw_ring *) rings;
};

/* Maps a control page and @data_size bytes. The caller fills in the rest. 0 or a negative errno. */
int mw_ring_map(struct mw_ring_set *set, struct mw_ring *ring, int fd, off_t offset,
		size_t data_size);
/* Adds a ring that is in our own memory. */
void mw_ring_join(struct mw_ring_set *set, struct mw_ring *ring);
/* Takes it out of its set, and unmaps it if it is the kernel's. */
void mw_ring_unmap(struct mw_ring *ring);

/*
 * Delivers the records up to time @until; later ones wait, since another ring may yet get earlier
 * ones. Returns true if a ring was filling up, so that the next drain should come soon.
 */
bool mw_ring_set_drain(struct mw_ring_set *set, uint64_t until, const struct mw_record_sink *sink);

#endif
