// SPDX-License-Identifier: GPL-2.0-only
/* Stage 4: whether threads go through a line from one end to the other, as a copy or a fill does. */
#include "detect/sharing/transfers.h"

static const struct mw_accessor *accessor_of(const struct hit *hit, unsigned int thread,
					     const struct evidence *evidence)
{
	return hit->thread == thread && hit->accessor >= 0 ?
		       &evidence->accessors.items[hit->accessor] :
		       NULL;
}

/* The place after @offset, or the first one after the last. */
static unsigned int next_place(__uint128_t places, unsigned int offset)
{
	return mw_first_byte((places & ~mw_byte_mask(0, offset + 1)) ?: places);
}

/* The bytes that a thread went round in order, upwards or downwards; 0 if it did not. */
static __uint128_t walk_of(const struct hits *hits, unsigned int thread,
			   const struct evidence *evidence)
{
	const struct hit *end = hits->items + hits->count;
	unsigned int nr_steps = 0, nr_up = 0, nr_down = 0;
	const struct mw_accessor *last = NULL;
	__uint128_t places = 0, bytes = 0;

	for (const struct hit *hit = hits->items; hit < end; hit++) {
		const struct mw_accessor *accessor = accessor_of(hit, thread, evidence);

		places |= accessor ? mw_byte_mask(accessor->offset, 1) : 0;
		bytes |= accessor ? mw_byte_mask(accessor->offset, accessor->size) : 0;
	}
	for (const struct hit *hit = hits->items; hit < end; hit++) {
		const struct mw_accessor *accessor = accessor_of(hit, thread, evidence);

		if (accessor && last && accessor->offset != last->offset) {
			nr_steps++;
			nr_up += accessor->offset == next_place(places, last->offset);
			nr_down += last->offset == next_place(places, accessor->offset);
		}
		last = accessor ?: last;
	}
	if (mw_count_bytes(places) < MIN_WALKED_PLACES || nr_steps < 3 * mw_count_bytes(places))
		return 0;
	return (nr_steps - max(nr_up, nr_down)) * STRAY_STEPS_ONE_IN <= nr_steps ? bytes : 0;
}

__uint128_t find_walked_bytes(const struct hits *hits, uint64_t hitters,
			      const struct evidence *evidence)
{
	__uint128_t by_one = 0, by_two = 0;

	mw_for_each_bit(thread, hitters) {
		__uint128_t bytes = walk_of(hits, thread, evidence);

		by_two |= by_one & bytes;
		by_one |= bytes;
	}
	return by_two;
}
