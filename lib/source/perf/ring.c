// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>

#include "source/perf/ring.h"

/* Room for a record that wraps round the end of its ring. Only one is read at a time. */
static uint64_t unwrapped[(UINT16_MAX + 1) / sizeof(uint64_t)];

static const struct perf_event_header *peek(const struct mw_ring *ring)
{
	size_t offset = ring->tail & (ring->size - 1), until_wrap = ring->size - offset;
	const struct perf_event_header *header = (const void *)(ring->data + offset);
	char *whole = (char *)unwrapped;

	if (header->size <= until_wrap)
		return header;
	memcpy(whole, header, until_wrap);
	memcpy(whole + until_wrap, ring->data, header->size - until_wrap);
	return (const void *)whole;
}

uint64_t mw_perf_ring_time(struct mw_ring *ring)
{
	return mw_perf_record_time(&container_of(ring, struct mw_perf_ring, ring)->layout,
				   peek(ring));
}

const struct perf_event_header *mw_perf_ring_next(struct mw_ring *ring)
{
	const struct perf_event_header *header = peek(ring);

	ring->tail += max(header->size, sizeof(*header));
	return header;
}

static bool take_next(struct mw_ring *ring, struct mw_record *record)
{
	struct mw_perf_ring *perf = container_of(ring, struct mw_perf_ring, ring);

	if (!mw_perf_record_parse(&perf->layout, mw_perf_ring_next(ring), record))
		return false;
	if (record->type != MW_RECORD_SAMPLE || !perf->watched)
		return true;
	for (unsigned int i = 0; i < perf->watched->nr_breakpoints; i++) {
		if (perf->watched->breakpoints[i].address != record->sample.address)
			continue;
		record->sample.cell_size = perf->watched->breakpoints[i].size;
		perf->nr_hits[i]++;
	}
	return true;
}

int mw_perf_ring_map(struct mw_ring_set *set, struct mw_perf_ring *perf, int fd, size_t size,
		     struct mw_perf_layout layout)
{
	static const struct mw_ring_format format = { mw_perf_ring_time, take_next };
	struct mw_ring *ring = &perf->ring;
	struct perf_event_mmap_page *control;
	int err = mw_ring_map(set, ring, fd, 0, size);

	if (err)
		return err == -EPERM ? -ENOBUFS : err;
	control = ring->mapping;
	ring->format = &format;
	ring->size = size;
	ring->kernel_head = &control->data_head;
	ring->kernel_tail = &control->data_tail;
	perf->layout = layout;
	perf->watched = NULL;
	return 0;
}
