/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * libmemwatch-alloc.so runs inside the target's malloc. It takes no lock and allocates nothing, so
 * that it cannot deadlock or move a block, and it has no thread-local data, which would move them too.
 */
#ifndef MEMWATCH_ALLOC_TRACKING_H
#define MEMWATCH_ALLOC_TRACKING_H

#include "source/alloc_table.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define SITE_SLOTS (4 * MW_ALLOC_MAX_SITES)

/* One call of a hook. @frame is its caller's stack pointer. */
struct call {
	uint64_t return_address;
	const uint64_t *frame;
};

extern void *__libc_stack_end;

#ifdef __CHECKER__
void *__builtin_dwarf_cfa(void);
void *__builtin_thread_pointer(void);
#endif

#pragma GCC visibility push(hidden)

extern struct mw_alloc_table table;
/* A hash table of site numbers. */
extern uint16_t site_slots[SITE_SLOTS];

/* sites.c */
const void *__real__Unwind_Find_FDE(void *code, void *bases);
const void *__wrap__Unwind_Find_FDE(void *code, void *bases);
int __wrap_pthread_once(int *once, void (*initialise)(void));
uint16_t site_search(struct call call, bool mapped);

static inline uint64_t site_key(uint64_t a, uint64_t b)
{
	return (a ^ b << 16) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline uint16_t *site_slot(uint64_t key)
{
	return &site_slots[(key >> 40) % SITE_SLOTS];
}

/*
 * How many of the site's callers are on the stack now. Each that is vouches for the frame that holds
 * the next, so this reads nothing outside the stack.
 */
static inline unsigned int site_match(const struct mw_alloc_site *site, struct call call)
{
	unsigned int depth = 1;

	while (depth < site->depth && call.frame[site->slots[depth] - 1] == site->callers[depth])
		depth++;
	return depth;
}

/* A stack is unwound once. After that, its return addresses are only checked where they lay. */
static inline bool site_at_once(struct call call, uint16_t *number)
{
	uint64_t key = site_key(call.return_address, (uintptr_t)call.frame);
	const struct mw_alloc_site *site;

	*number = __atomic_load_n(site_slot(key), __ATOMIC_ACQUIRE);
	site = &table.sites[*number];
	return site->key == key && site->callers[0] == call.return_address &&
	       site_match(site, call) == site->depth;
}

/* shadow.c */
/* NULL if there is no room for it, or without @create if there never was a block nearby. */
struct mw_alloc_mark *mark_of(const void *block, bool create);
uint16_t list_large(uintptr_t start, size_t size);

static inline struct mw_alloc_mark *mark_in(uint64_t region, uintptr_t address)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return (struct mw_alloc_mark *)mw_alloc_mark_address(region, address);
}

/* NULL unless the block's region is in its first slot. */
static inline struct mw_alloc_mark *mark_at_once(const void *block)
{
	uint64_t key = mw_alloc_region_key((uintptr_t)block);
	uint64_t region =
		__atomic_load_n(&table.regions[mw_alloc_region_slot(key, 0)], __ATOMIC_RELAXED);

	return block && region >> MW_ALLOC_KEY_SHIFT == key ? mark_in(region, (uintptr_t)block) :
							      NULL;
}

#pragma GCC visibility pop

#endif
