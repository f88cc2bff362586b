// SPDX-License-Identifier: GPL-2.0-only
/* What strided walks cost one thread. There is time for only a few strides, states and sizes. */
#include "base/clock.h"
#include "machine/calibration/gauge.h"
#include "machine/calibration/strides.h"

/* Past the least number of rounds, one starts only if it can end within this time. */
#define STRIDES_NS (1200 * NSEC_PER_MSEC)
#define MIN_ROUNDS 2
#define MAX_ROUNDS 5
/* The median, but of two rounds the faster, since noise only adds time. */
#define RANK 0.49

/* Powers of two, which crowd into few cache sets, and odd numbers of lines, which do not. */
static const unsigned int strides[] = { 8, 64, 128, 192, 256, 576, 1024, 4096, 4160, 16384 };
/* In this core's cache, in another's, and in none. */
static const enum mw_line_state states[] = { MW_HIT_MODIFIED, MW_MISS_MODIFIED, MW_MISS_INVALID };
/* Indexes for mw_curve_size(): 16, 32, 64, 256 and 512 KiB, and 1, 2, 4 and 16 MiB. */
static const unsigned int sizes[] = { 4, 6, 8, 12, 14, 16, 18, 20, 22 };

_Static_assert(ARRAY_SIZE(strides) <= MW_MAX_SAVED_STRIDES, "a profile must hold them all");

struct survey {
	struct mw_bench *bench;
	struct mw_coherence *coherence;
	struct mw_gauge gauge;
	struct mw_trials trials[ARRAY_SIZE(strides)][MW_NR_STRIDED_CASES][ARRAY_SIZE(sizes)];
};

static void measure_point(struct survey *survey, size_t stride, unsigned int which, size_t size)
{
	struct mw_stride_curves *curves = &survey->coherence->strides[stride];
	struct mw_trials *trials = &survey->trials[stride][which][size];

	mw_trials_add(trials, mw_gauge_line_time(&survey->gauge, which, sizes[size],
						 strides[stride], false));
	curves->stride = strides[stride];
	curves->line_ns[which][sizes[size]] = (float)mw_trials_rank(trials, RANK);
}

/* Another core's lines count only while it is as far away as it was for the curves without a stride. */
static void measure_states(struct survey *survey, size_t stride, size_t size)
{
	bool moved = !mw_handoffs_agree(mw_stage_distance(survey->gauge.stage),
					survey->coherence->curves[0].handoff_ns);

	for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
		if (moved && states[i] == MW_MISS_MODIFIED)
			continue;
		measure_point(survey, stride, mw_case_of(MW_MOVE_LOAD, states[i]), size);
		measure_point(survey, stride, mw_case_of(MW_MOVE_STORE, states[i]), size);
	}
}

/* Small sizes go first, so only the largest are missing if time runs out. */
static void measure_round(struct survey *survey)
{
	for (size_t size = 0; size < ARRAY_SIZE(sizes) && sizes[size] < survey->gauge.nr_sizes;
	     size++)
		for (size_t i = 0; i < ARRAY_SIZE(strides) && mw_bench_has_time(survey->bench); i++)
			measure_states(survey, i, size);
}

static int measure_rounds(struct mw_stage *stage, void *context)
{
	struct survey *survey = context;
	int err = mw_gauge_init(&survey->gauge, stage, survey->bench->topology, 1);
	uint64_t start = mw_now();

	for (unsigned int done = 1; !err && done <= MAX_ROUNDS; done++) {
		measure_round(survey);
		if (done >= MIN_ROUNDS && (mw_now() - start) / done * (done + 1) > STRIDES_NS)
			break;
	}
	mw_gauge_uninit(&survey->gauge);
	return err;
}

int mw_measure_strides(struct mw_bench *bench, struct mw_coherence *coherence)
{
	struct survey *survey;
	int err;

	if (!mw_bench_has_time(bench))
		return 0;
	survey = mw_zalloc(sizeof(*survey));
	survey->bench = bench;
	survey->coherence = coherence;
	err = mw_stage_run(bench->cpus.list.items, mw_gauge_cast(1, bench->cpus.list.count),
			   measure_rounds, survey);
	free(survey);
	return err;
}
