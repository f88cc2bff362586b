// SPDX-License-Identifier: GPL-2.0-only
/* Page sizes: how they are read and remembered, and what gain is predicted from them. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "detect/dram/page_log.h"
#include "explain/dram/page_gain.h"
#include "machine/calibration/team.h"
#include "machine/page.h"
#include "report/json/pages.h"
#include "report/text/page_words.h"
#include "unit.h"

#define MIB (UINT64_C(1) << 20)
#define PID 100
#define HEAP (UINT64_C(1) << 40)
#define OBJECT_SIZE (256 * MIB)

/* Two huge pages, then a huge page's worth of small ones of which a quarter is touched, then nothing. */
static char *mixed_memory(void)
{
	char *memory = mw_buffer_new(4 * MW_HUGE_PAGE_SIZE);
	uint64_t nr_faults;

	ck_assert_ptr_nonnull(memory);
	madvise(memory + 2 * MW_HUGE_PAGE_SIZE, 2 * MW_HUGE_PAGE_SIZE, MADV_NOHUGEPAGE);
	nr_faults = mw_thread_faults();
	memset(memory, 1, 2 * MW_HUGE_PAGE_SIZE);
	if (mw_thread_faults() - nr_faults >= MW_PAGES_A_HUGE_PAGE / 2)
		unit_skip("the kernel gives no huge pages");
	memset(memory + 2 * MW_HUGE_PAGE_SIZE, 1, MW_HUGE_PAGE_SIZE / 4);
	return memory;
}

START_TEST(pagemap_tells_huge_from_small_and_absent)
{
	int (*const is_huge)(int, uint64_t) = _i ? mw_pagemap_is_contiguous : mw_pagemap_is_huge;
	uint64_t start = (uintptr_t)mixed_memory(), small = start + 2 * MW_HUGE_PAGE_SIZE;
	int pagemap = mw_pagemap_open(getpid(), gettid());

	ck_assert_int_ge(pagemap, 0);
	if (is_huge(pagemap, start) == -EOPNOTSUPP)
		unit_skip("it takes %s", _i ? "root" : "Linux 6.7");
	ck_assert_int_eq(is_huge(pagemap, small - 1), 1);
	ck_assert_int_eq(is_huge(pagemap, small + 5000), 0);
	ck_assert_int_eq(is_huge(pagemap, small + MW_HUGE_PAGE_SIZE), -ENODATA);
	ck_assert_int_eq(is_huge(pagemap, UINT64_C(1) << 62), -ENODATA);
	ck_assert_double_eq(mw_pagemap_resident_share(pagemap, small), 0.25);
	close(pagemap);
}

START_TEST(smaps_tells_each_mappings_share)
{
	uint64_t start = (uintptr_t)mixed_memory();
	struct mw_mapping_pages largest[256];
	double shares[2] = { -1, -1 };

	ck_assert_int_eq(mw_smaps_largest(getpid(), gettid(), largest, ARRAY_SIZE(largest)), 0);
	for (size_t i = 0; i < ARRAY_SIZE(largest); i++)
		for (size_t k = 0; k < 2; k++)
			if (start + 2 * k * MW_HUGE_PAGE_SIZE - largest[i].start <
			    largest[i].end - largest[i].start)
				shares[k] = largest[i].huge_share;
	ck_assert_double_eq(shares[0], 1);
	ck_assert_double_eq(shares[1], 0);
	ck_assert_int_eq(mw_smaps_largest(getpid(), 1, largest, 1), -ENOENT);
}

START_TEST(each_kind_of_memory_has_its_own_obstacle)
{
	const unsigned int system = 1 << MW_OBSTACLE_SYSTEM, shmem = 1 << MW_OBSTACLE_SHARED_MEMORY;
	const struct {
		const char *path;
		bool shared;
		unsigned int settings;
		enum mw_page_obstacle obstacle;
	} cases[] = {
		{ "", false, shmem, MW_OBSTACLE_NONE },
		{ "", false, system | shmem, MW_OBSTACLE_SYSTEM },
		{ "", false, 1 << MW_OBSTACLE_PROCESS, MW_OBSTACLE_PROCESS },
		{ "/dev/zero (deleted)", true, shmem, MW_OBSTACLE_SHARED_MEMORY },
		{ "/dev/shm/pool", true, system, MW_OBSTACLE_NONE },
		{ "/var/lib/table.db", true, 0, MW_OBSTACLE_FILE },
	};
	struct mw_model model = {};
	const struct mw_process *process = mw_model_sample(&model, PID, PID, 1, 1);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		mw_model_map(&model, PID,
			     &(struct mw_map_event){ HEAP, HEAP + MIB, .inode = cases[i].shared * i,
						     .shared = cases[i].shared,
						     .path = cases[i].path });
		ck_assert_int_eq(mw_page_obstacle_of(mw_space_find(&process->space, HEAP),
						     cases[i].settings),
				 cases[i].obstacle);
	}
	mw_model_uninit(&model);
}

