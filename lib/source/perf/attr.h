/* SPDX-License-Identifier: GPL-2.0-only */
/* The events that memwatch opens. Each starts disabled, and sees user mode only where it can. */
#ifndef MW_SOURCE_PERF_ATTR_H
#define MW_SOURCE_PERF_ATTR_H

#include "machine/counters/perf.h"
#include "machine/counters/pmu.h"

void mw_perf_dummy_attr(struct perf_event_attr *attr);
void mw_perf_timer_attr(struct perf_event_attr *attr, uint64_t period_ns, bool with_stack);
/* Lets an event's samples be of the kernel too. One that copies the stack also gets the kernel's calls. */
void mw_perf_include_kernel(struct perf_event_attr *attr);
/* @size is 0 for an execute breakpoint. */
void mw_perf_breakpoint_attr(struct perf_event_attr *attr, uint64_t address, unsigned int size,
			     bool with_stack);
/* @rate is in samples a second: a fixed period would put no bound on the cost. */
void mw_perf_hardware_attr(struct perf_event_attr *attr, const struct mw_pmu_event *event,
			   unsigned int rate);
/* An event that only counts, to lead the group of @member. */
void mw_perf_leader_attr(struct perf_event_attr *attr, const struct perf_event_attr *member,
			 uint64_t config);

/* @period, give or take an eighth, so that no event keeps step with the program or another. */
uint64_t mw_randomise_period(uint64_t period);

#endif
