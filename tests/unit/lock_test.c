// SPDX-License-Identifier: GPL-2.0-only
/* What a mutex's futex calls and hits are taken to mean. */
#include "detect/sharing/locks.h"
#include "detect/sharing/role.h"
#include "detect/sharing/transfers.h"
#include "unit.h"

#define TRAP_NS (20 * NSEC_PER_USEC)
#define LINE 0x10000

START_TEST(one_way_calls_are_a_locks_only_by_their_value)
{
	static const struct {
		uint32_t value;
		enum futex_use use;
	} cases[] = {
		{ 2, FUTEX_OF_LOCK },
		{ 0, FUTEX_OF_SIGNAL },
		{ 1, FUTEX_OF_SIGNAL },
		{ UINT32_MAX, FUTEX_OF_SIGNAL },
	};
	struct mw_futex wait = { LINE, MW_FUTEX_WAIT, mw_futex_hash(cases[_i].value) };
	struct mw_futex wake = { LINE, MW_FUTEX_WAKE };
	struct mw_access waiter = { .tid = 1 }, waker = { .tid = 2 };
	struct mw_process process = {};
	struct locks locks = {};

	waiter.period_ns = waker.period_ns = NSEC_PER_MSEC;
	for (unsigned int i = 0; i < MIN_LOCK_WAITS; i++)
		ck_assert_int_eq(locks_add_call(&locks, &process, &waiter, &wait), FUTEX_DOUBTFUL);
	ck_assert_int_eq(locks_add_call(&locks, &process, &waker, &wake), cases[_i].use);
	locks_uninit(&locks);
}

/* The thread takes the lock, notes itself as the owner, works for @work_ns and gives the lock back. */
static uint64_t time_held_for(uint64_t work_ns)
{
	struct mw_window window = { .trap_ns = TRAP_NS };
	struct mw_accessor all[] = {
		{ .size = 4, .habit.gesture = MW_GESTURE_CLAIMS },
		{ .offset = 8, .size = 4, .last_at = TRAP_NS },
		{ .size = 4, .habit.gesture = MW_GESTURE_RESETS, .last_at = 2 * TRAP_NS + work_ns },
	};

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		all[i].ip = i;
	role_note_hit(all, ARRAY_SIZE(all), &all[2], &window);
	return all[0].held_ns;
}

START_TEST(traps_are_no_time_that_a_lock_is_held)
{
	ck_assert_uint_eq(time_held_for(TRAP_NS), TRAP_NS);
	ck_assert_uint_gt(time_held_for(0), 0);
	ck_assert_uint_lt(time_held_for(0), TRAP_NS / 4);
}

/* Two threads use up the quota of bytes 8 to 11 at once. Their hits on bytes 0 to 3 are far apart. */
START_TEST(a_word_that_is_seldom_hit_counts_if_it_leads_to_the_other)
{
	struct evidence *evidence = evidence_new((struct mw_place){}, MW_LINE_SIZE);
	struct mw_window window = { .kind = MW_WINDOW_LINE,
				    .line_size = MW_LINE_SIZE,
				    .quota = 4,
				    .nr_threads = 2,
				    .trap_ns = TRAP_NS,
				    .end = 2 * NSEC_PER_MSEC };
	struct hits *hits = mw_zalloc(sizeof(*hits));
	bool is_one_mutex = _i;
	uint64_t time = 0;

	for (unsigned int word = 0; word < 2; word++)
		for (pid_t tid = 1; tid <= 2; tid++)
			*mw_vec_push(&evidence->accessors) = (struct mw_accessor){
				.tid = tid,
				.offset = 8 * word,
				.size = 4,
				.unit_offset = is_one_mutex ? 0 : 8 * word,
				.write = true,
			};
	for (unsigned int i = 0; i < 4 * window.quota; i++) {
		unsigned int word = i < 2 * window.quota, thread = i % 2;

		time += word ? TRAP_NS / 2 : 10 * TRAP_NS;
		hits->items[hits->count++] = (struct hit){ .time = time,
							   .thread = thread,
							   .core = thread,
							   .breakpoint = word,
							   .accessor = (int)(2 * word + thread),
							   .write = true };
	}
	ck_assert(exchange_study(&window, hits, evidence).contended);
	mw_vec_for_each(accessor, &evidence->accessors)
		ck_assert_int_eq(accessor->regular, accessor->offset || is_one_mutex);
	evidence_free(evidence);
	free(hits);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, one_way_calls_are_a_locks_only_by_their_value, 0, 4);
	tcase_add_test(tests, traps_are_no_time_that_a_lock_is_held);
	tcase_add_loop_test(tests, a_word_that_is_seldom_hit_counts_if_it_leads_to_the_other, 0, 2);
}
