// SPDX-License-Identifier: GPL-2.0-only
/* A wrong attr shows only on real hardware, and mostly as silence, so its values are pinned here. */

#include <kunit/test.h>

#include "module/arch.h"
#include "module/event.h"

static void build(struct perf_event_attr *attr, enum memwatch_role role)
{
	struct memwatch_event config = {
		.role = role,
		.pmu_type = 11,
		.config = 0x1cd,
		.config1 = 30,
		.period = 4096,
	};

	mw_event_build_attr(attr, &config);
}

static void pebs_interrupts_on_every_sample(struct kunit *test)
{
	struct perf_event_attr attr;

	for (int role = MEMWATCH_ROLE_LOADS; role <= MEMWATCH_ROLE_REMOTE_HITM; role++) {
		build(&attr, role);
		KUNIT_EXPECT_EQ(test, attr.wakeup_events, 1);
		KUNIT_EXPECT_TRUE(test, !attr.watermark && !attr.freq);
		KUNIT_EXPECT_TRUE(test, attr.precise_ip == 2);
		KUNIT_EXPECT_TRUE(test, attr.pinned && attr.disabled && attr.exclude_kernel);
		KUNIT_EXPECT_TRUE(test, attr.sample_type & PERF_SAMPLE_ADDR);
		KUNIT_EXPECT_TRUE(test, attr.sample_type & PERF_SAMPLE_DATA_SRC);
	}
}

static void loads_keep_their_encoding_and_have_a_plain_weight(struct kunit *test)
{
	struct perf_event_attr attr;

	build(&attr, MEMWATCH_ROLE_LOADS);
	KUNIT_EXPECT_EQ(test, attr.type, 11);
	KUNIT_EXPECT_EQ(test, attr.config, 0x1cd);
	KUNIT_EXPECT_EQ(test, attr.config1, 30);
	KUNIT_EXPECT_EQ(test, attr.sample_period, 4096);
	KUNIT_EXPECT_EQ(test, attr.sample_type & PERF_SAMPLE_WEIGHT_TYPE, PERF_SAMPLE_WEIGHT);
}

static void ibs_excludes_nothing(struct kunit *test)
{
	struct perf_event_attr attr;

	build(&attr, MEMWATCH_ROLE_IBS_OP);
	KUNIT_EXPECT_FALSE(test, attr.exclude_user || attr.exclude_kernel || attr.exclude_hv);
	KUNIT_EXPECT_FALSE(test, attr.exclude_idle || attr.exclude_host || attr.exclude_guest);
	KUNIT_EXPECT_EQ(test, attr.sample_type & PERF_SAMPLE_WEIGHT_TYPE, PERF_SAMPLE_WEIGHT);
}

static void timer_is_the_cpu_clock(struct kunit *test)
{
	struct perf_event_attr attr;

	build(&attr, MEMWATCH_ROLE_TIMER);
	KUNIT_EXPECT_EQ(test, attr.type, PERF_TYPE_SOFTWARE);
	KUNIT_EXPECT_EQ(test, attr.config, PERF_COUNT_SW_CPU_CLOCK);
	KUNIT_EXPECT_TRUE(test, attr.exclude_kernel && !attr.precise_ip);
}

static void pebs_is_inexact_before_haswell(struct kunit *test)
{
	/* The format is bits 8 to 11: 1 from Nehalem to Ivy Bridge, 2 on Haswell, 4 on Ice Lake. */
	KUNIT_EXPECT_TRUE(test, mw_arch_pebs_format_is_inexact(0x31c3));
	KUNIT_EXPECT_FALSE(test, mw_arch_pebs_format_is_inexact(0x32c4));
	KUNIT_EXPECT_FALSE(test, mw_arch_pebs_format_is_inexact(0xf4c5));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(pebs_is_inexact_before_haswell),
	KUNIT_CASE(pebs_interrupts_on_every_sample),
	KUNIT_CASE(loads_keep_their_encoding_and_have_a_plain_weight),
	KUNIT_CASE(ibs_excludes_nothing),
	KUNIT_CASE(timer_is_the_cpu_clock),
	{},
};

static struct kunit_suite event_suite = {
	.name = "memwatch_event",
	.test_cases = cases,
};

kunit_test_suite(event_suite);
