// SPDX-License-Identifier: GPL-2.0-only
#include "base/clock.h"
#include "engine/timekeeper.h"

/* Of what the budget earns from two busy threads. */
#define BUDGET_PART 0.05
#define MIN_REST_NS (50 * NSEC_PER_MSEC)

void mw_timekeeper_step(struct mw_timekeeper *keeper, struct mw_source *source,
			const struct mw_judge *judge, struct mw_budget *budget, bool may_start)
{
	uint64_t now = mw_now(), cpu_ns;
	struct mw_rivals rivals;
	double handoff_ns;

	if (keeper->timing && mw_timing_is_over(keeper->timing, &handoff_ns, &cpu_ns)) {
		mw_timekeeper_uninit(keeper);
		mw_budget_spend_upkeep(budget, cpu_ns);
		keeper->due_at += (uint64_t)((double)cpu_ns / (2 * BUDGET_PART * budget->share));
		if (handoff_ns)
			mw_source_send(source, MW_RECORD_TRANSFER, .time = now, .pid = keeper->pid,
				       .handoff_ns = handoff_ns);
	}
	if (keeper->timing || !may_start || now < keeper->due_at ||
	    !mw_judge_ask_timing(judge, now, &rivals))
		return;
	*keeper = (struct mw_timekeeper){ mw_timing_start(rivals.cpus), rivals.pid,
					  now + MIN_REST_NS };
}

void mw_timekeeper_uninit(struct mw_timekeeper *keeper)
{
	mw_timing_free(keeper->timing);
	keeper->timing = NULL;
}
