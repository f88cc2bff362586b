/* SPDX-License-Identifier: GPL-2.0-only */
/* One block from an allocator or from mmap, whichever way it was learned of. */
#ifndef MW_PROCESS_ALLOCATION_H
#define MW_PROCESS_ALLOCATION_H

#include <string.h>

#include "base/hash.h"
#include "symbols/symbols.h"

#define MW_MAX_CALLERS 16
/* A block this small is taken to be one of many alike, such as the nodes of a list. */
#define MW_SMALL_BLOCK (32 << 10)

/**
 * struct mw_allocation - a block; it is reference-counted, and never changes
 * @site: equal for blocks that the same code allocated
 * @mapped: it is from mmap
 * @callers: return addresses, innermost first
 * @names: only for a block from a JVM, which is a Java object: the text that symbols/jvm/names.h
 *	   describes. It names the code of one access too. The @size is 0 if no object was found, and
 *	   the @start as well if the names were taken for another access by the same instruction.
 * @regs: with no @callers, the registers as the allocator returned, to unwind @stack from
 */
struct mw_allocation {
	uint64_t start;
	uint64_t size;
	uint64_t site;
	bool mapped;
	unsigned int refs;
	unsigned int nr_callers;
	uint64_t callers[MW_MAX_CALLERS];
	struct mw_frame_regs regs;
	const char *names;
	uint64_t names_hash;
	size_t stack_size;
	uint8_t stack[];
};

/* A new block like @model, which has no stack, with a copy of @names. */
static inline struct mw_allocation *mw_allocation_with_names(const struct mw_allocation *model,
							     const char *names)
{
	size_t size = strlen(names) + 1;
	struct mw_allocation *block = mw_zalloc(sizeof(*block) + size);

	*block = (struct mw_allocation){ model->start, model->size, model->site, .refs = 1 };
	block->names = memcpy(block->stack, names, size);
	block->names_hash = model->names_hash ?: mw_hash_text(0, names);
	return block;
}

/* Both of these accept NULL. */
static inline struct mw_allocation *mw_allocation_get(struct mw_allocation *allocation)
{
	if (allocation)
		allocation->refs++;
	return allocation;
}

static inline void mw_allocation_put(struct mw_allocation *allocation)
{
	if (allocation && !--allocation->refs)
		free(allocation);
}

static inline bool mw_allocation_holds(const struct mw_allocation *allocation, uint64_t address)
{
	return allocation && address - allocation->start < allocation->size;
}

#endif
