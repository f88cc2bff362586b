/* SPDX-License-Identifier: GPL-2.0-only */
/* The second stage of the funnel: a few threads, sampled faster through events of their own. */
#ifndef MW_SOURCE_PERF_BOOST_H
#define MW_SOURCE_PERF_BOOST_H

#include "source/instruments.h"
#include "source/perf/ring.h"

struct mw_boost {
	pid_t tid;
	int fd;
	uint64_t period_ns;
	uint64_t begin;
	uint64_t end;
	struct mw_perf_ring perf;
};

/* @slow_period_ns is the mean period of the samples that go on meanwhile. */
struct mw_boosts {
	struct mw_ring_set *rings;
	uint64_t slow_period_ns;
	bool with_kernel;
	struct mw_boost items[MW_MAX_BOOSTS];
	unsigned int count;
};

int mw_boosts_add(struct mw_boosts *boosts, pid_t tid, uint64_t period_ns);
/* Stop, drain the rings, and then release: that unmaps them. */
void mw_boosts_stop(struct mw_boosts *boosts);
void mw_boosts_release(struct mw_boosts *boosts);

/* The time that a timer sample stands for. A boosted thread has two timers, so it is less. */
uint64_t mw_boosts_weigh(const struct mw_boosts *boosts, const struct mw_record *record);

#endif
