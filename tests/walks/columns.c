// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sums a matrix by columns, though it is stored by rows.
 *
 * expect: strided interchange_loops
 */
#include "walk.h"

static size_t rows, columns;
static uint64_t *matrix;

static void prepare(size_t bytes)
{
	columns = side_of(bytes / sizeof(*matrix)) * 7 / 8 + 1;
	rows = bytes / sizeof(*matrix) / columns;
	matrix = filled(rows * columns, sizeof(*matrix));
}

static uint64_t pass(void)
{
	uint64_t sum = 0;

#ifdef FIXED
	for (size_t row = 0; row < rows; row++)
		for (size_t column = 0; column < columns; column++)
			sum += mix(matrix[row * columns + column]);
#else
	for (size_t column = 0; column < columns; column++)
		for (size_t row = 0; row < rows; row++)
			sum += mix(matrix[row * columns + column]); /* waits */
#endif
	return sum;
}
