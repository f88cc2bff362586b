// SPDX-License-Identifier: GPL-2.0-only
/* What the predicted gain depends on. How near it comes is a matter for the benchmarks. */
#include <string.h>

#include "decode/arch.h"
#include "explain/sharing/gain.h"
#include "explain/sharing/transfer_log.h"
#include "unit.h"

static const struct mw_line_cost costs[MW_NR_LINE_USES] = { { 1, 2 }, { 1, 3 }, { 2, 40 } };
static struct mw_finding_access accesses[2];
static struct mw_finding pair[2];

/* Two threads add to a word each, for 30% of the time. */
static void set_up(void)
{
	for (int i = 0; i < 2; i++) {
		accesses[i] = (struct mw_finding_access){
			.tid = 100 + i, .write = true, .offset = 8 * i, .size = 8, .nr_samples = 100
		};
		pair[i] = (struct mw_finding){ .id = 1 + i,
					       .kind = MW_FALSE_SHARING,
					       .time_share = 0.3,
					       .accesses = { .items = accesses, .count = 2 } };
	}
}

static struct mw_gain predict(size_t nr_findings, double handoff_ns)
{
	struct mw_findings findings = { { .items = pair, .count = nr_findings } };
	struct mw_gain gain =
		mw_predict_gain(pair, &findings, &(struct mw_circumstances){ costs, handoff_ns });

	ck_assert(gain.low >= 1 && gain.low <= gain.expected && gain.expected <= gain.high);
	return gain;
}

START_TEST(work_behind_the_access_hides_a_short_wait_best)
{
	double alone, near, far;

	accesses[0].overlap = accesses[1].overlap = 20;
	alone = predict(1, 50).expected;
	ck_assert_double_eq(predict(1, 250).expected, alone);
	accesses[0].overlap = accesses[1].overlap = 200;
	near = predict(1, 50).expected;
	far = predict(1, 250).expected;
	ck_assert(near < far && far < alone && alone < 1 / (1 - 0.3));
}

START_TEST(padding_keeps_the_transfers_of_true_sharing)
{
	double all = predict(1, 100).expected;

	pair[0].kind = MW_MIXED_SHARING;
	pair[0].fix.keeps_true_sharing = true;
	pair[0].truly_shared = 0xff;
	accesses[1].write = false;
	ck_assert_double_eq_tol(1 - 1 / predict(1, 100).expected, (1 - 1 / all) / 2, 1e-9);
}

START_TEST(one_change_has_one_gain)
{
	double apart = predict(2, 100).expected;

	pair[1].fix.same_as = pair[0].id;
	ck_assert_double_eq_tol(1 - 1 / predict(2, 100).expected, 2 * (1 - 1 / apart), 1e-9);
}

START_TEST(each_process_has_its_own_timings)
{
	struct mw_transfer_log timings = {};

	mw_transfer_log_add(&timings, 1, 50);
	mw_transfer_log_add(&timings, 2, 70);
	mw_transfer_log_add(&timings, 1, 200);
	ck_assert_double_eq_tol(mw_transfer_log_mean(&timings, 1), 100, 1e-9);
	ck_assert_double_eq(mw_transfer_log_mean(&timings, 3), 0);
	mw_transfer_log_uninit(&timings);
}

static unsigned int overlap_of(const char *bytes)
{
	return mw_arch_overlap(&(struct mw_code){ (const uint8_t *)bytes, strlen(bytes) }, 0);
}

/* Each is a loop of an access, and a multiplication of rax by itself. */
START_TEST(only_work_that_does_not_need_the_access_overlaps_with_it)
{
	/* lock incq (%rdi): three cycles for every three instructions. */
	ck_assert_uint_eq(overlap_of("\xf0\x48\xff\x07\x48\x0f\xaf\xc0\xeb\xf6"), 129);
	/* add (%rdi), %rax */
	ck_assert_uint_eq(overlap_of("\x48\x03\x07\x48\x0f\xaf\xc0\xeb\xf7"), 1);
	/* lock incq (%rdi), and then a return to a caller that is not known. */
	ck_assert_uint_eq(overlap_of("\xf0\x48\xff\x07\xc3"), 0);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, NULL);
	tcase_add_test(tests, work_behind_the_access_hides_a_short_wait_best);
	tcase_add_test(tests, padding_keeps_the_transfers_of_true_sharing);
	tcase_add_test(tests, one_change_has_one_gain);
	tcase_add_test(tests, each_process_has_its_own_timings);
	tcase_add_test(tests, only_work_that_does_not_need_the_access_overlaps_with_it);
}
