/* SPDX-License-Identifier: GPL-2.0-only */
/* Cache lines, and sets of their bytes as one bit for each. */
#ifndef MW_BASE_LINE_H
#define MW_BASE_LINE_H

#include "base/util.h"

#define MW_LINE_SIZE 64
/* The pair of lines that an adjacent-line prefetcher moves together can be taken as one. */
#define MW_MAX_LINE_SIZE 128

static inline uint64_t mw_line_of(uint64_t address, unsigned int line_size)
{
	return address & -(uint64_t)line_size;
}

/* What reaches past the largest line is cut off. */
static inline __uint128_t mw_byte_mask(unsigned int offset, unsigned int size)
{
	__uint128_t one = 1;

	return ((size >= MW_MAX_LINE_SIZE ? 0 : one << size) - 1) << offset;
}

/* @bytes must not be empty. */
static inline unsigned int mw_first_byte(__uint128_t bytes)
{
	return (uint64_t)bytes ? __builtin_ctzll(bytes) : 64 + __builtin_ctzll(bytes >> 64);
}

static inline unsigned int mw_count_bytes(__uint128_t bytes)
{
	return __builtin_popcountll(bytes) + __builtin_popcountll(bytes >> 64);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare. */
#define mw_for_each_bit(bit, mask)                                    \
	for (__uint128_t bit##_left = (mask), bit = 0;                \
	     bit##_left && ((bit) = mw_first_byte(bit##_left), true); \
	     bit##_left &= bit##_left - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
