/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * libmemwatch-repair.so changes only what the program's own allocator is asked for. Every block is
 * that allocator's, so free() needs no hook. The library takes no lock, and so is safe across fork().
 */
#ifndef MEMWATCH_ALLOC_REPAIR_RULES_H
#define MEMWATCH_ALLOC_REPAIR_RULES_H

#include "../hook.h"
#include "finding/repair_plan.h"

#define NR_WRAPPERS 64
/* A frame with alloca() has no fixed size, and this bounds how far a remembered slot can be off. */
#define SLOT_BITS 8

/**
 * struct spot - one call on a rule's way to the allocator
 * @offset: of its last byte, in the file with @build_id
 * @here: the last return address that was found to be this call, and @not_here the last that was not
 * @slot: its return address is at frame[@slot - 1] of struct call; 0 until that is known
 */
struct spot {
	uint64_t offset;
	uint64_t here;
	uint64_t not_here;
	uint32_t slot;
	uint8_t build_id_size;
	uint8_t build_id[MW_REPAIR_MAX_BUILD_ID];
};

/* A rule whose @alignment is 0 asks for huge pages, or else interleaves its blocks over the NUMA nodes. */
struct rule {
	size_t alignment;
	bool wants_huge_pages;
	struct mw_repair_count *count;
	unsigned int nr_spots;
	struct spot spots[MW_REPAIR_MAX_CALLS];
};

HOOK void free_sized(void *block, size_t size);
HOOK void free_aligned_sized(void *block, size_t alignment, size_t size);
HOOK void sdallocx(void *block, size_t size, int flags);

void *operator_new(size_t size) __asm__("_Znwm") __attribute__((weak));
void operator_delete_sized(void *block, size_t size) __asm__("_ZdlPvm") __attribute__((weak));

#pragma GCC visibility push(hidden)

/* plan.c */
extern struct rule rules[MW_REPAIR_MAX_RULES];
extern unsigned int nr_rules;
/* Indexed by a return address's offset in its page, which ASLR keeps: true if no rule starts there. */
extern bool beyond_suspicion[PAGE_SIZE];
/* Indexed likewise: true if the second call of some rule has that offset. */
extern bool suspect_caller[PAGE_SIZE];
/* The process has a seccomp filter that may kill it for a call that places pages. */
extern bool is_filtered;

/* match.c */
/* The first calls of longer rules, such as the one in operator new: a return address, then a slot. */
extern uint64_t wrappers[NR_WRAPPERS];

/* NULL if the call is not from a blamed site. */
const struct rule *rule_for(struct call call);

/* The fast path: rules out nearly every other call site, however many rules there are. */
static inline bool is_innocent(struct call call)
{
	uint64_t wrapper;

	if (likely(beyond_suspicion[call.return_address % PAGE_SIZE]))
		return true;
	wrapper = __atomic_load_n(&wrappers[call.return_address % NR_WRAPPERS], __ATOMIC_RELAXED);
	return wrapper >> SLOT_BITS == call.return_address &&
	       !suspect_caller[call.frame[wrapper % (1 << SLOT_BITS) - 1] % PAGE_SIZE];
}

/* text.c */
/* Reads the start of a file as a string, or returns false. It needs no C library, and leaves errno alone. */
bool read_text(const char *path, char *text, size_t size);

/* sized.c */
/* For each call of mmap(), so that an allocator which is loaded later is known. */
void note_lead(uintptr_t return_address);

/* huge.c */
/* Returns 0, an errno, or one of the reasons in finding/repair_plan.h. */
int ask_for_huge_pages(uintptr_t start, size_t size);

/* treat.c */
/* If the rule may not be applied, the reason is recorded for memwatchctl. */
bool may_treat(const struct rule *rule);
bool are_of_one_object(void *function, void *other);
/* A block on lines of its own, or NULL if the caller is to ask as the program did. */
void *allocate_apart(const struct rule *rule, size_t alignment, size_t size);
/* realloc(), for a @rule that has an alignment. */
void *resize_apart(const struct rule *rule, void *old, size_t size);
/* Interleaves the pages of @block or makes them huge, if @rule asks for that. Returns @block. */
void *place_pages(const struct rule *rule, void *block, size_t size);

#pragma GCC visibility pop

#endif
