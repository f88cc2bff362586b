/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns the sharing detector's conflicts into findings. */
#ifndef MW_EXPLAIN_SHARING_FINDING_H
#define MW_EXPLAIN_SHARING_FINDING_H

#include "detect/sharing/sharing.h"
#include "explain/naming/kernel.h"

/* Names and merges @conflicts, which it reorders. This reads debug info, and can be slow. */
void mw_findings_init(struct mw_findings *findings, struct mw_conflicts *conflicts,
		      struct mw_kernel_names *kernel);

/* The same for the undecided ones. */
void mw_suspects_init(struct mw_findings *suspects, struct mw_conflicts *conflicts,
		      struct mw_kernel_names *kernel);

/* The accessor that represents the line. As far as can be, it is the same one in every run. */
const struct mw_accessor *mw_conflict_lead(const struct mw_conflict *conflict);

/* Why breakpoints were refused with the errno @refusal; -ECANCELED stands for the user's choice. */
char *mw_explain_refusal(int refusal);

#endif
