// SPDX-License-Identifier: GPL-2.0-only
/* The self-test's check that only waiting for memory counts as such. */
#include <linux/perf_event.h>
#include <sched.h>
#include <string.h>

#include "doctor/waits.h"
#include "unit.h"

/* A load takes 100 ns, and the work 120, 45 and 240 ns. */
static const double work_ns[] = { 0, 120, 45, 240 }, step_ns[] = { 100, 220, 100, 240 };

/* clang-format off */
static const struct {
	double waited_ns[MW_NR_CHASE_WORKS];
	double doubt_ns;
	enum mw_chase_work independent;
	const char *state;
	const char *phrase;
} cases[] = {
	/* Molka's ideal counter; and a timer, which overlooks the short work. */
	{ { 98, 98, 55, 60 }, 1, MW_WORK_SHORT, "ok", "waits 98 of its 100 ns; with 120 ns of dependent work, 98 ns" },
	{ { 99, 104, 96, 2 }, 5, MW_WORK_LONG, "ok", "96 and 2 ns (the timer does not see work that is over" },
	{ { 99, 104, 96, 2 }, 1, MW_WORK_SHORT, "failed", "independent work does not shorten" },
	{ { 99, 99, 99, 99 }, 5, MW_WORK_LONG, "failed", "independent work does not shorten" },
	/* Like STALLS_LDM_PENDING, which also counts the stalls between dependent multiplications. */
	{ { 100, 180, 55, 60 }, 1, MW_WORK_SHORT, "failed", "dependent work changes" },
	{ { 100, 30, 55, 2 }, 5, MW_WORK_LONG, "failed", "dependent work changes" },
	{ { 0, 0, 0, 0 }, 0, MW_WORK_LONG, "failed", "the wait is missed" },
	/* Noise excuses a small miss, but hides no other that is certain. */
	{ { 99, 140, 96, 2 }, 10, MW_WORK_LONG, "unavailable", "not tested: the figures are too noisy" },
	{ { 99, 140, 96, 200 }, 10, MW_WORK_LONG, "failed", "independent work does not shorten" },
};
/* clang-format on */

static void assert_check(struct mw_check *check, const char *state, const char *phrase)
{
	const char *found = check->failed ? "failed" : check->available ? "ok" : "unavailable";

	ck_assert_msg(!strcmp(found, state) && strstr(check->detail, phrase), "%s: %s", found,
		      check->detail);
	free(check->detail);
	free(check->remedy);
}

START_TEST(figures_are_judged)
{
	struct mw_check check = {};
	struct mw_waits waits;

	for (enum mw_chase_work work = 0; work < MW_NR_CHASE_WORKS; work++)
		waits.with[work] = (struct mw_wait){ work_ns[work], step_ns[work],
						     cases[_i].waited_ns[work] / step_ns[work],
						     cases[_i].doubt_ns };
	mw_check_overlap(&check, &waits, cases[_i].independent);
	assert_check(&check, cases[_i].state, cases[_i].phrase);
}

/* The kernel's software events stand in for counters that take all time as waiting, or none. */
START_TEST(wrong_counters_do_not_pass_on_the_real_loops)
{
	const struct mw_stall_event events[] = {
		{ MW_CYCLES_ACTIVE, PERF_COUNT_SW_TASK_CLOCK },
		{ MW_STALL_LOAD_PENDING, _i ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_TASK_CLOCK },
		{},
	};
	struct mw_check check = {};
	struct mw_waits waits;
	struct mw_error why;

	if (mw_waits_by_counters(&waits, sched_getcpu(),
				 &(struct mw_stall_pmu){ PERF_TYPE_SOFTWARE, events }, &why))
		unit_skip("%s", why.text);
	mw_check_overlap(&check, &waits, MW_WORK_SHORT);
	if (!check.available)
		unit_skip("%s", check.detail);
	assert_check(&check, "failed", _i ? "the wait is missed" : "dependent work");
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, figures_are_judged, 0, ARRAY_SIZE(cases));
	tcase_add_loop_test(tests, wrong_counters_do_not_pass_on_the_real_loops, 0, 2);
}
