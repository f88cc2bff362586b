// SPDX-License-Identifier: GPL-2.0-only
/* Which findings are offered huge pages, which memory they stand for, and what a collapse does to it. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "explain/repair/repair.h"
#include "machine/page.h"
#include "repair/huge/collapse.h"
#include "repair/pages.h"
#include "report/text/words.h"
#include "unit.h"

#define MIB(count) ((uint64_t)(count) << 20)
#define SIZE MIB(8)

static const struct {
	struct mw_page_facts pages;
	enum mw_storage storage;
	uint64_t size;
	const char *words;
	size_t nr_sites;
	struct mw_walk walk;
	uint64_t other_blocks_bytes;
} offers[] = {
	{ { true, .gain = { 1.3 }, .resident_share = 1 },
	  MW_STORAGE_HEAP,
	  MIB(64),
	  "--huge-pages",
	  1 },
	{ { true, .gain = { 1.3 }, .resident_share = 1 }, MW_STORAGE_HEAP, 48, "--huge-pages" },
	{ { true, .resident_share = 0.6 }, MW_STORAGE_HEAP, MIB(64), "--huge-pages" },
	{ { true, .resident_share = 1 },
	  MW_STORAGE_HEAP,
	  MIB(64),
	  "--huge-pages",
	  .other_blocks_bytes = MIB(448) },
	{ {}, MW_STORAGE_HEAP, MIB(64), "run --fix" },
	{ { true, .resident_share = 1 }, MW_STORAGE_HEAP, MIB(4096), "--huge-pages" },
	{ {}, MW_STORAGE_GLOBAL, MIB(64), "run --fix" },
	{ { true, .gain = { 1.01 } }, MW_STORAGE_HEAP, MIB(64), "no, it comes from how" },
	{ { true, 1 }, MW_STORAGE_HEAP, MIB(64), "no, it is in huge pages already" },
	{ { true, .resident_share = 0.1 }, MW_STORAGE_HEAP, MIB(64), "sparsely" },
	{ { true, .obstacle = MW_OBSTACLE_PROCESS }, MW_STORAGE_HEAP, MIB(64), "turned off" },
	{ {}, MW_STORAGE_FILE, 0, "no, the memory is mapped from a file" },
	{ {}, MW_STORAGE_SHARED, 0, "shared pages" },
	{ {}, MW_STORAGE_HEAP, MIB(64), "worse", 0, { .stride = 8192, .conflicts = true } },
};

START_TEST(huge_pages_are_offered_where_they_help)
{
	struct mw_finding finding = {
		.kind = MW_MEMORY_BOUND,
		.object = { offers[_i].storage, .size = offers[_i].size },
		.dram = { .walk = offers[_i].walk, .pages = offers[_i].pages },
	};
	char *words;

	finding.dram.metrics.of[MW_FOOTPRINT_BYTES] = MIB(64);
	mw_vec_push(&finding.dram.ranges)->end = MIB(64) + offers[_i].other_blocks_bytes;
	mw_vec_push(&finding.repair.sites)->mapped = false;
	mw_repair_choose_for_dram(&finding);
	words = mw_words_repair(&finding);
	ck_assert_msg(strstr(words, offers[_i].words), "%s", words);
	ck_assert_uint_eq(finding.repair.sites.count, offers[_i].nr_sites);
	free(words);
	mw_finding_uninit(&finding);
}
END_TEST

/* In MiB. */
static const struct {
	struct mw_range mapping;
	struct mw_range ranges[2];
	uint64_t object_size;
	struct mw_range expected;
} parts[] = {
	{ { 100, 900 }, { { 200, 360 } }, 160, { 200, 360 } },
	{ { 100, 900 }, { { 200, 360 } }, 0, { 180, 380 } },
	{ { 100, 900 }, { { 200, 210 }, { 350, 360 } }, 10, { 180, 380 } },
	{ { 100, 900 }, { { 820, 2000 } }, 0, { 810, 900 } },
	{ { 100, 900 }, { { 300, 780 } }, 0, { 100, 900 } },
	{ { 100, 164 }, { { 120, 121 } }, 0, { 100, 164 } },
	{ { 100, 164 }, { { 10, 100 }, { 164, 170 } }, 0, { 0, 0 } },
};

static struct mw_range in_bytes(struct mw_range range)
{
	return (struct mw_range){ MIB(range.start), MIB(range.end) };
}

