// SPDX-License-Identifier: GPL-2.0-only
/* Whether threads ran at the same time, as their timers' samples tell it. */
#include "process/totals.h"
#include "unit.h"

#define STEP_NS (10 * NSEC_PER_USEC)
#define SLICE_NS (4 * NSEC_PER_MSEC)

/**
 * struct schedule - two threads that each run in every other time slice, or always
 * @lag_ns: how much later the second one's slices begin
 * @periods_ns: each thread's timer counts its own CPU time
 */
struct schedule {
	bool always;
	uint64_t lag_ns;
	uint64_t periods_ns[2];
	double parallelism;
	bool confined;
};

static const struct schedule schedules[] = {
	{ true, 0, { 4700000, 5300000 }, 2 },
	/* These two timers never fire close to each other. */
	{ true, 0, { 5000000, 5000000 }, 2 },
	{ false, 0, { 4730000, 5280000 }, 2 },
	{ false, SLICE_NS / 2, { 4730000, 5280000 }, 1.5 },
	{ false, SLICE_NS, { 4730000, 5280000 }, 1, true },
};

START_TEST(samples_tell_how_many_threads_ran_at_once)
{
	const struct schedule *schedule = &schedules[_i];
	uint64_t ran_ns[2] = { 0, schedule->periods_ns[1] / 2 };
	struct mw_turns turns = {};

	for (uint64_t time = NSEC_PER_SEC; time < 21 * NSEC_PER_SEC; time += STEP_NS) {
		for (unsigned int cpu = 0; cpu < 2; cpu++) {
			if (!schedule->always && (time - cpu * schedule->lag_ns) / SLICE_NS % 2)
				continue;
			ran_ns[cpu] += STEP_NS;
			if (ran_ns[cpu] % schedule->periods_ns[cpu] == 0)
				mw_turns_add(&turns,
					     &(struct mw_turn){ 100 + (pid_t)cpu, cpu, cpu, time,
								schedule->periods_ns[cpu] },
					     true);
		}
	}
	ck_assert_double_eq_tol(mw_turns_parallelism(&turns), schedule->parallelism, 0.15);
	ck_assert_int_eq(turns.nr_confined > 0, schedule->confined);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, samples_tell_how_many_threads_ran_at_once, 0,
			    ARRAY_SIZE(schedules));
}
