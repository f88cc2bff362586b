// SPDX-License-Identifier: GPL-2.0-only
#include "base/clock.h"
#include "engine/engine.h"
#include "engine/funnel.h"
#include "source/perf/costs.h"

#define FLOODED_TICK_NS (2 * NSEC_PER_MSEC)
/* Waking up costs more than a sample, so it waits for several. */
#define PERIODS_A_TICK 8
#define MIN_QUIET_TICK_NS (50 * NSEC_PER_MSEC)
#define MAX_QUIET_TICK_NS (250 * NSEC_PER_MSEC)
/* Ticks are short at first, when a user is waiting for the first finding. */
#define EAGER_NS (250 * NSEC_PER_MSEC)
#define EAGER_TICK_NS (10 * NSEC_PER_MSEC)

#define MIN_REVIEW_REST_NS (250 * NSEC_PER_MSEC)
#define MAX_REVIEW_REST_NS (4 * NSEC_PER_SEC)
#define MIN_REVIEWS_A_ROUND 3
/* A review takes no more than a small part of the budget, however much evidence there is. */
#define REVIEW_REST_FACTOR 2000

/**
 * struct mw_engine - one session of watching
 * @sampled_ns: the target's CPU time by its samples
 * @longest_rest_ns: between two of the judge's reviews
 */
struct mw_engine {
	struct mw_budget budget;
	struct mw_live live;
	struct mw_judge *judge;
	struct mw_pacing pacing;
	struct mw_funnel funnel;
	uint64_t sampled_ns;
	uint64_t review_at;
	uint64_t longest_rest_ns;
	uint64_t round_began_at;
};

/* Only the engine knows how much time a timer sample stands for, since it varies the timers. */
static void weigh(struct mw_engine *engine, struct mw_record *record)
{
	double weight = mw_pacing_weight(&engine->pacing, record);

	record->sample.thinning = (uint16_t)min(weight + 0.5, UINT16_MAX);
	record->sample.period = (uint64_t)(weight * (double)record->sample.period);
	record->sample.period = mw_boosts_weigh(&engine->funnel.boosts, record);
	engine->sampled_ns += record->sample.period;
}

static void take_record(void *context, const struct mw_record *given)
{
	struct mw_engine *engine = context;
	struct mw_budget *budget = &engine->budget;
	struct mw_record record = *given;

	if (record.type == MW_RECORD_SAMPLE && mw_sample_is_hardware(&record.sample)) {
		mw_budget_spend_upkeep(budget, budget->sample_ns);
	} else if (record.type == MW_RECORD_SAMPLE) {
		struct mw_process *process =
			mw_model_process(&engine->live.feed.source.model, record.pid);

		if (record.sample.role == MW_EVENT_TIMER) {
			weigh(engine, &record);
			mw_budget_credit(budget, process, record.sample.period);
		}
		/* The slow samples, which carry no stack, are paid for in advance. */
		if (record.sample.role != MW_EVENT_TIMER)
			mw_budget_charge(budget, process, engine->funnel.trap_ns);
		else if (record.sample.stack)
			mw_budget_charge(budget, process, budget->sample_ns);
	}
	mw_judge_take(engine->judge, &record);
}

static void add_health(void *context, struct mw_health *health)
{
	mw_pacing_health(&((const struct mw_engine *)context)->pacing, health);
}

struct mw_engine *mw_engine_new(const struct mw_engine_options *options, struct mw_error *error)
{
	struct mw_engine *engine;
	struct mw_error why;
	uint64_t sample_ns;
	int err = mw_measure_sample_cost(&sample_ns);

	if (err) {
		mw_perf_fail(&why, err, true);
		mw_fail(error, err, "cannot sample: %s", why.text);
		return NULL;
	}
	engine = mw_zalloc(sizeof(*engine));
	mw_budget_init(&engine->budget, options->budget, sample_ns, options->source.scanning);
	engine->judge = mw_judge_new(&engine->live.feed.source, &options->judge);
	engine->live.feed.source.sink = (struct mw_record_sink){ take_record, engine };
	engine->live.add_health = add_health;
	engine->longest_rest_ns = MAX_REVIEW_REST_NS;
	engine->round_began_at = mw_now();
	if (mw_live_init(&engine->live, &options->source, &engine->budget, error)) {
		mw_engine_free(engine);
		return NULL;
	}
	mw_pacing_init(&engine->pacing, &engine->live, mw_measure_switch_costs());
	mw_funnel_init(&engine->funnel, &engine->pacing, engine->judge, options->breakpoints);
	return engine;
}

void mw_engine_free(struct mw_engine *engine)
{
	if (!engine)
		return;
	mw_funnel_uninit(&engine->funnel);
	mw_judge_free(engine->judge);
	mw_live_uninit(&engine->live);
	free(engine);
}

