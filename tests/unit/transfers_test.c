// SPDX-License-Identifier: GPL-2.0-only
/* Looks at a line with two writers, each in its own word, and a reader of the first word. */
#include "detect/sharing/transfers.h"
#include "unit.h"

#define TRAP_NS (10 * NSEC_PER_USEC)
#define QUOTA 6

enum {
	WRITER,
	RIVAL,
	READER,
	NR_THREADS
};

/* From @first_ns on, @thread has @count hits that are @gap_ns apart. */
struct run {
	int thread;
	uint64_t first_ns;
	uint64_t gap_ns;
	unsigned int count;
};

static const struct run all_at_once[] = {
	{ WRITER, 0, TRAP_NS, QUOTA },
	{ RIVAL, TRAP_NS / 2, TRAP_NS, QUOTA },
	{ READER, 100 * NSEC_PER_USEC, NSEC_PER_MSEC, 2 },
	{},
};

/* The rival has no CPU, so the line moves only when the reader comes. */
static const struct run rival_away[] = {
	{ WRITER, 0, 300 * NSEC_PER_USEC, QUOTA },
	{ READER, 100 * NSEC_PER_USEC, NSEC_PER_MSEC, 2 },
	{},
};

static const struct run eager_reader[] = {
	{ WRITER, 0, 100 * NSEC_PER_USEC, QUOTA },
	{ READER, 50 * NSEC_PER_USEC, 100 * NSEC_PER_USEC, QUOTA },
	{},
};

static int by_time(const void *a, const void *b)
{
	return mw_compare(((const struct hit *)a)->time, ((const struct hit *)b)->time);
}

static void look(struct evidence *evidence, const struct run *runs)
{
	static struct hits hits;
	struct mw_window window = { .line_size = MW_LINE_SIZE,
				    .quota = QUOTA,
				    .trap_ns = TRAP_NS,
				    .end = 2 * NSEC_PER_MSEC,
				    .nr_threads = NR_THREADS };

	for (int i = 0; i < NR_THREADS; i++)
		window.threads[i] = (struct mw_window_thread){
			.tid = 1 + i, .nr_breakpoints = 2, .breakpoints = { { 0, 8 }, { 8, 8 } }
		};
	hits.count = 0;
	for (const struct run *run = runs; run->count; run++)
		for (unsigned int i = 0; i < run->count; i++)
			hits.items[hits.count++] = (struct hit){
				.time = run->first_ns + i * run->gap_ns,
				.accessor = run->thread,
				.core = run->thread,
				.thread = run->thread,
				.breakpoint = run->thread == RIVAL,
				.write = run->thread != READER,
			};
	qsort(hits.items, hits.count, sizeof(*hits.items), by_time);
	ck_assert(exchange_study(&window, &hits, evidence).contended);
}

static bool reader_takes_part(const struct run *first, const struct run *second)
{
	struct mw_accessor accessors[NR_THREADS] = {
		[WRITER] = { .tid = 1, .size = 8, .write = true },
		[RIVAL] = { .tid = 2, .offset = 8, .unit_offset = 8, .size = 8, .write = true },
		[READER] = { .tid = 3, .size = 8 },
	};
	struct evidence evidence = { .coverage.line_size = MW_LINE_SIZE,
				     .accessors = { .items = accessors, .count = NR_THREADS } };

	look(&evidence, first);
	look(&evidence, second);
	ck_assert(accessors[WRITER].regular);
	return accessors[READER].regular;
}

START_TEST(a_monitor_is_no_rival_for_having_met_one_writer_alone)
{
	ck_assert(!reader_takes_part(all_at_once, rival_away));
	ck_assert(!reader_takes_part(rival_away, all_at_once));
}
END_TEST

START_TEST(a_slow_reader_takes_part_if_nothing_is_faster)
{
	ck_assert(reader_takes_part(rival_away, rival_away));
}
END_TEST

START_TEST(keeping_up_with_one_look_is_enough)
{
	ck_assert(reader_takes_part(eager_reader, all_at_once));
	ck_assert(reader_takes_part(all_at_once, eager_reader));
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, a_monitor_is_no_rival_for_having_met_one_writer_alone);
	tcase_add_test(tests, a_slow_reader_takes_part_if_nothing_is_faster);
	tcase_add_test(tests, keeping_up_with_one_look_is_enough);
}
