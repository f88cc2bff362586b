/* SPDX-License-Identifier: GPL-2.0-only */
/* Control groups, and what their paths tell about a process. */
#ifndef MW_PROCESS_CGROUP_H
#define MW_PROCESS_CGROUP_H

#include <sys/types.h>

#include "base/error.h"

/**
 * struct mw_cgroup - a directory of the version 2 hierarchy
 * @path: as in /proc/PID/cgroup
 * @id: as PERF_SAMPLE_CGROUP and BPF give it; never reused before a reboot
 */
struct mw_cgroup {
	int fd;
	char *path;
	uint64_t id;
};

/* @name is a path as in /proc/PID/cgroup, or one under the hierarchy's mount point. */
int mw_cgroup_open(struct mw_cgroup *cgroup, const char *name, struct mw_error *error);
/* It does nothing to one that is all zeroes. */
void mw_cgroup_close(struct mw_cgroup *cgroup);
bool mw_cgroup_is_removed(int fd);

/* Skips the mount point, if @name starts with it. */
const char *mw_cgroup_plain_path(const char *name);
/* Whether @path is @ancestor or lies below it. */
bool mw_cgroup_contains(const char *ancestor, const char *path);

/* Whose work a process does. The text is owned and safe to print, and NULL where there is none. */
struct mw_workload {
	char *cgroup;
	char *unit;
	char *slurm_job;
	char *pod_uid;
	char *container_id;
	/* These two are not in the path; see pod.h. */
	char *pod_namespace;
	char *pod_name;
};

/* @listing is the text of a /proc/PID/cgroup. */
void mw_workload_parse(struct mw_workload *workload, const char *listing);
/* Its cgroup is a path within the mounted hierarchy, whichever cgroup namespace we are in. */
int mw_workload_read(struct mw_workload *workload, pid_t pid);
void mw_workload_uninit(struct mw_workload *workload);

#endif
