// SPDX-License-Identifier: GPL-2.0-only
/* Events come and go, and compete for a CPU's counters. */
#include "pmu_model.h"

/* Where frequency mode is taken to have settled. */
#define SETTLED_PERIOD 10000

static atomic_t live_events, refusals, restarts;

module_param_named(live_events, live_events.counter, int, 0444);
MODULE_PARM_DESC(live_events, "Events created and not yet destroyed");

module_param_named(refusals, refusals.counter, int, 0444);
MODULE_PARM_DESC(refusals, "Times that an event got no counter");

module_param_named(restarts, restarts.counter, int, 0444);
MODULE_PARM_DESC(restarts, "Intervals begun other than by a sample or a new event");

/* Cycles; any stall; with a load pending; store buffer, fill buffers and super queue full. */
static const u64 stall_events[] = { 0x3c, 0x40004a3, 0xc000ca3, 0x8a2, 0x1000248, 0x1b2 };

static unsigned int stall_rates[ARRAY_SIZE(stall_events)];
module_param_array(stall_rates, uint, NULL, 0644);
MODULE_PARM_DESC(stall_rates,
		 "Of the stall events, a microsecond; without cycles they are refused");

static const unsigned int *stall_rate_of(const struct perf_event *event)
{
	for (int i = 0; i < ARRAY_SIZE(stall_events) && model == SKYLAKE; i++) {
		if (event->attr.config == stall_events[i])
			return &stall_rates[i];
	}
	return NULL;
}

static void event_destroy(struct perf_event *event)
{
	atomic_dec(&live_events);
}

static int event_init(struct perf_event *event)
{
	int err;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (has_branch_stack(event))
		return -EOPNOTSUPP;
	if (stall_rate_of(event))
		err = stall_rates[0] && !is_sampling_event(event) ? 0 : -EINVAL;
	else
		err = is_ibs() ? check_ibs(event) : check_pebs(event);
	if (err)
		return err;

	if (event->attr.freq) {
		event->hw.sample_period = SETTLED_PERIOD;
		event->hw.last_period = SETTLED_PERIOD;
	}
	atomic_inc(&live_events);
	event->destroy = event_destroy;
	return 0;
}

static bool is_armed(struct perf_event *event)
{
	return local64_read(&event->hw.period_left) > 0;
}

static void arm(struct perf_event *event)
{
	event->hw.last_period = event->hw.sample_period;
	local64_set(&event->hw.period_left, event->hw.sample_period);
}

static void event_start(struct perf_event *event, int flags)
{
	event->hw.state = 0;
	if ((flags & PERF_EF_RELOAD) && is_sampling_event(event) && !is_armed(event)) {
		atomic_inc(&restarts);
		arm(event);
	}
}

static void event_stop(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int event_add(struct perf_event *event, int flags)
{
	if (!place(event, this_cpu_ptr(&counters)->events)) {
		atomic_inc(&refusals);
		return -EAGAIN;
	}
	event_stop(event, 0);
	if (flags & PERF_EF_START)
		event_start(event, PERF_EF_RELOAD);
	return 0;
}

static void event_read(struct perf_event *event)
{
	const unsigned int *rate = stall_rate_of(event);

	if (rate)
		count_at_rate(event, READ_ONCE(*rate));
}

static void event_del(struct perf_event *event, int flags)
{
	event_read(event);
	event_stop(event, 0);
	this_cpu_ptr(&counters)->events[event->hw.idx] = NULL;
}
