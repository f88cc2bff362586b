/* SPDX-License-Identifier: GPL-2.0-only */
/* What a finding says of a lock. */
#ifndef MW_EXPLAIN_SHARING_LOCK_H
#define MW_EXPLAIN_SHARING_LOCK_H

#include "detect/sharing/sharing.h"
#include "finding/finding.h"

/* For a finding whose accesses have been named: completes their roles, and lists a lock's holders and waiters. */
void mw_lock_describe(struct mw_finding *finding, const struct mw_conflict *conflict);
/* Adds all but the waiters. */
void mw_lock_add_cost(struct mw_lock_cost *into, const struct mw_lock_cost *from);
/* For a finding whose whole time is known. */
void mw_lock_set_shares(struct mw_finding *finding, const struct mw_lock_cost *cost);

#endif
