// SPDX-License-Identifier: GPL-2.0-only
/* The language of access patterns, the states that it leads to, and their price. Nothing is timed. */
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "machine/calibration/measure.h"
#include "model/predict.h"
#include "unit.h"

#define NR_CORES 6
#define KIB 1024
#define X "array x[4K] "
#define TIMED "timed: thread 0: read x"

static int plan_from(struct mw_plan *plan, const char *text, struct mw_error *error)
{
	struct mw_pattern pattern;
	int err = mw_pattern_parse(&pattern, text, error);

	*plan = (struct mw_plan){};
	err = err ?: mw_plan_init(plan, &pattern, NR_CORES, &(struct mw_sweeps){}, error);
	mw_pattern_free(&pattern);
	return err;
}

static struct mw_plan plan_of(const char *text)
{
	struct mw_error error = {};
	struct mw_plan plan;

	ck_assert_msg(!plan_from(&plan, text, &error), "%s", error.text);
	return plan;
}

struct example {
	const char *text;
	const char *expected;
};

/* clang-format off */
static const struct example mistakes[] = {
	{ "", "1:1: nothing is timed" },
	{ "# é\n\n\tarray x[4KB]", "3:10: '4KB' is not a number" },
	{ "let a = 1.5", "1:10: stray '.'" },
	{ "let a = 1;", "1:10: stray ';'" },
	{ "let é = 1", "1:5: stray byte 0xc3" },
	{ "let a = 9007199254740992K", "1:9: 9007199254740992K is too large" },
	{ "let a = 99999999999999999999", "1:9: 99999999999999999999 is too large" },
	{ "let abcdefghijklmnopqrstuvwxyzabcdefg = 1", "1:5: this is over 32" },
	{ "let a = a", "1:9: 'a' is not defined" },
	{ "let cores = 1", "1:5: 'cores' is defined already" },
	{ "let step = 1", "1:5: expected a new name, not 'step'" },
	{ "let a = (((((((((((((((((((((((((((((((((1", "1:42: nested more than 32" },
	{ X "let a = x", "1:21: 'x' is not a number" },
	{ X "read x", "1:13: no thread does this" },
	{ X "thread 0 read x", "1:22: expected ':' or '{', not 'read'" },
	{ X "thread 0: thread 1: read x", "1:23: a thread within a thread" },
	{ X "step: step: thread 0: read x", "1:19: a step within" },
	{ X "step: " TIMED, "1:19: the timed part cannot" },
	{ X "timed: array y[4K]", "1:20: arrays and sweeps cannot" },
	{ X "timed: thread 0: flush x", "1:30: a flush cannot be timed" },
	{ X "timed {\nthread 0: read x\n", "3:1: expected '}', but the file ends" },
	{ X TIMED " let a = 1", "1:37: expected the end of the file" },
	{ X TIMED "[1]", "1:38: expected 'of' or 'at', not ']'" },
	{ X "for i in 0..1 {} " TIMED "[i of 2]", "1:54: 'i' is not defined" },
	{ X "timed {}", "1:13: the timed part accesses nothing" },
	{ "array x[100] " TIMED, "1:1: an array of 100 bytes" },
	{ "array x[65G] " TIMED, "1:1: the arrays take over 64 GiB" },
	{ "array x[1 / 0] " TIMED, "1:11: division by 0" },
	{ "array x[4G * 4G] " TIMED, "1:12: the result is too large" },
	{ "sweep a = 0 to 4 " X TIMED, "1:11: 0 cannot be doubled" },
	{ X TIMED "[2 of 2]", "1:30: there is no part 2 of 2" },
	{ X TIMED "[0 of 9]", "1:30: 4096 bytes cannot make 9 parts" },
	{ X TIMED "[1K at 100]", "1:30: 1024 bytes at 100; make both multiples of 512" },
	{ X TIMED "[2K at 3K]", "1:30: 2048 bytes at 3072 are not in the array" },
	{ X "timed: thread 64: read x", "1:27: there is no thread 64" },
	{ X "for i in 0..1G {} " TIMED, "1:22: the loops take over" },
	{ X "timed: for i in 0..64K: thread 0: read x", "1:47: more than 65536 accesses" },
	{ "array x[64G] " TIMED ", read x", "1:39: the accesses go over 64 GiB" },
	{ X "timed: thread 0, 2: write x", "1:33: threads 0 and 2 use the same bytes" },
	{ X "timed: step { thread 1: read x thread 0: write x[1 of 2] }", "1:54: threads 1 and 0 use" },
	{ X TIMED " stride 0", "1:30: a stride of 0; it counts bytes" },
	{ X TIMED " stride 2", "1:30: a stride of 2; it counts bytes" },
	{ X TIMED " stride 0 - 8", "1:30: a stride of -8" },
	{ X TIMED " stride -8", "1:44: a stride cannot go backwards" },
	{ X TIMED " stride 2M", "1:30: a stride of 2097152 bytes; make it 1M at most" },
	{ X TIMED " stride", "1:43: expected a number, but the file ends" },
	{ X TIMED ", stride 64", "1:38: this stride belongs to no access" },
	{ X TIMED "[0 of 2 stride 64]", "1:44: a stride within the brackets" },
	{ X TIMED " every 64", "1:37: expected 'stride' or the next statement, not 'every'" },
	{ X TIMED " step 64", "1:37: expected 'stride' or the next statement, not 'step'" },
	{ X TIMED " stride 64 bytes", "1:47: expected the next statement, not 'bytes'" },
	{ X TIMED " from 8", "1:37: 'from' needs a stride" },
	{ X TIMED " stride 64 from 64", "1:30: it cannot start from byte 64; take a multiple of 8 from 0 to 56" },
	{ X TIMED " stride 64 from 4", "1:30: it cannot start from byte 4" },
	{ X TIMED " stride 8K from 4K", "1:30: it cannot start from byte 4096; take a multiple of 8 from 0 to 4088" },
	{ X "timed: thread 0: stream x stride 64", "1:39: a stream takes whole chunks" },
	{ X "thread 0: flush x stride 64 " TIMED, "1:31: a flush takes whole chunks" },
	{ X "timed: thread 0: for i in 1..17: read x stride 8 * i", "1:46: more than 16 different strides" },
	{ X "timed: thread t in 0..1: write x stride 256 from 8 * t", "1:38: threads 0 and 1 use the same cache lines" },
	{ X "timed: step { thread 1: read x thread 0: stream x }", "1:54: threads 1 and 0 use" },
	{ "array x[32G] " TIMED " stride 1M - 8, read x stride 1M - 24", "1:31: the strides cut the arrays too finely" },
};

