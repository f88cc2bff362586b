// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "engine/pacing.h"

#define SURVEY_NS (2 * NSEC_PER_SEC)
/* While the events are on the threads, a change in the switches can break the budget. */
#define WARY_SURVEY_NS (500 * NSEC_PER_MSEC)
#define MIN_SURVEY_NS (10 * NSEC_PER_MSEC)
#define MIN_SURVEYED_NS NSEC_PER_MSEC
#define MIN_CYCLE_NS (250.0 * NSEC_PER_MSEC)
#define MAX_CYCLE_NS (30.0 * NSEC_PER_SEC)
/* Each look starts its timers afresh, so it must be long enough for many periods. */
#define MIN_LOOK_NS (5.0 * NSEC_PER_MSEC)
#define MIN_LOOK_PERIOD_NS (100.0 * NSEC_PER_USEC)
/* A thread that misses so many samples has gone idle. */
#define IDLE_SAMPLES 10
/* Of the budget, for opening and closing the events. */
#define OPENING_PART 0.2
/* Of a switch's cost with an event, what was measured to be left after the event had been closed. */
#define AFTERMATH_PART 0.16
/* For so long after a look, windows add little to its aftermath. */
#define WINDOWS_AFTER_LOOK_NS (500 * NSEC_PER_MSEC)

