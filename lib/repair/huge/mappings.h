/* SPDX-License-Identifier: GPL-2.0-only */
/* A process's mappings as a collapse must know them, and the parts of them that a finding stands for. */
#ifndef MW_REPAIR_HUGE_MAPPINGS_H
#define MW_REPAIR_HUGE_MAPPINGS_H

#include <stdio.h>

#include "finding/finding.h"
#include "repair/huge/obstacle.h"

/**
 * struct mw_huge_mapping - one entry of /proc/PID/smaps
 * @shared_bytes: the resident ones that another process maps too
 * @obstacle: to collapsing any of it
 * @follows_file: it is anonymous memory right after a file, as a program's zeroed globals are
 */
struct mw_huge_mapping {
	struct mw_range range;
	uint64_t resident_bytes;
	uint64_t huge_bytes;
	uint64_t shared_bytes;
	enum mw_huge_obstacle obstacle;
	bool is_hugetlb;
	bool follows_file;
};

struct mw_huge_mappings {
	MW_DECLARE_VEC(struct mw_huge_mapping) list;
};

void mw_huge_mappings_read(struct mw_huge_mappings *mappings, FILE *smaps);

/* The part of @mapping that holds the object of @finding. It is empty if there is none. */
struct mw_range mw_huge_blamed_part(const struct mw_huge_mapping *mapping,
				    const struct mw_finding *finding);

#endif
