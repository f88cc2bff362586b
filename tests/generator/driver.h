/* SPDX-License-Identifier: GPL-2.0-only */
/* What a generated program and the driver that runs its threads expect of each other. */
#ifndef GENERATOR_DRIVER_H
#define GENERATOR_DRIVER_H

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "../workloads/harness.h"

/* More than a pair of lines, which some CPUs fetch together. */
#define FAR 256
/* Prefetchers run ahead within a page, so arrays that are walked are kept this far apart. */
#define PAGE 4096

#ifdef FIXED
#define APART __attribute__((aligned(FAR)))
#else
#define APART
#endif

/* The operations that a thread does between two looks at the clock. */
#define BATCH 1000
#define TABLE_WORDS 16384

/* Each thread has one on its own stack. */
struct worker {
	int id;
	uint64_t random;
	uint64_t value;
	double real;
	size_t position;
	pthread_mutex_t lock;
	uint32_t table[TABLE_WORDS];
};

/*
 * The batches run for the first @burst_seconds of each @period_seconds, or always if that is 0,
 * and only once @late_share of the run has passed. At other times, threads compute or sleep.
 */
struct schedule {
	int threads;
	bool pinned;
	double late_share;
	double burst_seconds;
	double period_seconds;
	bool sleeps;
};

/*
 * Prints each thread's batches and CPU seconds, and returns the exit status. With STEADY in the
 * environment, the batches run all the time.
 */
int drive(const struct schedule *schedule, void (*batch)(struct worker *self));

/* The memory is zeroed, and nothing else lies on its pages. */
void *alloc_pages(size_t size);

static inline __attribute__((always_inline)) uint32_t random_below(struct worker *self,
								   uint32_t limit)
{
	self->random = self->random * 6364136223846793005 + 1442695040888963407;
	return (self->random >> 32) * limit >> 32;
}

/* Keeps the compiler from merging the accesses of one operation with those of the next. */
static inline __attribute__((always_inline)) void end_operation(void)
{
	__asm__ volatile("" ::: "memory");
}

#endif
