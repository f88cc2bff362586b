// SPDX-License-Identifier: GPL-2.0-only
/* Which counters an event can use, by the constraint tables of the kernel's intel/ds.c. */
#include "pmu_model.h"

/* All that Skylake has with SMT. */
#define FIRST_FOUR GENMASK(3, 0)

static unsigned int held_counters;
module_param(held_counters, uint, 0644);
MODULE_PARM_DESC(held_counters,
		 "A bit for each counter that others' pinned events hold from now on");

static unsigned long counters_for_loads(void)
{
	switch (model) {
	case ICELAKE:
		return GENMASK(7, 0);
	case SAPPHIRE_RAPIDS:
	case GRANITE_RAPIDS:
		return GENMASK(7, 1);
	case LUNAR_LAKE:
		return GENMASK(9, 2);
	case SIERRA_FOREST:
		return GENMASK(1, 0);
	default:
		return FIRST_FOUR;
	}
}

static unsigned long counters_for(const struct perf_event *event)
{
	if (is_ibs())
		return BIT(0);
	if (code_of(event) == loads_code())
		return counters_for_loads();
	if (code_of(event) == EVENT_SAPPHIRE_STORES)
		return model == LUNAR_LAKE ? GENMASK(1, 0) : BIT(0);
	return code_of(event) == EVENT_ATOM_STORES ? GENMASK(7, 0) : FIRST_FOUR;
}

/* As in the driver, the events that have a counter may move to make room for a new one. */
static bool have_room(struct perf_event *const *events, int count, unsigned long taken)
{
	unsigned long choices;

	if (!count)
		return true;
	if (!*events)
		return have_room(events + 1, count - 1, taken);
	for (choices = counters_for(*events) & ~taken; choices; choices &= choices - 1) {
		if (have_room(events + 1, count - 1, taken | BIT(__ffs(choices))))
			return true;
	}
	return false;
}

/* A CPU has one register for the latency threshold. */
static bool ldlat_is_taken(const struct perf_event *event, struct perf_event *const *events)
{
	for (int i = 0; i < MAX_COUNTERS && code_of(event) == loads_code(); i++) {
		if (events[i] && code_of(events[i]) == loads_code() &&
		    events[i]->attr.config1 != event->attr.config1)
			return true;
	}
	return false;
}

/* Puts @event among a CPU's @events, if all of them can then have a counter. */
static bool place(struct perf_event *event, struct perf_event **events)
{
	int slot = 0;

	while (slot < MAX_COUNTERS && events[slot])
		slot++;
	if (slot == MAX_COUNTERS || ldlat_is_taken(event, events))
		return false;

	event->hw.idx = slot;
	events[slot] = event;
	if (!have_room(events, MAX_COUNTERS, READ_ONCE(held_counters)))
		events[slot] = NULL;
	return events[slot];
}
