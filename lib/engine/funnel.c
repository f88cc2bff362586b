// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>

#include "base/hash.h"
#include "engine/funnel.h"

#define BOOST_NS (40 * NSEC_PER_MSEC)
#define BOOST_PERIOD_NS (500 * NSEC_PER_USEC)
/* Breakpoints decide verdicts, so faster sampling must leave as much again for them. */
#define BOOST_RESERVE 2
/* But windows can use up all earnings for good, and only a boost tells the callers of a DRAM finding. */
#define MAX_BOOST_DELAY_NS (500 * NSEC_PER_MSEC)

/* What the context switches of two threads may cost in one window: about as much as arming them. */
#define MAX_SWITCHING_NS (500.0 * NSEC_PER_USEC)

#define FLOODED_TICK_NS (2 * NSEC_PER_MSEC)
/* Waking up costs more than a sample, so it waits for several. */
#define PERIODS_A_TICK 8
#define MIN_QUIET_TICK_NS (50 * NSEC_PER_MSEC)
#define MAX_QUIET_TICK_NS (250 * NSEC_PER_MSEC)
/* While nothing changes, waking up with cold caches, at the cost of so many samples, gets this part of the budget. */
#define SAMPLES_A_WAKING 16
#define WAKING_PART 0.1
#define SETTLING_NS (2 * NSEC_PER_SEC)
#define MAX_SETTLED_TICK_NS (500 * NSEC_PER_MSEC)
#define IDLE_TICK_NS (250 * NSEC_PER_MSEC)
/* Ticks are short at first, when a user is waiting for the first finding. */
#define EAGER_NS (250 * NSEC_PER_MSEC)
#define EAGER_TICK_NS (10 * NSEC_PER_MSEC)

static uint64_t now_of(const struct mw_funnel *funnel)
{
	return funnel->instruments->ops->now(funnel->instruments);
}

static struct mw_model *model_of(const struct mw_funnel *funnel)
{
	return &funnel->instruments->source->model;
}

static void send_refusal(const struct mw_funnel *funnel, int refusal)
{
	if (refusal)
		mw_source_send(funnel->instruments->source, MW_RECORD_REFUSAL, .refusal = refusal);
}

void mw_funnel_init(struct mw_funnel *funnel, struct mw_instruments *instruments,
		    struct mw_budget *budget, struct mw_judge *judge)
{
	*funnel = (struct mw_funnel){ instruments, budget, judge };
	send_refusal(funnel, instruments->refusal);
}

void mw_funnel_forgo_breakpoints(struct mw_funnel *funnel)
{
	funnel->instruments->refusal = -ECANCELED;
	send_refusal(funnel, funnel->instruments->refusal);
}

void mw_funnel_take(struct mw_funnel *funnel, const struct mw_record *record)
{
	const struct mw_sample *sample = &record->sample;
	struct mw_budget *budget = funnel->budget;

	if (record->type == MW_RECORD_SAMPLE && mw_sample_is_hardware(sample)) {
		mw_budget_spend_upkeep(budget, budget->sample_ns);
	} else if (record->type == MW_RECORD_SAMPLE) {
		struct mw_process *process = mw_model_process(model_of(funnel), record->pid);

		if (sample->role == MW_EVENT_TIMER) {
			funnel->sampled_ns += sample->period;
			mw_budget_credit(budget, process, sample->period);
		}
		if (sample->role == MW_EVENT_WATCH) {
			funnel->first_hitter = funnel->first_hitter ?: record->tid;
			funnel->has_two_hitters |= record->tid != funnel->first_hitter;
		}
		/* The slow samples, which carry no stack, are paid for in advance. */
		if (sample->role != MW_EVENT_TIMER)
			mw_budget_charge(budget, process, funnel->instruments->trap_ns);
		else if (sample->stack)
			mw_budget_charge(budget, process, budget->sample_ns);
	}
	mw_judge_take(funnel->judge, record);
}

void mw_funnel_earn(struct mw_funnel *funnel, uint64_t clocked_ns)
{
	mw_budget_earn(funnel->budget, max(clocked_ns, funnel->sampled_ns));
}

/* What their context switches cost so many threads that are watched closely for @duration_ns. */
static uint64_t switch_cost(const struct mw_funnel *funnel, unsigned int nr_threads,
			    uint64_t duration_ns)
{
	return min(nr_threads, funnel->instruments->nr_cpus) *
	       (uint64_t)(funnel->instruments->switching * (double)duration_ns);
}

