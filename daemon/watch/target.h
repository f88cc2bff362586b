/* SPDX-License-Identifier: GPL-2.0-only */
/* What a watch is pointed at, and for whom. */
#ifndef MEMWATCHD_WATCH_TARGET_H
#define MEMWATCHD_WATCH_TARGET_H

#include "daemon/user.h"
#include "engine/engine.h"

/**
 * struct target - a process and its descendants, or a cgroup, or with neither the whole machine
 * @start_time: tells @pid from a later process with that number
 * @from_exec: watching begins when @pid next calls exec
 * @others: more processes, which only a session can have
 * @cgroups: owned; only the scan has more than one
 * @user: who asked for it
 */
struct target {
	pid_t pid;
	uint64_t start_time;
	bool from_exec;
	struct mw_pids others;
	MW_DECLARE_VEC(struct mw_cgroup) cgroups;
	struct user user;
	struct mw_engine_options options;
};

/* These leave the user and the options to the caller. A thread's id stands for its process. */
int target_find_process(struct target *target, uint64_t pid, struct mw_error *error);
int target_add_cgroup(struct target *target, const char *name, struct mw_error *error);
bool target_equal(const struct target *a, const struct target *b);
/* Whether @asked names the same as @watched, and its user may end that watch. */
bool target_may_end(const struct target *asked, const struct target *watched);
/* Returns "process 42" or "cgroup /a/b", for the caller to free. */
char *target_describe(const struct target *target);
void target_uninit(struct target *target);

#endif
