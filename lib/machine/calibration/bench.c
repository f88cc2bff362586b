// SPDX-License-Identifier: GPL-2.0-only
/* What all of calibration's measurements share: the CPUs, the deadline and the noise seen so far. */
#include "base/clock.h"
#include "machine/calibration/measure.h"

/* Calibration must end within 30 s, which includes the measurement that is under way at this time. */
#define DEADLINE_NS (22 * NSEC_PER_SEC)

void mw_bench_init(struct mw_bench *bench, const struct mw_topology *topology)
{
	*bench = (struct mw_bench){ topology, .deadline = mw_now() + DEADLINE_NS,
				    .headroom_bytes = UINT64_MAX };
	mw_cpus_init(&bench->cpus, topology);
}

void mw_bench_uninit(struct mw_bench *bench)
{
	mw_vec_free(&bench->cpus.list);
	mw_vec_free(&bench->spreads);
}

bool mw_bench_has_time(struct mw_bench *bench)
{
	bool late = mw_now() >= bench->deadline;

	bench->cut_short |= late;
	return !late;
}

uint64_t mw_bench_spare_memory(const struct mw_bench *bench)
{
	uint64_t spare = mw_spare_memory();

	return min(spare, bench->headroom_bytes / 2);
}

double mw_bench_take(struct mw_bench *bench, struct mw_trials *trials, double rank)
{
	*mw_vec_push(&bench->spreads) = mw_trials_spread(trials);
	return mw_trials_rank(trials, rank);
}
