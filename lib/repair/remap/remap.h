/* SPDX-License-Identifier: GPL-2.0-only */
/* Parts falsely shared bytes under a running program. docs/remap.md says how. */
#ifndef MW_REPAIR_REMAP_REMAP_H
#define MW_REPAIR_REMAP_REMAP_H

#include <sys/types.h>

#include "finding/repair.h"
#include "repair/remap/refusal.h"

/**
 * struct mw_remap_request - what to repair
 * @instructions: the addresses of some that use the contended lines; the others are learnt
 * @lines: the addresses of contended lines, if any are known; a dry run checks their pages
 * @patience_ns: for how long to wait until those instructions contend
 * @turn_ns: for how long the repair is on, and off, in each of the turns that measure its gain
 * @is_interrupted: is asked between steps; may be NULL
 */
struct mw_remap_request {
	pid_t pid;
	MW_DECLARE_VEC(uint64_t) instructions;
	MW_DECLARE_VEC(uint64_t) lines;
	uint64_t patience_ns;
	uint64_t turn_ns;
	bool (*is_interrupted)(void);
};

/**
 * struct mw_remap_result - what came of it; it holds no pointers
 * @refusal: has no obstacle if the repair is in place or, for a dry run, could be tried
 * @nr_groups: of bytes that got a place of their own, in @nr_pages
 * @nr_instructions: that are redirected
 * @nr_rollbacks: while the gain was measured or, after mw_remap_undo(), in all
 * @gain: its seconds are those of one pass; it has no pairs if it was not measured
 */
struct mw_remap_result {
	struct mw_refusal refusal;
	unsigned int nr_pages;
	unsigned int nr_groups;
	unsigned int nr_instructions;
	uint64_t nr_rollbacks;
	struct mw_verification gain;
};

/* Makes every check that needs no change to the process. */
bool mw_remap_dry_run(const struct mw_remap_request *request, struct mw_remap_result *result);
/* Repairs, measures, and keeps the repair only if it helps. Returns whether it was kept. */
bool mw_remap(const struct mw_remap_request *request, struct mw_remap_result *result);

enum mw_remap_state {
	MW_REMAP_NEVER_MADE,
	MW_REMAP_WAS_IN_PLACE,
	/* The refusal says why it ended. */
	MW_REMAP_HAD_ENDED,
	/* The refusal says why that cannot be told. */
	MW_REMAP_UNKNOWN,
};

/* Tells whether the process has a repair, and changes nothing. */
enum mw_remap_state mw_remap_inspect(pid_t pid, struct mw_remap_result *result);
/* Tells the same, and ends the repair. */
enum mw_remap_state mw_remap_undo(pid_t pid, struct mw_remap_result *result);

#endif
