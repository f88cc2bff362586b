/* SPDX-License-Identifier: GPL-2.0-only */
/* Gets a struct mw_agent_plan, with all that it refers to, into the patient, and has it installed. */
#ifndef MW_REPAIR_REMAP_DELIVERY_H
#define MW_REPAIR_REMAP_DELIVERY_H

#include "repair/remap/jumps.h"

/* It owns @code and @jumps. Each of those replaces all that its text has had, together with its earlier ones. */
struct mw_delivery {
	MW_DECLARE_VEC(struct mw_translation) code;
	MW_DECLARE_VEC(struct mw_jumps) jumps;
	MW_DECLARE_VEC(struct mw_agent_page) pages;
};

/* The changed pages of @hops go with it. */
bool mw_deliver(const struct mw_delivery *delivery, struct mw_hops *hops);
void mw_delivery_uninit(struct mw_delivery *delivery);

#endif
