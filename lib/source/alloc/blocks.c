// SPDX-License-Identifier: GPL-2.0-only
#include <search.h>

#include "source/alloc/blocks.h"

/* twalk() passes no context, and twalk_r() takes glibc 2.30. */
static _Thread_local struct {
	uint64_t size;
	MW_DECLARE_VEC(struct mw_allocation *) doomed;
} thinning;

/* Blocks that overlap compare equal, so a search finds any block that touches the key. */
static int by_address(const void *left, const void *right)
{
	const struct mw_allocation *a = left, *b = right;

	if (mw_allocation_holds(a, b->start) || mw_allocation_holds(b, a->start))
		return 0;
	return mw_compare(a->start, b->start);
}

static struct mw_allocation *find_overlap(const struct mw_blocks *blocks,
					  const struct mw_allocation *like)
{
	struct mw_allocation *const *node = tfind(like, &blocks->trees[like->mapped], by_address);

	return node ? *node : NULL;
}

static bool drop(struct mw_blocks *blocks, struct mw_allocation *allocation)
{
	if (!allocation)
		return false;
	tdelete(allocation, &blocks->trees[allocation->mapped], by_address);
	mw_allocation_put(allocation);
	blocks->count--;
	return true;
}

void mw_blocks_add(struct mw_blocks *blocks, struct mw_allocation *allocation)
{
	while (drop(blocks, find_overlap(blocks, allocation)))
		continue;
	mw_must(tsearch(allocation, &blocks->trees[allocation->mapped], by_address));
	blocks->count++;
}

static struct mw_allocation *find_at(const struct mw_blocks *blocks, uint64_t address, bool mapped)
{
	return find_overlap(blocks, &(struct mw_allocation){ address, 1, .mapped = mapped });
}

void mw_blocks_remove(struct mw_blocks *blocks, uint64_t address, bool mapped)
{
	drop(blocks, find_at(blocks, address, mapped));
}

struct mw_allocation *mw_blocks_find(const struct mw_blocks *blocks, uint64_t address)
{
	return find_at(blocks, address, false) ?: find_at(blocks, address, true);
}

static void doom_if_small(const void *node, VISIT visit, int depth)
{
	struct mw_allocation *allocation = *(struct mw_allocation *const *)node;

	if ((visit == postorder || visit == leaf) && allocation->size < thinning.size)
		*mw_vec_push(&thinning.doomed) = allocation;
}

void mw_blocks_thin(struct mw_blocks *blocks, uint64_t size)
{
	thinning.size = size;
	for (size_t i = 0; i < ARRAY_SIZE(blocks->trees); i++)
		twalk(blocks->trees[i], doom_if_small);
	mw_vec_for_each(allocation, &thinning.doomed)
		drop(blocks, *allocation);
	mw_vec_free(&thinning.doomed);
}
