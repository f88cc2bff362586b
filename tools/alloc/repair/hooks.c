// SPDX-License-Identifier: GPL-2.0-only
/* For nearly every caller a hook is one test and a jump. All else is kept out of line. */
#include <errno.h>
#include <string.h>

#include "../restrictions.h"
#include "base/compat.h"
#include "port/system_call.h"
#include "rules.h"

static __attribute__((noinline)) void *suspect_malloc(size_t size, struct call call)
{
	const struct rule *rule = rule_for(call);

	if (!rule)
		return HAS_NEXT(malloc) ? next.malloc(size) : NULL;
	return allocate_apart(rule, 1, size) ?: place_pages(rule, next.malloc(size), size);
}

HOOK void *malloc(size_t size)
{
	return is_innocent(THIS_CALL) ? next.malloc(size) : suspect_malloc(size, THIS_CALL);
}

/* Pages that are zero already stay untouched, and so take no memory, as calloc() would leave them. */
static void *clear(char *block, size_t size)
{
	static const char zeroes[PAGE_SIZE];

	if (size < PAGE_SIZE)
		return memset(block, 0, size);
	for (size_t at = 0, length; at < size; at += length) {
		length = min(size - at, PAGE_SIZE - (uintptr_t)(block + at) % PAGE_SIZE);
		if (memcmp(block + at, zeroes, length) != 0)
			memset(block + at, 0, length);
	}
	return block;
}

static __attribute__((noinline)) void *suspect_calloc(size_t count, size_t each, struct call call)
{
	const struct rule *rule = rule_for(call);
	void *block;
	size_t size;

	if (!rule || __builtin_mul_overflow(count, each, &size))
		return HAS_NEXT(calloc) ? next.calloc(count, each) : NULL;
	block = allocate_apart(rule, 1, size);
	return block ? clear(block, size) : place_pages(rule, next.calloc(count, each), size);
}

HOOK void *calloc(size_t count, size_t each)
{
	return is_innocent(THIS_CALL) ? next.calloc(count, each) :
					suspect_calloc(count, each, THIS_CALL);
}

/* A program may grow a block by a few bytes at a time, and asking for huge pages is too dear for that. */
static bool has_barely_grown(const void *old, const void *block, size_t size)
{
	static uintptr_t last_seen[61];
	uintptr_t seen = (uintptr_t)block + size / MW_REPAIR_MIN_ADVISED;

	return __atomic_exchange_n(&last_seen[(uintptr_t)block / PAGE_SIZE % ARRAY_SIZE(last_seen)],
				   seen, __ATOMIC_RELAXED) == seen &&
	       block == old;
}

static __attribute__((noinline)) void *suspect_realloc(void *old, size_t size, struct call call)
{
	const struct rule *rule = rule_for(call);
	void *block;

	if (!rule || !size)
		return HAS_NEXT(realloc) ? next.realloc(old, size) : NULL;
	if (rule->alignment)
		return resize_apart(rule, old, size);
	block = next.realloc(old, size);
	return rule->wants_huge_pages && has_barely_grown(old, block, size) ?
		       block :
		       place_pages(rule, block, size);
}

HOOK void *realloc(void *old, size_t size)
{
	return is_innocent(THIS_CALL) ? next.realloc(old, size) :
					suspect_realloc(old, size, THIS_CALL);
}

/* The three that take an alignment are rare enough to do without the short cut. */
HOOK void *aligned_alloc(size_t alignment, size_t size)
{
	const struct rule *rule = rule_for(THIS_CALL);

	if (!rule)
		return HAS_NEXT(aligned_alloc) ? next.aligned_alloc(alignment, size) : NULL;
	return allocate_apart(rule, alignment, size) ?:
		       place_pages(rule, next.aligned_alloc(alignment, size), size);
}

HOOK void *memalign(size_t alignment, size_t size)
{
	const struct rule *rule = rule_for(THIS_CALL);

	if (!rule)
		return HAS_NEXT(memalign) ? next.memalign(alignment, size) : NULL;
	return allocate_apart(rule, alignment, size) ?:
		       place_pages(rule, next.memalign(alignment, size), size);
}

HOOK int posix_memalign(void **block, size_t alignment, size_t size)
{
	const struct rule *rule = rule_for(THIS_CALL);
	void *apart;
	int err;

	if (!rule || alignment % sizeof(void *))
		return HAS_NEXT(posix_memalign) ? next.posix_memalign(block, alignment, size) :
						  ENOMEM;
	apart = allocate_apart(rule, alignment, size);
	if (apart) {
		*block = apart;
		return 0;
	}
	err = next.posix_memalign(block, alignment, size);
	if (!err)
		place_pages(rule, *block, size);
	return err;
}

HOOK void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	const struct rule *rule = rule_for(THIS_CALL);
	int deferred = 0;
	void *block;

	note_lead(THIS_CALL.return_address);
	if (!rule || (rule->wants_huge_pages &&
		      (flags & (MAP_TYPE | MAP_ANONYMOUS)) != (MAP_PRIVATE | MAP_ANONYMOUS)))
		return next_mmap(address, size, protection, flags, fd, offset);
	/* The pages must come after the advice, or they would be small. */
	if (rule->wants_huge_pages && protection & PROT_WRITE)
		deferred = flags & MAP_POPULATE;
	block = next_mmap(address, size, protection, flags & ~deferred, fd, offset);
	if (block == MAP_FAILED)
		return block;
	place_pages(rule, block, size);
	if (deferred)
		system_call(SYS_madvise, (long)block, (long)size, MADV_POPULATE_WRITE);
	return block;
}

HOOK __typeof__(mmap64) mmap64 __attribute__((alias("mmap")));

void *route_syscall(long number, long first, long second, long third)
{
	return examine_syscall(number, (const long[]){ first, second, third });
}
