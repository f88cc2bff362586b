// SPDX-License-Identifier: GPL-2.0-only
/*
 * Measures distances to points that were shuffled by their pointers, as Helm found in PARSEC's streamcluster.
 *
 * expect: runs reorder_data
 */
#include "walk.h"

struct point {
	float *coordinates;
	float weight;
};

static struct point *points;
static size_t count, dimensions;

static void prepare(size_t bytes)
{
	uint32_t *order;
	float *block;

	dimensions = 32;
	count = bytes / dimensions / sizeof(*block);
	block = filled(count * dimensions, sizeof(*block));
	points = filled(count, sizeof(*points));
	order = shuffled(count);
	for (size_t i = 0; i < count; i++)
		points[i] = (struct point){ block + (IS_FIXED ? i : order[i]) * dimensions, 1 };
	free(order);
}

static uint64_t pass(void)
{
	const float *centre = points[0].coordinates;
	uint64_t nr_near = 0;

	for (size_t i = 0; i < count; i++) {
		float distance = 0;

		for (size_t k = 0; k < dimensions; k++) {
			float difference = points[i].coordinates[k] - centre[k]; /* waits */

			distance += difference * difference;
		}
		nr_near += distance * points[i].weight < 1;
	}
	return nr_near;
}
