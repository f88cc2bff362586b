/* SPDX-License-Identifier: GPL-2.0-only */
/* What /proc says of a process: the state that the stream of changes starts from. */
#ifndef MW_PROCESS_PROCFS_H
#define MW_PROCESS_PROCFS_H

#include "base/error.h"
#include "process/space.h"
#include "process/totals.h"

struct mw_pids {
	MW_DECLARE_VEC(pid_t) list;
};

/**
 * struct mw_task_status - one thread
 * @pid: of its process
 * @dead: it has exited, and waits to be reaped
 * @exiting: it is dead, or has begun to exit
 * @start_time: in clock ticks since boot; it tells a reused id from the old one
 * @cpu_ns: used by it, and by the children that its process has waited for
 */
struct mw_task_status {
	pid_t pid;
	bool dead;
	bool exiting;
	bool kernel_thread;
	uint64_t start_time;
	uint64_t cpu_ns;
};

/* How long a thread has had a CPU, how long it has waited for one, and how often it has got one. */
struct mw_task_schedule {
	uint64_t cpu_ns;
	uint64_t waited_ns;
	uint64_t nr_runs;
};

/* All of these return 0 or a negative errno; lists are appended to. */
int mw_procfs_status(pid_t tid, struct mw_task_status *status);
int mw_procfs_schedule(pid_t pid, pid_t tid, struct mw_task_schedule *schedule);
int mw_procfs_threads(pid_t pid, struct mw_pids *tids);
int mw_procfs_children(pid_t pid, pid_t tid, struct mw_pids *children);
/* The status of a process, with all its threads and descendants in @cpu_ns. Anyone may ask. */
int mw_procfs_tree_status(pid_t pid, struct mw_task_status *status);
/* Calls @take for each mapping of @pid, read through its live thread @tid. */
int mw_procfs_mappings(pid_t pid, pid_t tid,
		       void (*take)(void *context, pid_t pid, const struct mw_map_event *event),
		       void *context);

/* The last number on the line of /proc/PID/status that starts with @key, or @otherwise. */
long mw_procfs_status_number(pid_t pid, const char *key, long otherwise);

/* Fails if there is no /proc, as in a bare chroot. Nothing can be watched then. */
int mw_procfs_require(struct mw_error *why);
/* Whether the thread is alive, and we may trace it. */
bool mw_procfs_can_inspect(pid_t pid, pid_t tid);
/* A thread that can be inspected, or 0. If the main one has ended, /proc/PID shows no files. */
pid_t mw_procfs_live_thread(pid_t pid);

/* The CPU time that the process has used in nanoseconds, or 0 if it is gone. */
uint64_t mw_cpu_clock_of(pid_t pid);
/* The same by mode. */
struct mw_modes mw_modes_of(pid_t pid);

#endif