/* Of all the threads of a window that has ended. */
static uint64_t time_on_cpus(const struct mw_funnel *funnel)
{
	const struct mw_window *window = &funnel->window;
	uint64_t length = min(window->duration_ns, window->end - window->begin), ns = 0;

	for (unsigned int i = 0; i < window->nr_threads; i++)
		ns += mw_since(length, window->threads[i].absent_ns);
	return min(ns, length * funnel->instruments->nr_cpus);
}

static void close_window(struct mw_funnel *funnel)
{
	struct mw_instruments *instruments = funnel->instruments;
	struct mw_window *window = &funnel->window;

	window->end = now_of(funnel);
	if (!instruments->refusal || funnel->window_open)
		instruments->ops->disarm(instruments, window);
	if (funnel->window_open)
		mw_budget_spend(funnel->budget, switch_cost(funnel, 1, time_on_cpus(funnel)));
	funnel->window_open = funnel->window_started = false;
	funnel->refill_at = 0;
	mw_source_send(instruments->source, MW_RECORD_WINDOW_END, .time = window->end,
		       .window = window);
}

bool mw_funnel_has_armed(const struct mw_funnel *funnel, pid_t tid)
{
	for (unsigned int i = 0; funnel->window_open && i < funnel->window.nr_threads; i++)
		if (funnel->window.threads[i].tid == tid)
			return true;
	return false;
}

static enum mw_means means_of(const struct mw_funnel *funnel)
{
	const struct mw_budget *budget = funnel->budget;

	if (funnel->instruments->are_resting)
		return MW_MEANS_FIRST_LOOKS;
	if (mw_budget_is_ample(budget) && !funnel->instruments->are_dear)
		return MW_MEANS_ROUTINE;
	if (!mw_budget_allows(budget, 0))
		return MW_MEANS_FIRST_LOOKS;
	return mw_budget_allows_refining(budget) ? MW_MEANS_REFINING : MW_MEANS_VERDICTS;
}

static struct mw_allowance allowance_at(const struct mw_funnel *funnel, uint64_t now)
{
	double switching = 2 * funnel->instruments->switching;

	return (struct mw_allowance){
		now,
		means_of(funnel),
		funnel->instruments->unsampled_ns,
		mw_budget_covers,
		switching ? (uint64_t)min(MAX_SWITCHING_NS / switching, (double)NSEC_PER_SEC) + 1 :
			    0,
		funnel->budget->is_shared
	};
}

static void prepare_window(struct mw_funnel *funnel)
{
	struct mw_instruments *instruments = funnel->instruments;
	const struct mw_instrument_ops *ops = instruments->ops;
	struct mw_window *window = &funnel->window;

	/* A refusal costs nothing only when it is known beforehand, and only then is the next one tried. */
	do {
		struct mw_allowance allowance = allowance_at(funnel, now_of(funnel));
		int refusal;

		if (!mw_judge_ask_window(funnel->judge, &allowance, window) ||
		    (ops->may_arm && !ops->may_arm(instruments, window)))
			return;
		window->refusal = instruments->refusal;
		if (!window->refusal) {
			refusal = ops->arm(instruments, window);
			send_refusal(funnel, refusal);
			if (window->nr_threads < (mw_window_is_on_code(window) ? 1 : 2))
				window->refusal = refusal;
		}
		window->trap_ns = instruments->trap_ns;
		window->begin = now_of(funnel);
		mw_source_send(instruments->source, MW_RECORD_WINDOW_BEGIN, .time = window->begin,
			       .window = window);
		if (!window->refusal) {
			funnel->window_open = true;
			funnel->balance_before = funnel->budget->balance_ns;
			funnel->first_hitter = 0;
			funnel->has_two_hitters = false;
			funnel->payers[funnel->nr_payers++] = window->threads[0].pid;
			return;
		}
		close_window(funnel);
	} while (instruments->refusal);
}

/* Only the faster samples carry a stack, so an observer learns of callers from a random busy thread. */
static pid_t thread_for_observer(const struct mw_funnel *funnel, uint64_t now)
{
	const struct mw_thread *thread, *chosen = NULL;

	if (!mw_judge_grounds(funnel->judge)->options.observer || funnel->instruments->are_dear ||
	    !mw_budget_is_ample(funnel->budget))
		return 0;
	mw_table_for_each(thread, &model_of(funnel)->threads)
		if (mw_since(now, thread->active_at) < BOOST_NS && thread->sp &&
		    (!chosen || mw_hash(now, thread->tid) < mw_hash(now, chosen->tid)))
			chosen = thread;
	return chosen ? chosen->tid : 0;
}

