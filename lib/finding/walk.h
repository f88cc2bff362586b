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
 * struct mw_walk - one instruction's way through memory; a figure is 0 where it is unknown or has no meaning
 * @stride: in bytes, of a strided walk
 * @nr_rows: the strides that it takes before it comes back
 * @conflicts: the stride crowds their lines into a few sets of the cache, where they do not fit
 * @run_bytes: the length of a run
 * @chain_length: the loads of a chase before it starts anew; 0 if it was never seen to
 * @nr_streams: what looks random takes turns among so many places, and goes on in order at each
 * @used_bytes: of the @fetched_bytes in the lines that one pass of its loop brings in
 * @overlaps: its loop is short and does not wait for what it loads, so the CPU has many misses under way
 */
struct mw_walk {
	enum mw_walk_pattern pattern;
	uint64_t stride;
	uint64_t nr_rows;
	bool conflicts;
	uint64_t run_bytes;
	uint64_t chain_length;
	uint64_t nr_streams;
	uint64_t used_bytes;
	uint64_t fetched_bytes;
	bool overlaps;
};

#endif
