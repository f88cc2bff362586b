// SPDX-License-Identifier: GPL-2.0-only
#include "engine/aftermath.h"

#define AFTERMATH_NS NSEC_PER_SEC
/* With its aftermath. It is enough for several windows on a suspect. */
#define BATCH_NS (3 * NSEC_PER_SEC)

/* How many seconds it takes to earn one second of the cost. */
static double dearness(const struct mw_aftermath *aftermath, const struct mw_budget *budget)
{
	return aftermath->share / (MW_AFTERMATH_PART * budget->share);
}

void mw_aftermath_add(struct mw_aftermath *aftermath, struct mw_budget *budget, double busy_cpus,
		      uint64_t now)
{
	double added_ns = (double)min(mw_since(now, aftermath->last_at), AFTERMATH_NS);
	double batch_ns = BATCH_NS * dearness(aftermath, budget);
	double owed_ns = (double)mw_since(aftermath->owed_until, now) +
			 added_ns * dearness(aftermath, budget);

	mw_budget_note(budget, (uint64_t)(added_ns * aftermath->share * busy_cpus));
	aftermath->last_at = now;
	aftermath->owed_until = now + (uint64_t)min(owed_ns, 2 * batch_ns);
	aftermath->is_resting |= owed_ns > batch_ns;
}

bool mw_aftermath_rests(struct mw_aftermath *aftermath, uint64_t now)
{
	aftermath->is_resting &= now < aftermath->owed_until;
	return aftermath->is_resting;
}

bool mw_aftermath_is_owed(const struct mw_aftermath *aftermath, const struct mw_budget *budget,
			  uint64_t now)
{
	return dearness(aftermath, budget) > 1 && now < aftermath->owed_until;
}

double mw_aftermath_cycle_ns(const struct mw_aftermath *aftermath, const struct mw_budget *budget,
			     uint64_t length_ns)
{
	double factor = dearness(aftermath, budget);

	return factor > 1 ? factor * (double)(length_ns + AFTERMATH_NS) : 0;
}
