// SPDX-License-Identifier: GPL-2.0-only
/* From an instruction's addresses and its loop to a pattern and a remedy, through the bursts that are asked for. */
#include "base/hash.h"
#include "detect/dram/bursts.h"
#include "detect/dram/thresholds.h"
#include "detect/dram/dram.h"
#include "detect/dram/traffic_memory.h"
#include "explain/dram/walk.h"
#include "unit.h"

#define PID 100
#define CODE UINT64_C(0x400000)
#define HEAP (UINT64_C(1) << 40)
#define MIB (UINT64_C(1) << 20)
#define PERIOD_NS (2 * NSEC_PER_MSEC)
#define NR_SAMPLES 500
#define SIZE 8
#define ODD_ROW 8008
#define PLAIN_LOOP \
	.length = 8, .unrolling = 1, .is_read = true, .nr_touches = 1, .touches = { { 0, SIZE } }

/* The offset of an instruction's nth access. */
typedef uint64_t offset_fn(uint64_t n);

static const struct mw_topology topology = { .caches = { { 32 << 10 }, { MIB }, { 32 * MIB } } };
static struct mw_bursts bursts;
static bool starts_with_run;
static uint64_t span, stride, chain_length, nr_hits, nr_samples;

static void burst(struct mw_traffic *traffic, struct mw_access access, offset_fn *offset,
		  uint64_t first)
{
	struct mw_allowance allowance = { access.time, MW_MEANS_ROUTINE };
	const struct mw_gait *gait;
	struct mw_window window;

	if (!mw_bursts_plan(traffic, &allowance, &window))
		return;
	mw_bursts_begin(&bursts, &window);
	/* The interrupt that sets the breakpoint lands where the thread stalls, which is at the start of a run. */
	if (starts_with_run)
		first -= first % (stride / SIZE);
	for (uint64_t n = first; n < first + window.quota; n++, nr_hits++) {
		access.address = HEAP + offset(n);
		mw_bursts_add(&bursts, &access, chain_length ? n / chain_length : 0);
	}
	mw_table_for_each(gait, &traffic->gaits)
		mw_bursts_end(&bursts, traffic, gait->site->process, access.time);
}

/* Its kind is MW_NR_KINDS if there is none. The pieces that it borrowed from are gone. */
static struct mw_verdict watch(offset_fn *offset, struct mw_loop loop, bool may_burst)
{
	struct mw_dram_rules rules = { &topology, .cache_bytes = 32 * MIB };
	struct mw_traffic *traffic = mw_traffic_new(&topology);
	struct mw_verdict verdict = { MW_NR_KINDS };
	struct mw_verdicts verdicts;
	struct mw_model model = {};
	struct mw_pieces pieces;

	nr_hits = 0;
	for (uint64_t i = 1; i <= nr_samples; i++) {
		uint64_t n = mw_hash(7, i) >> 24;
		struct mw_access access = { i * PERIOD_NS,    PERIOD_NS,	 CODE,
					    HEAP + offset(n), .pid = PID,	 .tid = PID,
					    .size = SIZE,     .home = MW_NO_NODE };
		struct mw_process *process =
			mw_model_sample(&model, PID, PID, access.time, PERIOD_NS);
		struct mw_gait *gait;

		mw_traffic_access(traffic, process, &access);
		gait = mw_traffic_gait(traffic, process, CODE) ?:
			       mw_traffic_add_gait(traffic, process, &access);
		if (!gait)
			continue;
		gait->loop = loop;
		gait->seen_at = access.time;
		mw_gait_visit(gait, access.address);
		if (may_burst)
			burst(traffic, access, offset, n);
	}
	mw_pieces_init(&pieces, traffic, NULL);
	mw_dram_conclude(&verdicts, &rules, traffic, NULL, &pieces);
	mw_vec_for_each(each, &verdicts.list)
		verdict = each->kind == MW_MEMORY_BOUND ? *each : verdict;
	mw_vec_free(&verdicts.list);
	mw_vec_free(&pieces.list);
	mw_traffic_free(traffic);
	mw_model_uninit(&model);
	return verdict;
}

static struct mw_walk expect(offset_fn *offset, struct mw_loop loop, enum mw_walk_pattern pattern,
			     enum mw_remedy remedy)
{
	struct mw_verdict verdict = watch(offset, loop, true);

	ck_assert_int_eq(verdict.kind, MW_MEMORY_BOUND);
	ck_assert_int_eq(verdict.walk.pattern, pattern);
	ck_assert_int_eq(verdict.remedy, remedy);
	return verdict.walk;
}

