// SPDX-License-Identifier: GPL-2.0-only
/* Real breakpoints on a thread of our own that never stops writing to one word. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "source/perf/breakpoints.h"
#include "source/perf/debug_registers.h"
#include "unit.h"

#define QUOTA 8
#define NR_REFILLS 20
#define ROUNDS_A_LOOK 1000
#define NR_OWN_EVENTS 1000

static uint64_t word;
static pid_t writer_tid;
static bool is_over;

static void *write_always(void *unused)
{
	__atomic_store_n(&writer_tid, gettid(), __ATOMIC_SEQ_CST);
	for (uint64_t count = 0; !__atomic_load_n(&is_over, __ATOMIC_RELAXED); count++)
		__atomic_store_n(&word, count, __ATOMIC_RELAXED);
	return NULL;
}

static void count_hit(void *nr_hits, const struct mw_record *record)
{
	*(unsigned int *)nr_hits += record->type == MW_RECORD_SAMPLE;
}

/* Waits until the writer has made far more writes than its quota, without making it switch. */
static unsigned int hits_of_a_look(struct mw_breakpoints *breakpoints)
{
	uint64_t before = __atomic_load_n(&word, __ATOMIC_RELAXED);
	unsigned int nr_hits = 0;

	while (__atomic_load_n(&word, __ATOMIC_RELAXED) - before < ROUNDS_A_LOOK)
		;
	mw_ring_set_drain(breakpoints->rings, mw_now(),
			  &(struct mw_record_sink){ count_hit, &nr_hits });
	return nr_hits;
}

START_TEST(each_refill_gives_a_running_thread_one_quota)
{
	static struct mw_ring_set rings;
	struct mw_breakpoints breakpoints = { &rings };
	struct mw_window window = { .quota = QUOTA, .nr_threads = 1 };
	pthread_t writer;
	int err;

	ck_assert_int_eq(pthread_create(&writer, NULL, write_always, NULL), 0);
	while (!__atomic_load_n(&writer_tid, __ATOMIC_SEQ_CST))
		;
	window.threads[0] =
		(struct mw_window_thread){ getpid(), writer_tid, .nr_breakpoints = 1,
					   .breakpoints = { { (uintptr_t)&word, sizeof(word) } } };
	err = mw_breakpoints_prepare(&breakpoints, &window);
	mw_breakpoints_start(&breakpoints);
	for (unsigned int look = 0; !err && look <= NR_REFILLS; look++) {
		unsigned int nr_hits = hits_of_a_look(&breakpoints);

		/* An event can overrun its quota by one before the kernel stops it. */
		ck_assert_msg(nr_hits == QUOTA || nr_hits == QUOTA + 1, "look %u had %u hits", look,
			      nr_hits);
		mw_breakpoints_refill(&breakpoints);
	}
	mw_breakpoints_stop(&breakpoints, &window);
	mw_breakpoints_release(&breakpoints);
	__atomic_store_n(&is_over, true, __ATOMIC_RELAXED);
	pthread_join(writer, NULL);
	if (err)
		unit_skip("cannot set breakpoints: %s", strerror(-err));
}

/* Other processes may open a few meanwhile. */
START_TEST(our_own_events_do_not_count_as_those_of_a_target)
{
	uint64_t before = mw_perf_foreign_events();

	if (!before) {
		unit_skip("cannot open perf events");
		return;
	}
	for (unsigned int i = 0; i < NR_OWN_EVENTS; i++)
		mw_perf_foreign_events();
	ck_assert_uint_lt(mw_perf_foreign_events() - before, NR_OWN_EVENTS / 2);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, each_refill_gives_a_running_thread_one_quota);
	tcase_add_test(tests, our_own_events_do_not_count_as_those_of_a_target);
}
