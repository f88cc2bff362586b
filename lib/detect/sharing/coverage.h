/* SPDX-License-Identifier: GPL-2.0-only */
/* Breakpoints see at most half a line at once. This tracks what they saw, and picks what is next. */
#ifndef MW_DETECT_SHARING_COVERAGE_H
#define MW_DETECT_SHARING_COVERAGE_H

#include "decode/arch.h"
#include "detect/sharing/thresholds.h"

#define MAX_WORDS (MW_MAX_LINE_SIZE / MW_BREAKPOINT_MAX_SIZE)

/* What one breakpoint watches: a word, or an aligned part of one. */
struct cell {
	uint8_t offset;
	uint8_t size;
};

/**
 * struct coverage - by byte; zeroes but for @line_size is a line that was never watched
 * @used: some thread was seen to access it
 * @nr_watched: windows that watched it in every thread
 * @nr_verified: those of them that showed contention
 * @nr_shared: those of them in which one thread wrote it and another used it
 * @nr_alternating: those of them in which it went back and forth
 * @splits: by word, how often its cells were halved to place a narrow access
 */
struct coverage {
	unsigned int line_size;
	__uint128_t used;
	uint32_t nr_watched[MW_MAX_LINE_SIZE];
	uint32_t nr_verified[MW_MAX_LINE_SIZE];
	uint32_t nr_shared[MW_MAX_LINE_SIZE];
	uint32_t nr_alternating[MW_MAX_LINE_SIZE];
	uint8_t splits[MAX_WORDS];
};

struct cell coverage_cell_at(const struct coverage *coverage, unsigned int offset);
/* The cells most in need of a look, the neediest first. Among equals, the word at @focus leads. */
void coverage_choose(const struct coverage *coverage, unsigned int focus,
		     struct cell cells[MW_NR_BREAKPOINTS]);
void coverage_record(struct coverage *coverage, __uint128_t watched, bool contended,
		     __uint128_t shared, __uint128_t alternating);
/* Cuts the word at @offset into cells of @size, and starts it afresh. */
void coverage_split(struct coverage *coverage, unsigned int offset, unsigned int size);

__uint128_t coverage_watched(const struct coverage *coverage);
__uint128_t coverage_truly_shared(const struct coverage *coverage);
/* Every byte was watched, and every used one while the line was contended. */
bool coverage_is_complete(const struct coverage *coverage);

#endif
