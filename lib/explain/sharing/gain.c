// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "base/clock.h"
#include "explain/sharing/gain.h"
#include "explain/sharing/usage.h"
#include "machine/calibration/measure.h"

#define QUICK_NS (10 * NSEC_PER_MSEC)

/* The model's constants are fitted to generated programs on Zen 3, with seeds 1 to 500. */

/* The least part of a stall that stays on a line of the thread's own. */
#define MIN_REMAINING 0.12
/* A lock of the thread's own still has to be taken, so this much of the spinning and the futex calls is saved. */
#define WAITING_SAVED 0.9
/* Of the cycles in a finding's overlap, so many are spent after the wait anyway, as the instructions retire. */
#define RETIRING_CYCLES 25
/* For code that could not be followed. */
#define TYPICAL_OVERLAP 70
#define TYPICAL_HANDOFF_NS 100
/* What each further cycle hides of a handoff; and of the wait, for each part of the time that is seen at other work. */
#define HIDDEN_NS_A_CYCLE 0.5
#define HIDDEN_A_CYCLE_OF_WORK 0.008
/* A sweep's accesses are to different lines, so they also wait alongside each other. */
#define SWEEP_HIDES 2
/* The range is a factor of e to the power of this, times the root of the time that is saved. */
#define MODEL_ERROR 0.53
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

/**
 * struct saving - what a fix does, in shares of the CPU time
 * @saved: is no longer spent; @least and @most allow for what was not measured
 * @awake: more of it is run for, in place of sleeping; or at most @most_awake
 */
struct saving {
	double saved;
	double least;
	double most;
	double awake;
	double most_awake;
};

/* Windows miss some of the contention, the more so the more they saw of it. */
static double stall_of(const struct mw_finding *finding)
{
	double stall = max(
		finding->time_share - finding->lock.spin_share - finding->lock.kernel_share, 0.0);

	return stall * (1 + finding->unexplained / (1 + finding->unexplained));
}

/* The time at other work for each part of the time that the process of @lead stalls on shared lines. */
static double work_per_stall(const struct mw_finding *lead, const struct mw_findings *findings)
{
	double stall = 0;

	mw_vec_for_each(finding, &findings->list)
		stall += finding->pid == lead->pid ?
				 finding->time_share * (1 + finding->unexplained) :
				 0;
	return 1 / min(stall, MAX_SAVED) - 1;
}

/*
 * The part of a stall that stays once the line is the thread's own. The access still takes some time. And the work
 * that the core did during the wait shows then: no more than fits into one handoff, and than there is work at all.
 */
static double remaining(const struct mw_finding *finding, const struct mw_finding_access *access,
			double work, const struct mw_circumstances *circumstances)
{
	const struct mw_line_cost *locked = &circumstances->costs[MW_USE_LOCKED];
	double cycles = (double)mw_since(access->overlap ?: TYPICAL_OVERLAP, RETIRING_CYCLES);
	double handoff_ns = circumstances->handoff_ns ?: TYPICAL_HANDOFF_NS;
	double hidden =
		cycles / (handoff_ns / HIDDEN_NS_A_CYCLE + 1 / (HIDDEN_A_CYCLE_OF_WORK * work));
	double own = MIN_REMAINING;

	if (access->atomic)
		own = max(own, locked->alone_ns / locked->contended_ns);
	return 1 - max(1 - own, 0.0) / (1 + hidden * (finding->sweep ? SWEEP_HIDES : 1));
}

/* A truly shared word moves as before, unless the fix takes a writer of other bytes off its line. */
static double eased_share(const struct mw_finding *finding, const struct mw_finding_access *access)
{
	__uint128_t bytes = bytes_of(access);

	if (!finding->fix.keeps_true_sharing || !(bytes & finding->truly_shared))
		return 1;
	return writers_of(finding, ~bytes).count ? 0.5 : 0;
}

/* The gain from saving this share of the CPU time, and from running for @awake more of it in place of sleeping. */
static double gain_of(double saved, double awake)
{
	return (1 + awake) / (1 - min(saved, MAX_SAVED));
}

static void add_sleep(struct saving *saving, const struct mw_finding *finding, double idle_share)
{
	const struct mw_lock_facts *lock = &finding->lock;
	double awake = min(lock->blocked_share, idle_share), most_awake = awake;

	/* Sleep that was not measured may be as long as the CPUs were idle. */
	if (mw_role_may_sleep(finding->role) && !lock->knows_blocked &&
	    !mw_finding_is_in_kernel(finding))
		most_awake = min(idle_share, 1.0);
	/* Where threads differ, the program's speed may be that of the one that waits most. */
	if (awake && 2 * awake >= lock->blocked_share)
		most_awake = max(awake, gain_of(lock->worst_wait, 0) -
						gain_of(lock->spin_share + lock->kernel_share, 0));
	saving->awake += finding->fix.keeps_true_sharing ? 0 : awake;
	saving->most_awake += most_awake;
}

static void add_finding(struct saving *saving, const struct mw_finding *finding, double work,
			const struct mw_circumstances *circumstances)
{
	const struct mw_lock_facts *lock = &finding->lock;
	double waiting = lock->spin_share + lock->kernel_share, stall = stall_of(finding);
	struct saving part = {};
	double weights = 0;

	mw_vec_for_each(access, &finding->accesses) {
		/* The lines of a sweep may have no sample at all. */
		double weight = (double)access->nr_samples + 1.0 / (double)finding->accesses.count;
		double gone = weight * (1 - remaining(finding, access, work, circumstances));
		double eased = eased_share(finding, access);

		weights += weight;
		/* A queue gains only as far as its items can wait for a batch. */
		part.least += eased == 1 && finding->fix.shape != MW_SHAPE_QUEUE_INDICES ? gone : 0;
		part.saved += eased * gone;
		part.most += eased ? gone : 0;
	}
	saving->least += stall * part.least / weights;
	saving->saved += stall * part.saved / weights;
	saving->most += stall * part.most / weights + waiting + lock->unexamined_share;
	if (!finding->fix.keeps_true_sharing) {
		saving->least += WAITING_SAVED * waiting;
		saving->saved +=
			WAITING_SAVED * waiting + lock->part_of_sleep * lock->unexamined_share;
	}
	add_sleep(saving, finding, circumstances->idle_share);
}

struct mw_gain mw_predict_gain(const struct mw_finding *lead, const struct mw_findings *findings,
			       const struct mw_circumstances *circumstances)
{
	double work = work_per_stall(lead, findings), expected, error;
	struct saving saving = {};

	mw_vec_for_each(finding, &findings->list)
		if (finding == lead ||
		    (finding->fix.same_as == lead->id && finding->pid == lead->pid))
			add_finding(&saving, finding, work, circumstances);
	expected = gain_of(saving.saved, saving.awake);
	error = exp(MODEL_ERROR * sqrt(1 - 1 / expected));
	/* The threads may have nothing else to do with the time that they sleep, so the lowest leaves that out. */
	return (struct mw_gain){ expected, max(gain_of(saving.least, 0) / error, 1.0),
				 gain_of(saving.most, saving.most_awake) * error };
}
