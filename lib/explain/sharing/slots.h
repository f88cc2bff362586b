/* SPDX-License-Identifier: GPL-2.0-only */
/* How the threads have divided an array among them. */
#ifndef MW_EXPLAIN_SHARING_SLOTS_H
#define MW_EXPLAIN_SHARING_SLOTS_H

#include "explain/sharing/shape.h"

/* For a @pattern whose two accesses are to different elements of one array: sets its shape, and all that goes with that. */
void slots_classify(const struct mw_finding *finding, struct pattern *pattern);
/* Whether @a and @b are to different columns of two rows of a table, where each row is a block. */
bool are_columns(const struct mw_finding *finding, const struct mw_finding_access *a,
		 const struct mw_finding_access *b);

#endif
