// SPDX-License-Identifier: GPL-2.0-only
/* Packs what the PMU's driver found into the records of uapi/memwatch.h. All NMI-safe. */

#include <linux/bitops.h>
#include <linux/sched/task_stack.h>
#include <linux/threads.h>

#include "arch.h"
#include "record.h"

#define MANTISSA_BITS (64 - MEMWATCH_ADDR_BITS)

static_assert(sizeof(struct memwatch_sample) == 40);
static_assert(sizeof(struct memwatch_timer_sample) == 168);
static_assert(sizeof(struct memwatch_kernel_sample) == 224);
static_assert(PID_MAX_LIMIT - 1 <= MEMWATCH_PID_MASK);

/* Rounds to nearest, so that sums of periods have no bias. */
static void pack_period(struct memwatch_sample *sample, u32 period)
{
	u64 exponent = max(fls(period) - MANTISSA_BITS, 0);
	u64 mantissa = (period + BIT_ULL(exponent) / 2) >> exponent;

	if (mantissa == BIT(MANTISSA_BITS)) {
		mantissa /= 2;
		exponent++;
	}
	sample->code |= mantissa << MEMWATCH_ADDR_BITS;
	sample->data |= exponent << MEMWATCH_ADDR_BITS;
}

/*
 * Returns false if the sample is not a user-mode access to user memory. A field of @data that is
 * not in mw_sample_fields() is stale stack, and must not reach user space.
 */
bool mw_record_hardware(struct memwatch_sample *sample, enum memwatch_role role,
			const struct mw_origin *origin, const struct perf_sample_data *data,
			struct pt_regs *regs)
{
	u64 fields = mw_sample_fields(data);
	bool has_data_src = fields & PERF_SAMPLE_DATA_SRC;
	u64 data_src = has_data_src ? data->data_src.val : 0;
	u64 addr = fields & PERF_SAMPLE_ADDR ? data->addr : 0;
	u64 latency = fields & PERF_SAMPLE_WEIGHT_TYPE ? mw_sample_weight(data) : 0;
	u64 ip = instruction_pointer(regs);
	u64 flags = 0;

	if (ip >= TASK_SIZE_MAX || addr >= TASK_SIZE_MAX)
		return false;
	/* IBS samples every kind of op, and gives a data source only for loads and stores. */
	if (role == MEMWATCH_ROLE_IBS_OP && !has_data_src)
		return false;

	if (addr)
		flags |= MEMWATCH_SAMPLE_HAS_ADDR;
	if (latency)
		flags |= MEMWATCH_SAMPLE_HAS_LATENCY;
	if (has_data_src)
		flags |= MEMWATCH_SAMPLE_HAS_DATA_SRC;
	if (mw_arch_ip_is_exact(regs))
		flags |= MEMWATCH_SAMPLE_EXACT_IP;
	latency = min_t(u64, latency, MEMWATCH_MAX_LATENCY);

	*sample = (struct memwatch_sample){
		.type = role,
		.size = sizeof(*sample),
		.data_src_high = lower_16_bits(upper_32_bits(data_src)),
		.data_src_low = lower_32_bits(data_src),
		.time = origin->time,
		.code = ip,
		.data = addr,
		.task = origin->pid | (u64)origin->tid << MEMWATCH_TID_SHIFT |
			latency << MEMWATCH_LATENCY_SHIFT | flags << MEMWATCH_FLAGS_SHIFT,
	};
	pack_period(sample, origin->period);
	return true;
}

void mw_record_timer(struct memwatch_timer_sample *sample, const struct mw_origin *origin,
		     struct pt_regs *regs)
{
	sample->type = MEMWATCH_RECORD_TIMER;
	sample->size = sizeof(*sample);
	sample->period = origin->period;
	sample->time = origin->time;
	sample->pid = origin->pid;
	sample->tid = origin->tid;
	mw_arch_save_regs(sample, regs);
}

/* The current task is in the kernel, at @regs. */
void mw_record_kernel(struct memwatch_kernel_sample *sample, const struct mw_origin *origin,
		      struct pt_regs *regs)
{
	mw_record_timer(&sample->timer, origin, regs);
	sample->timer.type = MEMWATCH_RECORD_KERNEL;
	sample->timer.size = sizeof(*sample);
	mw_arch_save_user_regs(sample, task_pt_regs(current));
}