START_TEST(sampled_ranges_are_widened_within_their_mapping)
{
	struct mw_finding finding = { .object = { .size = MIB(parts[_i].object_size),
						  .bounded = parts[_i].object_size } };
	struct mw_range part;

	for (size_t i = 0; i < ARRAY_SIZE(parts[_i].ranges) && parts[_i].ranges[i].end; i++)
		*mw_vec_push(&finding.dram.ranges) = in_bytes(parts[_i].ranges[i]);
	part = mw_huge_blamed_part(&(struct mw_huge_mapping){ in_bytes(parts[_i].mapping) },
				   &finding);
	ck_assert_uint_eq(part.start, MIB(parts[_i].expected.start));
	ck_assert_uint_eq(part.end, MIB(parts[_i].expected.end));
	mw_finding_uninit(&finding);
}
END_TEST

START_TEST(only_an_even_spread_over_nodes_is_interleaving)
{
	ck_assert(mw_nodes_are_interleaved((const int[]){ 0, 1, 0, 1, 0, 1 }, 6));
	ck_assert(mw_nodes_are_interleaved((const int[]){ 8, 2, 5, 8, -ENOENT }, 5));
	ck_assert(!mw_nodes_are_interleaved((const int[]){ 1, 1, 0, 1, 0, 1 }, 6));
	ck_assert(!mw_nodes_are_interleaved((const int[]){ 3, -ENOENT }, 2));
}
END_TEST

/* With huge pages off meanwhile, so that it has small ones whatever the machine's mode. */
static char *map_and_touch(int sharing, unsigned int eighths)
{
	char *room = mmap(NULL, SIZE + MIB(4), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *memory = room + MIB(2) - (uintptr_t)room % MIB(2);

	if (mw_huge_obstacle_in_settings(getpid()) || mw_huge_obstacle_to_collapsing())
		unit_skip("pages cannot be collapsed here");
	ck_assert_ptr_eq(mmap(memory, SIZE, PROT_READ | PROT_WRITE,
			      sharing | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
			 memory);
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	for (size_t page = 0; page < SIZE / MW_SMALL_PAGE_SIZE; page++)
		if (page % 8 < eighths)
			memory[page * MW_SMALL_PAGE_SIZE] = 7;
		else
			ck_assert(!((volatile char *)memory)[page * MW_SMALL_PAGE_SIZE]);
	prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0);
	return memory;
}

/* Goes over it twice, as findings that overlap do. */
static struct mw_collapse_counts collapse(const char *memory, struct mw_collapser collapser)
{
	struct mw_collapse_counts counts = {};

	collapser.pid = getpid();
	ck_assert_int_eq(mw_collapser_open(&collapser), MW_HUGE_NO_OBSTACLE);
	for (int pass = 0; pass < 2; pass++)
		mw_vec_for_each(mapping, &collapser.mappings.list)
			if (mapping->range.start - (uintptr_t)memory < SIZE)
				mw_collapse(&collapser, mapping, mapping->range, &counts);
	mw_collapser_close(&collapser);
	if (counts.left[MW_HUGE_FRAGMENTED] || counts.left[MW_HUGE_BUSY] ||
	    counts.left[MW_HUGE_LIMIT_UNKNOWN])
		unit_skip("the kernel has no huge page to give just now, or hides its limits");
	return counts;
}

START_TEST(dense_memory_is_collapsed_once_and_keeps_its_contents)
{
	char *memory = map_and_touch(MAP_PRIVATE, 7);
	struct mw_collapse_counts planned =
		collapse(memory, (struct mw_collapser){ .dry_run = true });
	struct mw_collapse_counts done = collapse(memory, (struct mw_collapser){});

	if (mw_headroom_of_process(getpid()).limit == MW_LIMIT_OF_CGROUP)
		unit_skip("under a cgroup's limit, nothing may grow");
	ck_assert_mem_eq(&planned, &done, sizeof(done));
	ck_assert_uint_eq(done.collapsed, SIZE);
	ck_assert_uint_eq(done.extra, SIZE / 8);
	for (size_t page = 0; page < SIZE / MW_SMALL_PAGE_SIZE; page++)
		ck_assert_int_eq(memory[page * MW_SMALL_PAGE_SIZE], page % 8 < 7 ? 7 : 0);
	done = collapse(memory, (struct mw_collapser){});
	ck_assert_uint_eq(done.already_huge, SIZE);
	ck_assert_uint_eq(done.collapsed, 0);
}
END_TEST

static void assert_left(const char *memory, enum mw_huge_obstacle obstacle, uint64_t bytes)
{
	struct mw_collapse_counts counts = collapse(memory, (struct mw_collapser){});

	ck_assert_uint_eq(counts.collapsed, 0);
	ck_assert_uint_eq(counts.left[obstacle], bytes);
	ck_assert_int_eq(mw_collapse_main_obstacle(&counts), obstacle);
}

START_TEST(memory_that_would_grow_or_is_not_the_programs_own_is_left)
{
	char *memory = map_and_touch(MAP_PRIVATE, 8);
	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pause();
	}
	assert_left(memory, MW_HUGE_COPY_ON_WRITE, SIZE);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	ck_assert(!madvise(memory, SIZE, MADV_NOHUGEPAGE));
	assert_left(memory, MW_HUGE_FORBIDDEN, SIZE);
	assert_left(map_and_touch(MAP_PRIVATE, 4), MW_HUGE_SPARSE, SIZE / 2);
	assert_left(map_and_touch(MAP_SHARED, 8), MW_HUGE_SHARED, SIZE);
}
END_TEST

