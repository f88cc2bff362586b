// SPDX-License-Identifier: GPL-2.0-only

#include <kunit/test.h>
#include <linux/perf_event.h>

#include "module/validate.h"

/* Changes one field of the test's valid argument, and expects @result from @validate. */
#define EXPECT_WITH(validate, field, value, result)                  \
	do {                                                         \
		typeof(valid) changed = valid;                       \
                                                                     \
		changed.field = (value);                             \
		KUNIT_EXPECT_EQ(test, validate(&changed), (result)); \
	} while (0)

static void setup_is_checked(struct kunit *test)
{
	struct memwatch_setup valid = {
		.version = MEMWATCH_ABI_VERSION,
		.ring_size = 65536,
		.wakeup_bytes = 1,
	};

	EXPECT_WITH(mw_validate_setup, version, 0, -EPROTO);
	EXPECT_WITH(mw_validate_setup, version, MEMWATCH_ABI_VERSION + 1, -EPROTO);
	EXPECT_WITH(mw_validate_setup, ring_size, MEMWATCH_MIN_RING_SIZE, 0);
	EXPECT_WITH(mw_validate_setup, ring_size, MEMWATCH_MAX_RING_SIZE, 0);
	EXPECT_WITH(mw_validate_setup, ring_size, MEMWATCH_MIN_RING_SIZE / 2, -EINVAL);
	EXPECT_WITH(mw_validate_setup, ring_size, MEMWATCH_MAX_RING_SIZE * 2, -EINVAL);
	EXPECT_WITH(mw_validate_setup, ring_size, 3 * 4096, -EINVAL);
	EXPECT_WITH(mw_validate_setup, wakeup_bytes, 32768, 0);
	EXPECT_WITH(mw_validate_setup, wakeup_bytes, 32769, -EINVAL);
	EXPECT_WITH(mw_validate_setup, wakeup_bytes, 0, -EINVAL);
	EXPECT_WITH(mw_validate_setup, reserved, BIT_ULL(63), -EINVAL);
}

static void hardware_event_is_checked(struct kunit *test)
{
	struct memwatch_event valid = { .pmu_type = PERF_TYPE_RAW, .period = 2000, .rate = 1000 };

	EXPECT_WITH(mw_validate_event, cpu, nr_cpu_ids, -ENODEV);
	EXPECT_WITH(mw_validate_event, cpu, U32_MAX, -ENODEV);
	EXPECT_WITH(mw_validate_event, role, MEMWATCH_NR_ROLES, -EINVAL);
	EXPECT_WITH(mw_validate_event, pmu_type, PERF_TYPE_MAX, 0);
	EXPECT_WITH(mw_validate_event, pmu_type, PERF_TYPE_SOFTWARE, -EINVAL);
	EXPECT_WITH(mw_validate_event, pmu_type, PERF_TYPE_TRACEPOINT, -EINVAL);
	EXPECT_WITH(mw_validate_event, pmu_type, PERF_TYPE_BREAKPOINT, -EINVAL);
	EXPECT_WITH(mw_validate_event, pmu_type, U32_MAX, -EINVAL);
	EXPECT_WITH(mw_validate_event, config1, MEMWATCH_MAX_CONFIG1, 0);
	EXPECT_WITH(mw_validate_event, config1, PAGE_SIZE, -EINVAL);
	EXPECT_WITH(mw_validate_event, config1, BIT_ULL(32), -EINVAL);
	EXPECT_WITH(mw_validate_event, period, MEMWATCH_MIN_PEBS_PERIOD, 0);
	EXPECT_WITH(mw_validate_event, period, MEMWATCH_MIN_PEBS_PERIOD - 1, -EINVAL);
	EXPECT_WITH(mw_validate_event, period, MEMWATCH_MAX_PERIOD + 1, -EINVAL);
	EXPECT_WITH(mw_validate_event, rate, MEMWATCH_MAX_RATE, 0);
	EXPECT_WITH(mw_validate_event, rate, MEMWATCH_MAX_RATE + 1, -EINVAL);
	EXPECT_WITH(mw_validate_event, rate, 0, -EINVAL);
	EXPECT_WITH(mw_validate_event, reserved, 1, -EINVAL);
}

