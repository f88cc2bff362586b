/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_REPAIR_REMAP_ROUTINES_H
#define MW_REPAIR_REMAP_ROUTINES_H

#include "repair/remap/layout.h"

/* Adds to @layout, which has its pages and accesses, what each thread usually has in its registers. */
void mw_routines_find(struct mw_remap_layout *layout, const struct mw_touches *touches);

#endif
