// SPDX-License-Identifier: GPL-2.0-only
/*
 * Linear regression as Phoenix has it: each thread sums into its own 64-byte job, and the array of
 * jobs is from calloc(), which aligns to 16 bytes. The twin aligns it to a line.
 */
#include <inttypes.h>
#include <stdio.h>

#include "fixed_work.h"

#define POINTS 8192

struct point {
	uint8_t x, y;
};

struct job {
	uint64_t id;
	const struct point *points;
	uint64_t point_count;
	uint64_t sum_x, sum_y, sum_xx, sum_yy, sum_xy;
};

static struct point points[POINTS];
static volatile struct job *jobs;
static uint64_t steps;

static uint64_t worker(int id)
{
	volatile struct job *job = &jobs[id];

	for (uint64_t done = 0; done < steps; done += POINTS) {
		for (uint64_t i = 0; i < job->point_count; i++) {
			const struct point *point = &job->points[i];
			uint64_t x = point->x, y = point->y;

			job->sum_x += x;
			job->sum_y += y;
			job->sum_xx += x * x;
			job->sum_yy += y * y;
			job->sum_xy += x * y;
		}
	}
	return steps;
}

/* Where an array starts is luck, so it tries a few times for the bad case. */
static void allocate_jobs(void)
{
	static volatile int tries = 8;

	do {
		if (IS_FIXED)
			jobs = alloc_lines(WORKERS * sizeof(*jobs));
		else
			jobs = calloc(WORKERS, sizeof(*jobs)); /* allocates */
		if (!jobs)
			err(1, "calloc");
	} while ((uintptr_t)jobs % CACHE_LINE != CACHE_LINE / 2 && --tries);
}

int main(int argc, char **argv)
{
	steps = steps_from(argc, argv);
	for (int i = 0; i < POINTS; i++)
		points[i] = (struct point){ .x = i % 100, .y = i % 100 * 2 + i % 3 };
	allocate_jobs();
	for (int id = 0; id < WORKERS; id++) {
		jobs[id].points = points;
		jobs[id].point_count = POINTS;
	}
	run_to_the_end(worker);
	for (int id = 0; id < WORKERS; id++)
		printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
		       jobs[id].sum_x, jobs[id].sum_y, jobs[id].sum_xx, jobs[id].sum_yy,
		       jobs[id].sum_xy);
	return 0;
}
