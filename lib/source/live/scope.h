/* SPDX-License-Identifier: GPL-2.0-only */
/* The scope of a live source: which processes it watches, and how it learns of them. */
#ifndef MW_SOURCE_LIVE_SCOPE_H
#define MW_SOURCE_LIVE_SCOPE_H

#include "process/cgroup.h"
#include "process/procfs.h"
#include "source/live/sampling.h"

/**
 * struct mw_target - what to watch
 * @pid: a process, with its threads and its descendants, present and future
 * @from_exec: it is our own child, and is watched from the exec that it has yet to make
 * @others: more such processes; they are read only when watching starts
 * @cgroups: for a scan, where to sample; with none, anywhere. They must last as long as the source.
 */
struct mw_target {
	pid_t pid;
	bool from_exec;
	const struct mw_cgroup *cgroups;
	size_t nr_cgroups;
	struct mw_pids others;
};

/* It is the first member of each kind's own struct. */
struct mw_live_scope {
	const struct mw_live_scope_ops *ops;
	struct mw_feed *feed;
	struct mw_sampling *sampling;
	struct mw_target target;
	char *name;
};

/**
 * struct mw_live_scope_ops - what a tree of processes and a scan do differently; the last five are optional
 * @size: of the kind's own struct
 * @whole_cpus: its events stay on their CPUs, and meet unrelated processes
 * @start: begins to sample the target
 * @resume: does so again after a pause, which the processes @survivors have outlived
 * @wants: whether a sample belongs to the target
 * @study: how closely to look at the process of a sample that is about to be delivered
 * @take: delivers a record that is no sample, or what it means for this kind
 * @tend: does the upkeep that is due
 * @is_clocked: whether the process's CPU time counts towards the target's
 * @has_targets: whether there is anything left to watch
 * @counted_ns: the target's CPU time by the events themselves, or 0 if they cannot tell
 * @read_clocks: of processes that are not in the model
 * @look_again: opens the events of @survivors and their descendants, which were closed to save their cost
 * @hold_files: as in struct mw_source_ops
 */
struct mw_live_scope_ops {
	size_t size;
	bool whole_cpus;
	uint64_t clock_interval_ns;
	int (*start)(struct mw_live_scope *scope, struct mw_error *error);
	int (*resume)(struct mw_live_scope *scope, struct mw_pids *survivors,
		      struct mw_error *error);
	bool (*wants)(const struct mw_live_scope *scope, const struct mw_record *record);
	enum mw_study (*study)(struct mw_live_scope *scope, struct mw_process *process,
			       const struct mw_record *record);
	void (*take)(struct mw_live_scope *scope, const struct mw_record *record);
	void (*tend)(struct mw_live_scope *scope, uint64_t now);
	bool (*is_clocked)(struct mw_process *process);
	bool (*has_targets)(const struct mw_live_scope *scope);
	uint64_t (*counted_ns)(const struct mw_live_scope *scope);
	void (*read_clocks)(struct mw_live_scope *scope);
	int (*look_again)(struct mw_live_scope *scope, struct mw_pids *survivors);
	void (*hold_files)(struct mw_live_scope *scope, struct mw_process *process, uint64_t time);
	void (*health)(const struct mw_live_scope *scope, struct mw_health *health);
	void (*uninit)(struct mw_live_scope *scope);
};

extern const struct mw_live_scope_ops mw_tree_scope, mw_scan_scope;

#endif