int mw_engine_start(struct mw_engine *engine, const struct mw_target *target,
		    struct mw_error *error)
{
	return mw_live_start(&engine->live, target, error);
}

static void earn(struct mw_engine *engine)
{
	mw_budget_earn(&engine->budget, max(engine->live.clocked_ns, engine->sampled_ns));
}

static void review(struct mw_engine *engine, uint64_t now)
{
	uint64_t start_ns, rest_ns;

	if (now < engine->review_at || !mw_engine_can_wait(engine))
		return;
	start_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	mw_judge_review(engine->judge);
	rest_ns = REVIEW_REST_FACTOR * (mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
	engine->review_at = now + min(max(rest_ns, MIN_REVIEW_REST_NS), engine->longest_rest_ns);
}

static uint64_t time_to_next_step(const struct mw_engine *engine, uint64_t now, bool flooded)
{
	uint64_t wait = max(PERIODS_A_TICK * engine->budget.period_ns, MIN_QUIET_TICK_NS);
	uint64_t due_at =
		min(mw_counters_due_at(&engine->live.counters), mw_funnel_due_at(&engine->funnel));

	wait = min(wait,
		   now - engine->live.started_at < EAGER_NS ? EAGER_TICK_NS : MAX_QUIET_TICK_NS);
	if (flooded)
		wait = FLOODED_TICK_NS;
	if (engine->pacing.switch_at)
		due_at = min(due_at, engine->pacing.switch_at);
	return min(wait, mw_since(due_at, now));
}

uint64_t mw_engine_step(struct mw_engine *engine)
{
	const struct mw_counts *counts = mw_judge_counts(engine->judge);
	uint64_t own_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID), now = mw_now();
	uint64_t nr_samples = counts->nr_samples;
	bool flooded;

	mw_funnel_end_stages(&engine->funnel, now);
	flooded = mw_live_drain(&engine->live);
	mw_live_tend(&engine->live, now);
	earn(engine);
	own_ns += mw_pacing_step(&engine->pacing, now);
	mw_counters_step(&engine->live.counters, now);
	review(engine, now);
	mw_funnel_prepare_stages(&engine->funnel, now);

	/* Waking up and arming interrupt the target about as a sample does. */
	own_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - own_ns + 2 * engine->budget.sample_ns;
	if (!mw_funnel_bill(&engine->funnel, own_ns) && counts->nr_samples > nr_samples)
		mw_budget_spend_upkeep(&engine->budget, own_ns);
	mw_funnel_start_window(&engine->funnel);
	return time_to_next_step(engine, mw_now(), flooded);
}

void mw_engine_begin_round(struct mw_engine *engine)
{
	uint64_t now = mw_now();

	mw_funnel_close(&engine->funnel);
	mw_live_read_clocks(&engine->live);
	mw_source_send(&engine->live.feed.source, MW_RECORD_ROUND, .time = now);

	/* A round that ends without a late review would pass for a healthy one. */
	engine->longest_rest_ns = min(mw_since(now, engine->round_began_at) / MIN_REVIEWS_A_ROUND,
				      MAX_REVIEW_REST_NS);
	engine->review_at = min(engine->review_at, now + engine->longest_rest_ns);
	engine->round_began_at = now;
}

void mw_engine_pause(struct mw_engine *engine)
{
	if (engine->live.pause.since || engine->live.stopped_at)
		return;
	mw_funnel_close(&engine->funnel);
	mw_live_pause(&engine->live);
	earn(engine);
}

int mw_engine_resume(struct mw_engine *engine, struct mw_error *error)
{
	if (!engine->live.pause.since || engine->live.stopped_at)
		return 0;
	mw_pacing_init(&engine->pacing, &engine->live, engine->pacing.costs);
	return mw_live_resume(&engine->live, error);
}

void mw_engine_stop(struct mw_engine *engine)
{
	mw_funnel_close(&engine->funnel);
	mw_live_stop(&engine->live);
	earn(engine);
}

void mw_engine_forgo_breakpoints(struct mw_engine *engine)
{
	mw_funnel_forgo_breakpoints(&engine->funnel);
}

bool mw_engine_has_armed(const struct mw_engine *engine, pid_t tid)
{
	return mw_funnel_has_armed(&engine->funnel, tid);
}

bool mw_engine_can_wait(const struct mw_engine *engine)
{
	return !engine->funnel.window_open || engine->funnel.window.kind == MW_WINDOW_SWEEP;
}

struct mw_judge *mw_engine_judge(const struct mw_engine *engine)
{
	return engine->judge;
}

struct mw_live *mw_engine_source(struct mw_engine *engine)
{
	return &engine->live;
}
