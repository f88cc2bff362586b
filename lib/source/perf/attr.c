// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hw_breakpoint.h>

#include "base/clock.h"
#include "base/hash.h"
#include "port/decode.h"
#include "source/perf/attr.h"

/* Enough for the few library frames between an atomic operation and the program's own code. */
#define STACK_COPY_SIZE 768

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
	attr->sample_stack_user = STACK_COPY_SIZE;
}

void mw_perf_timer_attr(struct perf_event_attr *attr, uint64_t period_ns, bool with_stack)
{
	mw_perf_dummy_attr(attr);
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	attr->sample_period = period_ns;
	if (with_stack)
		copy_stack(attr);
}

void mw_perf_include_kernel(struct perf_event_attr *attr)
{
	attr->exclude_kernel = 0;
	attr->exclude_idle = 1;
	attr->sample_type |= PERF_SAMPLE_REGS_INTR;
	attr->sample_regs_intr = MW_SAMPLE_REGS;
	if (attr->sample_type & PERF_SAMPLE_STACK_USER) {
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr->exclude_callchain_user = 1;
	}
}

void mw_perf_breakpoint_attr(struct perf_event_attr *attr, uint64_t address, unsigned int size,
			     bool with_stack)
{
	mw_perf_dummy_attr(attr);
	attr->type = PERF_TYPE_BREAKPOINT;
	attr->config = 0;
	attr->sample_period = 1;
	attr->bp_type = size ? HW_BREAKPOINT_RW : HW_BREAKPOINT_X;
	attr->bp_addr = address;
	attr->bp_len = size ?: MW_EXECUTE_BREAKPOINT_SIZE;
	if (with_stack)
		copy_stack(attr);
}

void mw_perf_hardware_attr(struct perf_event_attr *attr, const struct mw_pmu_event *event,
			   unsigned int rate)
{
	mw_perf_dummy_attr(attr);
	attr->type = event->type;
	attr->config = event->config;
	attr->config1 = event->config1;
	attr->freq = 1;
	attr->sample_freq = rate;
	attr->sample_type &= ~(uint64_t)PERF_SAMPLE_REGS_USER;
	attr->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
	attr->sample_regs_user = 0;
	attr->read_format = MW_PERF_FORMAT_TIMES;
	/* IBS refuses the exclude flags. With precise_ip 2, PEBS gives the exact instruction. */
	if (event->role == MW_EVENT_IBS)
		attr->exclude_kernel = attr->exclude_hv = 0;
	else
		attr->precise_ip = 2;
}

void mw_perf_leader_attr(struct perf_event_attr *attr, const struct perf_event_attr *member,
			 uint64_t config)
{
	mw_perf_dummy_attr(attr);
	attr->type = member->type;
	attr->config = config;
	attr->inherit = member->inherit;
	attr->enable_on_exec = member->enable_on_exec;
}

uint64_t mw_randomise_period(uint64_t period)
{
	return period - period / 8 + mw_hash(0, mw_now()) % (period / 4 + 1);
}