static void start(void)
{
	span = 256 * MIB;
	chain_length = 0;
	nr_samples = NR_SAMPLES;
	starts_with_run = false;
}

static uint64_t in_order(uint64_t n)
{
	return n * stride % (span - span % stride);
}

static uint64_t by_columns(uint64_t n)
{
	uint64_t nr_rows = span / stride;

	return n % nr_rows * stride + n / nr_rows % (stride / SIZE) * SIZE;
}

static uint64_t at_random(uint64_t n)
{
	return mw_hash(1, n) % (span / SIZE) * SIZE;
}

static uint64_t with_gaps(uint64_t n)
{
	return in_order(n) + in_order(n) / MIB * 16;
}

/* Every other access is to one of a few neighbours. */
static uint64_t skewed(uint64_t n)
{
	return n % 2 ? at_random(n) : mw_hash(3, n) % 16 * 2 * SIZE;
}

static uint64_t by_halves(uint64_t n)
{
	/* The first steps of all searches go to the same few lines, which do not stall. */
	const uint64_t depth = 12, nr_cached = 12;
	uint64_t half = span >> (nr_cached + n % depth + 1);

	return (mw_hash(4, n / depth) % span & -(2 * half)) + half;
}

static uint64_t in_runs(uint64_t n)
{
	return mw_hash(1, n * SIZE / stride) % (span / stride) * stride + n * SIZE % stride;
}

/* Each round has one access for each bucket, in an order of its own. */
static uint64_t to_buckets(uint64_t n)
{
	const uint64_t nr_streams = 64;
	uint64_t round = n / nr_streams,
		 bucket = (n * (mw_hash(2, round) | 1) + n * n * 2) % nr_streams;

	return bucket * (span / nr_streams) + round * SIZE % (span / nr_streams);
}

/* As a compressor's candidates for a match are: the same places again, a byte further on. */
static uint64_t sliding(uint64_t n)
{
	return at_random(n % 16 + n / 64 * 16) + n / 16 % 4;
}

START_TEST(streams_and_fields)
{
	struct mw_loop loop = { PLAIN_LOOP };
	struct mw_walk walk;

	stride = SIZE;
	expect(in_order, loop, MW_PATTERN_SEQUENTIAL, MW_REMEDY_MOVE_LESS);
	for (stride = 32; stride < 3000; stride = stride * 2 + 8) {
		walk = expect(in_order, loop, MW_PATTERN_STRIDED, MW_REMEDY_SPLIT_FIELDS);
		ck_assert_uint_eq(walk.stride, stride);
		ck_assert_uint_eq(walk.used_bytes, SIZE);
	}
}
END_TEST

START_TEST(an_unrolled_stream_is_not_strided)
{
	struct mw_loop loop = { PLAIN_LOOP };

	stride = 256;
	loop.unrolling = stride / SIZE;
	expect(in_order, loop, MW_PATTERN_SEQUENTIAL, MW_REMEDY_MOVE_LESS);
}
END_TEST

START_TEST(columns_and_transpositions)
{
	struct mw_loop loop = { PLAIN_LOOP },
		       transposing = { PLAIN_LOOP, .companion.is_written = true };

	stride = ODD_ROW;
	ck_assert(!expect(by_columns, loop, MW_PATTERN_STRIDED, MW_REMEDY_INTERCHANGE_LOOPS)
			   .conflicts);
	expect(by_columns, transposing, MW_PATTERN_STRIDED, MW_REMEDY_BLOCK_LOOPS);
	stride = 32768;
	ck_assert(expect(by_columns, loop, MW_PATTERN_STRIDED, MW_REMEDY_INTERCHANGE_LOOPS)
			  .conflicts);
	expect(by_columns, transposing, MW_PATTERN_STRIDED, MW_REMEDY_PAD_STRIDE);
}
END_TEST

START_TEST(within_the_last_cache_only_wasteful_strides_count)
{
	struct mw_loop loop = { PLAIN_LOOP };

	span = 8 * MIB;
	stride = ODD_ROW;
	expect(by_columns, loop, MW_PATTERN_STRIDED, MW_REMEDY_INTERCHANGE_LOOPS);
	ck_assert_int_eq(watch(at_random, loop, true).kind, MW_NR_KINDS);
	/* These columns are short enough for the first-level cache, unless their lines conflict. */
	stride = 65536 + MW_LINE_SIZE;
	ck_assert_int_eq(watch(by_columns, loop, true).kind, MW_NR_KINDS);
	stride = 65536;
	ck_assert(watch(by_columns, loop, true).walk.conflicts);
	span = MIB / 2;
	stride = 2048;
	ck_assert_int_eq(watch(by_columns, loop, true).kind, MW_NR_KINDS);
	ck_assert_uint_eq(nr_hits, 0);
}
END_TEST