static void only_loads_have_a_config1(struct kunit *test)
{
	struct memwatch_event valid = { .pmu_type = PERF_TYPE_MAX, .period = 4096, .rate = 1000 };

	for (valid.role = MEMWATCH_ROLE_STORES; valid.role <= MEMWATCH_ROLE_IBS_OP; valid.role++) {
		EXPECT_WITH(mw_validate_event, config1, 0, 0);
		EXPECT_WITH(mw_validate_event, config1, 1, -EINVAL);
	}
}

static void timer_event_is_checked(struct kunit *test)
{
	struct memwatch_event valid = { .role = MEMWATCH_ROLE_TIMER, .period = NSEC_PER_MSEC };

	EXPECT_WITH(mw_validate_event, period, MEMWATCH_MIN_TIMER_PERIOD, 0);
	EXPECT_WITH(mw_validate_event, period, MEMWATCH_MIN_TIMER_PERIOD - 1, -EINVAL);
	EXPECT_WITH(mw_validate_event, rate, 1, -EINVAL);
	EXPECT_WITH(mw_validate_event, pmu_type, PERF_TYPE_RAW, -EINVAL);
	EXPECT_WITH(mw_validate_event, config, 1, -EINVAL);
	EXPECT_WITH(mw_validate_event, config1, 1, -EINVAL);
}

static void period_is_checked(struct kunit *test)
{
	struct memwatch_period valid = { .role = MEMWATCH_ROLE_IBS_OP, .period = 4096, .rate = 1 };

	EXPECT_WITH(mw_validate_period, period, MEMWATCH_MIN_IBS_PERIOD, 0);
	EXPECT_WITH(mw_validate_period, period, MEMWATCH_MIN_IBS_PERIOD - 16, -EINVAL);
	EXPECT_WITH(mw_validate_period, period, 4096 + 8, -EINVAL);
	EXPECT_WITH(mw_validate_period, rate, 0, -EINVAL);
	EXPECT_WITH(mw_validate_period, cpu, nr_cpu_ids, -ENODEV);
	EXPECT_WITH(mw_validate_period, role, U32_MAX, -EINVAL);
	EXPECT_WITH(mw_validate_period, reserved, 1, -EINVAL);
}

static void target_is_checked(struct kunit *test)
{
	struct memwatch_target valid = { .kind = MEMWATCH_TARGET_PROCESS, .id = 1 };

	EXPECT_WITH(mw_validate_target, id, INT_MAX, 0);
	EXPECT_WITH(mw_validate_target, id, 0, -EINVAL);
	EXPECT_WITH(mw_validate_target, id, -1, -EINVAL);
	EXPECT_WITH(mw_validate_target, kind, 0, -EINVAL);
	EXPECT_WITH(mw_validate_target, kind, MEMWATCH_TARGET_ALL + 1, -EINVAL);
	EXPECT_WITH(mw_validate_target, reserved, 1, -EINVAL);

	valid.kind = MEMWATCH_TARGET_CGROUP;
	EXPECT_WITH(mw_validate_target, id, 0, 0);
	EXPECT_WITH(mw_validate_target, id, -1, -EBADF);

	valid.kind = MEMWATCH_TARGET_ALL;
	EXPECT_WITH(mw_validate_target, id, 0, 0);
	EXPECT_WITH(mw_validate_target, id, 1, -EINVAL);
}

static void stats_request_is_checked(struct kunit *test)
{
	struct memwatch_stats valid = {};

	EXPECT_WITH(mw_validate_stats, role, MEMWATCH_NR_ROLES - 1, 0);
	EXPECT_WITH(mw_validate_stats, role, MEMWATCH_NR_ROLES, -EINVAL);
	EXPECT_WITH(mw_validate_stats, cpu, nr_cpu_ids, -ENODEV);
	EXPECT_WITH(mw_validate_stats, reserved, 1, -EINVAL);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(setup_is_checked),	       KUNIT_CASE(hardware_event_is_checked),
	KUNIT_CASE(only_loads_have_a_config1), KUNIT_CASE(timer_event_is_checked),
	KUNIT_CASE(period_is_checked),	       KUNIT_CASE(target_is_checked),
	KUNIT_CASE(stats_request_is_checked),  {},
};

static struct kunit_suite validate_suite = {
	.name = "memwatch_validate",
	.test_cases = cases,
};

kunit_test_suite(validate_suite);
