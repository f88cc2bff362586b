/* SPDX-License-Identifier: GPL-2.0-only */
/* How code goes through memory. docs/patterns.md describes it. */
#ifndef MW_FINDING_WALK_H
#define MW_FINDING_WALK_H

#include "base/util.h"

enum mw_walk_pattern {
	MW_PATTERN_UNKNOWN,
	MW_PATTERN_SEQUENTIAL,
	MW_PATTERN_STRIDED,
	MW_PATTERN_RANDOM,
	MW_PATTERN_CHASE,
	MW_PATTERN_RUNS,
	MW_NR_PATTERNS,
};

/**
 * struct mw_walk - one instruction's way through memory; a figure is 0 where it is unknown
 * @stride: in bytes, of a strided walk
 * @run_bytes: the length of a run
 * @overlaps: its loop is short and does not wait for what it loads, so the CPU has many misses under way
 */
struct mw_walk {
	enum mw_walk_pattern pattern;
	uint64_t stride;
	uint64_t run_bytes;
	bool overlaps;
};

#endif
