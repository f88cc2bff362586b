/* SPDX-License-Identifier: GPL-2.0-only */
/* What a memory-bound finding says of the way that its code goes through memory. */
#ifndef MW_EXPLAIN_DRAM_WALK_H
#define MW_EXPLAIN_DRAM_WALK_H

#include "detect/dram/dram.h"
#include "finding/finding.h"

/* Adds the fields in use, the advice and the gain to @finding, which is the last of @findings. */
void mw_explain_walk(struct mw_finding *finding, const struct mw_verdict *verdict,
		     const struct mw_findings *findings);
/* walk_gain.c: what the remedy of @verdict would gain, if it were @remedy. */
struct mw_gain mw_walk_gain(const struct mw_verdict *verdict, enum mw_remedy remedy);
/* Of two changes that shorten different parts of the time. */
struct mw_gain mw_walk_gain_of_both(struct mw_gain a, struct mw_gain b);

#endif
