/* SPDX-License-Identifier: GPL-2.0-only */
/* The timer sampler over the perf ring: the first two stages of the funnel. */
#ifndef MW_SOURCE_TIMER_H
#define MW_SOURCE_TIMER_H

#include "machine/topology.h"
#include "source/perf_ring.h"

#define MW_MAX_BOOSTS 16

/* A thread that is sampled faster, through an event of its own, between two times. */
struct mw_boost {
	pid_t tid;
	int fd;
	uint64_t period_ns;
	uint64_t begin;
	uint64_t end;
	struct mw_ring ring;
};

/**
 * struct mw_timer - the events that sample the followed threads
 * @period_ns: the mean of the slow events' periods
 * @cpu_rings: by CPU number; every slow event writes to its CPU's
 * @cpu_fds: the event that owns each of those
 */
struct mw_timer {
	struct mw_ring_set *rings;
	const struct mw_topology *topology;
	uint64_t period_ns;
	struct mw_ring *cpu_rings;
	int *cpu_fds;
	MW_DECLARE_VEC(int) fds;
	struct mw_boost boosts[MW_MAX_BOOSTS];
	unsigned int nr_boosts;
};

void mw_timer_init(struct mw_timer *timer, struct mw_ring_set *rings,
		   const struct mw_topology *topology, uint64_t period_ns);
void mw_timer_uninit(struct mw_timer *timer);

/*
 * Samples @tid, and all threads and processes that it goes on to start, and reports their mappings.
 * With @from_exec, nothing happens until its next exec. On failure nothing of @tid is left open;
 * -ENOBUFS means that no ring could be locked in memory.
 */
int mw_timer_follow(struct mw_timer *timer, pid_t tid, bool from_exec);

int mw_timer_boost(struct mw_timer *timer, pid_t tid, uint64_t period_ns);
/* Drain the rings between these two. */
void mw_timer_stop_boosts(struct mw_timer *timer);
void mw_timer_release_boosts(struct mw_timer *timer);

/* The time that a sample stands for, which is less than its event's period while two events run. */
uint64_t mw_timer_weight(const struct mw_timer *timer, const struct mw_record *sample);

#endif