START_TEST(what_is_left_for_its_stride_is_not_taken_by_a_wider_finding)
{
	uint64_t start = (uintptr_t)map_and_touch(MAP_PRIVATE, 8);
	struct mw_huge_mapping mapping = { { start, start + SIZE }, .resident_bytes = SIZE };
	struct mw_collapser collapser = { getpid(), .dry_run = true };
	struct mw_collapse_counts counts = {};

	ck_assert_int_eq(mw_collapser_open(&collapser), MW_HUGE_NO_OBSTACLE);
	mapping.obstacle = MW_HUGE_CONFLICTING_STRIDE;
	mw_collapse(&collapser, &mapping, (struct mw_range){ start + 64, start + MIB(6) }, &counts);
	mapping.obstacle = MW_HUGE_NO_OBSTACLE;
	mw_collapse(&collapser, &mapping, mapping.range, &counts);
	mw_collapser_close(&collapser);
	ck_assert_uint_eq(counts.left[MW_HUGE_CONFLICTING_STRIDE], MIB(6));
	ck_assert_uint_eq(counts.resident, SIZE);
}
END_TEST

static bool is_third_step(void)
{
	static unsigned int nr_steps;

	return ++nr_steps == 3;
}

START_TEST(an_interruption_stops_it_between_steps)
{
	struct mw_collapse_counts counts =
		collapse(map_and_touch(MAP_PRIVATE, 8),
			 (struct mw_collapser){ .is_interrupted = is_third_step });

	ck_assert_uint_eq(counts.collapsed, MIB(4));
	ck_assert_uint_eq(counts.left[MW_HUGE_INTERRUPTED], SIZE - MIB(4));
}
END_TEST

START_TEST(a_process_that_ends_stops_it)
{
	struct mw_collapser collapser = {};
	struct mw_collapse_counts counts = {};

	map_and_touch(MAP_PRIVATE, 8);
	collapser.pid = fork();
	if (!collapser.pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pause();
	}
	ck_assert_int_eq(mw_collapser_open(&collapser), MW_HUGE_NO_OBSTACLE);
	kill(collapser.pid, SIGKILL);
	waitpid(collapser.pid, NULL, 0);
	mw_vec_for_each(mapping, &collapser.mappings.list)
		mw_collapse(&collapser, mapping, mapping->range, &counts);
	ck_assert_int_eq(collapser.stop, MW_HUGE_ENDED);
	ck_assert_uint_eq(counts.collapsed, 0);
	mw_collapser_close(&collapser);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, huge_pages_are_offered_where_they_help, 0, ARRAY_SIZE(offers));
	tcase_add_loop_test(tests, sampled_ranges_are_widened_within_their_mapping, 0,
			    ARRAY_SIZE(parts));
	tcase_add_test(tests, only_an_even_spread_over_nodes_is_interleaving);
	tcase_add_test(tests, dense_memory_is_collapsed_once_and_keeps_its_contents);
	tcase_add_test(tests, memory_that_would_grow_or_is_not_the_programs_own_is_left);
	tcase_add_test(tests, what_is_left_for_its_stride_is_not_taken_by_a_wider_finding);
	tcase_add_test(tests, an_interruption_stops_it_between_steps);
	tcase_add_test(tests, a_process_that_ends_stops_it);
}