/* Each move is "STEP:THREAD", r, w, s or f, and "OFFSET+SIZE" in KiB. The timed ones follow a bar. */
static const struct example scripts[] = {
	{ X "array y[1KiB] thread 1: write y, flush x " TIMED, "0:1w4+1 0:1f0+4 | 1:0r0+4 " },
	{ X "timed: thread t in 0, 2..3: read x[t of 4]", "| 0:0r0+1 0:2r2+1 0:3r3+1 " },
	{ X "timed: for i in 0..1: thread i: write x", "| 0:0w0+4 1:1w0+4 " },
	{ X "timed: step: for i in 0..1: thread i: read x", "| 0:0r0+4 0:1r0+4 " },
	{ X "step {} for i in 1..0: thread 0: read x " TIMED "[1K at 2K]", "| 0:0r2+1 " },
	{ X "timed: thread (0 - 1) % cores: read x[1 + 2 * 3 - 8 / 2 of 4]", "| 0:5r3+1 " },
	{ X "timed: thread t in 0..2: read x[t of 3]", "| 0:0r0+1 0:1r1+1.5 0:2r2.5+1.5 " },
	/* The words for strides and streams can be names as well. */
	{ X "let stride = 1K let from = 8 array stream[4 * stride] "
	  "timed: thread 0: read stream[1 of 2], stream x, read stream[0 of 2] stride (stride) from (from)",
	  "| 0:0r6+2 0:0s0+4 0:0r4+2 " },
};

