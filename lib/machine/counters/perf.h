/* SPDX-License-Identifier: GPL-2.0-only */
/* perf_event_open(), and explanations of its errors. */
#ifndef MW_MACHINE_COUNTERS_PERF_H
#define MW_MACHINE_COUNTERS_PERF_H

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/error.h"

/* Returns a descriptor or a negative errno. */
int mw_perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd);
/* The same for all tasks of a cgroup or, if @cgroup_fd is -1, for all tasks. */
int mw_perf_open_cpu(const struct perf_event_attr *attr, int cgroup_fd, int cpu, int group_fd);
/* How many events those two have opened in this process. */
uint64_t mw_perf_nr_opened(void);

#define MW_PERF_FORMAT_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* The factor that corrects a count for multiplexing. NAN if the event ran too briefly to tell. */
double mw_perf_scale(uint64_t enabled_ns, uint64_t running_ns);

/* For how long an event has wanted a counter, and had one. */
struct mw_perf_times {
	uint64_t enabled_ns;
	uint64_t running_ns;
};

/* Adds what has passed between @seen and @now to @sum, and moves @seen on. */
void mw_perf_times_advance(struct mw_perf_times *seen, struct mw_perf_times now,
			   struct mw_perf_times *sum);
/* The same, up to the present times of an event in MW_PERF_FORMAT_TIMES. */
void mw_perf_add_times(int fd, struct mw_perf_times *seen, struct mw_perf_times *sum);

/* Needed because each watched thread takes one descriptor for each CPU. */
void mw_perf_raise_file_limit(void);

/* The kernel lowers this by itself when samples take too long, and refuses events above it. */
unsigned int mw_perf_max_sample_rate(void);

/**
 * struct mw_perf_rights - what decides whether perf_event_open() is allowed
 * @paranoid: kernel.perf_event_paranoid
 * @sys_admin: we have CAP_SYS_ADMIN
 * @perfmon: we have CAP_PERFMON
 * @sys_ptrace: we have CAP_SYS_PTRACE
 * @seccomp: a seccomp filter is in force
 */
struct mw_perf_rights {
	int paranoid;
	bool sys_admin;
	bool perfmon;
	bool sys_ptrace;
	bool seccomp;
};

void mw_perf_read_rights(struct mw_perf_rights *rights);

/*
 * Gives the cause of @err, from opening an event, and the way out. @own_process tells whether the
 * target was memwatch itself or its new child, which rules out another owner as the cause.
 */
void mw_perf_explain(struct mw_error *why, int err, const struct mw_perf_rights *rights,
		     bool own_process);
/* The same, by the rights that this process has now. Returns @err. */
int mw_perf_fail(struct mw_error *why, int err, bool own_process);

/* Newer kernels give ENODEV for mapping the ring of a thread that has exited since the open. */
static inline bool mw_perf_thread_is_gone(int err)
{
	return err == -ESRCH || err == -ENODEV;
}

#endif
