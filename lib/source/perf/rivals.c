// SPDX-License-Identifier: GPL-2.0-only
#include <sched.h>
#include <unistd.h>

#include "machine/topology.h"
#include "source/perf/attr.h"
#include "source/perf/rivals.h"

struct cpus {
	cpu_set_t set[MW_MAX_AFFINITY_CPUS / CPU_SETSIZE];
};

/* Closes @fd. If that is an error, the event's real opening will tell of it. */
static bool got_no_counter(int fd)
{
	struct mw_perf_times seen = {}, times = {};

	if (fd < 0)
		return false;
	mw_perf_add_times(fd, &seen, &times);
	close(fd);
	return !times.running_ns;
}

static struct perf_event_attr trial_attr(const struct mw_pmu_event *event)
{
	struct perf_event_attr attr;

	mw_perf_hardware_attr(&attr, event, 1);
	attr.disabled = 0;
	return attr;
}

/* A thread's event comes after all of its CPU's, and needs no privileges. Only some of a hybrid's CPUs can run it. */
static bool is_crowded_out(const struct mw_pmu_event *event, const struct cpus *able)
{
	struct perf_event_attr attr = trial_attr(event);
	struct cpus allowed;
	bool result;

	if (CPU_ISSET_S(sched_getcpu(), sizeof(*able), able->set))
		return got_no_counter(mw_perf_open(&attr, 0, -1, -1));
	if (sched_getaffinity(0, sizeof(allowed), allowed.set) ||
	    sched_setaffinity(0, sizeof(*able), able->set))
		return false;
	result = got_no_counter(mw_perf_open(&attr, 0, -1, -1));
	sched_setaffinity(0, sizeof(allowed), allowed.set);
	return result;
}

static struct mw_pmu_event *event_with_spare(struct mw_cpu_events *cpu)
{
	for (unsigned int i = 0; i < cpu->nr_events; i++)
		if (cpu->events[i].spare_config)
			return &cpu->events[i];
	return NULL;
}

void mw_rivals_avoid(struct mw_pmu *pmu, const struct mw_pmu *shared)
{
	struct mw_pmu_event *event = NULL;
	struct cpus able = {};

	for (unsigned int cpu = 0; cpu < pmu->nr_cpu_ids; cpu++) {
		if (event_with_spare(&pmu->cpus[cpu])) {
			event = event_with_spare(&pmu->cpus[cpu]);
			CPU_SET_S(cpu, sizeof(able), able.set);
		}
	}
	pmu->uses_spare = event && (shared ? shared->uses_spare : is_crowded_out(event, &able));
	for (unsigned int cpu = 0; pmu->uses_spare && cpu < pmu->nr_cpu_ids; cpu++) {
		event = event_with_spare(&pmu->cpus[cpu]);
		if (event)
			event->config = event->spare_config;
	}
}

bool mw_rivals_hold_ibs(const struct mw_pmu *pmu)
{
	struct perf_event_attr attr;

	if (pmu->sampler != MW_SAMPLER_IBS)
		return false;
	attr = trial_attr(pmu->cpus[0].events);
	/* So it goes before the events that would take turns with ours. */
	attr.pinned = 1;
	return got_no_counter(mw_perf_open_cpu(&attr, -1, sched_getcpu(), -1));
}