static void start_boost(struct mw_funnel *funnel, uint64_t now)
{
	struct mw_budget *budget = funnel->budget;
	struct mw_allowance allowance = allowance_at(funnel, now);
	pid_t tids[MW_MAX_BOOSTS];
	unsigned int count = mw_judge_ask_boost(funnel->judge, &allowance, tids, ARRAY_SIZE(tids));
	uint64_t switches_ns, samples_ns;
	bool is_overdue;

	funnel->boost_wanted_at = count ? funnel->boost_wanted_at ?: now : 0;
	is_overdue = count && now - funnel->boost_wanted_at >= MAX_BOOST_DELAY_NS * count;
	if (!count) {
		tids[0] = thread_for_observer(funnel, now);
		count = tids[0] != 0;
	}
	switches_ns = switch_cost(funnel, count, BOOST_NS);
	samples_ns = budget->sample_ns * (BOOST_NS / BOOST_PERIOD_NS) *
		     min(count, funnel->instruments->nr_cpus);
	if (!count ||
	    !mw_budget_allows(budget,
			      is_overdue ? 0 : BOOST_RESERVE * (samples_ns + switches_ns)) ||
	    !mw_budget_allows_refining(budget))
		return;
	funnel->instruments->ops->boost(funnel->instruments, tids, count, BOOST_PERIOD_NS);
	mw_budget_spend(budget, switches_ns);
	for (funnel->nr_boosted = 0; funnel->nr_boosted < count; funnel->nr_boosted++) {
		const struct mw_thread *thread =
			mw_model_thread(model_of(funnel), tids[funnel->nr_boosted]);

		funnel->boosted[funnel->nr_boosted] = thread ? thread->process->pid : 0;
	}
	funnel->boost_until = now + BOOST_NS;
	funnel->boost_wanted_at = 0;
}

static uint64_t window_closes_at(const struct mw_funnel *funnel)
{
	return funnel->window_open ? funnel->window.begin + funnel->window.duration_ns : UINT64_MAX;
}

static bool refill_is_due(const struct mw_funnel *funnel, uint64_t now)
{
	return funnel->refill_at && now >= funnel->refill_at;
}

static bool window_is_over(const struct mw_funnel *funnel, uint64_t now)
{
	if (now >= window_closes_at(funnel))
		return true;
	return refill_is_due(funnel, now) &&
	       (!mw_budget_allows_finishing(funnel->budget, funnel->balance_before) ||
		!mw_judge_ask_refill(funnel->judge));
}

static void end_stages(struct mw_funnel *funnel, uint64_t now)
{
	funnel->nr_payers = 0;
	if (refill_is_due(funnel, now) && now < window_closes_at(funnel)) {
		funnel->instruments->ops->drain(funnel->instruments);
		mw_source_send(funnel->instruments->source, MW_RECORD_WINDOW_REFILL, .time = now);
	}
	if (funnel->window_open && (refill_is_due(funnel, now) || now >= window_closes_at(funnel)))
		funnel->payers[funnel->nr_payers++] = funnel->window.threads[0].pid;
	if (funnel->window_open && window_is_over(funnel, now))
		close_window(funnel);
	if (funnel->nr_boosted && now >= funnel->boost_until) {
		while (funnel->nr_boosted)
			funnel->payers[funnel->nr_payers++] = funnel->boosted[--funnel->nr_boosted];
		funnel->instruments->ops->end_boost(funnel->instruments);
	}
}

void mw_funnel_close(struct mw_funnel *funnel)
{
	end_stages(funnel, UINT64_MAX);
}

/* Splits the step's @cost_ns among the processes that it worked for. False if nobody was charged. */
static bool bill(struct mw_funnel *funnel, uint64_t cost_ns)
{
	/* The very first window pays for cold code and pages, which in a scan is not its process's doing. */
	if (funnel->budget->is_shared && mw_judge_counts(funnel->judge)->nr_windows == 1)
		return false;
	for (unsigned int i = 0; i < funnel->nr_payers; i++)
		mw_budget_charge(funnel->budget,
				 mw_model_process(model_of(funnel), funnel->payers[i]),
				 cost_ns / funnel->nr_payers);
	return funnel->nr_payers;
}

