/* SPDX-License-Identifier: GPL-2.0-only */
/* What a preloaded library needs to stand between a program and its allocator. */
#ifndef MEMWATCH_ALLOC_HOOK_H
#define MEMWATCH_ALLOC_HOOK_H

#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/util.h"
#include "objects.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define PAGE_SIZE 4096

#define HOOK __attribute__((visibility("default")))
#define THIS_CALL ((struct call){ (uintptr_t)__builtin_return_address(0), __builtin_dwarf_cfa() })
#define HAS_NEXT(name) (likely(next.name) || (find_next(), next.name))

#ifdef __CHECKER__
void *__builtin_dwarf_cfa(void);
void *__builtin_thread_pointer(void);
#endif

extern void *__libc_stack_end;
/* Every sanitizer that replaces malloc() has it. */
size_t __sanitizer_get_allocated_size(const void *block) __attribute__((weak));
/* Weak, since glibc has these in libdl before 2.34. */
__typeof__(dlsym) dlsym __attribute__((weak));
__typeof__(dladdr1) dladdr1 __attribute__((weak));
__typeof__(dlopen) dlopen __attribute__((weak));
__typeof__(dlclose) dlclose __attribute__((weak));

/* One call of a hook. @frame is its caller's stack pointer. */
struct call {
	uint64_t return_address;
	const uint64_t *frame;
};

/* The functions that the program would have called without us. */
struct originals {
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
	int (*mlockall)(int flags);
	int (*setrlimit)(int resource, const struct rlimit *limit);
	int (*prlimit)(pid_t pid, int resource, const struct rlimit *limit, struct rlimit *old);
	int (*prctl)(int option, ...);
	int (*chroot)(const char *path);
	int (*setns)(int fd, int type);
	int (*setuid)(uid_t user);
	int (*setreuid)(uid_t real, uid_t effective);
	int (*setresuid)(uid_t real, uid_t effective, uid_t saved);
	long (*syscall)(long number, ...);
};

/*
 * A sanitizer notes who calls it, and must find the program there and no hook. So under one, each hook
 * ends in a jump. The libraries are always optimised, which makes a call at the end into one.
 */
static inline bool is_sanitized(void)
{
	return __sanitizer_get_allocated_size;
}

#pragma GCC visibility push(hidden)

extern struct originals next;

/* Others call malloc before our constructor, and dlsym() may call it too; it copes with a failure. */
void find_next(void);
/* Whether the program's calls of @name go to a function of another file, ahead of ours. */
bool is_overridden(const char *name);
/* Calls the next mmap(), or makes the system call while find_next() is still looking for it. */
void *next_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset);

#pragma GCC visibility pop

#endif
