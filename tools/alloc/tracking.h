/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * libmemwatch-alloc.so runs inside the target's malloc. It takes no lock and allocates nothing, so
 * that it cannot deadlock or move a block, and it has no thread-local data, which would move them too.
 */
#ifndef MEMWATCH_ALLOC_TRACKING_H
#define MEMWATCH_ALLOC_TRACKING_H

#include "hook.h"
#include "source/alloc_table.h"

#define NR_SHORTCUTS 4096

extern void *__libc_stack_end;

#ifdef __CHECKER__
void *__builtin_thread_pointer(void);
#endif

#pragma GCC visibility push(hidden)

/* Leads from an aligned block to its mark in two steps. Set once, @region last. */
struct region_shortcut {
	uintptr_t region;
	uintptr_t bias;
};

extern struct mw_alloc_table table;
/* The first region and the first site to claim each slot. All others take the longer way. */
extern struct region_shortcut region_shortcuts[NR_SHORTCUTS];
extern const struct mw_alloc_site *site_shortcuts[NR_SHORTCUTS];

/* sites.c */
const void *__real__Unwind_Find_FDE(void *code, void *bases);
const void *__wrap__Unwind_Find_FDE(void *code, void *bases);
int __wrap_pthread_once(int *once, void (*initialise)(void));
uint16_t site_search(struct call call, bool mapped);

static inline const struct mw_alloc_site **site_shortcut(struct call call)
{
	return &site_shortcuts[(call.return_address ^ (uintptr_t)call.frame >> 4 ^
				(uintptr_t)call.frame >> 16) %
			       NR_SHORTCUTS];
}

/*
 * How many of the site's callers are on the stack now. Each that is vouches for the frame that holds
 * the next, so this reads nothing outside the stack.
 */
static inline size_t site_match(const struct mw_alloc_site *site, struct call call)
{
	size_t depth = 1;

	while (depth < site->depth && call.frame[site->slots[depth] - 1] == site->callers[depth])
		depth++;
	return depth;
}

/* A stack is unwound once. After that, its return addresses are only checked where they lay. */
static inline const struct mw_alloc_site *site_at_once(struct call call)
{
	const struct mw_alloc_site *site = __atomic_load_n(site_shortcut(call), __ATOMIC_ACQUIRE);

	return site && site->frame == (uintptr_t)call.frame &&
			       site->callers[0] == call.return_address &&
			       site_match(site, call) == site->depth ?
		       site :
		       NULL;
}

/* shadow.c */
/* NULL if there is no room for it, or without @create if there never was a block nearby. */
struct mw_alloc_mark *mark_of(const void *block, bool create);
uint16_t list_large(uintptr_t start, size_t size);

static inline struct region_shortcut *region_shortcut(uintptr_t address)
{
	return &region_shortcuts[(address >> MW_ALLOC_REGION_SHIFT) % NR_SHORTCUTS];
}

/* Equal for the addresses of one region that start a granule, and never 0. */
static inline uintptr_t region_of(uintptr_t address)
{
	return address | ((1 << MW_ALLOC_REGION_SHIFT) - MW_ALLOC_GRANULE);
}

static inline bool mark_at_once(const void *block, struct mw_alloc_mark **mark)
{
	uintptr_t address = (uintptr_t)block;
	const struct region_shortcut *shortcut = region_shortcut(address);

	if (__atomic_load_n(&shortcut->region, __ATOMIC_ACQUIRE) != region_of(address))
		return false;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	*mark = (void *)(shortcut->bias + address / (MW_ALLOC_GRANULE / sizeof(**mark)));
	return true;
}

#pragma GCC visibility pop

#endif
