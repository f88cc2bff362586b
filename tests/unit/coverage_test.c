// SPDX-License-Identifier: GPL-2.0-only
/* Samples of events that share their counters, or lose them. */
#include <string.h>

#include "base/clock.h"
#include "source/live/coverage.h"
#include "unit.h"

#define PERIOD 1000

static struct mw_cpu_coverage cpu;

static void forget(void)
{
	cpu = (struct mw_cpu_coverage){};
}

/* In milliseconds: an interval, and for how much of it each of two events had a counter. */
static void pass(uint64_t length, uint64_t loads, uint64_t hitm)
{
	struct mw_perf_times times[MW_NR_EVENT_ROLES] = {
		[MW_EVENT_LOADS] = { length * NSEC_PER_MSEC, loads * NSEC_PER_MSEC },
		[MW_EVENT_LOCAL_HITM] = { length * NSEC_PER_MSEC, hitm * NSEC_PER_MSEC },
	};

	mw_coverage_update(&cpu, times);
}

static struct mw_sample corrected(enum mw_event_role role)
{
	struct mw_sample sample = { role, .period = PERIOD };

	mw_coverage_correct(&cpu, &sample);
	return sample;
}

START_TEST(each_interval_has_its_own_scale)
{
	pass(60, 20, 30);
	ck_assert_uint_eq(corrected(MW_EVENT_LOADS).period, 3000);
	ck_assert_uint_eq(corrected(MW_EVENT_LOCAL_HITM).period, 2000);
	pass(60, 60, 61);
	ck_assert_uint_eq(corrected(MW_EVENT_LOADS).period, PERIOD);
	ck_assert_uint_eq(corrected(MW_EVENT_LOCAL_HITM).period, PERIOD);
}

START_TEST(waiting_for_a_turn_is_not_starving)
{
	pass(60, 60, 60);
	pass(40, 40, 0);
	ck_assert_uint_eq(corrected(MW_EVENT_LOADS).absent_roles, 0);
	pass(40, 40, 20);
	ck_assert_uint_eq(corrected(MW_EVENT_LOCAL_HITM).period, 4000);
}

START_TEST(loads_stand_in_for_a_starved_hitm_event)
{
	pass(1, 1, 0);
	ck_assert_uint_eq(corrected(MW_EVENT_LOADS).absent_roles, 1U << MW_EVENT_LOCAL_HITM);
	pass(500, 500, 0);
	pass(100, 100, 100);
	ck_assert_uint_eq(corrected(MW_EVENT_LOADS).absent_roles, 0);
	ck_assert_uint_eq(corrected(MW_EVENT_LOCAL_HITM).period, PERIOD);
}

/* One sample every 100 ms, as from the module's events, which have a counter or do not. */
START_TEST(later_samples_make_up_for_a_short_outage)
{
	const uint64_t busy_ms[] = { 0, 1000, 60000 }, made_up[] = { 0, 10, 20 };
	uint64_t total = 0;

	pass(60000, 0, 0);
	mw_starvation_add(&(struct mw_starvation){}, &cpu, busy_ms[_i] * NSEC_PER_MSEC);
	for (int i = 0; i < 30; i++) {
		pass(100, 100, 100);
		ck_assert_uint_le(corrected(MW_EVENT_LOCAL_HITM).period, 2000);
		total += corrected(MW_EVENT_LOCAL_HITM).period;
	}
	ck_assert_uint_eq(total, (30 + made_up[_i]) * PERIOD);
}

START_TEST(a_short_first_interval_is_soon_followed_by_another)
{
	pass(9, 1, 9);
	ck_assert_uint_le(mw_coverage_rest(&cpu, 10 * NSEC_PER_SEC), 20 * NSEC_PER_MSEC);
	pass(20, 20, 20);
	ck_assert_uint_eq(mw_coverage_rest(&cpu, 10 * NSEC_PER_SEC), 10 * NSEC_PER_SEC);
}

START_TEST(starving_warns_and_then_leaves_a_gap)
{
	const uint64_t percent[] = { 4, 30, 50 };
	struct mw_starvation starvation = {};
	struct mw_health health = {};

	mw_starvation_add(&starvation, &cpu, 100 - percent[_i]);
	pass(200, 200, 0);
	mw_starvation_add(&starvation, &cpu, percent[_i]);
	mw_starvation_health(&starvation, &health);
	ck_assert_uint_eq(health.warnings.count, _i > 0);
	ck_assert_int_eq(health.gap &&
				 strstr(health.gap, "local HITM went without a counter for 50%"),
			 _i == 2);
	mw_health_uninit(&health);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, forget, NULL);
	tcase_add_test(tests, each_interval_has_its_own_scale);
	tcase_add_test(tests, waiting_for_a_turn_is_not_starving);
	tcase_add_test(tests, loads_stand_in_for_a_starved_hitm_event);
	tcase_add_loop_test(tests, later_samples_make_up_for_a_short_outage, 0, 3);
	tcase_add_test(tests, a_short_first_interval_is_soon_followed_by_another);
	tcase_add_loop_test(tests, starving_warns_and_then_leaves_a_gap, 0, 3);
}
