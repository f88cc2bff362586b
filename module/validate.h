/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_VALIDATE_H
#define MW_VALIDATE_H

#include "uapi/memwatch.h"

int mw_validate_setup(const struct memwatch_setup *setup);
int mw_validate_event(const struct memwatch_event *event);
int mw_validate_period(const struct memwatch_period *period);
int mw_validate_target(const struct memwatch_target *target);
int mw_validate_stats(const struct memwatch_stats *stats);

#endif
