/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds a process's allocator functions. That means parsing its files, so a child does it. */
#ifndef MW_SOURCE_ALLOC_POINTS_H
#define MW_SOURCE_ALLOC_POINTS_H

#include "process/files.h"
#include "source/alloc_events.h"

/* @fd is one of the process's images'. */
struct mw_alloc_point {
	uint64_t offset;
	int fd;
	enum mw_probe_kind kind;
};

/* @confine, if not NULL, gives up the child's privileges, and returns false if it cannot. */
struct mw_confinement {
	bool (*confine)(void *context, pid_t pid);
	void *context;
};

/* The errand's output will be an array of points. 0 or a negative errno. */
int mw_alloc_points_search(struct mw_errand *errand, struct mw_process *process,
			   const struct mw_confinement *confinement);
/* The child has read hostile files, so its answers are checked. */
bool mw_alloc_point_is_valid(const struct mw_alloc_point *point, const struct mw_process *process);

#endif