/* Each charge is "CASE SIZE/REACH" in KiB. */
static const struct example states[] = {
	{ X TIMED ", read x, write x, read x",
	  "load_miss_invalid 4/4 load_hit_exclusive 4/4 store_hit_exclusive 4/4 load_hit_modified 4/4 " },
	{ X "thread 0: write x timed { thread 1: read x thread 0: write x thread 1: write x }",
	  "load_miss_modified 4/4 store_hit_owned 4/4 store_miss_modified 4/4 " },
	{ X "timed { thread 0..2: read x thread 1: write x thread 0: read x }",
	  "load_miss_invalid 4/4 load_miss_exclusive 4/4 load_miss_shared 4/4 store_hit_shared 4/4 load_miss_modified 4/4 " },
	{ X "thread 0: write x thread 1: read x " TIMED ", read x", "load_hit_owned 4/4 load_hit_shared 4/4 " },
	{ X "thread 0: write x thread 1: flush x " TIMED, "load_miss_invalid 4/4 " },
	{ X "thread t in 0..1: write x[t of 4] " TIMED,
	  "load_hit_modified 1/1 load_miss_modified 1/1 load_miss_invalid 2/4 " },
	/* What came since counts once, and not after another thread has taken it. */
	{ X "array y[8K] thread 0: write x, read y, read y " TIMED, "load_hit_modified 4/12 " },
	{ X "array y[8K] thread 0: write x, read y thread 1: write y " TIMED, "load_hit_modified 4/4 " },
	{ X "array y[8K] thread 1: write x, read y " TIMED, "load_miss_modified 4/12 " },
	{ X "thread 0: write x timed { thread 1: stream x, read x thread 0: read x }",
	  "stream_miss_modified 4/4 load_miss_invalid 4/4 load_miss_exclusive 4/4 " },
	/* What is streamed pushes nothing out. */
	{ X "array y[8K] thread 0: write x, stream y " TIMED, "load_hit_modified 4/4 " },
	/* A stride changes the state of its own lines only. */
	{ X "thread 0: write x stride 256 " TIMED, "load_hit_modified 1/1 load_miss_invalid 3/4 " },
	{ X "thread 0: write x stride 16 " TIMED, "load_hit_modified 4/4 " },
	{ X TIMED " stride 256, read x stride 256 from 56, read x stride 256 from 64",
	  "load_miss_invalid 1/1 load_hit_exclusive 1/1 load_miss_invalid 1/2 " },
	{ X "timed: thread t in 0..1: write x stride 128 from 64 * t",
	  "store_miss_invalid 2/2 store_miss_invalid 2/2 " },
	/* The lines between were written at the same time, and have pushed these as far out. */
	{ X "thread 0: write x " TIMED " stride 256 from 192", "load_hit_modified 1/4 " },
};

