// SPDX-License-Identifier: GPL-2.0-only
/* In a scan, each process pays for the closer looks at itself, and for no other's. */
#include "engine/funnel.h"
#include "unit.h"

#define BOOSTED 100
#define BYSTANDER 200

static struct mw_source source;
static struct mw_budget budget;
static uint64_t own_ns;

static uint64_t read_clock(struct mw_instruments *instruments)
{
	return NSEC_PER_SEC;
}

static uint64_t read_own_clock(struct mw_instruments *instruments)
{
	return own_ns;
}

static bool drain(struct mw_instruments *instruments)
{
	return false;
}

static uint64_t tend(struct mw_instruments *instruments, uint64_t now)
{
	return 0;
}

static void end_costly_boost(struct mw_instruments *instruments)
{
	own_ns += 3 * (uint64_t)mw_budget_burst(&budget);
}

static struct mw_process *add_process(pid_t pid)
{
	struct mw_process *process =
		mw_model_sample(&source.model, pid, pid, NSEC_PER_SEC, NSEC_PER_MSEC);

	mw_budget_limit(&budget, process);
	return process;
}

START_TEST(a_boost_is_not_billed_to_the_process_of_the_last_window)
{
	static const struct mw_instrument_ops ops = { read_clock, read_own_clock, drain, tend,
						      .end_boost = end_costly_boost };
	struct mw_judge *judge = mw_judge_new(&source, &(struct mw_judge_options){});
	struct mw_instruments instruments = { &ops, &source, 2 };
	struct mw_process *boosted, *bystander;
	struct mw_funnel funnel;

	mw_budget_init(&budget, 0.01, NSEC_PER_USEC, true);
	mw_funnel_init(&funnel, &instruments, &budget, judge);
	boosted = add_process(BOOSTED);
	bystander = add_process(BYSTANDER);
	funnel.window.threads[0].pid = BYSTANDER;
	funnel.boosted[funnel.nr_boosted++] = BOOSTED;

	mw_funnel_step(&funnel);
	ck_assert_uint_eq(funnel.nr_boosted, 0);
	ck_assert(mw_budget_covers(bystander));
	ck_assert(!mw_budget_covers(boosted));
	mw_judge_free(judge);
	mw_model_uninit(&source.model);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, a_boost_is_not_billed_to_the_process_of_the_last_window);
}
