// SPDX-License-Identifier: GPL-2.0-only
/* The detector against simulated threads: it plans the windows, and the test plays them out. */
#include "detect/sharing/sweep.h"
#include "sharing_player.h"
#include "unit.h"

START_TEST(scenario_gets_its_verdict_and_cost_in_any_setting)
{
	const uint64_t duration_ns = 3 * NSEC_PER_SEC;
	struct mw_conflicts conflicts;

	start(&scenarios[_i / NR_SETTINGS], _i);
	simulate(duration_ns);
	mw_sharing_conclude(sharing, NULL, &conflicts);

	ck_assert_msg(conflicts.list.count == (scenario->kind != MW_NR_KINDS), "%s: %zu conflicts",
		      scenario->name, conflicts.list.count);
	mw_vec_for_each(conflict, &conflicts.list) {
		double cost = 100.0 * (double)conflict->cost_ns / 2 / (double)duration_ns;

		ck_assert_msg(conflict->kind == scenario->kind, "%s: kind %d", scenario->name,
			      conflict->kind);
		ck_assert_msg(cost > 0.8 * scenario->cost && cost < 1.2 * scenario->cost,
			      "%s: cost %f", scenario->name, cost);
		ck_assert_uint_eq(conflict->line.offset, setting.line);
		ck_assert_uint_eq(mw_count_bytes(conflict->watched),
				  scenario->refusal ? 0 : line_size);
		ck_assert_int_eq(conflict->refusal, scenario->refusal);
	}
	/* A costly line that breakpoints could not judge is never declared clean. */
	ck_assert_uint_eq(conflicts.nr_undecided,
			  (scenario->refusal || scenario->absent) && !conflicts.list.count);
	finish(&conflicts);
}

START_TEST(a_hot_line_survives_a_flood_of_cold_ones)
{
	struct mw_conflicts conflicts;

	start(&scenarios[0], 0);
	for (uint64_t i = 0; i < 1000000; i++) {
		struct mw_access cold = access_of(&scenario->uses[0], MW_ORIGIN_SAMPLE, now);

		cold.address = (UINT64_C(1) << 32) + i * MW_LINE_SIZE;
		cold.ip += mw_hash(0, i) % 5000;
		cold.period_ns = 1;
		mw_sharing_access(sharing, mw_model_sample(&model, PID, cold.tid, now, 1), &cold);
		if (i > 500000 && i % 5000 == 0)
			simulate(PERIOD_NS);
	}
	mw_sharing_conclude(sharing, NULL, &conflicts);
	ck_assert_uint_gt(conflicts.nr_evicted, 900000);
	ck_assert_uint_eq(conflicts.list.count, 1);
	ck_assert_uint_eq(conflicts.list.items[0].line.offset, setting.line);
	finish(&conflicts);
}

/* Each thread's loads say HITM, which on some CPUs proves no write. */
START_TEST(forwards_are_cleared_once_breakpoints_have_seen_only_reads)
{
	static const struct scenario readers[] = {
		{ "watched", { { 0, 0, 8, false, 90 }, { 1, 8, 8, false, 90 } } },
		{ "refused",
		  { { 0, 0, 8, false, 90 }, { 1, 8, 8, false, 90 } },
		  .refusal = -ENOSPC },
	};
	struct mw_conflicts conflicts;

	start(&readers[_i], 0);
	for (unsigned int round = 0; round < 500; round++) {
		simulate(PERIOD_NS);
		for_each_use(use) {
			struct mw_access load = access_of(use, MW_ORIGIN_HARDWARE, now);

			load.hitm = true;
			load.period_ns = PERIOD_NS / 2;
			mw_sharing_access(sharing, mw_model_process(&model, PID), &load);
		}
	}
	mw_sharing_conclude(sharing, NULL, &conflicts);
	ck_assert_uint_eq(conflicts.list.count, 0);
	ck_assert_uint_eq(conflicts.nr_undecided, scenario->refusal != 0);
	finish(&conflicts);
}

