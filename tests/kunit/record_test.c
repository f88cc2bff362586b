// SPDX-License-Identifier: GPL-2.0-only

#include <kunit/test.h>

#include "module/record.h"

#define ALL_FIELDS (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT)

/* A locked load that found its line modified in another socket. */
#define REMOTE_HITM                                                                        \
	(PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVLNUM, ANY_CACHE) |     \
	 PERF_MEM_S(REMOTE, REMOTE) | PERF_MEM_S(SNOOP, HITM) | PERF_MEM_S(LOCK, LOCKED) | \
	 PERF_MEM_S(TLB, HIT) | PERF_MEM_S(HOPS, 3))

struct fixture {
	struct perf_sample_data data;
	struct pt_regs regs;
	struct mw_origin origin;
	struct memwatch_sample sample;
};

static bool pack(struct fixture *f, enum memwatch_role role)
{
	return mw_record_hardware(&f->sample, role, &f->origin, &f->data, &f->regs);
}

static void fields_come_back(struct kunit *test)
{
	struct fixture *f = test->priv;
	const struct memwatch_sample *sample = &f->sample;

	KUNIT_ASSERT_TRUE(test, pack(f, MEMWATCH_ROLE_REMOTE_HITM));
	KUNIT_EXPECT_EQ(test, sample->type, MEMWATCH_ROLE_REMOTE_HITM);
	KUNIT_EXPECT_EQ(test, sample->size, 40);
	KUNIT_EXPECT_EQ(test, ((const struct memwatch_record *)sample)->time, f->origin.time);
	KUNIT_EXPECT_EQ(test, memwatch_sample_pid(sample), PID_MAX_LIMIT - 1);
	KUNIT_EXPECT_EQ(test, memwatch_sample_tid(sample), PID_MAX_LIMIT - 2);
	KUNIT_EXPECT_EQ(test, memwatch_sample_ip(sample), f->regs.ip);
	KUNIT_EXPECT_EQ(test, memwatch_sample_addr(sample), TASK_SIZE_MAX - 1);
	KUNIT_EXPECT_EQ(test, memwatch_sample_latency(sample), 321);
	KUNIT_EXPECT_EQ(test, memwatch_sample_period(sample), 2000);
	KUNIT_EXPECT_EQ(test, memwatch_sample_data_src(sample), REMOTE_HITM);
	KUNIT_EXPECT_EQ(test, memwatch_sample_flags(sample),
			MEMWATCH_SAMPLE_HAS_ADDR | MEMWATCH_SAMPLE_HAS_LATENCY |
				MEMWATCH_SAMPLE_HAS_DATA_SRC | MEMWATCH_SAMPLE_EXACT_IP);
}

static void every_data_src_bit_comes_back(struct kunit *test)
{
	struct fixture *f = test->priv;

	for (int bit = 0; bit < PERF_MEM_HOPS_SHIFT + 3; bit++) {
		f->data.data_src.val = BIT_ULL(bit);
		KUNIT_ASSERT_TRUE(test, pack(f, MEMWATCH_ROLE_LOADS));
		KUNIT_EXPECT_EQ(test, memwatch_sample_data_src(&f->sample), BIT_ULL(bit));
	}
}

static void stale_fields_do_not_leak(struct kunit *test)
{
	struct fixture *f = test->priv;

	f->data.sample_flags = 0;
	f->regs.flags = 0;
	KUNIT_ASSERT_TRUE(test, pack(f, MEMWATCH_ROLE_STORES));
	KUNIT_EXPECT_EQ(test, memwatch_sample_flags(&f->sample), 0);
	KUNIT_EXPECT_EQ(test, memwatch_sample_addr(&f->sample), 0);
	KUNIT_EXPECT_EQ(test, memwatch_sample_latency(&f->sample), 0);
	KUNIT_EXPECT_EQ(test, memwatch_sample_data_src(&f->sample), 0);
}

static void latency_saturates(struct kunit *test)
{
	struct fixture *f = test->priv;

	f->data.weight.full = BIT_ULL(32);
	KUNIT_ASSERT_TRUE(test, pack(f, MEMWATCH_ROLE_LOADS));
	KUNIT_EXPECT_EQ(test, memwatch_sample_latency(&f->sample), MEMWATCH_MAX_LATENCY);
}

