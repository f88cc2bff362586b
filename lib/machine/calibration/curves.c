// SPDX-License-Identifier: GPL-2.0-only
/* The coherence curves, and the latency between cores. */
#include "base/clock.h"
#include "machine/calibration/gauge.h"
#include "machine/calibration/measure.h"
#include "machine/calibration/strides.h"

/* The time for all thread counts together. Large sizes may overrun it, up to the deadline. */
#define CURVES_NS (1500 * NSEC_PER_MSEC)
#define PAIRS_NS (2 * NSEC_PER_SEC)
#define MIN_ROUNDS 3
#define MAX_ROUNDS 15
#define PAIR_ROUNDS 5

/* One round at one size: the time of each case, and the core-to-core latency before and after. */
struct row {
	double ns[MW_NR_CASES];
	double handoffs[2];
};

struct survey {
	struct mw_bench *bench;
	struct mw_coherence *coherence;
	struct mw_curves *curves;
	uint64_t share_ns;
	uint64_t deadline;
	struct row rows[MW_NR_CURVE_SIZES][MAX_ROUNDS];
	unsigned int nr_rows[MW_NR_CURVE_SIZES];
	struct mw_trials spreads;
};

/* Non-temporal stores bypass the caches, so their curves are smooth and a power of 4 will do. */
static bool is_wanted(unsigned int which, unsigned int size_index)
{
	size_t size = mw_curve_size(size_index);

	return mw_op_of_case(which) != MW_MOVE_STREAM ||
	       (!(size & (size - 1)) && __builtin_ctzl(size) % 2 == 0);
}

/* Returns false if time runs out. Small sizes go first, so only the largest are then missing. */
static bool measure_rows(struct survey *survey, const struct mw_gauge *gauge)
{
	uint64_t spent[MW_NR_CURVE_SIZES] = {};

	for (unsigned int i = 0; i < MAX_ROUNDS * gauge->nr_sizes; i++) {
		unsigned int size = i % gauge->nr_sizes;
		struct row *row = &survey->rows[size][survey->nr_rows[size]];
		uint64_t start = mw_now();

		if (survey->nr_rows[size] >= MIN_ROUNDS &&
		    spent[size] > survey->share_ns / gauge->nr_sizes)
			continue;
		row->handoffs[0] = mw_stage_distance(gauge->stage);
		for (unsigned int which = 0; which < MW_NR_CASES; which++) {
			if (mw_now() > survey->deadline)
				return false;
			if (is_wanted(which, size))
				row->ns[which] = mw_gauge_time(gauge, which, size);
		}
		row->handoffs[1] = mw_stage_distance(gauge->stage);
		spent[size] += mw_now() - start;
		survey->nr_rows[size]++;
	}
	return true;
}

/* The median core-to-core latency. It favours the large sizes, which have no rounds to spare. */
static double usual_handoff(const struct survey *survey)
{
	struct mw_trials handoffs = {};

	for (unsigned int size = MW_NR_CURVE_SIZES; size--;)
		for (unsigned int i = 0; i < min(survey->nr_rows[size], MIN_ROUNDS); i++)
			mw_trials_add(&handoffs, survey->rows[size][i].handoffs[1]);
	return mw_trials_rank(&handoffs, 0.5);
}

/* Leaves out the rounds for which a hypervisor had moved the cores, since their costs differ. */
static void sum_up(struct survey *survey, unsigned int which, unsigned int size)
{
	struct mw_curve_point *point = &survey->curves->points[which][size];
	double usual = survey->curves->handoff_ns;
	struct mw_trials trials = {};

	for (unsigned int i = 0; i < survey->nr_rows[size]; i++) {
		const struct row *row = &survey->rows[size][i];

		if (row->ns[which] && mw_handoffs_agree(row->handoffs[0], usual) &&
		    mw_handoffs_agree(row->handoffs[1], usual))
			mw_trials_add(&trials, row->ns[which]);
	}
	point->ns = (float)mw_trials_rank(&trials, 0.5);
	if (trials.count < MIN_ROUNDS)
		return;
	point->spread = (float)mw_trials_spread(&trials);
	mw_trials_add(&survey->spreads, point->spread);
}

