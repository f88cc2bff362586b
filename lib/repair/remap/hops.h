/* SPDX-License-Identifier: GPL-2.0-only */
/* The pages in which jumps that can reach only a few addresses find a hop to their real target. */
#ifndef MW_REPAIR_REMAP_HOPS_H
#define MW_REPAIR_REMAP_HOPS_H

#include "repair/remap/link.h"
#include "repair/remap/translation.h"

/* @code: has one version. @is_changed: since it was last installed. */
struct mw_hop_page {
	struct mw_translation code;
	bool is_changed;
};

struct mw_hops {
	struct mw_agent *agent;
	MW_DECLARE_VEC(struct mw_hop_page) pages;
};

/* Gives the address of a hop to @target that a jump of @form can reach, or 0 if there is no room for one. */
uint64_t mw_hops_add(struct mw_hops *hops, const struct mw_jump_form *form, uint64_t target,
		     bool may_hem_heap);
void mw_hops_uninit(struct mw_hops *hops);

#endif
