/* SPDX-License-Identifier: GPL-2.0-only */
/* Why memory stays in small pages. */
#ifndef MW_REPAIR_HUGE_OBSTACLE_H
#define MW_REPAIR_HUGE_OBSTACLE_H

#include <sys/types.h>

#include "base/util.h"

enum mw_huge_obstacle {
	MW_HUGE_NO_OBSTACLE,
	/* These are about one piece of memory. */
	MW_HUGE_AT_EDGE,
	MW_HUGE_SPARSE,
	MW_HUGE_COPY_ON_WRITE,
	MW_HUGE_IN_FILE,
	MW_HUGE_SHARED,
	MW_HUGE_FORBIDDEN,
	MW_HUGE_INTERLEAVED,
	MW_HUGE_CONFLICTING_STRIDE,
	MW_HUGE_BUSY,
	MW_HUGE_REFUSED,
	/* These stop the work. */
	MW_HUGE_CGROUP_FULL,
	MW_HUGE_MACHINE_FULL,
	MW_HUGE_LIMIT_UNKNOWN,
	MW_HUGE_FRAGMENTED,
	MW_HUGE_INTERRUPTED,
	MW_HUGE_ENDED,
	/* These keep it from starting. */
	MW_HUGE_OFF_FOR_MACHINE,
	MW_HUGE_OFF_FOR_PROCESS,
	MW_HUGE_OLD_KERNEL,
	MW_HUGE_NOT_PERMITTED,
	MW_NR_HUGE_OBSTACLES,
};

/* @name is for JSON, and @words follow a colon. */
struct mw_huge_obstacle_info {
	const char *name;
	const char *words;
};

extern const struct mw_huge_obstacle_info mw_huge_obstacles[MW_NR_HUGE_OBSTACLES];

/* Whether the owner of the machine, or of process @pid, has turned huge pages off. */
enum mw_huge_obstacle mw_huge_obstacle_in_settings(pid_t pid);
/* Whether the kernel would let us collapse another process's memory. */
enum mw_huge_obstacle mw_huge_obstacle_to_collapsing(void);

/* Asks the kernel for huge pages in the process of @pidfd. Returns 0 or a negative errno. */
int mw_huge_advise_collapse(int pidfd, uint64_t start, uint64_t size);

#endif