/* Object @index has a mapping of its own. */
static uint64_t start_of(unsigned int index)
{
	return HEAP + 2 * OBJECT_SIZE * index;
}

static void answer_for_seconds(struct mw_process *process, uint64_t *time, unsigned int seconds,
			       struct mw_page_answer answer)
{
	for (unsigned int i = 0; i < 20 * seconds; i++)
		mw_page_log_add(process, *time += NSEC_PER_SEC / 20, &answer);
}

static struct mw_page_answer sum_of(struct mw_process *process, unsigned int index, uint64_t offset)
{
	const struct mw_cell cell = { start_of(index) + offset, start_of(index) + offset + MIB,
				      .area = start_of(index) };

	return mw_page_log_sum(
		&(struct mw_usage){ process, &(struct mw_piece){ .cell = &cell }, 1 });
}

START_TEST(the_log_follows_a_collapse_and_remembers_earlier_phases)
{
	struct mw_model model = {};
	struct mw_process *process = mw_model_sample(&model, PID, PID, 1, 1);
	uint64_t time = 0;

	for (unsigned int i = 0; i < 3; i++)
		mw_model_map(&model, PID,
			     &(struct mw_map_event){ start_of(i), start_of(i) + OBJECT_SIZE,
						     .path = "" });
	answer_for_seconds(process, &time, 1, (struct mw_page_answer){ start_of(0), 1 });
	answer_for_seconds(process, &time, 100, (struct mw_page_answer){ start_of(1), 0 });
	ck_assert_double_eq(sum_of(process, 0, 0).huge_share, 1);
	ck_assert_double_eq(sum_of(process, 1, 0).huge_share, 0);
	answer_for_seconds(process, &time, 2, (struct mw_page_answer){ start_of(1), 1 });
	ck_assert_double_eq(sum_of(process, 1, 0).huge_share, 1);

	/* A neighbour in the mapping stands in for an object only until that has answers of its own. */
	ck_assert_double_eq(sum_of(process, 1, 8 * MIB).huge_share, 1);
	answer_for_seconds(process, &time, 1, (struct mw_page_answer){ start_of(1) + 8 * MIB, 0 });
	ck_assert_double_eq(sum_of(process, 1, 8 * MIB).huge_share, 0);
	ck_assert_double_eq(sum_of(process, 1, 0).huge_share, 1);

	ck_assert_int_eq(sum_of(process, 2, 0).error, -ENODATA);
	answer_for_seconds(process, &time, 1,
			   (struct mw_page_answer){ start_of(2), .error = -EACCES });
	ck_assert_int_eq(sum_of(process, 2, 0).error, -EACCES);
	ck_assert_int_eq(sum_of(process, 1, 0).error, 0);
	mw_model_uninit(&model);
}

/* Up to 256 MiB, huge pages save half of a dependent load, a fifth of an independent one, and nothing in order. */
static struct mw_paging profile(void)
{
	const double huge_ns[MW_NR_LOAD_ORDERS] = { 50, 80, 40, 100 };
	struct mw_paging paging = { .tlb[MW_SMALL_PAGES] = { 8 * MIB, 10 } };

	for (unsigned int i = 0; mw_paging_size(i) <= OBJECT_SIZE; i++) {
		for (size_t order = 0; order < MW_NR_LOAD_ORDERS; order++) {
			paging.load_ns[i][order][MW_SMALL_PAGES] = 100;
			paging.load_ns[i][order][MW_HUGE_PAGES] = huge_ns[order];
		}
	}
	return paging;
}

