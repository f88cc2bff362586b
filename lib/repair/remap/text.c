// SPDX-License-Identifier: GPL-2.0-only
#include "repair/remap/text.h"
#include "repair/remap/text_layout.h"

#define MAX_TOTAL_GIB 2

static bool read_text(struct mw_text *text, const struct mw_patient *patient,
		      const struct mw_vma *vma, struct mw_refusal *refusal)
{
	text->patient = patient;
	text->start = vma->start;
	text->size = vma->end - vma->start;
	text->offset = vma->offset;
	text->path = mw_strdup(vma->path);
	text->bytes = mw_zalloc(text->size);
	if (!mw_patient_read(patient, text->start, text->bytes, text->size))
		return mw_refuse(refusal, MW_REMAP_CODE, "its code from %s cannot be read",
				 text->path);
	return true;
}

bool mw_texts_read(struct mw_texts *texts, const struct mw_patient *patient,
		   struct mw_refusal *refusal)
{
	uint64_t allowance = (uint64_t)MAX_TOTAL_GIB << 30;

	*texts = (struct mw_texts){};
	mw_vec_for_each(vma, &patient->vmas) {
		struct mw_text *text;

		if (!vma->executable || !vma->inode)
			continue;
		if (vma->end - vma->start >= allowance)
			return mw_refuse(refusal, MW_REMAP_CODE,
					 "it has more than %d GiB of code and unwind tables",
					 MAX_TOTAL_GIB);
		allowance -= vma->end - vma->start;
		text = mw_vec_push(&texts->list);
		if (!read_text(text, patient, vma, refusal))
			return false;
		mw_text_read_layout(text, patient, vma, &allowance);
	}
	return true;
}

void mw_texts_uninit(struct mw_texts *texts)
{
	mw_vec_for_each(text, &texts->list) {
		free(text->bytes);
		free(text->path);
		mw_vec_free(&text->functions);
	}
	mw_vec_free(&texts->list);
}

struct mw_text *mw_texts_find(const struct mw_texts *texts, uint64_t address)
{
	mw_vec_for_each(text, &texts->list)
		if (address - text->start < text->size)
			return text;
	return NULL;
}

size_t mw_text_functions_up_to(const struct mw_text *text, uint64_t address)
{
	size_t low = 0, high = text->functions.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (text->functions.items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct mw_range *mw_text_function(const struct mw_text *text, uint64_t address)
{
	size_t count = mw_text_functions_up_to(text, address);

	if (!count || address >= text->functions.items[count - 1].end)
		return NULL;
	return &text->functions.items[count - 1];
}