/* With the costs of make_up_costs(). */
static const struct {
	const char *text;
	double ns;
} prices[] = {
	{ "array x[8K] thread 0: write x " TIMED, 100 + 8 },
	{ "array x[8K] thread 0: write x timed: thread 0: write x, read x", 100 + 8 * 9 + 100 + 8 },
	/* Its reach is past the knee; and then past the end of the curve. */
	{ X "array y[1020K] thread 0: write x, write y " TIMED, 100 + 4 * 3 },
	{ X "array y[1G] thread 0: write x, write y " TIMED, 100 + 4 * 3 },
	/* Halfway between the points at 64 and 96 KiB. */
	{ X "array y[76K] thread 0: write x, write y " TIMED, 100 + 4 * 2 },
	/* Pieces in one state start up once. */
	{ X "thread 0: write x[0 of 2], write x[1 of 2] " TIMED, 100 + 4 },
	/* The slower of two threads, at the costs for two; and three lie between two and four. */
	{ "array x[8K] thread 0: write x timed: thread t in 0..1: read x[t of 2]", 100 + 4 * 5 * 2 },
	{ "array x[12K] timed: thread t in 0..2: read x[t of 3]", 100 + 4 * 8 * 3 },
	{ X "timed { thread 0: read x thread 1: read x }", 100 + 4 * 8 + 100 + 4 * 6 },
	{ X "timed: thread 0..4: read x", NAN },
	{ X "thread 0: write x timed: thread 0: stream x", 100 + 4 * 17 },
	/* 16 lines that use up 64 KiB; 32 that use up 128; and 32 that are spread over the sets. */
	{ "array x[64K] thread 0: write x stride 4K " TIMED " stride 4K", 100 + 16 * 12 },
	{ "array x[128K] thread 0: write x stride 4K " TIMED " stride 4K", 100 + 32 * 12 * 3 },
	{ "array x[130K] thread 0: write x stride 4160 " TIMED " stride 4160", 100 + 32 * 5 },
	/* Halfway between the saved strides of 256 and 4K; past the last; and two words of each line. */
	{ X "thread 0: write x " TIMED " stride 1K", 100 + 4 * 10 },
	{ "array x[64K] thread 0: write x " TIMED " stride 32K", 100 + 2 * 12 },
	{ X "thread 0: write x " TIMED " stride 32", 100 + 64 * 2 },
	/* A state that has no strides in the profile is priced as the one most like it. */
	{ X "thread 0: read x " TIMED " stride 256", 100 + 16 * 8 },
	{ X "thread 1: read x " TIMED " stride 256", 100 + 16 * 8 * 5 },
	/* No line comes faster than it would without the stride. */
	{ "array x[4M] thread t in 0..3: write x[t of 4] timed: thread t in 0..3: write x[t of 4] stride 64",
	  100 + 1024 * 9 * 4 * 3 },
};
/* clang-format on */

START_TEST(a_mistake_is_named_with_its_place)
{
	struct mw_error error;
	struct mw_plan plan;

	ck_assert_int_lt(plan_from(&plan, mistakes[_i].text, &error), 0);
	error.text[strlen(mistakes[_i].expected)] = '\0';
	ck_assert_str_eq(error.text, mistakes[_i].expected);
	mw_plan_free(&plan);
}

START_TEST(a_pattern_becomes_moves)
{
	struct mw_plan plan = plan_of(scripts[_i].text);
	const char *letters = "rwsf";
	char text[256] = "", *end = text;

	mw_vec_for_each(move, &plan.script.moves) {
		if (move->step == plan.script.first_timed && !strchr(text, '|'))
			end = stpcpy(end, "| ");
		end += sprintf(end, "%u:%u%c%g+%g ", move->step, move->thread, letters[move->op],
			       (double)move->offset / KIB, (double)move->size / KIB);
	}
	ck_assert_str_eq(text, scripts[_i].expected);
	mw_plan_free(&plan);
}

START_TEST(sweeps_give_every_combination)
{
	struct mw_sweeps sweeps = {};
	char text[256], *end = text;
	struct mw_pattern pattern;
	struct mw_error error;
	struct mw_plan plan;

	ck_assert(!mw_pattern_parse(&pattern, "sweep a = 2 to cores sweep b = 9, 3 to a " X TIMED,
				    &error));
	do {
		ck_assert(!mw_plan_init(&plan, &pattern, NR_CORES, &sweeps, &error));
		end += sprintf(end, "%d,%d ", (int)sweeps.values[0], (int)sweeps.values[1]);
		mw_plan_free(&plan);
	} while (mw_sweeps_next(&sweeps));
	ck_assert_str_eq(text, "2,9 2,3 4,9 4,3 4,4 6,9 6,3 6,6 ");
	mw_pattern_free(&pattern);
}

START_TEST(chunks_go_through_their_states)
{
	struct mw_plan plan = plan_of(states[_i].text);
	char text[256], *end = text;

	mw_vec_for_each(charge, &plan.charges)
		end += sprintf(end, "%s %d/%d ", mw_case_names[charge->which],
			       (int)(charge->bytes / KIB), (int)(charge->reach / KIB));
	ck_assert_str_eq(text, states[_i].expected);
	mw_plan_free(&plan);
}

