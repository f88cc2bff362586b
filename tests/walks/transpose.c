// SPDX-License-Identifier: GPL-2.0-only
/*
 * Transposes a matrix whose side is a power of two.
 *
 * expect: strided pad_stride
 */
#include "walk.h"

static size_t side, pitch;
static double *from, *to;

static void prepare(size_t bytes)
{
	side = side_of(bytes / 2 / sizeof(*from));
	pitch = side + (IS_FIXED ? 64 / sizeof(*from) : 0);
	from = filled(side * pitch, sizeof(*from));
	to = filled(side * pitch, sizeof(*to));
}

static uint64_t pass(void)
{
	for (size_t row = 0; row < side; row++)
		for (size_t column = 0; column < side; column++)
			to[row * pitch + column] = from[column * pitch + row]; /* waits */
	return to[1] > 0;
}
