// SPDX-License-Identifier: GPL-2.0-only
/*
 * A hop is never removed, since a thread may be about to take it. But one that stands for the same
 * instruction can be given a new target, even if an earlier repair has made it.
 */
#include <string.h>

#include "repair/remap/hops.h"
#include "repair/remap/room.h"

#define PAGE MW_SMALL_PAGE_SIZE
/* A wide range of targets is tried at so many places. */
#define MAX_PLACES 16

/* The highest byte of @owner is 0, so a slot neither starts nor ends with MW_NO_CODE. */
struct slot {
	uint8_t hop[MW_HOP_SIZE];
	uint64_t owner;
};

static bool is_empty(const uint8_t *bytes)
{
	for (size_t i = 0; i < sizeof(struct slot); i++)
		if (bytes[i] != MW_NO_CODE)
			return false;
	return true;
}

static bool belongs_to(const uint8_t *bytes, uint64_t owner)
{
	return !memcmp(bytes + offsetof(struct slot, owner), &owner, sizeof(owner));
}

/* Gives its offset, or 0. */
static size_t find_slot(const uint8_t *bytes, uint64_t page, const struct mw_jump_form *form)
{
	size_t empty = 0;

	for (size_t offset = MW_MARK_SIZE; offset <= PAGE - sizeof(struct slot); offset++) {
		if (page + offset < form->first_target || page + offset > form->last_target)
			continue;
		if (belongs_to(bytes + offset, form->way_in.address))
			return offset;
		if (!empty && is_empty(bytes + offset))
			empty = offset;
	}
	return empty;
}

static int compare_offsets(const void *a, const void *b)
{
	return mw_compare(((const struct mw_way_back *)a)->offset,
			  ((const struct mw_way_back *)b)->offset);
}

/* A thread is only ever at the start of a hop, so each way back must be followed by one that ends it. */
static uint64_t put_hop(struct mw_hop_page *page, const struct mw_jump_form *form, uint64_t target)
{
	struct mw_translation *code = &page->code;
	size_t offset = find_slot(code->versions[0], code->start, form);
	struct slot slot = { .owner = form->way_in.address };

	if (!offset)
		return 0;
	mw_arch_spell_hop(slot.hop, code->start + offset, target);
	memcpy(code->versions[0] + offset, &slot, sizeof(slot));
	*mw_vec_push(&code->ways_back) = (struct mw_way_back){ offset, 0, slot.owner };
	*mw_vec_push(&code->ways_back) = (struct mw_way_back){ offset + 1 };
	mw_vec_sort(&code->ways_back, compare_offsets);
	page->is_changed = true;
	return code->start + offset;
}

static bool is_known(const struct mw_hops *hops, uint64_t page)
{
	mw_vec_for_each(known, &hops->pages)
		if (known->code.start == page)
			return true;
	return false;
}

static bool is_earlier_hop_page(const struct mw_patient *patient, uint64_t page, uint8_t *bytes)
{
	return mw_patient_has_our_code(patient, page) &&
	       mw_patient_read(patient, page, bytes, PAGE) &&
	       !memcmp(bytes, MW_HOPS_MARK, sizeof(MW_HOPS_MARK));
}

static struct mw_hop_page *add_page(struct mw_hops *hops, uint64_t page,
				    const struct mw_jump_form *form, bool may_hem_heap)
{
	struct mw_agent_request request = { .verb = MW_AGENT_GUARD, .address = page, .size = PAGE };
	const struct mw_patient *patient = hops->agent->patient;
	uint8_t bytes[PAGE];

	if (is_known(hops, page))
		return NULL;
	if (!is_earlier_hop_page(patient, page, bytes)) {
		if (!mw_room_is_free(patient, page, may_hem_heap))
			return NULL;
		request.verb = MW_AGENT_RESERVE;
		memset(bytes, MW_NO_CODE, PAGE);
		memcpy(bytes, MW_HOPS_MARK, sizeof(MW_HOPS_MARK));
	}
	if (!find_slot(bytes, page, form) || !mw_agent_ask(hops->agent, request) ||
	    hops->agent->status.error)
		return NULL;
	mw_vec_push(&hops->pages)->code =
		(struct mw_translation){ page, PAGE, { mw_memdup(bytes, PAGE) } };
	return &hops->pages.items[hops->pages.count - 1];
}

uint64_t mw_hops_add(struct mw_hops *hops, const struct mw_jump_form *form, uint64_t target,
		     bool may_hem_heap)
{
	uint64_t first = form->first_target / PAGE, last = form->last_target / PAGE, address = 0;

	mw_vec_for_each(page, &hops->pages)
		if (!address && page->code.start / PAGE >= first && page->code.start / PAGE <= last)
			address = put_hop(page, form, target);
	for (uint64_t number = first; !address && number <= last;
	     number += (last - first) / MAX_PLACES + 1) {
		struct mw_hop_page *page = add_page(hops, number * PAGE, form, may_hem_heap);

		address = page ? put_hop(page, form, target) : 0;
	}
	return address;
}

void mw_hops_uninit(struct mw_hops *hops)
{
	mw_vec_for_each(page, &hops->pages)
		mw_translation_uninit(&page->code);
	mw_vec_free(&hops->pages);
}