static void period_is_close(struct kunit *test)
{
	struct fixture *f = test->priv;

	for (u64 period = 1; period <= U32_MAX; period += 1 + period / 1000) {
		s64 error;

		f->origin.period = period;
		KUNIT_ASSERT_TRUE(test, pack(f, MEMWATCH_ROLE_LOADS));
		error = memwatch_sample_period(&f->sample) - period;
		KUNIT_ASSERT_LE_MSG(test, abs(error), (period - 1) / 256, "period %llu", period);
	}
}

static void kernel_addresses_are_dropped(struct kunit *test)
{
	struct fixture *f = test->priv;

	f->data.addr = (unsigned long)f;
	KUNIT_EXPECT_FALSE(test, pack(f, MEMWATCH_ROLE_LOADS));
	f->data.addr = PAGE_SIZE;
	f->regs.ip = _THIS_IP_;
	KUNIT_EXPECT_FALSE(test, pack(f, MEMWATCH_ROLE_LOADS));
}

static void ibs_keeps_only_memory_ops(struct kunit *test)
{
	struct fixture *f = test->priv;

	f->data.sample_flags = PERF_SAMPLE_DATA_SRC;
	KUNIT_EXPECT_TRUE(test, pack(f, MEMWATCH_ROLE_IBS_OP));
	f->data.sample_flags = 0;
	KUNIT_EXPECT_FALSE(test, pack(f, MEMWATCH_ROLE_IBS_OP));
}

static void timer_registers_are_in_perf_order(struct kunit *test)
{
	struct pt_regs regs = { .ax = 1,
				.bx = 2,
				.cx = 3,
				.dx = 4,
				.si = 5,
				.di = 6,
				.bp = 7,
				.sp = 8,
				.ip = 9,
				.flags = 10,
				.r8 = 11,
				.r9 = 12,
				.r10 = 13,
				.r11 = 14,
				.r12 = 15,
				.r13 = 16,
				.r14 = 17,
				.r15 = 18,
				.cs = __USER_CS };
	struct memwatch_timer_sample sample;
	struct fixture *f = test->priv;

	memset(&sample, 0xa5, sizeof(sample));
	mw_record_timer(&sample, &f->origin, &regs);
	KUNIT_EXPECT_PTR_EQ(test, memchr(&sample, 0xa5, sizeof(sample)), NULL);
	for (int i = 0; i < MEMWATCH_NR_REGS; i++)
		KUNIT_EXPECT_EQ(test, sample.regs[i], i + 1);
	KUNIT_EXPECT_EQ(test, sample.regs[MEMWATCH_REG_IP], regs.ip);
	KUNIT_EXPECT_EQ(test, sample.flags, MEMWATCH_TIMER_64BIT);
	KUNIT_EXPECT_EQ(test, sample.period, f->origin.period);
	KUNIT_EXPECT_EQ(test, sample.pid, f->origin.pid);
	KUNIT_EXPECT_EQ(test, sample.tid, f->origin.tid);

	regs.cs = __USER32_CS;
	mw_record_timer(&sample, &f->origin, &regs);
	KUNIT_EXPECT_EQ(test, sample.flags, 0);
}

static int set_up(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	if (!f)
		return -ENOMEM;

	f->origin.time = 0x0123456789abcdef;
	f->origin.period = 2000;
	f->origin.pid = PID_MAX_LIMIT - 1;
	f->origin.tid = PID_MAX_LIMIT - 2;
	f->regs.ip = 0x555555554321;
	f->regs.flags = PERF_EFLAGS_EXACT;
	f->data.sample_flags = ALL_FIELDS;
	f->data.addr = TASK_SIZE_MAX - 1;
	f->data.weight.full = 321;
	f->data.data_src.val = REMOTE_HITM;
	test->priv = f;
	return 0;
}

static struct kunit_case cases[] = {
	KUNIT_CASE(fields_come_back),
	KUNIT_CASE(every_data_src_bit_comes_back),
	KUNIT_CASE(stale_fields_do_not_leak),
	KUNIT_CASE(latency_saturates),
	KUNIT_CASE(period_is_close),
	KUNIT_CASE(kernel_addresses_are_dropped),
	KUNIT_CASE(ibs_keeps_only_memory_ops),
	KUNIT_CASE(timer_registers_are_in_perf_order),
	{},
};

static struct kunit_suite record_suite = {
	.name = "memwatch_record",
	.init = set_up,
	.test_cases = cases,
};

kunit_test_suite(record_suite);
