// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "source/perf_ring.h"

#define EMPTY UINT64_MAX

int mw_ring_map(struct mw_ring_set *set, struct mw_ring *ring, int fd, size_t size,
		struct mw_perf_layout layout)
{
	void *mapped = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (mapped == MAP_FAILED)
		return -errno;
	*ring = (struct mw_ring){ .control = mapped, .size = size, .layout = layout };
	*mw_vec_push(&set->rings) = ring;
	return 0;
}

void mw_ring_unmap(struct mw_ring_set *set, struct mw_ring *ring)
{
	if (!ring->control)
		return;
	munmap(ring->control, getpagesize() + ring->size);
	*ring = (struct mw_ring){};
	for (size_t i = set->rings.count; i--;)
		if (set->rings.items[i] == ring)
			mw_vec_remove(&set->rings, i);
	if (!set->rings.count)
		mw_vec_free(&set->rings);
}

static const struct perf_event_header *peek(struct mw_ring_set *set, const struct mw_ring *ring)
{
	const char *data = (const char *)ring->control + ring->control->data_offset;
	size_t offset = ring->tail & (ring->size - 1), until_wrap = ring->size - offset;
	const struct perf_event_header *header = (const void *)(data + offset);

	if (header->size <= until_wrap)
		return header;
	memcpy(set->record, header, until_wrap);
	memcpy((char *)set->record + until_wrap, data, header->size - until_wrap);
	return (const void *)set->record;
}

static void look_ahead(struct mw_ring_set *set, struct mw_ring *ring)
{
	ring->next_time = ring->tail < ring->head ?
				  mw_perf_record_time(&ring->layout, peek(set, ring)) :
				  EMPTY;
}

/* The set's array doubles as a heap, with the ring whose next record is oldest on top. */
static void sift_down(struct mw_ring_set *set, size_t i)
{
	struct mw_ring **heap = set->rings.items, *ring = heap[i];

	for (size_t child; (child = 2 * i + 1) < set->rings.count; i = child) {
		if (child + 1 < set->rings.count &&
		    heap[child + 1]->next_time < heap[child]->next_time)
			child++;
		if (ring->next_time <= heap[child]->next_time)
			break;
		heap[i] = heap[child];
	}
	heap[i] = ring;
}

static void find_cell_size(const struct mw_ring *ring, struct mw_sample *sample)
{
	for (unsigned int i = 0; i < ring->watched->nr_breakpoints; i++)
		if (ring->watched->breakpoints[i].address == sample->address)
			sample->cell_size = ring->watched->breakpoints[i].size;
}

static void deliver_next(struct mw_ring_set *set, struct mw_ring *ring,
			 const struct mw_record_sink *sink)
{
	const struct perf_event_header *header = peek(set, ring);
	struct mw_record record;

	ring->tail += max(header->size, sizeof(*header));
	if (mw_perf_record_parse(&ring->layout, header, &record)) {
		if (record.type == MW_RECORD_SAMPLE && ring->watched)
			find_cell_size(ring, &record.sample);
		sink->deliver(sink->context, &record);
	}
	look_ahead(set, ring);
}

bool mw_ring_set_drain(struct mw_ring_set *set, uint64_t until, const struct mw_record_sink *sink)
{
	bool filling = false;

	mw_vec_for_each(entry, &set->rings) {
		struct mw_ring *ring = *entry;

		/* Pairs with the kernel's barrier between writing records and moving the head. */
		ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
		filling |= !ring->watched && ring->head - ring->tail > ring->size / 4;
		look_ahead(set, ring);
	}
	for (size_t i = set->rings.count / 2; i--;)
		sift_down(set, i);

	while (set->rings.count && set->rings.items[0]->next_time <= min(until, EMPTY - 1)) {
		deliver_next(set, set->rings.items[0], sink);
		sift_down(set, 0);
	}

	/* The kernel may overwrite the records only once we are done with them. */
	mw_vec_for_each(entry, &set->rings)
		__atomic_store_n(&(*entry)->control->data_tail, (*entry)->tail, __ATOMIC_RELEASE);
	return filling;
}
