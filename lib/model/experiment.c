// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "model/experiment.h"

#define MAX_POINTS 256
#define MIN_ROUNDS 3
#define MAX_ROUNDS 15
#define POINT_NS (400 * NSEC_PER_MSEC)

/* A prediction, a run, and the core-to-core latency before and after them. */
struct round {
	struct mw_prediction prediction;
	double measured_ns;
	double handoffs[2];
};

struct lab {
	struct mw_experiment *experiment;
	unsigned int nr_cores;
	unsigned int most_threads;
	struct mw_stage *stage;
	struct mw_gauge gauges[MW_NR_THREAD_COUNTS];
	struct mw_costs costs;
};

static unsigned int count_cores(const struct mw_topology *topology)
{
	struct mw_cpus cpus;
	size_t count;

	mw_cpus_init(&cpus, topology);
	count = min(cpus.list.count, MW_MAX_COHERENCE_THREADS);
	mw_vec_free(&cpus.list);
	return count;
}

static void name_point(struct mw_error *error, const struct mw_pattern *pattern,
		       const struct mw_sweeps *sweeps)
{
	for (size_t i = 0; i < MW_MAX_SWEEPS && sweeps->count[i]; i++) {
		size_t length = strlen(error->text);
		bool last = i + 1 == MW_MAX_SWEEPS || !sweeps->count[i + 1];

		snprintf(error->text + length, sizeof(error->text) - length, "%s%s = %" PRId64 "%s",
			 i ? ", " : " (with ", pattern->sweep_names[i], sweeps->values[i],
			 last ? ")" : "");
	}
}

static int refuse_more_points(const struct mw_pattern *pattern, struct mw_error *error)
{
	const struct mw_phrase *sweep = pattern->body;

	while (sweep->kind != MW_PHRASE_SWEEP)
		sweep = sweep->next;
	return mw_fail_at(error, sweep->at, "the sweeps have over %d points; take fewer values",
			  MAX_POINTS);
}

int mw_experiment_prepare(struct mw_experiment *experiment, struct mw_error *error)
{
	unsigned int nr_cores = count_cores(experiment->topology);
	struct mw_sweeps sweeps = {};
	int err;

	do {
		struct mw_outcome *outcome;
		struct mw_plan plan;

		if (experiment->outcomes.count == MAX_POINTS)
			return refuse_more_points(experiment->pattern, error);
		err = mw_plan_init(&plan, experiment->pattern, nr_cores, &sweeps, error);
		outcome = mw_vec_push(&experiment->outcomes);
		*outcome = (struct mw_outcome){ sweeps, plan.nr_threads, .prediction.ns = NAN,
						.measured_ns = NAN, .spread = NAN };
		mw_vec_for_each(charge, &plan.charges) {
			outcome->case_bytes[charge->which] += charge->bytes;
			outcome->strided |= charge->stride != 0;
		}
		mw_plan_free(&plan);
	} while (!err && mw_sweeps_next(&sweeps));
	if (err)
		name_point(error, experiment->pattern, &sweeps);
	return err;
}

static bool has_streams(const struct mw_curves *curves)
{
	for (enum mw_line_state state = 0; state < MW_NR_LINE_STATES; state++)
		for (size_t size = 0; size < MW_NR_CURVE_SIZES; size++)
			if (curves->points[mw_case_of(MW_MOVE_STREAM, state)][size].ns)
				return true;
	return false;
}

static bool needs_streams(const struct mw_outcome *outcome)
{
	for (enum mw_line_state state = 0; state < MW_NR_LINE_STATES; state++)
		if (outcome->case_bytes[mw_case_of(MW_MOVE_STREAM, state)])
			return true;
	return false;
}

const char *mw_experiment_lack(const struct mw_experiment *experiment,
			       const struct mw_calibration *profile)
{
	const struct mw_coherence *coherence = &profile->coherence;

	if (!coherence->curves[0].nr_threads)
		return "coherence costs";
	mw_vec_for_each(outcome, &experiment->outcomes) {
		if (outcome->strided && !coherence->strides[0].stride)
			return "costs of strides";
		if (needs_streams(outcome) && !has_streams(&coherence->curves[0]))
			return "costs of non-temporal stores";
	}
	return NULL;
}

static bool cores_moved(const struct lab *lab, const struct mw_plan *plan, double handoff)
{
	for (size_t i = 0; plan->nr_threads > 1 && i <= mw_thread_count_index(plan->nr_threads);
	     i++) {
		double then = lab->costs.curves[i].handoff_ns;

		if (then && !mw_handoffs_agree(then, handoff))
			return true;
	}
	return false;
}

/* Without a profile no cost is kept, so that each prediction is of the machine as it is now. */
static void predict(struct lab *lab, const struct mw_plan *plan, struct mw_prediction *prediction)
{
	for (size_t i = 0; lab->costs.gauges && i < MW_NR_THREAD_COUNTS; i++)
		lab->costs.curves[i] = (struct mw_curves){ lab->gauges[i].nr_threads };
	mw_predict(plan, &lab->costs, prediction);
}

static void play_round(struct lab *lab, const struct mw_plan *plan, char *buffer,
		       struct round *round)
{
	round->handoffs[0] = mw_stage_distance(lab->stage);
	predict(lab, plan, &round->prediction);
	round->measured_ns = mw_stage_time(lab->stage, &plan->script, buffer);
	round->handoffs[1] = mw_stage_distance(lab->stage);
}

