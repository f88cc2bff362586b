/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether another process's memory is in huge pages. All of these read through its live thread @tid. */
#ifndef MW_PROCESS_PAGE_SIZES_H
#define MW_PROCESS_PAGE_SIZES_H

#include "process/space.h"

/* What keeps madvise() from giving huge pages. Recordings store these numbers. */
enum mw_page_obstacle {
	MW_OBSTACLE_NONE,
	MW_OBSTACLE_SYSTEM,
	/* It has called prctl(PR_SET_THP_DISABLE), or an ancestor has. */
	MW_OBSTACLE_PROCESS,
	/* Shared memory has a setting of its own. */
	MW_OBSTACLE_SHARED_MEMORY,
	MW_OBSTACLE_FILE,
	MW_NR_PAGE_OBSTACLES,
};

/* @huge_share is of the mapping's resident memory. */
struct mw_mapping_pages {
	uint64_t start;
	uint64_t end;
	uint64_t resident_bytes;
	double huge_share;
};

/* A descriptor for the next three, or a negative errno. */
int mw_pagemap_open(pid_t pid, pid_t tid);
/*
 * Both give 1 if @address is in a huge page, 0 if in a small one, and -ENODATA if in none. They give
 * -EOPNOTSUPP where they cannot tell: the first before Linux 6.7, and the second without CAP_SYS_ADMIN.
 */
int mw_pagemap_is_huge(int pagemap, uint64_t address);
int mw_pagemap_is_contiguous(int pagemap, uint64_t address);
/* Of the huge page that would hold @address, the part that the process has already; 0 if that is unknown. */
double mw_pagemap_resident_share(int pagemap, uint64_t address);

/*
 * Fills @largest with the @count mappings that have the most resident memory, and zeroes the rest of it. The
 * kernel walks all page tables for this, while the process can map nothing. 0 or a negative errno.
 */
int mw_smaps_largest(pid_t pid, pid_t tid, struct mw_mapping_pages *largest, size_t count);

/* One bit for each obstacle that the machine's and the process's settings put up. */
unsigned int mw_page_obstacles(pid_t tid);
/* Which of these @obstacles holds for @mapping, which may be NULL. */
enum mw_page_obstacle mw_page_obstacle_of(const struct mw_mapping *mapping, unsigned int obstacles);

#endif
