/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The code around the hot accesses that is translated: all that lies between an entry and such an
 * access without a call or a return. So a thread goes round a loop without leaving the translation, and
 * no return address ever points into it.
 */
#ifndef MW_ARCH_X86_REMAP_REGION_H
#define MW_ARCH_X86_REMAP_REGION_H

#include "arch/x86/remap/movable.h"

/**
 * struct x86_node - an instruction in the flow of control
 * @next: with @taken, where control goes on; NULL if that is not known, or it does not
 * @live_flags: those that may be read, from just before it on
 * @hot: if it is to be redirected
 * @piece: if it @is_wanted in the translation; @position is its index there
 * @is_loop_head: a jump leads back to it
 * @is_pass: a pass is counted after it
 */
struct x86_node {
	struct x86_movable step;
	struct x86_node *next;
	struct x86_node *taken;
	uint32_t live_flags;
	const struct mw_hot_access *hot;
	struct x86_piece *piece;
	size_t position;
	bool is_wanted;
	bool is_jumped_to;
	bool is_loop_head;
	bool is_pass;
};

/* Nodes that control connects, by address. */
struct x86_piece {
	MW_DECLARE_VEC(struct x86_node *) nodes;
	bool loops;
};

struct x86_region {
	struct mw_table by_address;
	MW_DECLARE_VEC(struct x86_node *) nodes;
	MW_DECLARE_VEC(struct x86_piece *) pieces;
};

void x86_region_init(struct x86_region *region, const struct mw_translation_job *job);
void x86_region_uninit(struct x86_region *region);

static inline bool x86_are_flags_live(const struct x86_node *node)
{
	return !node || node->live_flags;
}

#endif
