/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_FILTER_H
#define MW_FILTER_H

#include <linux/cgroup.h>
#include <linux/pid_namespace.h>
#include <linux/sched.h>

#include "uapi/memwatch.h"

/**
 * struct mw_filter - which tasks a session records
 * @pid_ns: the owner's; it gives targets and records their ids
 * @processes: a bit for each thread group id of the initial namespace
 * @cgroup: this one and its descendants, or NULL
 * @all: every task that @pid_ns can see
 *
 * Callers serialise mw_filter_add() and mw_filter_remove(). Matching takes no lock.
 */
struct mw_filter {
	struct pid_namespace *pid_ns;
	unsigned long *processes;
	struct cgroup __rcu *cgroup;
	bool all;
};

int mw_filter_init(struct mw_filter *filter);
void mw_filter_destroy(struct mw_filter *filter);
int mw_filter_add(struct mw_filter *filter, const struct memwatch_target *target);
int mw_filter_remove(struct mw_filter *filter, const struct memwatch_target *target);
bool mw_filter_match(const struct mw_filter *filter, struct task_struct *task);

#endif