/* This comes last in a step, so that a thread whose CPU the watcher has taken runs alongside the others. */
static void switch_on(struct mw_funnel *funnel, uint64_t now, uint64_t own_ns)
{
	struct mw_instruments *instruments = funnel->instruments;

	if (!funnel->window_open || (funnel->window_started && !refill_is_due(funnel, now)))
		return;
	/* While one thread is alone at the line, the others still have their quotas to show up with. */
	if (!funnel->window_started) {
		instruments->ops->start(instruments);
	} else if (funnel->has_two_hitters) {
		instruments->ops->refill(instruments);
		funnel->unbilled_ns = instruments->ops->own_ns(instruments) - own_ns;
	}
	funnel->window_started = true;
	/* Waking up ends a time slice that is nearly over, so an even beat could keep two threads apart. */
	if (funnel->window.refill_ns)
		funnel->refill_at = now_of(funnel) + funnel->window.refill_ns / 4 +
				    mw_hash(0, now) % (3 * funnel->window.refill_ns / 2);
}

static uint64_t tick_ns(const struct mw_funnel *funnel, uint64_t now)
{
	const struct mw_budget *budget = funnel->budget;
	uint64_t quiet_ns =
		min(max(PERIODS_A_TICK * budget->period_ns, MIN_QUIET_TICK_NS), MAX_QUIET_TICK_NS);
	uint64_t settled_ns = (uint64_t)((double)(SAMPLES_A_WAKING * budget->sample_ns) /
					 (WAKING_PART * budget->share));

	if (now - funnel->started_at < EAGER_NS)
		return EAGER_TICK_NS;
	if (now - funnel->changed_at < SETTLING_NS)
		return quiet_ns;
	/* On a common beat, so that one waking serves all the engines whose targets sleep. */
	if (now - funnel->sampled_at > SETTLING_NS)
		return IDLE_TICK_NS - now % IDLE_TICK_NS;
	return min(max(settled_ns, quiet_ns), MAX_SETTLED_TICK_NS);
}

static uint64_t next_step_at(const struct mw_funnel *funnel, uint64_t now, bool flooded)
{
	uint64_t due_at = min(window_closes_at(funnel), funnel->refill_at ?: UINT64_MAX);

	if (funnel->nr_boosted)
		due_at = min(due_at, funnel->boost_until);
	return min(due_at, now + (flooded ? FLOODED_TICK_NS : tick_ns(funnel, now)));
}

uint64_t mw_funnel_step(struct mw_funnel *funnel)
{
	struct mw_instruments *instruments = funnel->instruments;
	const struct mw_counts *counts = mw_judge_counts(funnel->judge);
	uint64_t paid_until = instruments->ops->own_ns(instruments), now = now_of(funnel);
	uint64_t nr_samples = counts->nr_samples, own_ns, cost_ns;
	uint64_t nr_threads = model_of(funnel)->nr_threads_seen;
	bool flooded;

	funnel->started_at = funnel->started_at ?: now;
	end_stages(funnel, now);
	flooded = instruments->ops->drain(instruments);
	if (counts->nr_samples > nr_samples)
		funnel->sampled_at = now;
	/* In a scan, some thread is always new. */
	if (flooded || now == funnel->started_at ||
	    (model_of(funnel)->nr_threads_seen != nr_threads && !funnel->budget->is_shared))
		funnel->changed_at = now;
	paid_until += instruments->ops->tend(instruments, now);
	if (!funnel->nr_boosted && !instruments->are_resting)
		start_boost(funnel, now);
	if (!funnel->window_open && mw_budget_allows_overdraft(funnel->budget))
		prepare_window(funnel);

	/* Waking up and arming interrupt the target about as a sample does. */
	own_ns = instruments->ops->own_ns(instruments);
	cost_ns = own_ns - paid_until + 2 * funnel->budget->sample_ns + funnel->unbilled_ns;
	funnel->unbilled_ns = 0;
	if (!bill(funnel, cost_ns) && counts->nr_samples > nr_samples)
		mw_budget_spend_upkeep(funnel->budget, cost_ns);
	switch_on(funnel, now, own_ns);
	return next_step_at(funnel, now_of(funnel), flooded);
}
