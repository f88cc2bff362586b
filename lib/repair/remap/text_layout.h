/* SPDX-License-Identifier: GPL-2.0-only */
/* What a file's ELF headers say of one of its executable mappings. */
#ifndef MW_REPAIR_REMAP_TEXT_LAYOUT_H
#define MW_REPAIR_REMAP_TEXT_LAYOUT_H

#include "repair/remap/text.h"

/*
 * Fills in the functions of @text, a copy of @vma, and the data at its ends, as far as they can be told.
 * What it reads is taken from @allowance, in bytes.
 */
void mw_text_read_layout(struct mw_text *text, const struct mw_patient *patient,
			 const struct mw_vma *vma, uint64_t *allowance);

#endif