START_TEST(the_gain_follows_the_walk_the_size_and_the_pages)
{
	const struct mw_paging paging = profile();
	const struct {
		struct mw_page_use use;
		double huge_share;
		double gain;
	} cases[] = {
		{ { 1, 100 * MIB, { MW_PATTERN_CHASE } }, 0, 2 },
		{ { 0.4, 100 * MIB, { MW_PATTERN_CHASE } }, 0, 1.25 },
		{ { 0.8, 100 * MIB, { MW_PATTERN_CHASE } }, 0.5, 1.25 },
		{ { 1, 4 * OBJECT_SIZE, { MW_PATTERN_CHASE } }, 0, 1 / 0.45 },
		{ { 1, 2 * MIB, { MW_PATTERN_CHASE } }, 0, 1 },
		{ { 1, 100 * MIB, { MW_PATTERN_RANDOM, .overlaps = true } }, 0, 1.25 },
		{ { 1, 100 * MIB, { MW_PATTERN_RANDOM, .nr_streams = 256 } }, 0, 1 },
		{ { 1, 100 * MIB, { MW_PATTERN_SEQUENTIAL } }, 0, 1 },
		{ { 1, 100 * MIB, { MW_PATTERN_RUNS, .run_bytes = 2048 } }, 0, 1 / 0.75 },
		{ { 1, 100 * MIB, { MW_PATTERN_STRIDED, 8000 } }, 0, 2.5 },
		{ { 1, 100 * MIB, { MW_PATTERN_STRIDED, 8000, .nr_rows = 500 } }, 0, 1 },
		{ { 1, 100 * MIB, { MW_PATTERN_STRIDED, 8192 } }, 0, 0 },
		{ { 1, 100 * MIB, { MW_PATTERN_CHASE } }, 1, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct mw_page_facts pages = { true, cases[i].huge_share };

		mw_predict_page_gain(&pages, &cases[i].use, &paging);
		ck_assert_msg(fabs(pages.gain.expected - cases[i].gain) < 1e-6, "case %zu gains %f",
			      i, pages.gain.expected);
		ck_assert(pages.gain.low <= pages.gain.expected &&
			  pages.gain.expected <= pages.gain.high);
		ck_assert_int_eq(!pages.gain.lack, pages.is_calibrated);
	}
}

START_TEST(an_unknown_walk_has_a_range_for_any_walk)
{
	const struct mw_paging paging = profile();
	struct mw_page_facts pages = { true };

	mw_predict_page_gain(&pages, &(struct mw_page_use){ 1, OBJECT_SIZE }, &paging);
	ck_assert_double_eq(pages.gain.low, 1);
	ck_assert(pages.gain.expected > 1.2 && pages.gain.expected < 2 && pages.gain.high > 2.5);
}

/* Says it after a trip through JSON, as the service and a saved report do. */
static void assert_says(struct mw_page_facts pages, const char *part)
{
	struct json_object *json = mw_json_new();
	struct mw_finding finding = {};
	struct mw_error why;
	char *words;

	mw_code_pages(mw_codec_writer(json), &pages);
	mw_code_pages(mw_codec_reader(json, &why), &finding.dram.pages);
	words = mw_words_pages(&finding);
	ck_assert_msg(part ? words && strstr(words, part) : !words, "it says: %s",
		      words ?: "nothing");
	free(words);
	json_object_put(json);
}

START_TEST(the_words_tell_what_is_known_and_what_is_in_the_way)
{
	const struct mw_page_use use = { 1, OBJECT_SIZE, { MW_PATTERN_CHASE } };
	struct mw_page_facts pages = { true, 0, 0.25, .obstacle = MW_OBSTACLE_SYSTEM };
	const struct mw_paging paging = profile();

	mw_predict_page_gain(&pages, &use, &paging);
	assert_says(pages, "TLB holds 8 MiB. Missing the TLB takes about 50% of the CPU time");
	assert_says(pages, "4.0 times the memory. They are turned off");
	/* A profile from before these figures were measured. */
	mw_predict_page_gain(&pages, &use, &(struct mw_paging){});
	assert_says(pages, "typical figures");
	pages = (struct mw_page_facts){ true, .obstacle = MW_OBSTACLE_FILE };
	mw_predict_page_gain(&pages, &use, NULL);
	assert_says(pages, "No gain is predicted: it is a mapped file");
	assert_says((struct mw_page_facts){ .gain.lack = "no rights" }, "Unknown: no rights.");
	assert_says((struct mw_page_facts){}, NULL);
}

START_TEST(a_profile_keeps_its_figures_and_an_older_one_has_none)
{
	static struct mw_calibration written, read;
	struct json_object *json;
	struct mw_error why;

	written.paging = profile();
	written.levels[0] = (struct mw_memory_level){ MIB, .ways = 12 };
	json = mw_calibration_to_json(&written);
	ck_assert_int_eq(mw_calibration_from_json(&read, json, &why), 0);
	ck_assert_uint_eq(read.levels[0].ways, 12);
	ck_assert_uint_eq(read.paging.tlb[MW_SMALL_PAGES].reach_bytes, 8 * MIB);
	ck_assert_double_eq(read.paging.load_ns[3][MW_LOADS_STRIDED][MW_HUGE_PAGES], 40);
	ck_assert(!mw_paging_has_size(&read.paging, 4));
	json_object_object_del(json, "tlb");
	json_object_object_del(json, "page_costs");
	ck_assert_int_eq(mw_calibration_from_json(&read, json, &why), 0);
	ck_assert(!mw_paging_has_size(&read.paging, 0) &&
		  !read.paging.tlb[MW_SMALL_PAGES].reach_bytes);
	json_object_put(json);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, pagemap_tells_huge_from_small_and_absent, 0, 2);
	tcase_add_test(tests, smaps_tells_each_mappings_share);
	tcase_add_test(tests, each_kind_of_memory_has_its_own_obstacle);
	tcase_add_test(tests, the_log_follows_a_collapse_and_remembers_earlier_phases);
	tcase_add_test(tests, the_gain_follows_the_walk_the_size_and_the_pages);
	tcase_add_test(tests, an_unknown_walk_has_a_range_for_any_walk);
	tcase_add_test(tests, the_words_tell_what_is_known_and_what_is_in_the_way);
	tcase_add_test(tests, a_profile_keeps_its_figures_and_an_older_one_has_none);
}
