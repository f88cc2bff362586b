// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sorts keys by fifteen bits at a time.
 *
 * expect: random buffer_writes
 */
#include <emmintrin.h>

#include "walk.h"

#define BITS 15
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

#ifdef FIXED
/* A bucket's first line may begin with another's keys, so the ends of all buckets are written last. */
static void scatter(uint32_t *to, const uint32_t *from, unsigned int shift)
{
	static __m128i lines[NR_BUCKETS][4] __attribute__((aligned(64)));
	static size_t first[NR_BUCKETS];

	memcpy(first, next, sizeof(first));
	for (size_t i = 0; i < count; i++) {
		size_t bucket = from[i] >> shift & (NR_BUCKETS - 1), at = next[bucket]++;

		memcpy((uint32_t *)lines[bucket] + at % PER_LINE, &from[i], sizeof(*from));
		if (at % PER_LINE == PER_LINE - 1)
			for (size_t part = 0; part < 4; part++)
				_mm_stream_si128((__m128i *)&to[at + 1 - PER_LINE] + part,
						 lines[bucket][part]);
	}
	_mm_sfence();
	for (size_t bucket = 0; bucket < NR_BUCKETS; bucket++)
		for (size_t at = next[bucket]; at > first[bucket] && at % PER_LINE; at--)
			memcpy(&to[at - 1], (uint32_t *)lines[bucket] + (at - 1) % PER_LINE,
			       sizeof(*to));
}
#else
static void scatter(uint32_t *to, const uint32_t *from, unsigned int shift)
{
	for (size_t i = 0; i < count; i++)
		to[next[from[i] >> shift & (NR_BUCKETS - 1)]++] = from[i]; /* waits */
}
#endif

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
