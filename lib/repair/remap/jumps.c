// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "repair/remap/jumps.h"

static uint8_t *bytes_at(const struct mw_jumps *jumps, uint64_t address)
{
	return jumps->text->bytes + (address - jumps->text->start);
}

static bool is_fixed(const struct mw_jumps *jumps, const struct mw_way_in *way_in)
{
	for (; jumps; jumps = jumps->earlier)
		mw_vec_for_each(range, &jumps->fixed)
			if (way_in->address < range->end &&
			    range->start < way_in->address + way_in->length)
				return true;
	return false;
}

static bool try_form(struct mw_jumps *jumps, const struct mw_jump_form *form, uint64_t target,
		     bool may_hem_heap)
{
	uint64_t address = form->way_in.address;
	struct mw_jump_patch *patch;

	if (target < form->first_target || target > form->last_target)
		target = mw_hops_add(jumps->hops, form, target, may_hem_heap);
	if (!target)
		return false;
	patch = mw_vec_push(&jumps->patches);
	mw_arch_spell_jump(form, target, patch);
	memcpy(&patch->original, bytes_at(jumps, address), sizeof(patch->original));
	memcpy(bytes_at(jumps, address), patch->bytes, patch->size);
	*mw_vec_push(&jumps->fixed) = (struct mw_range){ address, address + form->span };
	return true;
}

static bool try_way_in(struct mw_jumps *jumps, const struct mw_way_in *way_in, uint64_t target,
		       bool may_hem_heap)
{
	struct mw_jump_form form = { *way_in };

	if (is_fixed(jumps, way_in))
		return false;
	for (; mw_arch_jump_form(jumps->text, &form); form.number++)
		if (try_form(jumps, &form, target, may_hem_heap))
			return true;
	return false;
}

uint64_t mw_jumps_add(struct mw_jumps *jumps, const struct mw_way_in *ways_in, size_t count,
		      uint64_t target)
{
	for (int may_hem_heap = 0; may_hem_heap <= 1; may_hem_heap++)
		for (size_t i = 0; i < count; i++)
			if (try_way_in(jumps, &ways_in[i], target, may_hem_heap))
				return ways_in[i].address;
	return 0;
}

void mw_jumps_lift(struct mw_jumps *jumps)
{
	mw_vec_for_each(patch, &jumps->patches)
		memcpy(bytes_at(jumps, patch->address), &patch->original, patch->size);
}

void mw_jumps_lay(const struct mw_jumps *jumps)
{
	mw_vec_for_each(patch, &jumps->patches)
		memcpy(bytes_at(jumps, patch->address), patch->bytes, patch->size);
}

void mw_jumps_uninit(struct mw_jumps *jumps)
{
	mw_vec_free(&jumps->patches);
	mw_vec_free(&jumps->fixed);
}