/* Against a count, line by line, of what two strides and two chunks have in common. */
START_TEST(strides_meet_on_the_right_lines)
{
	size_t strides[2], skips[2], starts[2], expected[MW_NR_CASES] = {}, found[MW_NR_CASES] = {};
	bool touched[2][64 * KIB / MW_LINE_SIZE] = {};
	struct mw_plan plan;
	char text[256];

	for (unsigned int i = 0; i < 2; i++) {
		strides[i] = 8 + 8 * (mw_hash(_i, i) % (_i % 2 ? 24 : 300));
		skips[i] = 8 * (mw_hash(_i, 2 + i) % (strides[i] / 8));
		starts[i] = 512 * (mw_hash(_i, 4 + i) % 48);
		for (size_t at = skips[i]; at < 40 * KIB; at += strides[i])
			touched[i][(starts[i] + at) / MW_LINE_SIZE] = true;
	}
	for (size_t line = 0; line < ARRAY_SIZE(*touched); line++)
		expected[touched[0][line] ? MW_HIT_MODIFIED : MW_MISS_INVALID] +=
			touched[1][line] * MW_LINE_SIZE;
	snprintf(text, sizeof(text),
		 "array x[64K] thread 0: write x[40K at %zu] stride %zu from %zu " TIMED
		 "[40K at %zu] stride %zu from %zu",
		 starts[0], strides[0], skips[0], starts[1], strides[1], skips[1]);
	plan = plan_of(text);
	mw_vec_for_each(charge, &plan.charges)
		found[charge->which] += charge->bytes;
	ck_assert_msg(!memcmp(found, expected, sizeof(found)), "%s", text);
	mw_plan_free(&plan);
}

static int play(struct mw_stage *stage, void *buffer)
{
	struct mw_plan plan = plan_of("array x[8K] timed: thread 0: stream x[1K at 0], "
				      "write x[2K at 2K] stride 520 from 16, read x stride 1K");

	mw_stage_time(stage, &plan.script, buffer);
	mw_plan_free(&plan);
	return 0;
}

START_TEST(a_run_writes_the_words_that_the_pattern_names)
{
	static uint64_t words[KIB] __attribute__((aligned(4 * KIB)));

	ck_assert(!mw_stage_run(&(unsigned int){ sched_getcpu() }, 1, play, words));
	for (size_t at = 0; at < sizeof(words); at += 8)
		ck_assert_int_eq(words[at / 8] != 0,
				 at < KIB || (at >= 2 * KIB + 16 && at < 4 * KIB &&
					      (at - 2 * KIB) % 520 == 16));
}

/* So calibration measures the very cases that the tracker names, at any number of threads. */
START_TEST(the_gauge_sets_up_the_state_that_it_is_named_after)
{
	for (unsigned int nr_threads = 1; nr_threads <= NR_CORES; nr_threads++) {
		struct mw_plan plan = { .nr_threads = mw_gauge_cast(nr_threads, NR_CORES) };
		struct mw_error error;

		ck_assert(mw_gauge_script(&plan.script, _i, nr_threads, plan.nr_threads, KIB,
					  2 * KIB));
		while (plan.positions.count < plan.script.moves.count)
			mw_vec_push(&plan.positions)->line = 1;
		ck_assert(!mw_plan_track(&plan, &error));
		ck_assert_uint_eq(plan.charges.count, nr_threads);
		mw_vec_for_each(charge, &plan.charges)
			ck_assert_int_eq(charge->which, _i);
		mw_plan_free(&plan);
	}
}

/* 100 ns, and for each KiB the case's number from 1, times the threads, and thrice that past 64 KiB. */
static void make_up_costs(struct mw_coherence *coherence)
{
	for (unsigned int i = 0; i < 3; i++) {
		struct mw_curves *curves = &coherence->curves[i];

		curves->nr_threads = 1U << i;
		for (unsigned int which = 0; which < MW_NR_CASES; which++) {
			for (unsigned int size = 0; mw_curve_size(size) <= 4096 * KIB; size++) {
				size_t kib = mw_curve_size(size) / KIB;

				curves->points[which][size].ns =
					(float)(100 +
						(kib * (which + 1) << i) * (kib > 64 ? 3 : 1));
			}
		}
	}
}

