/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_BASE_UTIL_H
#define MW_BASE_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define __printf(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

/* These evaluate an argument twice. */
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))

/* For qsort(). */
#define mw_compare(a, b) (((a) > (b)) - ((a) < (b)))

#define NSEC_PER_USEC UINT64_C(1000)
#define NSEC_PER_MSEC UINT64_C(1000000)
#define NSEC_PER_SEC UINT64_C(1000000000)

#define MW_LINE_SIZE 64

static inline uint64_t mw_line_of(uint64_t address)
{
	return address & ~(uint64_t)(MW_LINE_SIZE - 1);
}

/* One bit per byte of a line; what reaches past the line is cut off. */
static inline uint64_t mw_byte_mask(unsigned int offset, unsigned int size)
{
	return (size >= MW_LINE_SIZE ? ~UINT64_C(0) : (UINT64_C(1) << size) - 1) << offset;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare. */
#define mw_for_each_bit(bit, mask)                                      \
	for (uint64_t bit##_left = (mask), bit = 0;                     \
	     bit##_left && ((bit) = __builtin_ctzll(bit##_left), true); \
	     bit##_left &= bit##_left - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

/* @later - @earlier, but 0 if they are the other way round. */
static inline uint64_t mw_since(uint64_t later, uint64_t earlier)
{
	return later > earlier ? later - earlier : 0;
}

#endif
