/* SPDX-License-Identifier: GPL-2.0-only */
/* What a preloaded library needs to stand between a program and its allocator. */
#ifndef MEMWATCH_ALLOC_HOOK_H
#define MEMWATCH_ALLOC_HOOK_H

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/util.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define PAGE_SIZE 4096

#define HOOK __attribute__((visibility("default")))
#define THIS_CALL ((struct call){ (uintptr_t)__builtin_return_address(0), __builtin_dwarf_cfa() })
#define HAS_NEXT(name) (likely(next.name) || (find_next(), next.name))

#ifdef __CHECKER__
void *__builtin_dwarf_cfa(void);
#endif

/* One call of a hook. @frame is its caller's stack pointer. */
struct call {
	uint64_t return_address;
	const uint64_t *frame;
};

/* The functions that the program would have called without us. */
struct allocator {
	void *(*malloc)(size_t size);
	void (*free)(void *block);
	void *(*calloc)(size_t count, size_t size);
	void *(*realloc)(void *old, size_t size);
	void *(*aligned_alloc)(size_t alignment, size_t size);
	void *(*memalign)(size_t alignment, size_t size);
	int (*posix_memalign)(void **block, size_t alignment, size_t size);
	void *(*mmap)(void *address, size_t size, int protection, int flags, int fd, off_t offset);
	int (*munmap)(void *block, size_t size);
	void *(*mremap)(void *old, size_t old_size, size_t size, int flags, ...);
};

#pragma GCC visibility push(hidden)

extern struct allocator next;

/* Others call malloc before our constructor, and dlsym() may call it too; it copes with a failure. */
void find_next(void);
/* mmap(), even while that is being looked for. */
void *next_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset);

#pragma GCC visibility pop

#endif
