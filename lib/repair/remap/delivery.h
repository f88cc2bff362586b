/* SPDX-License-Identifier: GPL-2.0-only */
/* Gets a struct mw_agent_plan, with all that it refers to, into the patient, and has it installed. */
#ifndef MW_REPAIR_REMAP_DELIVERY_H
#define MW_REPAIR_REMAP_DELIVERY_H

#include "repair/remap/hops.h"

/* Runs of pages that take the place of those in @text. */
struct mw_patched_text {
	const struct mw_text *text;
	MW_DECLARE_VEC(struct mw_translation) runs;
};

/* It owns all of its code. */
struct mw_delivery {
	MW_DECLARE_VEC(struct mw_translation) code;
	MW_DECLARE_VEC(struct mw_patched_text) texts;
	MW_DECLARE_VEC(struct mw_agent_page) pages;
	bool completes_gates;
};

/* Adds @text as our copy is now. @is_patched has an entry for each of its pages. */
void mw_delivery_add_text(struct mw_delivery *delivery, const struct mw_text *text,
			  const bool *is_patched);
/* Adds how that text is now, with only its gates, for when the repair ends. */
void mw_delivery_note_gates(struct mw_delivery *delivery);
/* The changed pages of @hops go with it. */
bool mw_deliver(const struct mw_delivery *delivery, struct mw_hops *hops);
void mw_delivery_uninit(struct mw_delivery *delivery);

#endif
