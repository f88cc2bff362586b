/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds out, before sampling begins, whether others hold a counter that an event cannot do without. */
#ifndef MW_SOURCE_PERF_RIVALS_H
#define MW_SOURCE_PERF_RIVALS_H

#include "machine/counters/pmu.h"

/*
 * Changes the events that have a @spare_config to that, if they would get no counter. @shared is NULL, or tells of
 * events that @pmu's user will share: those are no rivals, and have made the choice.
 */
void mw_rivals_avoid(struct mw_pmu *pmu, const struct mw_pmu *shared);
/* Whether a pinned event, such as the module's for another watcher, has this CPU's one IBS counter. */
bool mw_rivals_hold_ibs(const struct mw_pmu *pmu);

#endif
