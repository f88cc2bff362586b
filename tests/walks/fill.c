// SPDX-License-Identifier: GPL-2.0-only
/*
 * Scales one array into another, which it never reads.
 *
 * expect: sequential streaming_stores
 */
#include <emmintrin.h>

#include "walk.h"

static double *from, *to;
static size_t count;

static void prepare(size_t bytes)
{
	count = bytes / 2 / sizeof(*from);
	from = filled(count, sizeof(*from));
	to = filled(count, sizeof(*to));
}

static uint64_t pass(void)
{
	const double *in = from, *end = from + count;

	for (double *out = to; in < end; in += 2, out += 2) {
		__m128d value = _mm_load_pd(in); /* waits */

		if (IS_FIXED)
			_mm_stream_pd(out, value + value);
		else
			_mm_store_pd(out, value + value); /* waits */
	}
	_mm_sfence();
	return to[0] > 0;
}
