/* SPDX-License-Identifier: GPL-2.0-only */
/* Why bytes were not remapped, or are no longer. */
#ifndef MW_REPAIR_REMAP_REFUSAL_H
#define MW_REPAIR_REMAP_REFUSAL_H

#include "base/error.h"

/* docs/remap.md describes them. */
enum mw_remap_obstacle {
	MW_REMAP_UNHINDERED,
	MW_REMAP_OLD_KERNEL,
	MW_REMAP_NOT_PERMITTED,
	MW_REMAP_NO_USERFAULTFD,
	MW_REMAP_SECCOMP,
	MW_REMAP_DEBUGGER,
	MW_REMAP_JIT,
	MW_REMAP_RUNTIME,
	MW_REMAP_PINNED,
	MW_REMAP_FUTEX,
	MW_REMAP_STACK,
	MW_REMAP_MAPPING,
	MW_REMAP_CODE,
	MW_REMAP_SAME_BYTES,
	MW_REMAP_IDLE,
	MW_REMAP_IN_PLACE,
	MW_REMAP_ROLLBACKS,
	MW_REMAP_NO_GAIN,
	MW_REMAP_SYSTEM_CALL,
	MW_REMAP_INTERRUPTED,
	MW_REMAP_ENDED,
	MW_REMAP_FAILED,
	MW_NR_REMAP_OBSTACLES,
};

/* @why continues "It was not repaired: ", and calls the process "it". */
struct mw_refusal {
	enum mw_remap_obstacle obstacle;
	struct mw_error why;
};

/* Fills in @refusal, and returns false. */
__printf(3, 4) bool mw_refuse(struct mw_refusal *refusal, enum mw_remap_obstacle obstacle,
			      const char *format, ...);

/* Refuses if @is_interrupted, which may be NULL, says so. */
bool mw_may_go_on(bool (*is_interrupted)(void), struct mw_refusal *refusal);

/* As in JSON; NULL for MW_REMAP_UNHINDERED. */
extern const char *const mw_remap_obstacle_names[MW_NR_REMAP_OBSTACLES];

#endif
