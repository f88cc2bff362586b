/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * From what threads were seen to do, to the groups of bytes and the instructions that follow them. A poor
 * layout costs speed or roll-backs, but no layout can make a result wrong.
 */
#ifndef MW_REPAIR_REMAP_LAYOUT_H
#define MW_REPAIR_REMAP_LAYOUT_H

#include "repair/remap/translation.h"

/* One thread's access by one instruction, in @count looks. @is_blamed: the repair was asked for that instruction. */
struct mw_touch {
	uint64_t thread;
	struct mw_routine routine;
	uint64_t address;
	unsigned int size;
	bool writes;
	bool is_blamed;
	unsigned int count;
};

struct mw_touches {
	MW_DECLARE_VEC(struct mw_touch) list;
};

/*
 * Appends the pages in which blamed instructions use a line that can be parted, the busiest first. Returns
 * whether they use any line that several threads contend for.
 */
bool mw_layout_find_pages(const struct mw_touches *touches, struct mw_addresses *pages);
/* Fills in @layout for those @pages, but for its routines and the addresses of the shadows and maps. */
void mw_layout_init(struct mw_remap_layout *layout, const struct mw_touches *touches,
		    const struct mw_addresses *pages);
/* Gives the entry for @instruction, which it adds if need be. */
struct mw_hot_access *mw_layout_access(struct mw_remap_layout *layout, uint64_t instruction);
void mw_layout_uninit(struct mw_remap_layout *layout);

#endif
