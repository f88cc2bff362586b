// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "source/ring.h"

#define EMPTY UINT64_MAX

void mw_ring_join(struct mw_ring_set *set, struct mw_ring *ring)
{
	ring->set = set;
	*mw_vec_push(&set->rings) = ring;
}

int mw_ring_map(struct mw_ring_set *set, struct mw_ring *ring, int fd, off_t offset,
		size_t data_size)
{
	size_t size = getpagesize() + data_size;
	uint8_t *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);

	if (mapping == MAP_FAILED)
		return -errno;
	*ring = (struct mw_ring){
		.mapping = mapping,
		.mapping_size = size,
		.data = mapping + getpagesize(),
	};
	mw_ring_join(set, ring);
	return 0;
}

void mw_ring_unmap(struct mw_ring *ring)
{
	struct mw_ring_set *set = ring->set;

	if (!set)
		return;
	if (ring->mapping)
		munmap(ring->mapping, ring->mapping_size);
	*ring = (struct mw_ring){};
	for (size_t i = set->rings.count; i--;)
		if (set->rings.items[i] == ring)
			mw_vec_remove(&set->rings, i);
	if (!set->rings.count)
		mw_vec_free(&set->rings);
}

static void look_ahead(struct mw_ring *ring)
{
	ring->next_time = ring->tail < ring->head ? ring->format->time(ring) : EMPTY;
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

static void deliver_next(struct mw_ring *ring, const struct mw_record_sink *sink)
{
	struct mw_record record;

	if (ring->format->take(ring, &record))
		sink->deliver(sink->context, &record);
	look_ahead(ring);
}

bool mw_ring_set_drain(struct mw_ring_set *set, uint64_t until, const struct mw_record_sink *sink)
{
	bool filling = false;

	mw_vec_for_each(entry, &set->rings) {
		struct mw_ring *ring = *entry;

		/* Pairs with the kernel's barrier between writing records and moving the head. */
		ring->head = __atomic_load_n(ring->kernel_head, __ATOMIC_ACQUIRE);
		filling |= !ring->bounded && ring->head - ring->tail > ring->size / 4;
		look_ahead(ring);
	}
	for (size_t i = set->rings.count / 2; i--;)
		sift_down(set, i);

	while (set->rings.count && set->rings.items[0]->next_time <= min(until, EMPTY - 1)) {
		deliver_next(set->rings.items[0], sink);
		sift_down(set, 0);
	}

	/* The kernel may overwrite the records only once we are done with them. */
	mw_vec_for_each(entry, &set->rings)
		__atomic_store_n((*entry)->kernel_tail, (*entry)->tail, __ATOMIC_RELEASE);
	return filling;
}
