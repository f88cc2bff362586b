// SPDX-License-Identifier: GPL-2.0-only
/* What a blamed site's blocks get. If it cannot be had, they get what the program asked for. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <string.h>

#include "port/system_call.h"
#include "rules.h"

#define MAX_NODES 1024

static void count(const struct rule *rule, int error)
{
	struct mw_repair_count *counted = rule->count;

	if (error && error != __atomic_load_n(&counted->error, __ATOMIC_RELAXED))
		__atomic_store_n(&counted->error, error, __ATOMIC_RELAXED);
	if (!error && __atomic_load_n(&counted->nr_blocks, __ATOMIC_RELAXED) < MW_REPAIR_MAX_COUNT)
		__atomic_fetch_add(&counted->nr_blocks, 1, __ATOMIC_RELAXED);
}

/* A larger block would hide an overflow from a sanitizer, and a hook would hide the caller. */
bool may_treat(const struct rule *rule)
{
	if (is_sanitized())
		count(rule, MW_REPAIR_SANITIZED);
	else if (!rule->alignment && __atomic_load_n(&is_filtered, __ATOMIC_RELAXED))
		count(rule, MW_REPAIR_FILTERED);
	else
		return true;
	return false;
}

bool are_of_one_object(void *function, void *other)
{
	struct found_object its, others;

	return find_object(function, &its) && find_object(other, &others) &&
	       its.link_map == others.link_map;
}

static bool is_of_allocator(void *function)
{
	return are_of_one_object(function, next.free);
}

/*
 * An allocator without posix_memalign() would get the C library's blocks to free. One whose sized
 * operator delete serves another's operator new would be told the wrong size.
 */
static bool allocator_can_align(void)
{
	static bool can;

	if (__atomic_load_n(&can, __ATOMIC_RELAXED))
		return true;
	if (!is_of_allocator(next.posix_memalign) ||
	    (is_of_allocator(operator_delete_sized) && !is_of_allocator(operator_new)))
		return false;
	__atomic_store_n(&can, true, __ATOMIC_RELAXED);
	return true;
}

void *allocate_apart(const struct rule *rule, size_t alignment, size_t size)
{
	int saved_errno = errno, err;
	void *block;

	/* Leave an invalid request to the allocator, so that the program gets the usual error. */
	if (!rule->alignment || !size || size > PTRDIFF_MAX || !alignment ||
	    alignment & (alignment - 1))
		return NULL;
	size += -size % rule->alignment;
	err = allocator_can_align() ?
		      next.posix_memalign(&block, max(alignment, rule->alignment), size) :
		      ENOTSUP;
	count(rule, err);
	errno = saved_errno;
	return err ? NULL : block;
}

void *resize_apart(const struct rule *rule, void *old, size_t size)
{
	size_t whole = size + -size % rule->alignment;
	void *block, *apart;

	block = next.realloc(old, max(size, whole));
	if (!block)
		return NULL;
	if ((uintptr_t)block % rule->alignment == 0) {
		count(rule, 0);
		return block;
	}
	apart = allocate_apart(rule, 1, size);
	if (!apart)
		return block;
	memcpy(apart, block, size);
	next.free(block);
	return apart;
}

static int interleave(uintptr_t start, size_t size)
{
	unsigned long nodes[MAX_NODES / LONG_WIDTH] = {};
	long err =
		system_call(SYS_get_mempolicy, 0, (long)nodes, MAX_NODES, 0, MPOL_F_MEMS_ALLOWED);

	return (int)-(err   ?:
			      system_call(SYS_mbind, (long)start, (long)size, MPOL_INTERLEAVE,
					  (long)nodes, MAX_NODES, MPOL_MF_MOVE));
}

/* The partial pages at both ends are included, so that a block's own mapping is not split. */
void *place_pages(const struct rule *rule, void *block, size_t size)
{
	size_t lead = (uintptr_t)block % PAGE_SIZE;
	uintptr_t start = (uintptr_t)block - lead;

	if (rule->alignment || !block)
		return block;
	if (rule->wants_huge_pages && size >= MW_REPAIR_MIN_ADVISED)
		count(rule, ask_for_huge_pages(start, lead + size));
	else if (!rule->wants_huge_pages && size >= MW_REPAIR_MIN_INTERLEAVED)
		count(rule, interleave(start, lead + size));
	return block;
}
