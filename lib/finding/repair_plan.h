/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What memwatchctl tells libmemwatch-repair.so, and hears back. The plan is text in the environment,
 * which reaches every descendant and outlives us. All numbers are hexadecimal:
 *
 *	plan: VERSION { ";" rule }
 *	rule: treatment { "," BUILD_ID "+" OFFSET }	innermost call first
 *	treatment: ALIGNMENT | "0" | "h"		0 interleaves, and h asks for huge pages
 */
#ifndef MW_FINDING_REPAIR_PLAN_H
#define MW_FINDING_REPAIR_PLAN_H

#include "base/util.h"

#define MW_REPAIR_LIBRARY "libmemwatch-repair.so"
#define MW_REPAIR_PLAN_VARIABLE "MEMWATCH_REPAIR"
#define MW_REPAIR_PLAN_VERSION 1

#define MW_REPAIR_MAX_RULES 64
#define MW_REPAIR_MAX_CALLS 16
#define MW_REPAIR_MAX_BUILD_ID 32
/* Each such block can split a mapping, and a process may have only so many of those. */
#define MW_REPAIR_MIN_INTERLEAVED (1 << 20)

#define MW_REPAIR_HUGE_TREATMENT "h"
/* From this size on, a block holds a whole huge page wherever it starts. */
#define MW_REPAIR_MIN_ADVISED (4 << 20)
/* Memory gets huge pages only if this part of it is in use, so it grows by a third at most. */
#define MW_REPAIR_MIN_DENSITY 0.75
/* The C library's headers may lack it. */
#define MW_MADV_COLLAPSE 25

/* How many seccomp filters memwatchctl has, in decimal, if they let it place pages. */
#define MW_REPAIR_FILTERS_VARIABLE "MEMWATCH_REPAIR_FILTERS"

/* INODE "," PATH of a memfd that holds one struct mw_repair_tally. */
#define MW_REPAIR_TALLY_VARIABLE "MEMWATCH_REPAIR_TALLY"
#define MW_REPAIR_TALLY_NAME "memwatch-repair-tally"
/* Counting on would make the tally a contended line itself. */
#define MW_REPAIR_MAX_COUNT 1000

/* Why the library left blocks alone without trying. */
#define MW_REPAIR_SANITIZED (-1)
#define MW_REPAIR_FILTERED (-2)
#define MW_REPAIR_NO_HEADROOM (-3)
#define MW_REPAIR_HUGE_PAGES_OFF (-4)

/* For each rule: the blocks that it treated, and why that last failed: an errno, or one of those. */
struct mw_repair_tally {
	struct mw_repair_count {
		uint32_t nr_blocks;
		int32_t error;
	} of[MW_REPAIR_MAX_RULES];
};

#endif
