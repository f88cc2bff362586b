// SPDX-License-Identifier: GPL-2.0-only
/* A detector's state, from a stream that the test makes up. */
#include <string.h>

#include "judge/judge.h"
#include "unit.h"

/* Above the kernel's limit, so no process has it. */
#define PID (1 << 23)
#define NR_SAMPLES 1000
#define PERIOD_NS (2 * NSEC_PER_MSEC)
#define NOP 0x90

static struct mw_topology topology;
static struct mw_source source;
static struct mw_judge *judge;
static uint64_t clock_ns;

static int read_nops(struct mw_source *from, const struct mw_code_request *request,
		     struct mw_code *code)
{
	*code = (struct mw_code){ memset(request->buffer, NOP, 2 * request->reach),
				  2 * request->reach, request->reach };
	return 0;
}

static void describe(struct mw_source *from, const struct mw_counts *counts,
		     struct mw_health *health)
{
	health->cpu_ns = health->all_cpu_ns = clock_ns;
}

static void start(void)
{
	static const struct mw_source_ops ops = { .read_code = read_nops, .health = describe };

	source.ops = &ops;
	judge = mw_judge_new(&source, &(struct mw_judge_options){ MW_LINE_SIZE });
	mw_source_send(&source, MW_RECORD_SETUP, .setup = { &topology, .period_ns = PERIOD_NS });
}

static void stop(void)
{
	mw_judge_free(judge);
	mw_model_uninit(&source.model);
}

static void pass_time(uint64_t ns)
{
	clock_ns += ns;
	mw_source_send(&source, MW_RECORD_CLOCK, .pid = PID, .clock_ns = clock_ns);
}

/* The threads take turns on one core. */
static void work(unsigned int nr_samples, unsigned int nr_threads,
		 unsigned int kernel_periods_a_sample)
{
	static const struct mw_regs regs;

	for (unsigned int i = 0; i < nr_samples; i++) {
		mw_source_send(&source, MW_RECORD_SAMPLE, .pid = PID,
			       .tid = PID + (pid_t)(i % nr_threads),
			       .sample = { MW_EVENT_TIMER, .period = PERIOD_NS, .regs = &regs });
		pass_time((1 + kernel_periods_a_sample) * PERIOD_NS);
	}
}

static enum mw_detector_state state_of_sharing(enum mw_found found)
{
	struct mw_status status =
		mw_judge_status(judge, mw_judge_process(judge, PID), MW_DETECT_SHARING, found);

	ck_assert_int_eq(status.state == MW_DETECTOR_OK, !status.reason);
	free(status.reason);
	return status.state;
}

/* In each round it wakes up too briefly to be sampled. */
static enum mw_detector_state state_after_idling(void)
{
	for (int round = 0; round < 100; round++) {
		mw_source_send(&source, MW_RECORD_ROUND);
		pass_time(NSEC_PER_USEC);
	}
	return state_of_sharing(MW_FOUND_NOTHING);
}

START_TEST(an_idle_process_keeps_its_state_and_a_busy_one_changes_it)
{
	work(NR_SAMPLES, 1, 0);
	ck_assert_int_eq(state_after_idling(), MW_DETECTOR_OK);
	work(NR_SAMPLES, 1, 3);
	ck_assert_int_eq(state_after_idling(), MW_DETECTOR_INCONCLUSIVE);
	work(NR_SAMPLES, 1, 0);
	ck_assert_int_eq(state_after_idling(), MW_DETECTOR_OK);
	work(NR_SAMPLES, 2, 0);
	ck_assert_int_eq(state_after_idling(), MW_DETECTOR_INCONCLUSIVE);
}

START_TEST(too_few_samples_are_inconclusive_beside_a_finding)
{
	work(10, 1, 0);
	ck_assert_int_eq(state_of_sharing(MW_FOUND_NOTHING), MW_DETECTOR_TOO_FEW_SAMPLES);
	ck_assert_int_eq(state_of_sharing(MW_FOUND_SOME), MW_DETECTOR_INCONCLUSIVE);
}

START_TEST(a_problem_that_awaits_its_names_is_no_clean_verdict)
{
	work(NR_SAMPLES, 1, 0);
	ck_assert_int_eq(state_of_sharing(MW_FOUND_UNNAMED), MW_DETECTOR_INCONCLUSIVE);
	ck_assert_int_eq(state_of_sharing(MW_FOUND_SOME), MW_DETECTOR_OK);
}

/* All of its time is in the kernel, and one sample in @one_in finds it spinning. */
static void work_in_the_kernel(unsigned int one_in)
{
	static const struct mw_regs regs;

	for (unsigned int i = 0; i < NR_SAMPLES; i++) {
		mw_source_send(&source, MW_RECORD_SAMPLE, .pid = PID, .tid = PID,
			       .sample = { MW_EVENT_TIMER, .period = PERIOD_NS, .regs = &regs,
					   .kernel = true,
					   .kernel_stall = { MW_DECODED_NO_ACCESS,
							     .pauses = !(i % one_in) } });
		pass_time(PERIOD_NS);
		mw_source_send(&source, MW_RECORD_MODES, .pid = PID,
			       .modes = { .kernel_ns = clock_ns });
	}
}

START_TEST(spinning_in_the_kernel_is_no_clean_verdict)
{
	work_in_the_kernel(100);
	ck_assert_int_eq(state_of_sharing(MW_FOUND_NOTHING), MW_DETECTOR_OK);
	work_in_the_kernel(10);
	ck_assert_int_eq(state_of_sharing(MW_FOUND_NOTHING), MW_DETECTOR_INCONCLUSIVE);
	ck_assert_int_eq(state_of_sharing(MW_FOUND_SOME), MW_DETECTOR_OK);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, start, stop);
	tcase_add_test(tests, an_idle_process_keeps_its_state_and_a_busy_one_changes_it);
	tcase_add_test(tests, too_few_samples_are_inconclusive_beside_a_finding);
	tcase_add_test(tests, a_problem_that_awaits_its_names_is_no_clean_verdict);
	tcase_add_test(tests, spinning_in_the_kernel_is_no_clean_verdict);
}
