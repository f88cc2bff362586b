// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "base/clock.h"
#include "explain/sharing/gain.h"
#include "machine/calibration/measure.h"

#define QUICK_NS (10 * NSEC_PER_MSEC)
/* The model's own error, as a factor on the gain. */
#define MODEL_ERROR 2.0
#define DENSITY_POWER 6
/* Some work is left even when every sample was of waiting. */
#define MAX_SAVED 0.99

static struct mw_line_cost measured[MW_NR_LINE_USES];

static bool are_known(const struct mw_line_cost costs[MW_NR_LINE_USES])
{
	for (size_t use = 0; use < MW_NR_LINE_USES; use++)
		if (!costs[use].alone_ns || !costs[use].contended_ns)
			return false;
	return true;
}

void mw_line_costs_measure(const struct mw_topology *topology)
{
	struct mw_bench bench;

	if (are_known(measured))
		return;
	mw_bench_init(&bench, topology);
	mw_measure_line_costs(&bench, QUICK_NS, measured);
	mw_bench_uninit(&bench);
}

const struct mw_line_cost *mw_line_costs_of(const struct mw_calibration *calibration)
{
	if (calibration && are_known(calibration->line_costs))
		return calibration->line_costs;
	return are_known(measured) ? measured : NULL;
}

/*
 * The part of a stall that stays once the line is the thread's own. An access that stalls waits for
 * a whole transfer, as a contended locked one does. But the less else a thread does, the more of
 * its plain accesses share a transfer, as in the loop that calibration times.
 */
static double remaining(const struct mw_finding_access *access, double time_share,
			const struct mw_line_cost costs[MW_NR_LINE_USES])
{
	const struct mw_line_cost *locked = &costs[MW_USE_LOCKED], *update = &costs[MW_USE_UPDATE];
	double sparse =
		(access->write ? update : &costs[MW_USE_READ])->alone_ns / locked->contended_ns;
	double dense = update->alone_ns / update->contended_ns;

	if (access->atomic)
		return min(locked->alone_ns / locked->contended_ns, 1.0);
	return min(sparse + (dense - sparse) * pow(time_share, DENSITY_POWER), 1.0);
}

/* The gain from saving this share of the CPU time, and from running for @awake more of it in place of sleeping. */
static double gain_of(double saved, double awake)
{
	return (1 + awake) / (1 - min(saved, MAX_SAVED)) - 1;
}

struct mw_gain mw_predict_gain(const struct mw_finding *finding,
			       const struct mw_line_cost costs[MW_NR_LINE_USES], double idle_share)
{
	const struct mw_lock_facts *lock = &finding->lock;
	double waiting = lock->spin_share + lock->kernel_share,
	       stall = max(finding->time_share - waiting, 0.0);
	double awake = min(lock->blocked_share, idle_share), most_awake = awake;
	double weights = 0, stays = 0, saved, error;

	mw_vec_for_each(access, &finding->accesses) {
		/* The lines of a sweep may have no sample at all. */
		double weight = (double)access->nr_samples + 1.0 / (double)finding->accesses.count;

		weights += weight;
		stays += weight * remaining(access, stall, costs);
	}
	saved = stall * (1 - stays / weights) + waiting;
	error = exp(sqrt(pow(log(MODEL_ERROR), 2) + pow(costs[MW_USE_LOCKED].spread, 2) +
			 (finding->sweep ? 0 : 4 / weights)));
	/* Sleep that was not measured may be as long as the CPUs were idle. */
	if (mw_role_may_sleep(finding->role) && !lock->knows_blocked &&
	    !mw_finding_is_in_kernel(finding))
		most_awake = min(idle_share, 1.0);
	/* Where threads differ, the program's speed may be that of the one that waits most. */
	if (awake && 2 * awake >= lock->blocked_share)
		most_awake = max(awake, gain_of(lock->worst_wait, 0) - gain_of(waiting, 0));
	/* The threads may have nothing else to do with the time that they sleep, so the lowest leaves that out. */
	return (struct mw_gain){
		1 + gain_of(saved + lock->part_of_sleep * lock->unexamined_share, awake),
		1 + gain_of(saved, 0) / error,
		1 + gain_of(saved + lock->unexamined_share, most_awake) * error,
	};
}
