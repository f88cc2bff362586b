/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeps the mappings in the model true to /proc, where no record tells of their changes. */
#ifndef MW_SOURCE_LIVE_MAPS_H
#define MW_SOURCE_LIVE_MAPS_H

#include "source/live/sampling.h"

/*
 * Comes before each sample of @process. @digest changes whenever its mappings may have, and they are then
 * read again, as often as the budget allows. Returns true if they were.
 */
bool mw_maps_catch_up(struct mw_sampling *sampling, struct mw_process *process,
		      const struct mw_record *sample, uint32_t digest);

#endif
