// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/clock.h"
#include "engine/pacing.h"

#define SURVEY_NS (500 * NSEC_PER_MSEC)
#define FIRST_SURVEYS_NS (100 * NSEC_PER_MSEC)
/* The timers run in full at first, for a quick verdict, unless that has cost this many full buckets. */
#define FIRST_LOOK_BURSTS 5
#define MIN_SURVEYED_NS NSEC_PER_MSEC
#define MIN_CYCLE_NS (250.0 * NSEC_PER_MSEC)
#define MAX_CYCLE_NS (2.0 * NSEC_PER_SEC)
/* A thread that misses so many samples has gone idle. */
#define IDLE_SAMPLES 10
/* Of the budget, for switching the timers of many threads on and off. */
#define SWITCHING_PART 0.1

void mw_pacing_init(struct mw_pacing *pacing, struct mw_live *live, struct mw_switch_costs costs)
{
	*pacing = (struct mw_pacing){ live, costs, .duty = 1 };
}

static void count_switches(struct mw_pacing *pacing)
{
	uint64_t cpu_ns = 0, nr_runs = 0;

	for (size_t i = 0; i < ARRAY_SIZE(pacing->surveyed); i++) {
		const struct mw_surveyed_thread *thread = &pacing->surveyed[i];
		struct mw_task_schedule now;

		if (!thread->tid || mw_procfs_schedule(thread->pid, thread->tid, &now))
			continue;
		cpu_ns += mw_since(now.cpu_ns, thread->schedule.cpu_ns);
		nr_runs += mw_since(now.nr_runs, thread->schedule.nr_runs);
	}
	if (cpu_ns >= MIN_SURVEYED_NS)
		pacing->switches_per_ns = (double)nr_runs / (double)cpu_ns;
	else
		pacing->switches_per_ns /= 2;
}

/* Those that were sampled last, and so most likely the busy ones. */
static void choose_threads(struct mw_pacing *pacing)
{
	struct mw_surveyed_thread *surveyed = pacing->surveyed;
	uint64_t active_at[ARRAY_SIZE(pacing->surveyed)] = {};
	const struct mw_thread *thread;

	memset(surveyed, 0, sizeof(pacing->surveyed));
	mw_table_for_each(thread, &pacing->live->feed.source.model.threads) {
		size_t idlest = 0;

		for (size_t i = 1; i < ARRAY_SIZE(active_at); i++)
			idlest = active_at[i] < active_at[idlest] ? i : idlest;
		if (!thread->sp || thread->active_at <= active_at[idlest])
			continue;
		active_at[idlest] = thread->active_at;
		surveyed[idlest] = (struct mw_surveyed_thread){ thread->process->pid, thread->tid };
	}
	for (struct mw_surveyed_thread *each = surveyed; each < surveyed + ARRAY_SIZE(active_at);
	     each++)
		if (each->tid && mw_procfs_schedule(each->pid, each->tid, &each->schedule))
			each->tid = 0;
}

static bool first_look_is_over(const struct mw_budget *budget)
{
	return budget->target_ns >= budget->burst_target_ns ||
	       budget->spent_ns >= FIRST_LOOK_BURSTS * mw_budget_burst(budget);
}

static void choose_duty(struct mw_pacing *pacing)
{
	struct mw_budget *budget = pacing->live->feed.budget;
	double following = pacing->switches_per_ns * (double)pacing->costs.events_ns, timer = 0;
	bool wanted = pacing->has_timers && first_look_is_over(budget) && !pacing->error;

	if (pacing->has_timers)
		timer = pacing->switches_per_ns *
			mw_timer_switch_cost(&pacing->costs, budget->period_ns);
	pacing->duty = mw_budget_pace(budget, following, timer, wanted);
	if (pacing->duty == 1 || pacing->may_pause)
		return;
	pacing->error = pacing->live->scope->ops->track_apart(pacing->live->scope);
	pacing->may_pause = !pacing->error;
	pacing->duty = mw_budget_pace(budget, following, timer, pacing->may_pause);
}

static double cycle_ns(const struct mw_pacing *pacing)
{
	double allowed =
		SWITCHING_PART * pacing->live->feed.budget->share * max(pacing->busy_cpus, 1);
	double affordable_ns = 2 * (double)pacing->switching_ns / allowed;

	return min(max(affordable_ns, MIN_CYCLE_NS), MAX_CYCLE_NS);
}