/* Drops the rounds for which a hypervisor had moved the cores, and returns the usual latency. */
static double keep_usual(struct round *rounds, size_t *count)
{
	struct mw_trials handoffs = {};
	size_t nr_kept = 0;
	double usual;

	for (size_t i = 0; i < *count; i++)
		mw_trials_add(&handoffs, rounds[i].handoffs[0]);
	usual = mw_trials_rank(&handoffs, 0.5);
	for (size_t i = 0; i < *count; i++)
		if (mw_handoffs_agree(rounds[i].handoffs[0], usual) &&
		    mw_handoffs_agree(rounds[i].handoffs[1], usual))
			rounds[nr_kept++] = rounds[i];
	/* If the cores moved in every round, keep them all. */
	*count = nr_kept ?: *count;
	return usual;
}

static int shortest_prediction_first(const void *left, const void *right)
{
	return mw_compare(((const struct round *)left)->prediction.ns,
			  ((const struct round *)right)->prediction.ns);
}

static void sum_up(struct mw_outcome *outcome, struct round *rounds, size_t count)
{
	struct mw_trials measured = {};

	for (size_t i = 0; i < count; i++)
		mw_trials_add(&measured, rounds[i].measured_ns);
	outcome->measured_ns = mw_trials_rank(&measured, 0.5);
	outcome->spread = count < MIN_ROUNDS ? NAN : mw_trials_spread(&measured);
	qsort(rounds, count, sizeof(*rounds), shortest_prediction_first);
	outcome->prediction = rounds[count / 2].prediction;
}

static void run_point(struct lab *lab, const struct mw_plan *plan, struct mw_outcome *outcome)
{
	char *buffer = plan->size <= mw_spare_memory() ? mw_buffer_new(plan->size) : NULL;
	struct round rounds[MAX_ROUNDS];
	size_t count = 0;
	uint64_t end;

	if (!buffer) {
		outcome->not_run = "it needs over a third of the free memory";
		return;
	}
	mw_stage_settle(lab->stage, &plan->script, buffer);
	end = mw_now() + POINT_NS;
	while (count < MIN_ROUNDS || (count < MAX_ROUNDS && mw_now() < end))
		play_round(lab, plan, buffer, &rounds[count++]);
	mw_buffer_free(buffer, plan->size);
	outcome->moved = cores_moved(lab, plan, keep_usual(rounds, &count));
	sum_up(outcome, rounds, count);
}

static int try_point(struct lab *lab, struct mw_outcome *outcome)
{
	struct mw_error ignored;
	struct mw_plan plan;
	int err = mw_plan_init(&plan, lab->experiment->pattern, lab->nr_cores, &outcome->sweeps,
			       &ignored);

	if (!err && plan.nr_threads > lab->nr_cores)
		outcome->not_run = "it has more threads than there are cores";
	else if (!err)
		run_point(lab, &plan, outcome);
	if (outcome->not_run)
		predict(lab, &plan, &outcome->prediction);
	mw_plan_free(&plan);
	return err;
}

static int direct(struct mw_stage *stage, void *context)
{
	struct lab *lab = context;
	struct mw_experiment *experiment = lab->experiment;
	size_t nr_counts = mw_thread_count_index(lab->most_threads) + 1;
	int err = 0;

	lab->stage = stage;
	for (size_t i = 0; !err && lab->costs.gauges && i < nr_counts; i++)
		err = mw_gauge_init(&lab->gauges[i], stage, experiment->topology,
				    min(1U << i, lab->nr_cores));
	for (size_t i = 0; !err && i < experiment->outcomes.count; i++) {
		if (experiment->progress)
			experiment->progress((double)i / (double)experiment->outcomes.count);
		err = try_point(lab, &experiment->outcomes.items[i]);
	}
	for (size_t i = 0; i < nr_counts; i++)
		mw_gauge_uninit(&lab->gauges[i]);
	return err;
}

int mw_experiment_run(struct mw_experiment *experiment, struct mw_error *error)
{
	struct lab *lab = mw_zalloc(sizeof(*lab));
	struct mw_cpus cpus;
	int err = -ENODEV;

	mw_cpus_init(&cpus, experiment->topology);
	lab->experiment = experiment;
	lab->nr_cores = min(cpus.list.count, MW_MAX_COHERENCE_THREADS);
	mw_vec_for_each(outcome, &experiment->outcomes)
		if (outcome->nr_threads <= lab->nr_cores)
			lab->most_threads = max(lab->most_threads, outcome->nr_threads);
	if (experiment->profile)
		mw_costs_init(&lab->costs, &experiment->profile->coherence);
	else
		lab->costs.gauges = lab->gauges;
	if (lab->nr_cores)
		err = mw_stage_run(cpus.list.items,
				   mw_gauge_cast(1U << mw_thread_count_index(lab->most_threads),
						 lab->nr_cores),
				   direct, lab);
	mw_vec_free(&cpus.list);
	free(lab);
	return err ? mw_fail(error, err,
			     "cannot run the pattern: %s; see ulimit -a, and free some memory",
			     strerror(-err)) :
		     0;
}
