/* SPDX-License-Identifier: GPL-2.0-only */
/* Perf events that follow threads, and the threads and processes that those go on to start. */
#ifndef MW_SOURCE_PERF_FOLLOW_H
#define MW_SOURCE_PERF_FOLLOW_H

#include "machine/topology.h"
#include "source/perf/ring.h"

/**
 * struct mw_cpu_event - an event that each followed thread gets on one CPU
 * @leader_config: of an event that must lead its group, or 0
 * @whole_cpu: it does not follow a thread, but is opened once and sees every process
 * @owner_fd: the first thread's event, whose ring the others write to
 *
 * The kernel maps a ring for an event that children inherit only if the event is bound to one CPU.
 */
struct mw_cpu_event {
	struct perf_event_attr attr;
	enum mw_event_role role;
	unsigned int cpu;
	uint64_t leader_config;
	bool whole_cpu;
	size_t ring_size;
	int owner_fd;
	struct mw_perf_ring perf;
};

/* @of is NULL for a group's leader. @seen is what mw_follower_time_events() has told so far. */
struct mw_follower_event {
	int fd;
	const struct mw_cpu_event *of;
	struct mw_perf_times seen;
};

/**
 * struct mw_follower - perf's events on a target; add them all before following the first thread
 * @whole_cpus: its targets are cgroups or whole CPUs, and it reports no mappings of data
 * @max_fds: beyond this many, following fails with EDQUOT; 0 for no limit
 */
struct mw_follower {
	bool whole_cpus;
	size_t max_fds;
	struct mw_ring_set *rings;
	const struct mw_topology *topology;
	MW_DECLARE_VEC(struct mw_cpu_event) cpu_events;
	MW_DECLARE_VEC(struct mw_follower_event) events;
};

/*
 * Reports mappings, births, execs and exits. With a @period_ns it is the timer sampler as well. Without one it
 * stays on the CPUs, so as to cost a thread nothing, and then tells of other processes too.
 */
void mw_follower_add_tracking(struct mw_follower *follower, uint64_t period_ns, bool with_kernel);
/* @rate is in samples a second, for each event. Tries the events; on an error it adds none. */
int mw_follower_add_hardware(struct mw_follower *follower, const struct mw_pmu *pmu,
			     unsigned int rate);

/* With @from_exec, nothing happens until its next exec. On failure nothing of @tid is left open. */
int mw_follower_follow(struct mw_follower *follower, pid_t tid, bool from_exec);
/* Switches all events off, including those that threads have inherited. */
void mw_follower_stop(const struct mw_follower *follower);
/* Closes the events that were opened after the first @count. */
void mw_follower_keep_first(struct mw_follower *follower, size_t count);
/* For the timers that are opened from now on. */
void mw_follower_set_period(struct mw_follower *follower, uint64_t period_ns);
/* @cgroup_fd is -1 for all tasks. */
int mw_follower_scan(struct mw_follower *follower, int cgroup_fd);
/* As @time_events in struct mw_transport_ops. */
unsigned int mw_follower_time_events(struct mw_follower *follower, unsigned int cpu,
				     struct mw_perf_times times[MW_NR_EVENT_ROLES]);
/* The user and kernel time for which the targets have run under the timers that are open. */
uint64_t mw_follower_cpu_ns(const struct mw_follower *follower);
void mw_follower_uninit(struct mw_follower *follower);

#endif