void mw_pacing_init(struct mw_pacing *pacing, struct mw_live *live, struct mw_switch_costs costs)
{
	*pacing = (struct mw_pacing){ live, costs, .duty = 1,
				      .period_ns = live->feed.budget->period_ns };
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

/* Those that were sampled last, and so most likely the busy ones. False if there are none. */
static bool choose_threads(struct mw_pacing *pacing, uint64_t now)
{
	struct mw_surveyed_thread *surveyed = pacing->surveyed;
	uint64_t active_at[ARRAY_SIZE(pacing->surveyed)] = {};
	const struct mw_thread *thread;

	memset(surveyed, 0, sizeof(pacing->surveyed));
	mw_table_for_each(thread, &pacing->live->feed.source.model.threads) {
		size_t idlest = 0;

		for (size_t i = 1; i < ARRAY_SIZE(active_at); i++)
			idlest = active_at[i] < active_at[idlest] ? i : idlest;
		if (!thread->sp || thread->active_at <= active_at[idlest] ||
		    mw_since(now, thread->active_at) > SURVEY_NS + pacing->unsampled_ns)
			continue;
		active_at[idlest] = thread->active_at;
		surveyed[idlest] = (struct mw_surveyed_thread){ thread->process->pid, thread->tid };
	}
	for (struct mw_surveyed_thread *each = surveyed; each < surveyed + ARRAY_SIZE(active_at);
	     each++)
		if (each->tid && mw_procfs_schedule(each->pid, each->tid, &each->schedule))
			each->tid = 0;
	return active_at[0];
}

/* A scan's events stay with their CPUs. */
static bool samples_threads(const struct mw_pacing *pacing)
{
	return pacing->live->sampling.transport->is_per_thread &&
	       !pacing->live->scope->ops->whole_cpus;
}

/* The events stay open at first, for a quick verdict, and so that a brief command is seen whole. */
static bool first_look_is_over(const struct mw_budget *budget)
{
	return budget->target_ns >= budget->burst_target_ns ||
	       budget->spent_ns >= mw_budget_burst(budget);
}

static double switching_cost(const struct mw_pacing *pacing, uint64_t period_ns)
{
	return pacing->switches_per_ns *
	       ((double)pacing->costs.events_ns + mw_timer_switch_cost(&pacing->costs, period_ns));
}

static void choose_duty(struct mw_pacing *pacing)
{
	struct mw_budget *budget = pacing->live->feed.budget;
	uint64_t period_ns = budget->period_ns;
	double switching = samples_threads(pacing) ? switching_cost(pacing, period_ns) : 0;
	bool pauses = first_look_is_over(budget) && !mw_budget_affords_switching(budget, switching);

	pacing->lacks_descriptors =
		pauses && !pacing->switch_at && !mw_live_can_look_again(pacing->live);
	pauses &= !pacing->lacks_descriptors;
	/* A look pays for the switches anyway, so it spends as much again on samples. */
	if (pauses) {
		double even_ns = max((double)budget->sample_ns / switching, MIN_LOOK_PERIOD_NS);

		period_ns = even_ns < (double)period_ns ? (uint64_t)even_ns : period_ns;
		switching = switching_cost(pacing, period_ns);
	}
	pacing->period_ns = period_ns;
	pacing->duty = mw_budget_pace(budget, switching, period_ns, pauses);
	pacing->aftermath.share = switching && !pauses ? 0 :
							 AFTERMATH_PART * pacing->switches_per_ns *
								 (double)pacing->costs.events_ns;
	mw_budget_set_aside(budget, pacing->aftermath.share);
}

static double cycle_ns(const struct mw_pacing *pacing)
{
	const struct mw_budget *budget = pacing->live->feed.budget;
	double allowed = OPENING_PART * budget->share * max(pacing->busy_cpus, 1);
	double affordable_ns = (double)(pacing->opening_ns + pacing->closing_ns) / allowed;
	double rested_ns = mw_aftermath_cycle_ns(&pacing->aftermath, budget, WINDOWS_AFTER_LOOK_NS);

	/* The first looks come sooner, so that a brief watch has some. */
	rested_ns = min(rested_ns, MIN_CYCLE_NS * pow(4, pacing->nr_looks));
	affordable_ns = max(max(affordable_ns, rested_ns), MIN_CYCLE_NS);
	return max(min(affordable_ns, MAX_CYCLE_NS), MIN_LOOK_NS / pacing->duty);
}

static void survey(struct mw_pacing *pacing, uint64_t now)
{
	pacing->busy_cpus = (double)(pacing->live->feed.budget->target_ns - pacing->target_ns) /
			    (double)(now - pacing->surveyed_at);
	pacing->target_ns = pacing->live->feed.budget->target_ns;
	pacing->surveyed_at = now;
	count_switches(pacing);
	if (!choose_threads(pacing, now) || !pacing->idle_at)
		pacing->idle_at = now;
	choose_duty(pacing);
	pacing->unsampled_ns =
		pacing->duty < 1 ?
			(uint64_t)(2 * cycle_ns(pacing) +
				   IDLE_SAMPLES * (double)pacing->period_ns / pacing->duty) :
			0;
}

void mw_pacing_note_events(struct mw_pacing *pacing)
{
	/* In a scan, the threads in question are a few among many. */
	double busy_cpus = pacing->live->scope->ops->whole_cpus ? min(pacing->busy_cpus, 1) :
								  pacing->busy_cpus;

	mw_aftermath_add(&pacing->aftermath, pacing->live->feed.budget, busy_cpus, mw_now());
}

bool mw_pacing_rests(struct mw_pacing *pacing, uint64_t now)
{
	const struct mw_live *live = pacing->live;

	if (pacing->duty == 1)
		return mw_aftermath_rests(&pacing->aftermath, now);
	return live->gap.since && mw_since(now, live->gap.since) > WINDOWS_AFTER_LOOK_NS &&
	       mw_aftermath_cycle_ns(&pacing->aftermath, live->feed.budget, 0);
}

static void look_away(struct mw_pacing *pacing, uint64_t now)
{
	uint64_t start_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	/* A look that has ended late is made up for. The first was paid for out of the burst. */
	double length_ns = pacing->switch_at ? (double)(now - pacing->look_from) : 0;
	double cycle;

	mw_live_look_away(pacing->live);
	pacing->closing_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	cycle = min(max(cycle_ns(pacing), length_ns / pacing->duty), 4 * cycle_ns(pacing));
	/* At random, so as not to fall in step with the program. */
	pacing->switch_at = now + mw_randomise_period((uint64_t)((1 - pacing->duty) * cycle));
}

static void look_again(struct mw_pacing *pacing, uint64_t now)
{
	uint64_t start_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	double gap_ns = (double)(now - pacing->live->gap.since) + 1;
	double length_ns = pacing->duty < 1 ? pacing->duty * cycle_ns(pacing) : gap_ns;

	mw_live_look_again(pacing->live, pacing->period_ns);
	pacing->opening_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	mw_pacing_note_events(pacing);
	/* This look stands for the gap before it as well, from when all its events are open. */
	pacing->look_from = mw_now();
	pacing->look_until = pacing->look_from + (uint64_t)length_ns;
	pacing->weight = 1 + gap_ns / length_ns;
	pacing->nr_looks++;
	pacing->switch_at = pacing->duty < 1 ? pacing->look_until : 0;
}

static uint64_t survey_interval(const struct mw_pacing *pacing, uint64_t now)
{
	uint64_t longest_ns =
		samples_threads(pacing) && pacing->duty == 1 ? WARY_SURVEY_NS : SURVEY_NS;

	/* The rate must be known by the first window on a target that has just begun to work. */
	return min(mw_since(now, pacing->idle_at) / 2, longest_ns);
}

uint64_t mw_pacing_step(struct mw_pacing *pacing, uint64_t now)
{
	bool survey_is_due =
		now - pacing->surveyed_at >= max(survey_interval(pacing, now), MIN_SURVEY_NS);
	uint64_t own_ns;

	if (!survey_is_due && (!pacing->switch_at || now < pacing->switch_at))
		return 0;
	own_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	if (survey_is_due)
		survey(pacing, now);
	if (!pacing->live->gap.since &&
	    (pacing->switch_at ? now >= pacing->switch_at : pacing->duty < 1))
		look_away(pacing, now);
	else if (pacing->live->gap.since && (now >= pacing->switch_at || pacing->duty == 1))
		look_again(pacing, now);

	own_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - own_ns;
	mw_budget_spend_upkeep(pacing->live->feed.budget, own_ns);
	return own_ns;
}

/* If a look ends late, the samples beyond the plan stand for themselves alone. */
double mw_pacing_weight(const struct mw_pacing *pacing, const struct mw_record *record)
{
	bool is_slow = !record->sample.stack;

	return is_slow && record->time >= pacing->look_from && record->time < pacing->look_until ?
		       pacing->weight :
		       1;
}

double mw_pacing_switch_share(const struct mw_pacing *pacing)
{
	return pacing->switches_per_ns * (double)pacing->costs.timer_ns;
}

void mw_pacing_health(const struct mw_pacing *pacing, struct mw_health *health)
{
	health->duty = pacing->duty;
	if (pacing->lacks_descriptors)
		mw_health_warn(
			health,
			"the target switches threads so often that sampling costs more than the budget, and there are too few descriptors to sample it in short looks; raise ulimit -n, or use sudo");
}