START_TEST(sweep_gets_its_verdict_and_cost)
{
	const uint64_t duration_ns = NSEC_PER_SEC;
	struct mw_conflicts conflicts;
	double cost = 0;

	start(&sweeps[_i], _i);
	simulate(duration_ns);
	mw_sharing_conclude(sharing, NULL, &conflicts);
	mw_vec_for_each(conflict, &conflicts.list) {
		ck_assert_int_eq(conflict->kind, scenario->kind);
		if (conflict->sweep)
			cost += 100.0 * (double)conflict->cost_ns / 2 / (double)duration_ns;
	}
	ck_assert_double_eq_tol(cost, scenario->cost, 15);
	ck_assert(conflicts.list.count || !conflicts.nr_undecided);
	finish(&conflicts);
}

static bool lists_two_threads(const struct mw_conflict *conflict)
{
	mw_vec_for_each(accessor, &conflict->accessors)
		if (accessor->tid != conflict->accessors.items[0].tid)
			return true;
	return false;
}

/* Only conflicts that cost 1% together would be reported. */
START_TEST(hard_case_gets_its_verdict)
{
	struct mw_conflicts conflicts;
	double cost = 0, cpu_ns;

	start(&hard_cases[_i], 0);
	simulate((scenario->seconds ?: 2) * NSEC_PER_SEC);
	mw_sharing_conclude(sharing, NULL, &conflicts);
	cpu_ns = (double)mw_process_cpu_ns(mw_model_process(&model, PID));
	mw_vec_for_each(conflict, &conflicts.list) {
		ck_assert_msg(conflict->kind == scenario->kind || scenario->kind == MW_NR_KINDS,
			      "%s: kind %d", scenario->name, conflict->kind);
		ck_assert_msg(lists_two_threads(conflict), "%s: one thread", scenario->name);
		cost += 100 * (double)conflict->cost_ns / cpu_ns;
	}
	ck_assert_msg((cost >= 1) == (scenario->kind != MW_NR_KINDS) &&
			      (!scenario->cost ||
			       (cost > scenario->cost / 2 && cost < scenario->cost * 2)),
		      "%s: cost %f", scenario->name, cost);
	ck_assert_msg(cost >= 1 || (conflicts.nr_undecided > 0) == scenario->undecided,
		      "%s: %u undecided", scenario->name, conflicts.nr_undecided);
	finish(&conflicts);
}

/* Each thread's wait may be for either of its stores, and both lines are contended. */
START_TEST(a_wait_for_two_stores_counts_once)
{
	static const struct scenario two_lines = {
		"", { { 0, 0, 8, true }, { 1, 8, 8, true }, { 0, 64, 8, true }, { 1, 72, 8, true } }
	};
	struct mw_conflicts conflicts;
	uint64_t cost_ns = 0;

	start(&two_lines, 0);
	for (unsigned int round = 0; round < 500; round++) {
		simulate(PERIOD_NS);
		for_each_use(use) {
			struct mw_access store = access_of(use, MW_ORIGIN_SAMPLE, now);

			store.frame.ip = setting.code + 100;
			store.period_ns = PERIOD_NS;
			store.queued = true;
			store.duplicate = use->offset >= MW_LINE_SIZE;
			feed(&(struct event){ ACCESS, .access = store });
		}
	}
	mw_sharing_conclude(sharing, NULL, &conflicts);
	ck_assert_uint_eq(conflicts.list.count, 2);
	mw_vec_for_each(conflict, &conflicts.list)
		cost_ns += conflict->cost_ns;
	ck_assert_double_eq_tol((double)cost_ns, 2.0 * 500 * PERIOD_NS, 10.0 * PERIOD_NS);
	finish(&conflicts);
}

