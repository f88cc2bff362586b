/* SPDX-License-Identifier: GPL-2.0-only */
/* Pinned threads that do something together, and the memory for it. */
#ifndef MW_MACHINE_CALIBRATION_TEAM_H
#define MW_MACHINE_CALIBRATION_TEAM_H

#include <pthread.h>

#include "base/vec.h"
#include "machine/topology.h"

struct mw_cpus {
	MW_DECLARE_VEC(unsigned int) list;
};

/* One CPU of each core that we may run on, in order. Free the list. */
void mw_cpus_init(struct mw_cpus *cpus, const struct mw_topology *topology);

bool mw_may_run_on(unsigned int cpu);
/* 0 or a negative errno. */
int mw_thread_start_on(pthread_t *thread, unsigned int cpu, void *(*run)(void *), void *argument);

struct mw_team {
	unsigned int size;
	void *context;
	/* The barrier's counters, each on a cache line of its own. */
	unsigned int __attribute__((aligned(128))) nr_waiting;
	unsigned int __attribute__((aligned(128))) nr_meetings;
};

/* Runs @work on each of @count different @cpus, and waits for all. 0 or a negative errno. */
int mw_team_run(const unsigned int *cpus, unsigned int count,
		void (*work)(struct mw_team *team, unsigned int member), void *context);
/* A barrier: spins until all members have reached it. */
void mw_team_meet(struct mw_team *team);

/* Untouched memory, in huge pages if possible, that the first writer's node will hold. Or NULL. */
char *mw_buffer_new(size_t size);
void mw_buffer_free(char *buffer, size_t size);
/* How much memory we can take without pushing other programs out. */
uint64_t mw_spare_memory(void);
/* The size of the last-level caches that @nr_cores neighbours have between them. */
uint64_t mw_cache_of_cores(const struct mw_topology *topology, unsigned int nr_cores);

/* The page faults that the calling thread has had without reading a disk. */
uint64_t mw_thread_faults(void);
/* Puts @items in an order that no prefetcher foresees; it is the same each time. */
void mw_shuffle(size_t *items, size_t count);

/* Above this spread, the user is warned that the machine is noisy. */
#define MW_NOISY_SPREAD 0.15

/* Repeated measurements of one thing. */
struct mw_trials {
	double values[32];
	unsigned int count;
};

/* For qsort() on doubles. */
int mw_lowest_first(const void *left, const void *right);
/* Sorts @trials, and returns the quantile @rank: 0 is the lowest, and 1 the highest. */
double mw_trials_rank(struct mw_trials *trials, double rank);
/* The range of the middle half, as a share of the median. */
double mw_trials_spread(struct mw_trials *trials);

static inline void mw_trials_add(struct mw_trials *trials, double value)
{
	if (trials->count < ARRAY_SIZE(trials->values))
		trials->values[trials->count++] = value;
}

#endif
