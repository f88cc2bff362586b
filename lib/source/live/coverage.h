/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How much of the time the hardware's sampling events have had a counter. Where counters are short the
 * kernel lets events take turns, or gives some none, and their samples say nothing of it.
 */
#ifndef MW_SOURCE_LIVE_COVERAGE_H
#define MW_SOURCE_LIVE_COVERAGE_H

#include "machine/counters/perf.h"
#include "source/source.h"

/**
 * struct mw_event_coverage - of one event on one CPU
 * @pending: its times since the last interval that was long enough to judge
 * @owed_ns: the target's time without a counter that later samples have yet to stand for
 * @extra: a sample stands for its period, and this much of it again
 * @is_judged: there has been such an interval
 */
struct mw_event_coverage {
	struct mw_perf_times pending;
	uint64_t owed_ns;
	double extra;
	bool is_judged;
};

/**
 * struct mw_cpu_coverage - all zeroes is a CPU whose events have their counters
 * @read_at: when its events' times were last read, which is not to be done again before @due_at
 * @unread_ns: what the timer has sampled since, of which the next reading will tell
 * @starved_roles: a bit for each event that has no counter
 */
struct mw_cpu_coverage {
	uint64_t read_at;
	uint64_t due_at;
	uint64_t unread_ns;
	unsigned int starved_roles;
	struct mw_event_coverage events[MW_NR_EVENT_ROLES];
};

/* The time that the timer has sampled, and for each role the part of it without a counter. */
struct mw_starvation {
	uint64_t sampled_ns;
	uint64_t starved_ns[MW_NR_EVENT_ROLES];
};

/* Takes the @times of each role since the last call. */
void mw_coverage_update(struct mw_cpu_coverage *cpu,
			const struct mw_perf_times times[MW_NR_EVENT_ROLES]);
/* Makes a hardware sample stand for the time without a counter too, and marks the roles that have none. */
void mw_coverage_correct(const struct mw_cpu_coverage *cpu, struct mw_sample *sample);
/* How long to wait for the next reading. A scale that rests on a short first interval is soon replaced. */
uint64_t mw_coverage_rest(const struct mw_cpu_coverage *cpu, uint64_t wanted_ns);

/* For time that the timer has sampled before the last reading. */
void mw_starvation_add(struct mw_starvation *starvation, struct mw_cpu_coverage *cpu,
		       uint64_t period_ns);
/* Warns of each event that has missed some of the time. One that has missed much leaves a gap. */
void mw_starvation_health(const struct mw_starvation *starvation, struct mw_health *health);

#endif
