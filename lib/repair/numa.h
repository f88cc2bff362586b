/* SPDX-License-Identifier: GPL-2.0-only */
/* `fix PID --numa`: watches a process, moves the pages that are blamed, and watches again. */
#ifndef MW_REPAIR_NUMA_H
#define MW_REPAIR_NUMA_H

#include <stdio.h>

#include "repair/live.h"

/**
 * struct mw_numa_move - what was done about one finding
 * @not_moved: why some misplaced pages stay, or NULL
 * @after: the same accesses, as measured afterwards; NULL if too few of them were seen
 */
struct mw_numa_move {
	const struct mw_finding *finding;
	uint64_t resident_bytes;
	uint64_t misplaced_bytes;
	uint64_t moved_bytes;
	const char *not_moved;
	const struct mw_finding *after;
};

/**
 * struct mw_numa_repair - the caller sets @live
 * @settled: the memory of the findings so far; where findings overlap, the costliest places it
 */
struct mw_numa_repair {
	struct mw_live_repair *live;
	MW_DECLARE_VEC(struct mw_range) settled;
	MW_DECLARE_VEC(struct mw_numa_move) moves;
	bool kernel_balances;
};

/* Logs why, and returns false, if it cannot tell what to move. Uninit @repair either way. */
bool mw_numa_repair_run(struct mw_numa_repair *repair);
void mw_numa_repair_uninit(struct mw_numa_repair *repair);

/* docs/repair.md describes the keys. */
struct json_object *mw_numa_repair_json(const struct mw_numa_repair *repair);
void mw_numa_repair_text(FILE *out, const struct mw_numa_repair *repair);

#endif
