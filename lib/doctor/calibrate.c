// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calibrates DRAM latency with the hardware sampler too. Each sampler times a load in its own way,
 * so sampled latencies can only be compared with a baseline from the same sampler.
 */
#include <string.h>

#include "base/file.h"
#include "doctor/calibrate.h"
#include "doctor/exercise.h"
#include "process/headroom.h"

#define SAMPLED_CHASE_NS NSEC_PER_SEC
#define MIN_LOADS 25

static double mean_latency(const struct mw_traffic *traffic, enum mw_locality locality)
{
	struct mw_latencies all = {};
	const struct mw_site *site;

	mw_table_for_each(site, &traffic->sites) {
		mw_vec_for_each(cell, &site->cells) {
			all.count += (*cell)->flow.clean[locality].count;
			all.sum += (*cell)->flow.clean[locality].sum;
		}
	}
	return all.count < MIN_LOADS ? 0 : all.sum / (double)all.count;
}

/* 0 if there is no sampler, or it saw too little. */
static double sample_latency(struct mw_chase *chase, enum mw_locality locality)
{
	const struct mw_engine_options options = { MW_MAX_BUDGET, .judge.line_size = MW_LINE_SIZE };
	struct mw_error why;
	struct mw_engine *engine = mw_engine_new(&options, &why);
	double cycles = 0;

	chase->duration_ns = SAMPLED_CHASE_NS;
	if (engine && mw_engine_source(engine)->sampler != MW_SAMPLER_TIMER &&
	    !mw_exercise_chase(engine, chase, &why))
		cycles = mean_latency(mw_judge_grounds(mw_engine_judge(engine))->traffic, locality);
	mw_engine_free(engine);
	return cycles;
}

static bool read_text(const char *path, char *text, size_t size)
{
	return !mw_read_text(text, size, "%s", path);
}

int mw_calibrate(struct mw_bench *bench, struct mw_calibration *calibration, struct mw_error *error)
{
	struct mw_headroom headroom = mw_headroom_of("/proc/self/cgroup", read_text);
	double cycles[MW_NR_LOCALITIES] = {};
	struct mw_chase chase;
	int err;

	if (headroom.limit == MW_LIMIT_OF_CGROUP)
		bench->headroom_bytes = headroom.bytes;
	/* This comes first, so that dram_contention has its baseline even if time runs out. */
	for (enum mw_locality locality = 0; locality < MW_NR_LOCALITIES; locality++)
		if (bench->cpus.list.count && mw_dram_chase_init(&chase, bench, locality))
			cycles[locality] = sample_latency(&chase, locality);
	err = mw_measure_machine(bench, calibration);
	if (err)
		return mw_fail(error, err,
			       "cannot calibrate: %s; see ulimit -a, and free some memory",
			       strerror(-err));
	for (enum mw_locality locality = 0; locality < MW_NR_LOCALITIES; locality++) {
		struct mw_dram_latency *latency = &calibration->dram[locality];

		latency->sampled = latency->ns && cycles[locality];
		if (latency->sampled)
			latency->cycles = cycles[locality];
	}
	return 0;
}
