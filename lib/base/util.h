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

/* For the size of a large buffer. A fuzzer's is quick to set up, and short inputs can fill it. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define MW_SMALLER_IF_FUZZED(size) ((size) / 64)
#else
#define MW_SMALLER_IF_FUZZED(size) (size)
#endif

#define NSEC_PER_USEC UINT64_C(1000)
#define NSEC_PER_MSEC UINT64_C(1000000)
#define NSEC_PER_SEC UINT64_C(1000000000)

/* @later - @earlier, but 0 if they are the other way round. */
static inline uint64_t mw_since(uint64_t later, uint64_t earlier)
{
	return later > earlier ? later - earlier : 0;
}

static inline uint64_t mw_distance(uint64_t a, uint64_t b)
{
	return max(a, b) - min(a, b);
}

static inline uint64_t round_up(uint64_t size, uint64_t multiple)
{
	return (size + multiple - 1) / multiple * multiple;
}

/* For a constant @size on a hot path, where GCC would use a slow-starting string instruction. */
static __always_inline void mw_clear(void *object, size_t size)
{
#pragma GCC unroll 8
	for (size_t at = 0; at < size; at += 64)
		__builtin_memset((char *)object + at, 0, min(size - at, 64));
}

#endif