START_TEST(a_counter_that_thousands_of_instructions_update_keeps_its_samples)
{
	static const struct scenario counter = { "",
						 { { 0, 8, 8, true, 100 }, { 1, 8, 8, true, 100 } },
						 .nr_instructions = 5000,
						 .thrifty = true };
	const uint64_t nr_periods = 2500;
	struct mw_conflicts conflicts;
	uint64_t nr_samples = 0;

	start(&counter, 0);
	simulate(nr_periods * PERIOD_NS);
	mw_sharing_conclude(sharing, NULL, &conflicts);
	ck_assert_uint_eq(conflicts.list.count, 1);
	ck_assert_int_eq(conflicts.list.items[0].kind, MW_TRUE_SHARING);
	mw_vec_for_each(accessor, &conflicts.list.items[0].accessors)
		nr_samples += accessor->nr_samples;
	ck_assert_uint_gt(nr_samples, nr_periods);
	finish(&conflicts);
}

START_TEST(a_sweep_over_known_lines_has_as_many_as_it_has_shown)
{
	struct sweep sweep = {};

	for (uint64_t i = 0; i < 100; i++)
		sweep_add_sighting(
			&sweep, &(struct mw_access){ .tid = 1 },
			&(struct sighting){ .offset = i % 2 * MW_LINE_SIZE, .is_repeat = true });
	ck_assert_uint_eq(sweep_nr_lines(&sweep), 2);
	mw_table_free(&sweep.runners);
}

/* No probe finds the address of the lock, while the store before it is to a line that is cleared. */
START_TEST(a_harmless_store_does_not_clear_the_lock_after_it)
{
	static const struct scenario own_lines = { "",
						   { { 0, 64, 8, true }, { 1, 128, 8, true } } };
	struct mw_conflicts conflicts;

	start(&own_lines, 0);
	for (unsigned int round = 0; round < 1000; round++) {
		simulate(PERIOD_NS);
		for_each_use(use) {
			struct mw_access store = access_of(use, MW_ORIGIN_SAMPLE, now), lock;

			store.frame.ip = setting.code + 100;
			store.period_ns = PERIOD_NS;
			lock = store;
			lock.ip += 50;
			lock.precision = MW_ADDRESS_NEEDS_PROBE;
			store.queued = store.duplicate = true;
			feed(&(struct event){ ACCESS, .access = lock });
			feed(&(struct event){ ACCESS, .access = store });
		}
	}
	mw_sharing_conclude(sharing, NULL, &conflicts);
	ck_assert_uint_gt(conflicts.undecided_ns, 1900 * PERIOD_NS);
	ck_assert_uint_lt(conflicts.cleared_ns, 100 * PERIOD_NS);
	finish(&conflicts);
}

/* Feeds a process that has one thread. */
static void stall_alone(const struct mw_access *access)
{
	for (unsigned int i = 0; i < 100; i++) {
		tick(access->tid, now, PERIOD_NS);
		feed(&(struct event){ ACCESS, .access = *access });
	}
}

/* The DRAM detectors have no other way to learn what a pointer chase reads. */
START_TEST(a_costly_blind_load_is_probed_in_a_thread_that_is_alone)
{
	struct mw_access access;
	struct mw_window window;

	start(&scenarios[0], 0);
	access = access_of(scenario->uses, MW_ORIGIN_SAMPLE, now);
	access.period_ns = PERIOD_NS;
	access.precision = MW_ADDRESS_NEEDS_PROBE;
	stall_alone(&access);
	ck_assert(mw_sharing_plan(sharing, &(struct mw_allowance){ now, MW_MEANS_VERDICTS },
				  &window));
	ck_assert_uint_eq(window.threads[0].breakpoints[0].address, access.ip);
	finish(&(struct mw_conflicts){});
}

/* A perf.data need not have a sample of the thread that writes. */
START_TEST(hitm_leaves_a_thread_that_seems_alone_undecided)
{
	struct mw_conflicts conflicts;
	struct mw_access access;

	start(&scenarios[0], 0);
	access = access_of(scenario->uses, MW_ORIGIN_HARDWARE, now);
	access.period_ns = PERIOD_NS;
	access.hitm = true;
	stall_alone(&access);
	mw_sharing_conclude(sharing, NULL, &conflicts);
	ck_assert_uint_eq(conflicts.nr_undecided, 1);
	finish(&conflicts);
}