START_TEST(two_bursts_that_each_see_a_column_end_do_not_make_it_short)
{
	struct mw_loop loop = { PLAIN_LOOP };
	struct mw_burst_hit hits[MW_MAX_BURST_HITS] = {};
	struct mw_step_sums sums = {};

	stride = ODD_ROW;
	for (uint64_t nr_rows = 1000; nr_rows >= 10; nr_rows /= 100) {
		span = nr_rows * stride;
		for (size_t i = 0; i < ARRAY_SIZE(hits); i++)
			hits[i].address = HEAP + by_columns(900 + i);
		mw_step_sums_add(&sums, hits, ARRAY_SIZE(hits), SIZE, &loop);
		mw_step_sums_add(&sums, hits, ARRAY_SIZE(hits), SIZE, &loop);
		ck_assert_uint_eq(sums.column_jumps, nr_rows < ARRAY_SIZE(hits) ? nr_rows : 0);
	}
}
END_TEST

START_TEST(prefetching_is_advised_unless_the_loop_is_tight)
{
	struct mw_loop loop = { PLAIN_LOOP };

	loop.length = 15;
	expect(at_random, loop, MW_PATTERN_RANDOM, MW_REMEDY_PREFETCH);
	loop.nr_lookups = 4;
	expect(at_random, loop, MW_PATTERN_RANDOM, MW_REMEDY_MOVE_LESS);
	loop.step = SIZE;
	ck_assert(!expect(at_random, loop, MW_PATTERN_RANDOM, MW_REMEDY_PREFETCH).used_bytes);
	loop.any_follows_array = true;
	expect(at_random, loop, MW_PATTERN_RANDOM, MW_REMEDY_REORDER_DATA);
	expect(at_random, (struct mw_loop){ PLAIN_LOOP }, MW_PATTERN_RANDOM, MW_REMEDY_MOVE_LESS);
	expect(at_random, (struct mw_loop){ PLAIN_LOOP, .decides = true }, MW_PATTERN_RANDOM,
	       MW_REMEDY_PREFETCH);
	expect(at_random, (struct mw_loop){ PLAIN_LOOP, .decides = true, .prefetches = true },
	       MW_PATTERN_RANDOM, MW_REMEDY_MOVE_LESS);
	expect(at_random, (struct mw_loop){ PLAIN_LOOP, .follows_array = true }, MW_PATTERN_RANDOM,
	       MW_REMEDY_REORDER_DATA);
}
END_TEST

START_TEST(a_list_a_tree_and_the_chains_of_a_hash_table)
{
	struct mw_loop loop = { PLAIN_LOOP, .chases = true };

	expect(at_random, loop, MW_PATTERN_CHASE, MW_REMEDY_REORDER_DATA);
	expect(at_random, (struct mw_loop){ PLAIN_LOOP, .chases = true, .is_steered = true },
	       MW_PATTERN_CHASE, MW_REMEDY_PREFETCH);
	expect(by_halves, (struct mw_loop){ PLAIN_LOOP }, MW_PATTERN_CHASE, MW_REMEDY_PREFETCH);
	chain_length = 12;
	ck_assert_uint_le(
		mw_distance(
			expect(at_random, loop, MW_PATTERN_CHASE, MW_REMEDY_PREFETCH).chain_length,
			12),
		3);
	chain_length = 2;
	expect(at_random, loop, MW_PATTERN_RANDOM, MW_REMEDY_PREFETCH);
}
END_TEST

START_TEST(runs_longer_than_the_first_burst)
{
	for (stride = 128; stride <= 2048; stride *= 4) {
		struct mw_walk walk = expect(in_runs, (struct mw_loop){ PLAIN_LOOP },
					     MW_PATTERN_RUNS, MW_REMEDY_REORDER_DATA);

		ck_assert_uint_le(mw_distance(walk.run_bytes, stride), stride / 2);
	}
}
END_TEST

