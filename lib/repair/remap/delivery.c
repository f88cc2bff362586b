// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "repair/remap/delivery.h"
#include "repair/remap/room.h"

/* Without @bytes, packing only finds the @size. */
struct parcel {
	uint64_t address;
	uint8_t *bytes;
	size_t size;
};

/* Gives the address that @data will have. */
static uint64_t pack(struct parcel *parcel, const void *data, size_t size, size_t alignment)
{
	size_t offset = round_up(parcel->size, alignment);

	if (parcel->bytes && size)
		memcpy(parcel->bytes + offset, data, size);
	parcel->size = offset + size;
	return parcel->address + offset;
}

#define pack_vec(parcel, vec) \
	pack(parcel, (vec)->items, (vec)->count * sizeof(*(vec)->items), sizeof(uint64_t))

/* The versions get pages of their own, which the agent frees when it has no more use for them. */
static struct mw_agent_area pack_area(struct parcel *parcel, const struct mw_translation *code)
{
	struct mw_agent_area area = { code->start, code->size,
				      .nr_ways_back = code->ways_back.count };

	for (size_t i = 0; i < MW_NR_CODE_VERSIONS; i++)
		if (code->versions[i])
			area.versions[i] =
				pack(parcel, code->versions[i], code->size, MW_SMALL_PAGE_SIZE);
	area.ways_back = pack_vec(parcel, &code->ways_back);
	return area;
}

/* Neighbouring pages go in together, since a jump may lie across them. */
void mw_delivery_add_text(struct mw_delivery *delivery, const struct mw_text *text,
			  const bool *is_patched)
{
	struct mw_patched_text *patched = mw_vec_push(&delivery->texts);

	patched->text = text;
	for (size_t start = 0, end; start < text->size; start = end + MW_SMALL_PAGE_SIZE) {
		for (end = start; end < text->size && is_patched[end / MW_SMALL_PAGE_SIZE];)
			end += MW_SMALL_PAGE_SIZE;
		if (end > start)
			*mw_vec_push(&patched->runs) = (struct mw_translation){
				text->start + start,
				end - start,
				{ mw_memdup(text->bytes + start, end - start) }
			};
	}
}

void mw_delivery_note_gates(struct mw_delivery *delivery)
{
	struct mw_patched_text *patched = &delivery->texts.items[delivery->texts.count - 1];

	mw_vec_for_each(run, &patched->runs) {
		const uint8_t *bytes = patched->text->bytes + (run->start - patched->text->start);

		if (memcmp(bytes, run->versions[MW_CODE_OFF], run->size) != 0)
			run->versions[MW_CODE_LEAVING] = mw_memdup(bytes, run->size);
	}
}

static struct mw_agent_text pack_text(struct parcel *parcel, const struct mw_patched_text *patched)
{
	struct mw_agent_text text = { patched->text->start, patched->text->size,
				      .nr_patches = patched->runs.count };
	MW_DECLARE_VEC(struct mw_agent_area) areas = {};

	memcpy(&text.first_word, patched->text->bytes, sizeof(text.first_word));
	mw_vec_for_each(run, &patched->runs)
		*mw_vec_push(&areas) = pack_area(parcel, run);
	text.patches = pack_vec(parcel, &areas);
	mw_vec_free(&areas);
	return text;
}

static uint64_t pack_plan(struct parcel *parcel, const struct mw_delivery *delivery,
			  const struct mw_hops *hops)
{
	MW_DECLARE_VEC(struct mw_agent_area) areas = {};
	MW_DECLARE_VEC(struct mw_agent_text) texts = {};
	struct mw_agent_plan plan = { .nr_pages = delivery->pages.count,
				      .completes_gates = delivery->completes_gates };

	/* The hops come after the code that they lead to, since threads may be taking them already. */
	mw_vec_for_each(code, &delivery->code)
		*mw_vec_push(&areas) = pack_area(parcel, code);
	mw_vec_for_each(page, &hops->pages)
		if (page->is_changed)
			*mw_vec_push(&areas) = pack_area(parcel, &page->code);
	mw_vec_for_each(patched, &delivery->texts)
		*mw_vec_push(&texts) = pack_text(parcel, patched);
	plan.areas = pack_vec(parcel, &areas);
	plan.nr_areas = areas.count;
	plan.texts = pack_vec(parcel, &texts);
	plan.nr_texts = texts.count;
	plan.pages = pack_vec(parcel, &delivery->pages);
	mw_vec_free(&areas);
	mw_vec_free(&texts);
	return pack(parcel, &plan, sizeof(plan), sizeof(uint64_t));
}

bool mw_deliver(const struct mw_delivery *delivery, struct mw_hops *hops)
{
	struct mw_agent_request request = { .verb = MW_AGENT_INSTALL };
	struct mw_agent *agent = hops->agent;
	struct parcel parcel = {};
	bool is_written;

	pack_plan(&parcel, delivery, hops);
	parcel = (struct parcel){ mw_room_anywhere(agent, parcel.size), mw_zalloc(parcel.size) };
	request.address = pack_plan(&parcel, delivery, hops);
	is_written = parcel.address &&
		     (mw_patient_write(agent->patient, parcel.address, parcel.bytes, parcel.size) ||
		      mw_refuse(agent->refusal, MW_REMAP_ENDED, "its memory cannot be written"));
	free(parcel.bytes);
	mw_vec_for_each(page, &hops->pages)
		page->is_changed = false;
	return is_written && mw_agent_order(agent, request, "take the new code");
}

void mw_delivery_uninit(struct mw_delivery *delivery)
{
	mw_vec_for_each(code, &delivery->code)
		mw_translation_uninit(code);
	mw_vec_for_each(patched, &delivery->texts) {
		mw_vec_for_each(run, &patched->runs)
			mw_translation_uninit(run);
		mw_vec_free(&patched->runs);
	}
	mw_vec_free(&delivery->code);
	mw_vec_free(&delivery->texts);
	mw_vec_free(&delivery->pages);
}
