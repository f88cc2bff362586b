/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_EXPLAIN_ADVICE_ADVICE_H
#define MW_EXPLAIN_ADVICE_ADVICE_H

#include "finding/finding.h"

/* Each fills in the advice and the fix of a finding of its kind. */
void mw_advise_false_sharing(struct mw_finding *finding);
void mw_advise_true_sharing(struct mw_finding *finding);
void mw_advise_mixed_sharing(struct mw_finding *finding);
/* The same for a finding that is part of a queue, with others among @findings. False if it is not. */
bool mw_advise_queue(struct mw_finding *finding, const struct mw_findings *findings);
void mw_advise_dram_contention(struct mw_finding *finding);
void mw_advise_numa_imbalance(struct mw_finding *finding);
void mw_advise_channel_imbalance(struct mw_finding *finding);
void mw_advise_row_buffer_conflicts(struct mw_finding *finding);
void mw_advise_memory_bound(struct mw_finding *finding);

static inline void mw_advise(struct mw_finding *finding)
{
	mw_kinds[finding->kind]->advise(finding);
}

/* Such as "0-7, 16-23"; the caller frees it. */
char *mw_format_bytes(__uint128_t bytes);

/* Appends to the advice of @finding. */
__printf(2, 3) void mw_advice_add(struct mw_finding *finding, const char *format, ...);
/* For sharing of any kind on a line of the kernel's. */
void mw_advise_kernel(struct mw_finding *finding);

#endif
