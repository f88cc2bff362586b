/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An event on a thread costs something each time the thread gets a CPU, and in a server that can be many
 * times what its samples do. So the switches are counted, and where the samples come from such events, they
 * are open only for short looks.
 */
#ifndef MW_ENGINE_PACING_H
#define MW_ENGINE_PACING_H

#include "engine/aftermath.h"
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
 * @idle_at: when a survey last found no busy thread
 * @switches_per_ns: of the target's CPU time
 * @duty: the share of the time for which the events are to be open
 * @period_ns: of their timers
 * @unsampled_ns: how long a busy thread may then go without a sample, beyond the usual
 * @busy_cpus: the target's, between the last survey and the one before, when it had used @target_ns
 * @weight: how many periods a slow sample stands for from @look_from, as planned until @look_until
 * @switch_at: when the events are next to be opened or closed, or 0
 * @nr_looks: since the events were first closed
 * @opening_ns: with @closing_ns, what that last took
 * @lacks_descriptors: to open them again, so they stay open
 */
struct mw_pacing {
	struct mw_live *live;
	struct mw_switch_costs costs;
	struct mw_aftermath aftermath;
	struct mw_surveyed_thread surveyed[8];
	uint64_t surveyed_at;
	uint64_t idle_at;
	uint64_t target_ns;
	double busy_cpus;
	double switches_per_ns;
	double duty;
	uint64_t period_ns;
	uint64_t unsampled_ns;
	double weight;
	uint64_t look_from;
	uint64_t look_until;
	uint64_t switch_at;
	unsigned int nr_looks;
	uint64_t opening_ns;
	uint64_t closing_ns;
	bool lacks_descriptors;
};

void mw_pacing_init(struct mw_pacing *pacing, struct mw_live *live, struct mw_switch_costs costs);
/* Returns the CPU time that it took, which it has paid for. */
uint64_t mw_pacing_step(struct mw_pacing *pacing, uint64_t now);
/* A window or a boost has begun. */
void mw_pacing_note_events(struct mw_pacing *pacing);
/* Whether only those that cannot wait may begin. */
bool mw_pacing_rests(struct mw_pacing *pacing, uint64_t now);
/* How many periods the sample @record stands for. */
double mw_pacing_weight(const struct mw_pacing *pacing, const struct mw_record *record);
/* The share of its time that context switches cost a thread that is watched closely. */
double mw_pacing_switch_share(const struct mw_pacing *pacing);
void mw_pacing_health(const struct mw_pacing *pacing, struct mw_health *health);

#endif