START_TEST(a_verdict_outlasts_a_crowd_of_later_suspects)
{
	struct mw_conflicts conflicts;

	start(&scenarios[0], 0);
	simulate(NSEC_PER_SEC);
	for (uint64_t line = 1; line < 300; line++) {
		struct mw_access access =
			access_of(scenario->uses, MW_ORIGIN_SAMPLE, now += NSEC_PER_SEC / 10);

		access.address += line * MW_LINE_SIZE;
		access.period_ns = PERIOD_NS;
		stall_alone(&access);
	}
	mw_sharing_conclude(sharing, NULL, &conflicts);
	ck_assert_uint_gt(conflicts.nr_evicted, 0);
	ck_assert_uint_eq(conflicts.list.count, 1);
	finish(&conflicts);
}

/* Were they to evict each other, none would stay long enough for a verdict. */
START_TEST(equally_hot_suspects_do_not_evict_each_other)
{
	struct mw_conflicts conflicts;

	start(&scenarios[0], 0);
	tick(tid_of(1), now, 0);
	for (unsigned int round = 0; round < 10; round++) {
		for (uint64_t i = 0; i < 200; i++) {
			struct mw_access access = access_of(scenario->uses, MW_ORIGIN_SAMPLE, now);

			access.address += (round % 2 ? 199 - i : i) * MW_LINE_SIZE;
			access.period_ns = PERIOD_NS;
			feed(&(struct event){ ACCESS, .access = access });
		}
	}
	mw_sharing_conclude(sharing, NULL, &conflicts);
	ck_assert_uint_eq(conflicts.nr_evicted, 0);
	finish(&conflicts);
}

/* Hashes the detector's conclusions, and frees it. */
static uint64_t conclude_and_finish(void)
{
	struct mw_conflicts conflicts;
	uint64_t hash;

	mw_sharing_conclude(sharing, NULL, &conflicts);
	hash = conflicts.nr_undecided;
	mw_vec_for_each(conflict, &conflicts.list) {
		hash = mw_hash(mw_hash(hash, conflict->kind), conflict->line.offset);
		hash = mw_hash(mw_hash(hash, conflict->cost_ns), conflict->truly_shared);
		mw_vec_for_each(accessor, &conflict->accessors)
			hash = mw_hash(mw_hash(hash, accessor->ip), accessor->nr_hits);
	}
	finish(&conflicts);
	return hash;
}

#define NR_PROGRAMS (ARRAY_SIZE(scenarios) + ARRAY_SIZE(sweeps))

/* Records a live run and returns its conclusions. A fresh detector is then ready for the replay. */
static uint64_t record(size_t program)
{
	uint64_t live;

	start(program < ARRAY_SIZE(sweeps) ? &sweeps[program] :
					     &scenarios[program - ARRAY_SIZE(sweeps)],
	      program);
	is_recording = true;
	simulate(NSEC_PER_SEC / 4);
	is_recording = false;
	live = conclude_and_finish();
	start(scenario, program);
	return live;
}

START_TEST(a_detector_that_never_plans_concludes_the_same_from_the_recording)
{
	uint64_t live = record(_i);

	ck_assert(live || scenario->kind == MW_NR_KINDS);
	mw_vec_for_each(event, &recording)
		feed(event);
	ck_assert_uint_eq(conclude_and_finish(), live);
	mw_vec_free(&recording);
}

