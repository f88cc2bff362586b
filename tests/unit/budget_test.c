// SPDX-License-Identifier: GPL-2.0-only
#include "budget/budget.h"
#include "unit.h"

#define SAMPLE_NS (17 * NSEC_PER_USEC)

static const double shares[] = { 0.0001, 0.0025, 0.01, 0.1 };

START_TEST(a_greedy_spender_gets_its_share_and_one_burst)
{
	const uint64_t total_ns = 200 * NSEC_PER_SEC;
	struct mw_budget budget;

	mw_budget_init(&budget, shares[_i], SAMPLE_NS, false);
	for (uint64_t target_ns = 0; target_ns <= total_ns; target_ns += 10 * NSEC_PER_MSEC) {
		mw_budget_earn(&budget, target_ns);
		while (mw_budget_allows(&budget, 0))
			mw_budget_spend(&budget, 100 * NSEC_PER_USEC);
	}
	ck_assert_double_ge(budget.spent_ns / total_ns, shares[_i]);
	ck_assert_double_le(budget.spent_ns / total_ns, 1.02 * shares[_i]);
}

START_TEST(thrift_does_not_save_up)
{
	struct mw_budget budget;

	mw_budget_init(&budget, 0.01, SAMPLE_NS, false);
	mw_budget_earn(&budget, 3600 * NSEC_PER_SEC);
	ck_assert(mw_budget_is_ample(&budget));
	ck_assert(!mw_budget_allows(&budget, 21 * NSEC_PER_MSEC));
}

START_TEST(upkeep_spares_the_burst)
{
	struct mw_budget budget;

	mw_budget_init(&budget, 0.01, SAMPLE_NS, false);
	mw_budget_spend_upkeep(&budget, 10 * NSEC_PER_SEC);
	ck_assert(mw_budget_is_ample(&budget));
}

START_TEST(upkeep_comes_out_of_the_earnings)
{
	const uint64_t total_ns = 200 * NSEC_PER_SEC;
	struct mw_budget budget;

	mw_budget_init(&budget, 0.01, SAMPLE_NS, false);
	for (uint64_t target_ns = 0; target_ns <= total_ns; target_ns += 100 * NSEC_PER_MSEC) {
		mw_budget_earn(&budget, target_ns);
		mw_budget_spend_upkeep(&budget, 500 * NSEC_PER_USEC);
		while (mw_budget_allows(&budget, 0))
			mw_budget_spend(&budget, 100 * NSEC_PER_USEC);
	}
	ck_assert_double_eq_tol(budget.spent_ns / total_ns, 0.01, 0.0002);
}

START_TEST(switches_cut_the_timer_back_and_leave_something_for_verdicts)
{
	const double switching[] = { 0.01, 0.1, 2 };
	const uint64_t total_ns = 200 * NSEC_PER_SEC;
	struct mw_budget budget;
	uint64_t windows_ns = 0;

	mw_budget_init(&budget, 0.01, SAMPLE_NS, false);
	ck_assert(mw_budget_affords_switching(&budget, 0.001));
	ck_assert(!mw_budget_affords_switching(&budget, switching[_i]));
	ck_assert_double_eq(mw_budget_pace(&budget, switching[_i], budget.period_ns, false), 1);
	ck_assert_double_gt(budget.running_share, switching[_i]);
	ck_assert_double_lt(mw_budget_pace(&budget, switching[_i], budget.period_ns, true), 0.3);
	for (uint64_t target_ns = 0; target_ns <= total_ns; target_ns += 10 * NSEC_PER_MSEC) {
		mw_budget_earn(&budget, target_ns);
		for (; mw_budget_allows(&budget, 0); windows_ns += 100 * NSEC_PER_USEC)
			mw_budget_spend(&budget, 100 * NSEC_PER_USEC);
	}
	ck_assert_double_gt((double)windows_ns / total_ns, 0.003);
	ck_assert_double_eq_tol(budget.spent_ns / total_ns, 0.01, 0.0002);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, switches_cut_the_timer_back_and_leave_something_for_verdicts, 0,
			    3);
	tcase_add_loop_test(tests, a_greedy_spender_gets_its_share_and_one_burst, 0,
			    ARRAY_SIZE(shares));
	tcase_add_test(tests, thrift_does_not_save_up);
	tcase_add_test(tests, upkeep_spares_the_burst);
	tcase_add_test(tests, upkeep_comes_out_of_the_earnings);
}
