/* SPDX-License-Identifier: GPL-2.0-only */
/* A transport carries samples out of the kernel. sampling.c has the table of them. */
#ifndef MW_SOURCE_LIVE_TRANSPORT_H
#define MW_SOURCE_LIVE_TRANSPORT_H

#include "process/cgroup.h"
#include "source/live/coverage.h"
#include "source/live/feed.h"
#include "source/perf/follow.h"

/**
 * struct mw_sampling - the events that sample a target
 * @follower: for a transport that uses perf's rings
 * @state: the transport's own
 * @counted_ns: the target's CPU time since the transport was opened, if that counts it by itself
 * @bystanders_ns: likewise, the CPU time of the other programs that its events interrupt
 * @coverage: by CPU, while hardware samples
 * @nr_throttles: with the members after it, what kept events from sampling as asked
 */
struct mw_sampling {
	struct mw_feed *feed;
	const struct mw_transport_ops *transport;
	struct mw_pmu pmu;
	struct mw_follower follower;
	void *state;
	uint64_t counted_ns;
	uint64_t bystanders_ns;
	struct mw_cpu_coverage *coverage;
	uint64_t nr_throttles;
	struct mw_starvation starvation;
	bool is_ibs_held;
	bool has_plain_stores;
	unsigned int nr_failed;
	int error;
};

/**
 * struct mw_transport_ops - one way for samples to reach us; all but @open, @scan and @time_events may be left out
 * @is_per_thread: its events are on the threads, so they cost something at each context switch
 * @tells_of_strangers: its births, execs, exits and mappings are those of all processes
 * @open: sets up the timer and, if @rate is above 0, the hardware's events at so many samples a second
 * @follow: takes in a process and its future descendants
 * @follow_thread: is then called for each of its threads; see mw_follower_follow()
 * @scan: takes in a cgroup, or for NULL all tasks
 * @start: comes when all targets have been given
 * @collect: comes before each drain of the rings, and returns true if more is coming fast
 * @is_unchanged: whether the process is still a target, and has run the same program since @time. A
 *		  transport that has this reports no mappings but of new code, so they are read from /proc.
 * @time_events: adds to @times, by role, what has passed for a CPU's hardware events since the last call. It
 *		 returns how many system calls that took.
 * @stop: afterwards the rings hold every sample and every loss
 */
struct mw_transport_ops {
	enum mw_transport id;
	bool is_per_thread;
	bool tells_of_strangers;
	int (*open)(struct mw_sampling *sampling, unsigned int rate, struct mw_error *why);
	int (*follow)(struct mw_sampling *sampling, pid_t pid);
	int (*follow_thread)(struct mw_sampling *sampling, pid_t tid, bool from_exec);
	int (*scan)(struct mw_sampling *sampling, const struct mw_cgroup *cgroup);
	int (*start)(struct mw_sampling *sampling);
	bool (*collect)(struct mw_sampling *sampling);
	bool (*is_unchanged)(const struct mw_sampling *sampling, pid_t pid, uint64_t time);
	unsigned int (*time_events)(struct mw_sampling *sampling, unsigned int cpu,
				    struct mw_perf_times times[MW_NR_EVENT_ROLES]);
	void (*stop)(struct mw_sampling *sampling);
	void (*close)(struct mw_sampling *sampling);
};

extern const struct mw_transport_ops mw_module_transport, mw_bpf_transport, mw_perf_transport;

#endif