/* Overwrites one field with a small number, or with any. */
static void damage(struct mw_window *window, uint64_t luck)
{
	struct mw_window_thread *thread = &window->threads[luck >> 8 & 1];
	uint64_t value = mw_hash(0, luck) >> (luck >> 9 & 1 ? 61 : 0);
	unsigned int *const narrow[] = { &window->kind,		  &window->line_size,
					 &window->quota,	  &window->nr_threads,
					 &thread->nr_breakpoints, &thread->breakpoints[0].size };
	uint64_t *const wide[] = { &window->line.offset,
				   &window->site,
				   &window->duration_ns,
				   &window->trap_ns,
				   &window->begin,
				   &window->end,
				   &thread->breakpoints[0].address };
	size_t field = (luck >> 16) % (ARRAY_SIZE(narrow) + ARRAY_SIZE(wide) + 1);

	if (field < ARRAY_SIZE(narrow))
		*narrow[field] = value;
	else if (field < ARRAY_SIZE(narrow) + ARRAY_SIZE(wide))
		*wide[field - ARRAY_SIZE(narrow)] = value;
	else
		window->refusal = window->refusal ? 0 : -EBUSY;
}

/* Begins and ends are lost, doubled and overwritten. No damage makes writers of readers. */
START_TEST(damaged_windows_are_survived)
{
	struct mw_conflicts conflicts;
	bool written = false;

	record(_i);
	mw_vec_for_each(event, &recording) {
		uint64_t luck = mw_hash(_i, event - recording.items);

		if (event->type >= BEGIN && luck % 8 == 0)
			continue;
		if (event->type >= BEGIN && luck % 8 <= 2)
			feed(event);
		if (event->type >= BEGIN && luck % 8 >= 2 && luck % 8 <= 5)
			damage(&event->window, luck);
		feed(event);
	}
	mw_sharing_conclude(sharing, NULL, &conflicts);
	for_each_use(use)
		written |= use->write;
	ck_assert(written || !conflicts.list.count);
	finish(&conflicts);
	mw_vec_free(&recording);
}

START_TEST(windows_of_another_line_size_leave_the_line_undecided)
{
	struct mw_conflicts conflicts;

	record(ARRAY_SIZE(sweeps));
	mw_vec_for_each(event, &recording) {
		if (event->type >= BEGIN)
			event->window.line_size = MW_MAX_LINE_SIZE;
		feed(event);
	}
	mw_sharing_conclude(sharing, NULL, &conflicts);
	ck_assert_uint_eq(conflicts.list.count, 0);
	ck_assert_uint_eq(conflicts.nr_undecided, 1);
	finish(&conflicts);
	mw_vec_free(&recording);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, sweep_gets_its_verdict_and_cost, 0, ARRAY_SIZE(sweeps));
	tcase_add_loop_test(tests,
			    a_detector_that_never_plans_concludes_the_same_from_the_recording, 0,
			    NR_PROGRAMS);
	tcase_add_loop_test(tests, hard_case_gets_its_verdict, 0, ARRAY_SIZE(hard_cases));
	tcase_add_test(tests, a_wait_for_two_stores_counts_once);
	tcase_add_test(tests, a_counter_that_thousands_of_instructions_update_keeps_its_samples);
	tcase_add_test(tests, a_sweep_over_known_lines_has_as_many_as_it_has_shown);
	tcase_add_test(tests, a_harmless_store_does_not_clear_the_lock_after_it);
	tcase_add_test(tests, a_costly_blind_load_is_probed_in_a_thread_that_is_alone);
	tcase_add_test(tests, hitm_leaves_a_thread_that_seems_alone_undecided);
	tcase_add_test(tests, equally_hot_suspects_do_not_evict_each_other);
	tcase_add_test(tests, a_verdict_outlasts_a_crowd_of_later_suspects);
	tcase_add_loop_test(tests, damaged_windows_are_survived, 0, NR_PROGRAMS);
	tcase_add_test(tests, windows_of_another_line_size_leave_the_line_undecided);
	tcase_add_loop_test(tests, scenario_gets_its_verdict_and_cost_in_any_setting, 0,
			    ARRAY_SIZE(scenarios) * NR_SETTINGS);
	tcase_add_test(tests, a_hot_line_survives_a_flood_of_cold_ones);
	tcase_add_loop_test(tests, forwards_are_cleared_once_breakpoints_have_seen_only_reads, 0,
			    2);
}
