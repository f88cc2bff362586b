// SPDX-License-Identifier: GPL-2.0-only
#include "engine/aftermath.h"
#include "unit.h"

#define SAMPLE_NS 7000
#define STEP_NS (100 * NSEC_PER_MSEC)
#define TOTAL_NS (3000 * NSEC_PER_SEC)

/* Opens an event whenever it may. Returns the share of the steps at which it did. */
static double share_open(struct mw_budget *budget, double cost)
{
	struct mw_aftermath aftermath = { cost };
	uint64_t open_ns = 0;

	mw_budget_init(budget, 0.01, SAMPLE_NS, false);
	for (uint64_t now = NSEC_PER_SEC; now <= TOTAL_NS; now += STEP_NS) {
		if (mw_aftermath_rests(&aftermath, now))
			continue;
		mw_aftermath_add(&aftermath, budget, 1, now);
		open_ns += STEP_NS;
	}
	return (double)open_ns / TOTAL_NS;
}

START_TEST(a_target_that_seldom_switches_needs_no_rest)
{
	struct mw_budget budget;

	ck_assert_double_gt(share_open(&budget, 0.002), 0.999);
}

START_TEST(rests_keep_a_servers_aftermath_to_its_part_of_the_budget)
{
	const double costs[] = { 0.005, 0.02, 0.05 };
	struct mw_budget budget;

	ck_assert_double_gt(share_open(&budget, costs[_i]), 0.03);
	ck_assert_double_eq_tol(budget.noted_ns / TOTAL_NS, 0.003, 0.0002);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, a_target_that_seldom_switches_needs_no_rest);
	tcase_add_loop_test(tests, rests_keep_a_servers_aftermath_to_its_part_of_the_budget, 0, 3);
}
