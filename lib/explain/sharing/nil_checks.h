/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Before Go takes the address of a field, it reads the first byte of the struct, so that a nil pointer
 * faults. Whoever uses any field thus needs the first one's line, and parting the fields is not enough.
 */
#ifndef MW_EXPLAIN_SHARING_NIL_CHECKS_H
#define MW_EXPLAIN_SHARING_NIL_CHECKS_H

#include "finding/finding.h"

/* Sets @finding->nil_checked. Then it drops the checks, unless they are all that one side does there. */
void mw_set_nil_checks_aside(struct mw_finding *finding);

#endif