/* One unusual latency may be an interrupt. One before and one after a round mean a move. */
static bool cores_moved(const struct survey *survey)
{
	double usual = survey->coherence->curves[0].handoff_ns;

	for (unsigned int size = 0; size < MW_NR_CURVE_SIZES; size++) {
		for (unsigned int i = 0; i < survey->nr_rows[size]; i++) {
			const double *handoffs = survey->rows[size][i].handoffs;

			if (!mw_handoffs_agree(handoffs[0], usual) &&
			    !mw_handoffs_agree(handoffs[1], usual))
				return true;
		}
	}
	return false;
}

static int measure_curves(struct mw_stage *stage, void *context)
{
	struct survey *survey = context;
	struct mw_gauge gauge;
	int err = mw_gauge_init(&gauge, stage, survey->bench->topology, survey->curves->nr_threads);

	if (err)
		return err;
	survey->bench->cut_short |= !measure_rows(survey, &gauge);
	mw_gauge_uninit(&gauge);
	survey->curves->handoff_ns = usual_handoff(survey);
	survey->coherence->cores_moved |= cores_moved(survey);
	for (unsigned int which = 0; which < MW_NR_CASES; which++) {
		survey->spreads.count = 0;
		for (unsigned int size = 0; size < MW_NR_CURVE_SIZES; size++)
			sum_up(survey, which, size);
		/* A curve counts as one measurement in the profile's spread. */
		if (survey->spreads.count)
			*mw_vec_push(&survey->bench->spreads) =
				mw_trials_rank(&survey->spreads, 0.5);
	}
	return 0;
}

int mw_measure_curves(struct mw_bench *bench, struct mw_coherence *coherence)
{
	unsigned int nr_cores = min(bench->cpus.list.count, MW_MAX_COHERENCE_THREADS);
	unsigned int nr_counts = mw_thread_count_index(nr_cores) + 1;
	struct survey *survey = mw_zalloc(sizeof(*survey));
	int err = 0;

	for (unsigned int i = 0; !err && i < nr_counts && mw_bench_has_time(bench); i++) {
		uint64_t now = mw_now();

		*survey = (struct survey){ bench, coherence, &coherence->curves[i],
					   CURVES_NS / nr_counts,
					   now + mw_since(bench->deadline, now) / (nr_counts - i) };
		survey->curves->nr_threads = min(1U << i, nr_cores);
		err = mw_stage_run(bench->cpus.list.items,
				   mw_gauge_cast(survey->curves->nr_threads, nr_cores),
				   measure_curves, survey);
	}
	free(survey);
	return err ?: mw_measure_strides(bench, coherence);
}

static int measure_pairs(struct mw_stage *stage, void *context)
{
	struct mw_core_pairs *pairs = context;
	uint64_t deadline = mw_now() + PAIRS_NS;
	unsigned int nr_measured = 0;
	double spreads = 0;

	for (unsigned int from = 0; from < pairs->nr_cpus; from++) {
		for (unsigned int to = from + 1; to < pairs->nr_cpus && mw_now() < deadline; to++) {
			struct mw_trials trials = {};

			while (trials.count < PAIR_ROUNDS)
				mw_trials_add(&trials, mw_stage_handoff(stage, from, to));
			pairs->ns[from][to] = pairs->ns[to][from] =
				(float)mw_trials_rank(&trials, 0.5);
			spreads += mw_trials_spread(&trials);
			pairs->spread = spreads / ++nr_measured;
		}
	}
	return 0;
}

int mw_measure_core_pairs(struct mw_bench *bench, struct mw_core_pairs *pairs)
{
	size_t nr_cores = bench->cpus.list.count;

	if (nr_cores < 2 || !mw_bench_has_time(bench))
		return 0;
	pairs->nr_cpus = min(nr_cores, MW_MAX_PAIRED_CORES);
	for (unsigned int i = 0; i < pairs->nr_cpus; i++)
		pairs->cpus[i] = bench->cpus.list.items[i * nr_cores / pairs->nr_cpus];
	return mw_stage_run(pairs->cpus, pairs->nr_cpus, measure_pairs, pairs);
}
