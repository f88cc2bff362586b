// SPDX-License-Identifier: GPL-2.0-only

#include <kunit/test.h>

#include "module/pacer.h"
#include "uapi/memwatch.h"

#define RATE 1000

struct machine {
	struct mw_pacer pacer;
	u64 now;
};

/* Returns the samples in @ms of a load with an event every @event_ns. */
static u64 run(struct machine *machine, u64 ms, u64 event_ns)
{
	u64 end = machine->now + ms * NSEC_PER_MSEC;
	u64 samples;

	for (samples = 0; machine->now < end; samples++)
		machine->now += mw_pacer_next(&machine->pacer, machine->now) * event_ns;
	return samples;
}

static void periods_spread_around_the_mean(struct kunit *test)
{
	u32 least = U32_MAX, most = 0;
	struct mw_pacer pacer;
	u64 sum = 0;

	mw_pacer_init(&pacer, 4096, 0, 16);
	for (int i = 0; i < 10000; i++) {
		u32 period = mw_pacer_next(&pacer, i);

		KUNIT_ASSERT_EQ(test, period % 16, 0);
		least = min(least, period);
		most = max(most, period);
		sum += period;
	}
	KUNIT_EXPECT_EQ(test, least, 3072);
	KUNIT_EXPECT_EQ(test, most, 5120);
	KUNIT_EXPECT_LT(test, abs((s64)sum / 10000 - 4096), 41);
}

static void flood_is_held_to_the_rate(struct kunit *test)
{
	struct machine machine = {};

	mw_pacer_init(&machine.pacer, MEMWATCH_MIN_PEBS_PERIOD, RATE, 1);
	KUNIT_EXPECT_LT(test, abs((s64)run(&machine, 1000, 1) - RATE), RATE / 10);
}

static void period_falls_back_after_a_flood(struct kunit *test)
{
	struct machine machine = {};

	mw_pacer_init(&machine.pacer, 2000, RATE, 1);
	run(&machine, 1000, 1);
	KUNIT_EXPECT_GT(test, machine.pacer.mean, 500000);
	run(&machine, 5000, 1000);
	KUNIT_EXPECT_EQ(test, machine.pacer.mean, 2000);
}

static void silence_lowers_the_period(struct kunit *test)
{
	struct machine machine = {};
	struct mw_pacer *pacer = &machine.pacer;
	u32 raised;

	mw_pacer_init(pacer, 100, RATE, 1);
	run(&machine, 1000, 1);
	raised = pacer->mean;
	KUNIT_EXPECT_FALSE(test, mw_pacer_note_silence(pacer, 2 * NSEC_PER_SEC / RATE));
	KUNIT_EXPECT_EQ(test, pacer->mean, raised);
	KUNIT_EXPECT_TRUE(test, mw_pacer_note_silence(pacer, NSEC_PER_SEC));
	KUNIT_EXPECT_EQ(test, pacer->mean, raised / RATE);
	KUNIT_EXPECT_TRUE(test, mw_pacer_note_silence(pacer, NSEC_PER_SEC));
	KUNIT_EXPECT_EQ(test, pacer->mean, 100);
	KUNIT_EXPECT_FALSE(test, mw_pacer_note_silence(pacer, NSEC_PER_SEC));

	machine.now += 3 * NSEC_PER_SEC;
	KUNIT_EXPECT_LT(test, abs((s64)run(&machine, 1000, 1) - RATE), RATE / 10);
}

static void bursts_keep_to_the_rate(struct kunit *test)
{
	struct machine machine = {};
	u64 samples = 0;

	mw_pacer_init(&machine.pacer, 100, RATE, 1);
	for (int burst = 0; burst < 100; burst++) {
		samples += run(&machine, 10, 1);
		machine.now += 40 * NSEC_PER_MSEC;
	}
	KUNIT_EXPECT_LE(test, samples, 5 * RATE);
}

static void stuck_or_backward_clock_only_raises_the_period(struct kunit *test)
{
	struct mw_pacer pacer;

	mw_pacer_init(&pacer, 2000, 1, 1);
	for (int i = 0; i < 100; i++)
		mw_pacer_next(&pacer, NSEC_PER_SEC - i * 100);
	KUNIT_EXPECT_EQ(test, pacer.mean, MEMWATCH_MAX_PERIOD);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(periods_spread_around_the_mean),
	KUNIT_CASE(flood_is_held_to_the_rate),
	KUNIT_CASE(period_falls_back_after_a_flood),
	KUNIT_CASE(silence_lowers_the_period),
	KUNIT_CASE(bursts_keep_to_the_rate),
	KUNIT_CASE(stuck_or_backward_clock_only_raises_the_period),
	{},
};

static struct kunit_suite pacer_suite = {
	.name = "memwatch_pacer",
	.test_cases = cases,
};

kunit_test_suite(pacer_suite);
