// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sorts keys by eleven bits at a time.
 *
 * expect: random prefetch
 */
#include "walk.h"

#define BITS 11
#define NR_BUCKETS (1 << BITS)
#define PER_LINE (64 / sizeof(uint32_t))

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
			__builtin_prefetch(place + PER_LINE, 1);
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
		keys[i] = mix(i) & (NR_BUCKETS * NR_BUCKETS - 1);
	sort_by(spare, keys, 0);
	sort_by(keys, spare, BITS);
	for (size_t i = 1; i < count; i += 997)
		if (keys[i - 1] > keys[i])
			errx(1, "the keys are out of order");
	return keys[count / 2];
}
