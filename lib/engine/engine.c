// SPDX-License-Identifier: GPL-2.0-only
#include "base/clock.h"
#include "engine/engine.h"
#include "engine/funnel.h"
#include "engine/pacing.h"
#include "engine/timekeeper.h"
#include "source/bpf/samplers.h"
#include "source/live/futex.h"
#include "source/perf/boost.h"
#include "source/perf/breakpoints.h"

#define MIN_REVIEW_REST_NS (250 * NSEC_PER_MSEC)
#define MAX_REVIEW_REST_NS (4 * NSEC_PER_SEC)
#define MIN_REVIEWS_A_ROUND 3
/* A review takes no more than a small part of the budget, however much evidence there is. */
#define REVIEW_REST_FACTOR 2000

/* The threads that use a lock are glanced at so many at a time, with this part of the budget. */
#define MAX_LOCK_USERS 64
#define GLANCES_AT_ONCE 8
#define GLANCES_PART 0.1
#define MIN_GLANCE_REST_NS (10 * NSEC_PER_MSEC)

/**
 * struct mw_engine - one session of watching
 * @longest_rest_ns: between two of the judge's reviews
 */
struct mw_engine {
	struct mw_budget budget;
	struct mw_live live;
	struct mw_judge *judge;
	struct mw_pacing pacing;
	struct mw_funnel funnel;
	struct mw_instruments instruments;
	struct mw_boosts boosts;
	struct mw_breakpoints breakpoints;
	struct mw_timekeeper timekeeper;
	uint64_t glance_at;
	unsigned int nr_glances;
	uint64_t review_at;
	uint64_t longest_rest_ns;
	uint64_t round_began_at;
};

#define engine_of(pointer) container_of(pointer, struct mw_engine, instruments)

/* Only the engine knows how much a sample stands for, since it decides when the events are open. */
static void take_record(void *context, const struct mw_record *given)
{
	struct mw_engine *engine = context;
	struct mw_record record = *given;
	struct mw_sample *sample = &record.sample;

	if (record.type == MW_RECORD_SAMPLE &&
	    (sample->role == MW_EVENT_TIMER || mw_sample_is_hardware(sample))) {
		double weight = mw_pacing_weight(&engine->pacing, &record);

		sample->period = (uint64_t)(weight * (double)sample->period);
		if (sample->role == MW_EVENT_TIMER) {
			sample->thinning = (uint16_t)min(weight + 0.5, UINT16_MAX);
			sample->period = mw_boosts_weigh(&engine->boosts, &record);
		}
	}
	mw_funnel_take(&engine->funnel, &record);
}

static uint64_t read_clock(struct mw_instruments *instruments)
{
	return mw_now();
}