START_TEST(runs_stay_runs_while_their_bursts_are_renewed)
{
	uint64_t renewal = RENEWAL_GROWTH * MIN_RENEWAL_NS / PERIOD_NS;

	stride = (uint64_t)BURST_QUOTA * SIZE;
	starts_with_run = true;
	for (nr_samples = renewal - 2; nr_samples < renewal + 8; nr_samples++)
		expect(in_runs, (struct mw_loop){ PLAIN_LOOP }, MW_PATTERN_RUNS,
		       MW_REMEDY_REORDER_DATA);
}
END_TEST

START_TEST(stores_to_many_buckets)
{
	struct mw_loop loop = { .length = 8, .unrolling = 1, .is_written = true };

	ck_assert_uint_gt(
		expect(to_buckets, loop, MW_PATTERN_RANDOM, MW_REMEDY_PREFETCH).nr_streams, 16);
	expect(at_random, loop, MW_PATTERN_RANDOM, MW_REMEDY_MOVE_LESS);
	loop.has_cursors = true;
	expect(at_random, loop, MW_PATTERN_RANDOM, MW_REMEDY_FEWER_STREAMS);
	loop.has_cursors = false;
	ck_assert_uint_eq(watch(sliding, loop, true).walk.nr_streams, 0);
	ck_assert_uint_eq(expect(skewed, loop, MW_PATTERN_RANDOM, MW_REMEDY_MOVE_LESS).nr_streams,
			  0);
}
END_TEST

START_TEST(records_that_are_used_whole_or_linked_in_order)
{
	struct mw_loop loop = { PLAIN_LOOP, .chases = true };

	stride = 208;
	expect(with_gaps, loop, MW_PATTERN_STRIDED, MW_REMEDY_SPLIT_FIELDS);
	loop.touches[0].size = 200;
	expect(in_order, loop, MW_PATTERN_SEQUENTIAL, MW_REMEDY_MOVE_LESS);
}
END_TEST

START_TEST(a_few_warm_lines_do_not_make_a_large_table_small)
{
	ck_assert_uint_eq(traffic_working_set(180, 4), UINT64_MAX);
	/* That is what 1,000 lines give, which do fit in the cache. */
	ck_assert_uint_lt(traffic_working_set(180, 16), 32 * MIB);
}
END_TEST

START_TEST(without_bursts_runs_are_not_called_a_stream)
{
	struct mw_loop loop = { PLAIN_LOOP, .stepping = MW_STEPS_BY_CONSTANT, .step = SIZE };

	stride = 512;
	ck_assert_int_eq(watch(in_runs, loop, false).walk.pattern, MW_PATTERN_UNKNOWN);
	loop.step = (int64_t)stride;
	ck_assert_uint_eq(watch(in_order, loop, false).walk.stride, stride);
	loop = (struct mw_loop){ PLAIN_LOOP, .stepping = MW_STEPS_UNEVENLY };
	ck_assert_int_eq(watch(at_random, loop, false).walk.pattern, MW_PATTERN_RANDOM);
}
END_TEST

START_TEST(one_change_to_two_loops_saves_the_time_of_both)
{
	struct mw_gain each = { 1.25, 1, 4 }, both = mw_walk_gain_of_both(each, each);

	ck_assert_double_eq_tol(both.expected, 1 / 0.6, 1e-9);
	ck_assert_double_eq_tol(both.low, 1, 1e-9);
	ck_assert(both.high >= each.high && isfinite(both.high));
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, start, NULL);
	tcase_add_test(tests, streams_and_fields);
	tcase_add_test(tests, one_change_to_two_loops_saves_the_time_of_both);
	tcase_add_test(tests, an_unrolled_stream_is_not_strided);
	tcase_add_test(tests, columns_and_transpositions);
	tcase_add_test(tests, within_the_last_cache_only_wasteful_strides_count);
	tcase_add_test(tests, two_bursts_that_each_see_a_column_end_do_not_make_it_short);
	tcase_add_test(tests, prefetching_is_advised_unless_the_loop_is_tight);
	tcase_add_test(tests, a_list_a_tree_and_the_chains_of_a_hash_table);
	tcase_add_test(tests, runs_longer_than_the_first_burst);
	tcase_add_test(tests, runs_stay_runs_while_their_bursts_are_renewed);
	tcase_add_test(tests, stores_to_many_buckets);
	tcase_add_test(tests, records_that_are_used_whole_or_linked_in_order);
	tcase_add_test(tests, a_few_warm_lines_do_not_make_a_large_table_small);
	tcase_add_test(tests, without_bursts_runs_are_not_called_a_stream);
}
