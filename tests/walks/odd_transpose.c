// SPDX-License-Identifier: GPL-2.0-only
/*
 * Transposes a matrix of an odd size, and stores by columns.
 *
 * expect: strided block_loops
 */
#include "walk.h"

static size_t side;
static float *from, *to;

static void prepare(size_t bytes)
{
	while ((side + 1) * (side + 1) * 2 * sizeof(*from) <= bytes * 15 / 16)
		side++;
	side |= 1;
	from = filled(side * side, sizeof(*from));
	to = filled(side * side, sizeof(*to));
}

static uint64_t pass(void)
{
#ifdef FIXED
	const size_t tile = 32;

	for (size_t top = 0; top < side; top += tile) {
		for (size_t left = 0; left < side; left += tile) {
			size_t bottom = top + tile < side ? top + tile : side;
			size_t right = left + tile < side ? left + tile : side;

			for (size_t x = left; x < right; x++)
				for (size_t y = top; y < bottom; y++)
					to[x * side + y] = from[y * side + x];
		}
	}
#else
	for (size_t y = 0; y < side; y++)
		for (size_t x = 0; x < side; x++)
			to[x * side + y] = from[y * side + x]; /* waits */
#endif
	return to[1] > 0;
}
