/* SPDX-License-Identifier: GPL-2.0-only */
/* The jumps that lead out of one text. */
#ifndef MW_REPAIR_REMAP_JUMPS_H
#define MW_REPAIR_REMAP_JUMPS_H

#include "repair/remap/hops.h"

/**
 * struct mw_jumps - the caller sets the first three fields
 * @text: our copy, into which each jump is put as it is chosen; lift them before it is searched again
 * @earlier: other jumps that are in @text, and must stay whole; may be NULL
 * @fixed: the bytes that each of the @patches is made of, its own and those that it shares
 */
struct mw_jumps {
	struct mw_text *text;
	struct mw_hops *hops;
	const struct mw_jumps *earlier;
	MW_DECLARE_VEC(struct mw_jump_patch) patches;
	MW_DECLARE_VEC(struct mw_range) fixed;
};

/*
 * Puts a jump to @target at the first of the @ways_in that can have one, and gives its address; or 0. Add
 * sites from the last to the first, so that a jump shares only bytes that will not change again.
 */
uint64_t mw_jumps_add(struct mw_jumps *jumps, const struct mw_way_in *ways_in, size_t count,
		      uint64_t target);
/* These take all of them out of our copy, and put them in again. */
void mw_jumps_lift(struct mw_jumps *jumps);
void mw_jumps_lay(const struct mw_jumps *jumps);
void mw_jumps_uninit(struct mw_jumps *jumps);

#endif
