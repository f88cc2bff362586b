/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Descendants that cannot be watched. The kernel takes our events off a process that runs a setuid
 * program, and reports that as an exit. Their CPU time stays public, and tells how much is missed.
 */
#ifndef MW_SOURCE_LIVE_UNWATCHED_H
#define MW_SOURCE_LIVE_UNWATCHED_H

#include <sys/types.h>

#include "base/vec.h"

#define MW_LOST_AT_EXEC \
	"the kernel stops following a process that runs a setuid or otherwise privileged program; attach to that as root"

/* @cpu_ns is the process's own and its descendants', when last read. */
struct mw_unwatched_tree {
	pid_t pid;
	uint64_t start_time;
	uint64_t cpu_ns;
};

/**
 * struct mw_unwatched - the descendants that could not be followed; all zeroes is none
 * @count: of all that there have been, whose trees have used @cpu_ns
 * @error: why the last one could not; -ENOEXEC if the kernel let go of it at an exec
 */
struct mw_unwatched {
	MW_DECLARE_VEC(struct mw_unwatched_tree) live;
	unsigned int count;
	uint64_t cpu_ns;
	int error;
};

/* Does nothing if @pid has exited. */
void mw_unwatched_add(struct mw_unwatched *unwatched, pid_t pid, int err);
void mw_unwatched_read_clocks(struct mw_unwatched *unwatched);

#endif
