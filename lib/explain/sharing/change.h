/* SPDX-License-Identifier: GPL-2.0-only */
/* Which findings one change would fix. */
#ifndef MW_EXPLAIN_SHARING_CHANGE_H
#define MW_EXPLAIN_SHARING_CHANGE_H

#include "explain/sharing/shape.h"

/* A hash of what has to be edited to fix @finding, once it has its advice. 0 if that is not known. */
uint64_t change_of(const struct mw_finding *finding, const struct pattern *pattern);
/* Sets fix.same_as in all but the costliest of the findings that one change fixes. */
void changes_link(struct mw_findings *findings);

#endif