/* For each line these times, times the state's number from 1, and thrice that past 64 KiB. */
static void make_up_strides(struct mw_coherence *coherence)
{
	static const unsigned int strides[] = { 8, 64, 256, 4096, 4160 }, ns[] = { 8, 1, 8, 12, 5 };

	for (size_t i = 0; i < ARRAY_SIZE(strides); i++) {
		coherence->strides[i].stride = strides[i];
		for (unsigned int which = 0; which < MW_NR_STRIDED_CASES; which += MW_MISS_MODIFIED)
			for (unsigned int size = 0; mw_curve_size(size) <= 4096 * KIB; size++)
				coherence->strides[i].line_ns[which][size] =
					(float)(ns[i] * (which % MW_NR_LINE_STATES + 1) *
						(mw_curve_size(size) > 64 * KIB ? 3 : 1));
	}
}

START_TEST(a_plan_is_priced_by_a_saved_profile)
{
	static struct mw_calibration made, loaded;
	struct mw_plan plan = plan_of(prices[_i].text);
	struct mw_prediction prediction;
	static struct mw_costs costs;
	struct json_object *json;
	struct mw_error error;

	make_up_costs(&made.coherence);
	make_up_strides(&made.coherence);
	json = mw_calibration_to_json(&made);
	ck_assert(!mw_calibration_from_json(&loaded, json, &error));
	mw_costs_init(&costs, &loaded.coherence);
	mw_predict(&plan, &costs, &prediction);
	if (isnan(prices[_i].ns))
		ck_assert_double_nan(prediction.ns);
	else
		ck_assert_double_eq_tol(prediction.ns, prices[_i].ns, 0.01);
	json_object_put(json);
	mw_plan_free(&plan);
}

START_TEST(core_pairs_survive_saving)
{
	static struct mw_coherence made = {
		.pairs = { 3, { 0, 8, 16 }, { { 0, 40, 90 }, { 40, 0, 95 }, { 90, 95, 0 } } }
	};
	struct json_object *json = mw_json_new();
	static struct mw_coherence loaded;

	mw_code_coherence(mw_codec_writer(json), &made);
	mw_code_coherence(mw_codec_reader(json, &(struct mw_error){}), &loaded);
	ck_assert_mem_eq(&loaded.pairs, &made.pairs, sizeof(made.pairs));
	json_object_put(json);
}

START_TEST(past_its_deadline_calibration_leaves_figures_unknown)
{
	static struct mw_coherence coherence;
	struct mw_bandwidth bandwidth;
	struct mw_topology topology;
	struct mw_error error;
	struct mw_bench bench;

	ck_assert(!mw_topology_init(&topology, &error));
	mw_bench_init(&bench, &topology);
	bench.deadline = 0;
	ck_assert(!mw_measure_bandwidth(&bench, bench.cpus.list.items, 1, KIB, false, &bandwidth));
	ck_assert(!mw_measure_core_pairs(&bench, &coherence.pairs));
	ck_assert(!mw_measure_curves(&bench, &coherence));
	ck_assert(bench.cut_short && !mw_bandwidth_peak(&bandwidth));
	ck_assert(!coherence.pairs.nr_cpus && !coherence.curves[0].nr_threads);
	mw_bench_uninit(&bench);
	mw_topology_uninit(&topology);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, past_its_deadline_calibration_leaves_figures_unknown);
	tcase_add_loop_test(tests, a_mistake_is_named_with_its_place, 0, ARRAY_SIZE(mistakes));
	tcase_add_loop_test(tests, a_pattern_becomes_moves, 0, ARRAY_SIZE(scripts));
	tcase_add_test(tests, sweeps_give_every_combination);
	tcase_add_loop_test(tests, chunks_go_through_their_states, 0, ARRAY_SIZE(states));
	tcase_add_loop_test(tests, the_gauge_sets_up_the_state_that_it_is_named_after, 0,
			    MW_NR_CASES);
	tcase_add_loop_test(tests, a_plan_is_priced_by_a_saved_profile, 0, ARRAY_SIZE(prices));
	tcase_add_loop_test(tests, strides_meet_on_the_right_lines, 0, 40);
	tcase_add_test(tests, a_run_writes_the_words_that_the_pattern_names);
	tcase_add_test(tests, core_pairs_survive_saving);
}
