/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A timer that follows a thread is set each time the thread gets a CPU, and in a server that can cost
 * many times what its samples do. So the switches are counted, and the timer runs only as much of the
 * time as the budget allows.
 */
#ifndef MW_ENGINE_PACING_H
#define MW_ENGINE_PACING_H

#include "source/live/live.h"
#include "source/perf/costs.h"

/* A busy thread whose context switches are being counted, and its counts when it was chosen. */
struct mw_surveyed_thread {
	pid_t pid;
	pid_t tid;
	struct mw_task_schedule schedule;
};

/**
 * struct mw_pacing - of the slow timer, in a target that switches threads often
 * @has_timers: the transport's timers follow the threads, so there is something to switch off
 * @switches_per_ns: of the target's CPU time
 * @duty: the share of the time for which the timers are to run
 * @unsampled_ns: how long a busy thread may then go without a sample, beyond the usual
 * @busy_cpus: the target's, between the last survey and the one before, when it had used @target_ns
 * @weight: how many periods a slow sample stands for from @run_from, as planned until @run_until
 * @paused_at: or 0 while the timers run
 * @switch_at: when they are next to be switched, or 0; that last took @switching_ns
 * @unsure: a thread that was born as they were switched on for good may have missed it
 * @may_pause: births and exits are reported without the timers; @error if that could not be arranged
 */
struct mw_pacing {
	struct mw_live *live;
	struct mw_switch_costs costs;
	struct mw_surveyed_thread surveyed[8];
	uint64_t surveyed_at;
	uint64_t target_ns;
	bool has_timers;
	double busy_cpus;
	double switches_per_ns;
	double duty;
	uint64_t unsampled_ns;
	double weight;
	uint64_t run_from;
	uint64_t run_until;
	uint64_t paused_at;
	uint64_t switch_at;
	uint64_t switching_ns;
	bool unsure;
	bool may_pause;
	int error;
};

void mw_pacing_init(struct mw_pacing *pacing, struct mw_live *live, struct mw_switch_costs costs);
/* Returns the CPU time that it took, which it has paid for. */
uint64_t mw_pacing_step(struct mw_pacing *pacing, uint64_t now);
/* How many periods the timer sample @record stands for. */
double mw_pacing_weight(const struct mw_pacing *pacing, const struct mw_record *record);
/* The share of its time that context switches cost a thread that is watched closely. */
double mw_pacing_switch_share(const struct mw_pacing *pacing);
void mw_pacing_health(const struct mw_pacing *pacing, struct mw_health *health);

#endif
