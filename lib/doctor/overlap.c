// SPDX-License-Identifier: GPL-2.0-only
/*
 * Judges a measure of waiting for memory as Molka et al. do. Work that goes on during a load is no
 * lost time, so it must shorten the wait. Work that comes between the loads must leave it as it is.
 */
#include <math.h>

#include "doctor/waits.h"

/* A chase without work does nothing but wait. */
#define LEAST_BARE_SHARE (2.0 / 3)
/* How much of the work, or of the wait if that is shorter, counts as a change of the wait. */
#define CHANGE (1.0 / 3)
/* In standard errors: a miss by less than this may be noise. */
#define BEYOND_DOUBT 3

/* A demand on the waits. It is met if @margin_ns is not negative. */
struct demand {
	const char *fault;
	double margin_ns;
	double doubt_ns;
};

static double waited(const struct mw_wait *wait)
{
	return wait->share * wait->step_ns;
}

static double change_by(const struct mw_wait *wait, const struct mw_wait *bare)
{
	return CHANGE * fmin(wait->work_ns, bare->step_ns);
}

static char *describe(const struct mw_waits *waits)
{
	const struct mw_wait *with = waits->with;

	return mw_format(
		"a load from DRAM waits %.0f of its %.0f ns; with %.0f ns of dependent work, %.0f ns; with %.0f and %.0f ns of independent work, %.0f and %.0f ns",
		waited(&with[MW_WORK_NONE]), with[MW_WORK_NONE].step_ns,
		with[MW_WORK_DEPENDENT].work_ns, waited(&with[MW_WORK_DEPENDENT]),
		with[MW_WORK_SHORT].work_ns, with[MW_WORK_LONG].work_ns,
		waited(&with[MW_WORK_SHORT]), waited(&with[MW_WORK_LONG]));
}

/* The demand that is missed beyond doubt, or else one that is missed at all, or else NULL. */
static const struct demand *worst_of(const struct demand *demands, size_t count, bool *certain)
{
	const struct demand *missed = NULL;

	for (const struct demand *demand = demands; demand < demands + count; demand++) {
		*certain = demand->margin_ns < -BEYOND_DOUBT * demand->doubt_ns;
		if (*certain)
			return demand;
		if (demand->margin_ns < 0)
			missed = demand;
	}
	return missed;
}

void mw_check_overlap(struct mw_check *check, const struct mw_waits *waits,
		      enum mw_chase_work independent)
{
	const struct mw_wait *bare = &waits->with[MW_WORK_NONE];
	const struct mw_wait *dependent = &waits->with[MW_WORK_DEPENDENT];
	const struct mw_wait *beside = &waits->with[independent];
	const struct demand demands[] = {
		{ "the wait is missed", waited(bare) - LEAST_BARE_SHARE * bare->step_ns,
		  bare->doubt_ns },
		{ "dependent work changes the wait",
		  change_by(dependent, bare) - fabs(waited(dependent) - waited(bare)),
		  hypot(bare->doubt_ns, dependent->doubt_ns) },
		{ "independent work does not shorten the wait",
		  waited(bare) - waited(beside) - change_by(beside, bare),
		  hypot(bare->doubt_ns, beside->doubt_ns) },
	};
	char *figures = describe(waits);
	bool certain;
	const struct demand *missed = worst_of(demands, ARRAY_SIZE(demands), &certain);

	if (!missed) {
		mw_check_conclude(
			check, true, "%s%s", figures,
			independent == MW_WORK_LONG ?
				" (the timer does not see work that is over before the load is)" :
				"");
	} else if (certain) {
		mw_check_conclude(check, false, "%s: %s", missed->fault, figures);
	} else {
		check->detail =
			mw_format("not tested: the figures are too noisy to judge: %s", figures);
		check->remedy = mw_strdup("try again on an idle machine");
	}
	free(figures);
}