static uint64_t read_own_clock(struct mw_instruments *instruments)
{
	return mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static bool drain(struct mw_instruments *instruments)
{
	return mw_live_drain(&engine_of(instruments)->live);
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

/* Not during a window, whose traps make threads hold their locks for much longer. */
static void glance_at_lock_users(struct mw_engine *engine, uint64_t now)
{
	pid_t tids[MAX_LOCK_USERS];
	uint64_t start_ns, cost_ns;
	unsigned int count;

	if (now < engine->glance_at || engine->funnel.window_open)
		return;
	count = mw_judge_ask_glances(engine->judge, tids, ARRAY_SIZE(tids));
	if (!count)
		return;
	start_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	for (unsigned int i = 0; i < min(count, GLANCES_AT_ONCE); i++) {
		pid_t tid = tids[engine->nr_glances++ % count];

		if (mw_live_vouches_for(&engine->live, tid))
			mw_futex_glance(&engine->live.feed, tid);
	}
	cost_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	engine->glance_at = now + MIN_GLANCE_REST_NS +
			    (uint64_t)((double)cost_ns / (GLANCES_PART * engine->budget.share));
}

static uint64_t tend(struct mw_instruments *instruments, uint64_t now)
{
	struct mw_engine *engine = engine_of(instruments);
	uint64_t paid_ns;

	mw_live_tend(&engine->live, now);
	mw_funnel_earn(&engine->funnel, engine->live.clocked_ns);
	paid_ns = mw_pacing_step(&engine->pacing, now);
	instruments->switching = mw_pacing_switch_share(&engine->pacing);
	instruments->are_dear =
		engine->pacing.duty == 1 &&
		mw_aftermath_is_owed(&engine->pacing.aftermath, &engine->budget, now);
	instruments->are_resting = mw_pacing_rests(&engine->pacing, now);
	instruments->unsampled_ns = engine->pacing.unsampled_ns;
	engine->boosts.slow_period_ns =
		(uint64_t)((double)engine->pacing.period_ns / engine->pacing.duty);
	mw_counters_step(&engine->live.counters, now);
	glance_at_lock_users(engine, now);
	/* A thread that has lost its CPU to the timing would be missing from a window. */
	mw_timekeeper_step(&engine->timekeeper, &engine->live.feed.source, engine->judge,
			   &engine->budget, !engine->funnel.window_open);
	review(engine, now);
	return paid_ns;
}

static bool may_arm(struct mw_instruments *instruments, const struct mw_window *window)
{
	const struct mw_live_options *options = &engine_of(instruments)->live.feed.options;

	for (unsigned int i = 0; options->hooks && i < window->nr_threads; i++)
		if (!options->hooks->may_arm(options->context, window->threads[i].tid))
			return false;
	return true;
}

static int arm(struct mw_instruments *instruments, struct mw_window *window)
{
	struct mw_engine *engine = engine_of(instruments);
	int refusal = mw_breakpoints_prepare(&engine->breakpoints, window);

	mw_pacing_note_events(&engine->pacing);
	for (unsigned int i = 0; i < window->nr_threads; i++) {
		if (mw_live_vouches_for(&engine->live, window->threads[i].tid))
			continue;
		mw_breakpoints_release(&engine->breakpoints);
		window->nr_threads = 0;
	}
	return refusal;
}

static void start(struct mw_instruments *instruments)
{
	mw_breakpoints_start(&engine_of(instruments)->breakpoints);
}

static void refill(struct mw_instruments *instruments)
{
	mw_breakpoints_refill(&engine_of(instruments)->breakpoints);
}

static void disarm(struct mw_instruments *instruments, struct mw_window *window)
{
	struct mw_engine *engine = engine_of(instruments);

	mw_breakpoints_stop(&engine->breakpoints, window);
	mw_live_drain(&engine->live);
	mw_breakpoints_release(&engine->breakpoints);
}

/* A thread that cannot be boosted still has its slow samples. */
static void boost(struct mw_instruments *instruments, const pid_t *tids, unsigned int count,
		  uint64_t period_ns)
{
	struct mw_engine *engine = engine_of(instruments);

	mw_pacing_note_events(&engine->pacing);
	for (unsigned int i = 0; i < count; i++)
		if (!mw_boosts_add(&engine->boosts, tids[i], period_ns) &&
		    !mw_live_vouches_for(&engine->live, tids[i]))
			mw_boosts_release(&engine->boosts);
}

static void end_boost(struct mw_instruments *instruments)
{
	struct mw_engine *engine = engine_of(instruments);

	mw_boosts_stop(&engine->boosts);
	mw_live_drain(&engine->live);
	mw_boosts_release(&engine->boosts);
}

static void init_instruments(struct mw_engine *engine, bool may_use_breakpoints)
{
	static const struct mw_instrument_ops ops = { read_clock, read_own_clock, drain,
						      tend,	  may_arm,	  arm,
						      start,	  refill,	  disarm,
						      boost,	  end_boost };
	struct mw_instruments *instruments = &engine->instruments;
	struct mw_feed *feed = &engine->live.feed;

	*instruments = (struct mw_instruments){ &ops, &feed->source, feed->topology.nr_cpus };
	instruments->refusal =
		may_use_breakpoints ? mw_measure_trap_cost(&instruments->trap_ns) : -ECANCELED;
	engine->boosts =
		(struct mw_boosts){ &feed->rings, engine->budget.period_ns, feed->kernel.text };
	engine->breakpoints = (struct mw_breakpoints){ &feed->rings, &feed->source.model };
}

static void add_health(void *context, struct mw_health *health)
{
	mw_pacing_health(&((const struct mw_engine *)context)->pacing, health);
}

static struct mw_engine *make_engine(const struct mw_engine_options *options,
				     struct mw_error *error)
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
	engine->funnel.judge = engine->judge;
	engine->live.feed.source.sink = (struct mw_record_sink){ take_record, engine };
	engine->live.add_health = add_health;
	engine->longest_rest_ns = MAX_REVIEW_REST_NS;
	engine->round_began_at = mw_now();
	if (mw_live_init(&engine->live, &options->source, &engine->budget, error)) {
		mw_engine_free(engine);
		return NULL;
	}
	mw_pacing_init(&engine->pacing, &engine->live, mw_measure_switch_costs());
	init_instruments(engine, options->breakpoints);
	mw_funnel_init(&engine->funnel, &engine->instruments, &engine->budget, engine->judge);
	return engine;
}

static void load_filter(void *unused)
{
	mw_samplers_open_early();
}

struct mw_engine *mw_engine_new(const struct mw_engine_options *options, struct mw_error *error)
{
	uint64_t began_at = mw_now();
	struct mw_engine *engine;

	/* A command waits for all of this before it starts. */
	if (mw_sampling_may_use_bpf(&options->source))
		mw_measure_get_ready(load_filter, NULL);
	engine = make_engine(options, error);
	mw_samplers_close_if_unused();
	if (engine)
		engine->live.setup_ns = mw_now() - began_at;
	return engine;
}

void mw_engine_free(struct mw_engine *engine)
{
	if (!engine)
		return;
	mw_breakpoints_release(&engine->breakpoints);
	mw_boosts_release(&engine->boosts);
	mw_timekeeper_uninit(&engine->timekeeper);
	mw_judge_free(engine->judge);
	mw_live_uninit(&engine->live);
	free(engine);
}

int mw_engine_start(struct mw_engine *engine, const struct mw_target *target,
		    struct mw_error *error)
{
	return mw_live_start(&engine->live, target, error);
}

uint64_t mw_engine_step(struct mw_engine *engine)
{
	uint64_t due_at = mw_funnel_step(&engine->funnel);

	due_at = min(due_at, mw_counters_due_at(&engine->live.counters));
	return mw_since(min(due_at, engine->pacing.switch_at ?: UINT64_MAX), mw_now());
}

void mw_engine_begin_round(struct mw_engine *engine)
{
	uint64_t now = mw_now();

	mw_funnel_close(&engine->funnel);
	mw_live_read_clocks(&engine->live);
	mw_source_send(&engine->live.feed.source, MW_RECORD_ROUND, .time = now);
	engine->live.sampling.starvation = (struct mw_starvation){};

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
	mw_funnel_earn(&engine->funnel, engine->live.clocked_ns);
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
	mw_funnel_earn(&engine->funnel, engine->live.clocked_ns);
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
	const struct mw_window *window = &engine->funnel.window;

	return !engine->funnel.window_open ||
	       (!window->refill_ns &&
		(window->kind == MW_WINDOW_SWEEP || window->duration_ns > MW_SHORT_WINDOW_NS));
}

struct mw_judge *mw_engine_judge(const struct mw_engine *engine)
{
	return engine->judge;
}

struct mw_live *mw_engine_source(struct mw_engine *engine)
{
	return &engine->live;
}
