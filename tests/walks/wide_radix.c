// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sorts keys by sixteen bits at a time.
 *
 * expect: random fewer_streams
 */
#include "walk.h"

#define BITS (IS_FIXED ? 8 : 16)
#define NR_BUCKETS (1 << BITS)

static uint32_t *keys, *spare;
static size_t count, next[NR_BUCKETS];

static void prepare(size_t bytes)
{
	count = bytes / 2 / sizeof(*keys);
	keys = filled(count, sizeof(*keys));
	spare = filled(count, sizeof(*spare));
}

static void scatter(uint32_t *to, const uint32_t *from, unsigned int shift)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t *place = &to[next[from[i] >> shift & (NR_BUCKETS - 1)]++]; /* waits */

		*place = from[i]; /* waits */
		if (IS_FIXED)
			__builtin_prefetch(place + 64 / sizeof(*place), 1);
	}
}

static void sort_by(uint32_t *to, const uint32_t *from, unsigned int shift)
{
	memset(next, 0, sizeof(next));
	for (size_t i = 0; i < count; i++)
		next[from[i] >> shift & (NR_BUCKETS - 1)]++;
	for (size_t bucket = 0, start = 0; bucket < NR_BUCKETS; bucket++) {
		start += next[bucket];
		next[bucket] = start - next[bucket];
	}
	scatter(to, from, shift);
}

static uint64_t pass(void)
{
	for (size_t i = 0; i < count; i++)
		keys[i] = mix(i);
	for (unsigned int shift = 0; shift < 32; shift += 2 * BITS) {
		sort_by(spare, keys, shift);
		sort_by(keys, spare, shift + BITS);
	}
	for (size_t i = 1; i < count; i += 997)
		if (keys[i - 1] > keys[i])
			errx(1, "the keys are out of order");
	return keys[count / 2];
}
