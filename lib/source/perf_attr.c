// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hw_breakpoint.h>

#include "base/clock.h"
#include "source/arch.h"
#include "source/perf_attr.h"

#define SAMPLE_TYPE                                                                \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | \
	 PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER)

void mw_perf_dummy_attr(struct perf_event_attr *attr)
{
	*attr = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(*attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = SAMPLE_TYPE,
		.sample_regs_user = MW_SAMPLE_REGS,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = MW_CLOCK,
	};
}

static void copy_stack(struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_STACK_USER;
	attr->sample_stack_user = MW_STACK_COPY_SIZE;
}

void mw_perf_timer_attr(struct perf_event_attr *attr, uint64_t period_ns, bool with_stack)
{
	mw_perf_dummy_attr(attr);
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	attr->sample_period = period_ns;
	if (with_stack)
		copy_stack(attr);
}

void mw_perf_breakpoint_attr(struct perf_event_attr *attr, uint64_t address, unsigned int size)
{
	mw_perf_dummy_attr(attr);
	attr->type = PERF_TYPE_BREAKPOINT;
	attr->config = 0;
	attr->sample_period = 1;
	attr->bp_type = size ? HW_BREAKPOINT_RW : HW_BREAKPOINT_X;
	attr->bp_addr = address;
	attr->bp_len = size ?: MW_EXECUTE_BREAKPOINT_SIZE;
	copy_stack(attr);
}