static void survey(struct mw_pacing *pacing, uint64_t now)
{

	pacing->busy_cpus = (double)(pacing->live->feed.budget->target_ns - pacing->target_ns) /
			    (double)(now - pacing->surveyed_at);
	pacing->target_ns = pacing->live->feed.budget->target_ns;
	pacing->surveyed_at = now;
	count_switches(pacing);
	choose_threads(pacing);
	pacing->has_timers = pacing->live->sampling.transport->timers_follow_threads;
	choose_duty(pacing);

	pacing->unsampled_ns =
		pacing->duty < 1 ?
			(uint64_t)(cycle_ns(pacing) +
				   IDLE_SAMPLES * (double)pacing->live->feed.budget->period_ns /
					   pacing->duty) :
			0;
	if (pacing->unsure && !pacing->paused_at)
		mw_follower_switch_timers(&pacing->live->sampling.follower, true);
	pacing->unsure = false;
}

static void switch_timers(struct mw_pacing *pacing)
{
	uint64_t start_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID), now = mw_now();
	/* At random, so as not to fall in step with the program. */
	uint64_t cycle = mw_randomise_period((uint64_t)cycle_ns(pacing));
	uint64_t run_ns = (uint64_t)(pacing->duty * (double)cycle);

	mw_follower_switch_timers(&pacing->live->sampling.follower, pacing->paused_at);
	pacing->switching_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	if (!pacing->paused_at) {
		pacing->paused_at = now;
		pacing->switch_at = now + cycle - run_ns;
		return;
	}
	/* This run stands for the pause before it as well, from when all the timers are on. */
	pacing->run_from = mw_now();
	pacing->run_until = pacing->switch_at = pacing->run_from + run_ns;
	pacing->weight = 1 + (double)(now - pacing->paused_at) / (double)run_ns;
	pacing->paused_at = 0;
}

uint64_t mw_pacing_step(struct mw_pacing *pacing, uint64_t now)
{
	bool is_young = now - pacing->live->started_at < NSEC_PER_SEC;
	bool survey_is_due = now - pacing->surveyed_at >= (is_young ? FIRST_SURVEYS_NS : SURVEY_NS);
	uint64_t own_ns;

	/* A scan's events stay with their CPUs. */
	if (pacing->live->scope->ops->whole_cpus ||
	    (!survey_is_due && (!pacing->switch_at || now < pacing->switch_at)))
		return 0;
	own_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	if (survey_is_due)
		survey(pacing, now);
	if (pacing->duty < 1 ? now >= pacing->switch_at : pacing->paused_at) {
		switch_timers(pacing);
	} else if (pacing->duty == 1 && pacing->switch_at && now >= pacing->switch_at) {
		pacing->switch_at = 0;
		pacing->unsure = true;
	}

	own_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - own_ns;
	mw_budget_spend_upkeep(pacing->live->feed.budget, own_ns);
	return own_ns;
}

/* If the timers are stopped late, the samples beyond the plan stand for themselves alone. */
double mw_pacing_weight(const struct mw_pacing *pacing, const struct mw_record *record)
{
	bool is_slow = !record->sample.stack;

	return is_slow && record->time >= pacing->run_from && record->time < pacing->run_until ?
		       pacing->weight :
		       1;
}

double mw_pacing_switch_share(const struct mw_pacing *pacing)
{
	return pacing->switches_per_ns * (double)pacing->costs.timer_ns;
}

void mw_pacing_health(const struct mw_pacing *pacing, struct mw_health *health)
{
	const struct mw_budget *budget = pacing->live->feed.budget;
	double rate = pacing->switches_per_ns * NSEC_PER_SEC;
	struct mw_error why;

	health->duty = pacing->duty;
	if (pacing->error) {
		mw_perf_fail(&why, pacing->error, true);
		mw_health_warn(
			health,
			"the target switches threads %.0f times a CPU-second, and sampling could not be cut back to fit the budget: %s",
			rate, why.text);
	} else if (budget->running_share > budget->share &&
		   (pacing->duty < 1 || !pacing->has_timers)) {
		mw_health_warn(
			health,
			"the target switches threads %.0f times a CPU-second, so following it costs up to %.1f%% even with a lower --budget; memwatchd's scan samples each CPU instead, and has no such cost",
			rate, 100 * budget->running_share);
	}
}
