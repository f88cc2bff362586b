/* SPDX-License-Identifier: GPL-2.0-only */
/* For programs that do a set amount of work, so that their time and their output can be compared. */
#ifndef TARGETS_FIXED_WORK_H
#define TARGETS_FIXED_WORK_H

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "../workloads/harness.h"

/* Reads "MILLIONS", the number of steps for each worker. */
static inline uint64_t steps_from(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: %s MILLIONS", argv[0]);
	harness_init(1, argv);
	return (uint64_t)(strtod(argv[1], NULL) * 1e6);
}

/* Returns when the workers do. The rate goes to standard error, since it varies. */
static inline void run_to_the_end(uint64_t (*worker)(int id))
{
	double start = now();
	uint64_t steps = run_round(WORKERS, worker, 0);

	fprintf(stderr, "rate %.0f\n", (double)steps / (now() - start));
}

#endif
