// SPDX-License-Identifier: GPL-2.0-only
/*
 * A timer that follows a thread is set each time the thread gets a CPU, and in a server that can cost
 * many times what its samples do. So the switches are counted, and the timer runs only as much of the
 * time as the budget allows.
 */
#include <string.h>

#include "base/clock.h"
#include "engine/state.h"

#define SURVEY_NS (500 * NSEC_PER_MSEC)
#define MIN_SURVEYED_NS NSEC_PER_MSEC
/* Short enough that a busy thread never looks idle to the detector. */
#define CYCLE_NS (250.0 * NSEC_PER_MSEC)
/* Of the budget, for switching the timers of many threads on and off. */
#define SWITCHING_PART 0.1

void engine_start_pacing(struct mw_engine *engine)
{
	engine->pacing = (struct pacing){ mw_measure_switch_costs(), .duty = 1, .weight = 1 };
}

static void count_switches(struct pacing *pacing)
{
	uint64_t cpu_ns = 0, nr_runs = 0;

	for (size_t i = 0; i < ARRAY_SIZE(pacing->witnesses); i++) {
		const struct witness *witness = &pacing->witnesses[i];
		struct mw_task_schedule now;

		if (!witness->tid || mw_procfs_schedule(witness->pid, witness->tid, &now))
			continue;
		cpu_ns += mw_since(now.cpu_ns, witness->schedule.cpu_ns);
		nr_runs += mw_since(now.nr_runs, witness->schedule.nr_runs);
	}
	if (cpu_ns >= MIN_SURVEYED_NS)
		pacing->switches_per_ns = (double)nr_runs / (double)cpu_ns;
}

/* Those that were sampled last, and so most likely the busy ones. */
static void choose_witnesses(struct mw_engine *engine)
{
	struct witness *witnesses = engine->pacing.witnesses;
	uint64_t active_at[ARRAY_SIZE(engine->pacing.witnesses)] = {};
	const struct mw_thread *thread;

	memset(witnesses, 0, sizeof(engine->pacing.witnesses));
	mw_table_for_each(thread, &engine->model.threads) {
		size_t idlest = 0;

		for (size_t i = 1; i < ARRAY_SIZE(active_at); i++)
			idlest = active_at[i] < active_at[idlest] ? i : idlest;
		if (!thread->sp || thread->active_at <= active_at[idlest])
			continue;
		active_at[idlest] = thread->active_at;
		witnesses[idlest] = (struct witness){ thread->process->pid, thread->tid };
	}
	for (struct witness *each = witnesses; each < witnesses + ARRAY_SIZE(active_at); each++)
		if (each->tid && mw_procfs_schedule(each->pid, each->tid, &each->schedule))
			each->tid = 0;
}

static void choose_duty(struct mw_engine *engine)
{
	struct mw_budget *budget = &engine->budget;
	struct pacing *pacing = &engine->pacing;
	double following = pacing->switches_per_ns * (double)pacing->costs.events_ns, timer = 0;
	/* The module's timers stay with their CPUs. And the first look is always a close one. */
	bool through_perf = engine->transport == MW_TRANSPORT_PERF;
	bool wanted =
		through_perf && budget->target_ns >= budget->burst_target_ns && !pacing->error;

	if (through_perf)
		timer = pacing->switches_per_ns *
			mw_timer_switch_cost(&pacing->costs, budget->period_ns);
	pacing->duty = mw_budget_pace(budget, following, timer, wanted);
	if (pacing->duty == 1 || pacing->may_pause)
		return;
	pacing->error = engine_track_apart(engine);
	pacing->may_pause = !pacing->error;
	pacing->duty = mw_budget_pace(budget, following, timer, pacing->may_pause);
}

/* At random, so as not to fall in step with the program. */
static double cycle_ns(const struct mw_engine *engine)
{
	double affordable_ns =
		2.0 * (double)engine->pacing.switching_ns / (SWITCHING_PART * engine->budget.share);

	return (double)mw_randomise_period((uint64_t)max(CYCLE_NS, affordable_ns));
}

static void switch_timers(struct mw_engine *engine)
{
	uint64_t start_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID), now = mw_now();
	struct pacing *pacing = &engine->pacing;
	double cycle = cycle_ns(engine), run_ns = pacing->duty * cycle;

	pacing->paused = !pacing->paused;
	mw_follower_switch_timers(&engine->follower, !pacing->paused);
	pacing->switching_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	if (pacing->paused) {
		pacing->late_ns = pacing->switch_at ? mw_since(now, pacing->switch_at) : 0;
		pacing->switch_at = now + (uint64_t)(cycle - run_ns);
	} else if (pacing->duty < 1) {
		/* The samples of this run stand for the pause before it as well. */
		pacing->weight = 1 + (double)(now - pacing->switched_at) /
					     (run_ns + (double)pacing->late_ns);
		pacing->switch_at = now + (uint64_t)run_ns;
	} else {
		pacing->switch_at = 0;
	}
	pacing->switched_at = now;
}

void engine_pace(struct mw_engine *engine, uint64_t now)
{
	struct pacing *pacing = &engine->pacing;

	/* A scan's events stay with their CPUs. */
	if (engine->options.scanning)
		return;
	if (now >= pacing->survey_at) {
		count_switches(pacing);
		choose_witnesses(engine);
		choose_duty(engine);
		pacing->survey_at = now + SURVEY_NS;
	}
	if (now >= pacing->switch_at && (pacing->paused || pacing->duty < 1))
		switch_timers(engine);
	else if (now >= pacing->switch_at)
		pacing->switch_at = 0;
	if (!pacing->switch_at)
		pacing->weight = 1;
	engine->boosts.slow_period_ns =
		(uint64_t)(pacing->weight * (double)engine->budget.period_ns);
}

uint64_t engine_switch_cost(const struct mw_engine *engine, uint64_t duration_ns)
{
	const struct pacing *pacing = &engine->pacing;

	return (uint64_t)(pacing->switches_per_ns * (double)duration_ns *
			  (double)pacing->costs.timer_ns);
}

void engine_warn_of_switches(const struct mw_engine *engine, struct mw_summary *summary)
{
	const struct mw_budget *budget = &engine->budget;
	const struct pacing *pacing = &engine->pacing;
	double rate = pacing->switches_per_ns * NSEC_PER_SEC;

	if (pacing->error)
		mw_summary_warn(
			summary,
			"the target switches threads %.0f times a CPU-second, and sampling could not be cut back to fit the budget: %s; raise ulimit -n",
			rate, strerror(-pacing->error));
	else if (pacing->duty < 1 && budget->running_share > budget->share)
		mw_summary_warn(
			summary,
			"the target switches threads %.0f times a CPU-second, so following it costs up to %.1f%% whatever the budget; memwatchd's scan does not",
			rate, 100 * budget->running_share);
}
