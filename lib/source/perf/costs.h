/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What an interruption costs its thread, measured on memwatch itself in a few milliseconds. It is
 * ten times more in some virtual machines than on bare metal, so no constant would do.
 */
#ifndef MW_SOURCE_PERF_COSTS_H
#define MW_SOURCE_PERF_COSTS_H

#include "base/util.h"

/* These return 0, or the negative errno with which the kernel refuses such events. */
int mw_measure_sample_cost(uint64_t *cost_ns);
/* -ENODATA if a breakpoint can be set but never fires, as under some hypervisors. */
int mw_measure_trap_cost(uint64_t *cost_ns);

/**
 * struct mw_switch_costs - what a followed thread pays each time it gets a CPU and gives it up
 * @events_ns: for having any events, even switched off
 * @timer_ns: for setting the hardware's timer and setting it back
 */
struct mw_switch_costs {
	uint64_t events_ns;
	uint64_t timer_ns;
};

struct mw_switch_costs mw_measure_switch_costs(void);
/* The mean of @timer_ns for a timer with this period. */
double mw_timer_switch_cost(const struct mw_switch_costs *costs, uint64_t period_ns);

/* The first event on any task waits some 20 ms for the kernel. This has that wait while @meanwhile runs. */
void mw_measure_get_ready(void (*meanwhile)(void *context), void *context);

#endif
