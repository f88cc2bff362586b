/* SPDX-License-Identifier: GPL-2.0-only */
/* One CPU's ring, timer and hardware events, all behind the filter. */
#ifndef MW_SOURCE_BPF_CPU_H
#define MW_SOURCE_BPF_CPU_H

#include "base/errand.h"
#include "source/bpf/filter.h"
#include "source/perf/ring.h"

/* What somebody wants of a CPU. @rate is of each of @pmu's events, in samples a second; 0 for none. */
struct mw_demand {
	uint64_t period_ns;
	unsigned int rate;
	const struct mw_pmu *pmu;
};

struct mw_timed_event {
	int fd;
	enum mw_event_role role;
	struct mw_perf_times seen;
};

/**
 * struct mw_sampled_cpu - all zeroes, but for @number, is one with nothing open
 * @period_ns: with @rate, what it samples at; 0 while those events are closed
 * @timed: the events among @hardware that sample
 * @times: by role, of all such events that it has had, as last read
 */
struct mw_sampled_cpu {
	unsigned int number;
	struct mw_perf_ring perf;
	struct mw_descriptors ring, timer, hardware;
	uint64_t period_ns;
	unsigned int rate;
	MW_DECLARE_VEC(struct mw_timed_event) timed;
	struct mw_perf_times times[MW_NR_EVENT_ROLES];
};

/* These return 0 or a negative errno, which is -ENODEV for a CPU that is offline. */
int mw_cpu_open_ring(struct mw_sampled_cpu *cpu, const struct mw_filter *filter,
		     struct mw_ring_set *rings);
/* Starts, changes or stops the sampling. A small change is not worth making, and is left out. */
int mw_cpu_meet(struct mw_sampled_cpu *cpu, const struct mw_filter *filter,
		const struct mw_demand *demand);
/* Brings @times up to date. */
void mw_cpu_time_events(struct mw_sampled_cpu *cpu);
void mw_cpu_close(struct mw_sampled_cpu *cpu);

#endif
