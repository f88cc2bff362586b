// SPDX-License-Identifier: GPL-2.0-only
/*
 * Scales one array into another, which it never reads.
 *
 * expect: sequential streaming_stores
 */
#include <emmintrin.h>

#include "walk.h"

static __m128d *from;
static __m128d *to;
static size_t count;

static void prepare(size_t bytes)
{
	count = bytes / 2 / sizeof(*from);
	from = filled(count, sizeof(*from));
	to = filled(count, sizeof(*to));
}

static uint64_t pass(void)
{
	const __m128d *in = from, *end = from + count;

	for (__m128d *out = to; in < end; in++, out++) {
		__m128d value = *in + *in; /* waits */

		if (IS_FIXED)
			_mm_stream_pd((double *)out, value);
		else
			*out = value; /* waits */
	}
	_mm_sfence();
	return to[0][0] > 0;
}
