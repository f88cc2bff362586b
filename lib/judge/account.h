/* SPDX-License-Identifier: GPL-2.0-only */
/* Says where all of the CPU time went, and why some of it was missed. */
#ifndef MW_JUDGE_ACCOUNT_H
#define MW_JUDGE_ACCOUNT_H

#include "judge/books.h"
#include "judge/detector.h"

/* These are of @process, or for NULL of the whole target. Free the texts, which are NULL if all is well. */
const struct mw_sample_totals *mw_totals_of(const struct mw_grounds *grounds,
					    const struct mw_process *process);
struct mw_account mw_account_of(const struct mw_grounds *grounds, const struct mw_health *health,
				const struct mw_process *process, const struct mw_claims *claims);
/* The share of the CPU time from which undecided suspects keep a verdict from being conclusive. */
double mw_undecided_limit(const struct mw_grounds *grounds, const struct mw_process *process);
/* Why so much was missed that no detector of processes can call it clean. */
char *mw_explain_missed(const struct mw_grounds *grounds, const struct mw_health *health,
			const struct mw_process *process);
bool mw_hardly_ran_together(const struct mw_grounds *grounds, const struct mw_process *process);
/* Why sharing cannot be ruled out, if threads wait for each other in the kernel. */
char *mw_explain_kernel_spins(const struct mw_grounds *grounds, const struct mw_health *health,
			      const struct mw_process *process);
/* Fills in what a detector that rests on decoded samples lacks, and whether they are too few. */
void mw_assess_samples(const struct mw_grounds *grounds, const struct mw_health *health,
		       const struct mw_process *process, struct mw_assessment *assessment);
/* Why the last unreadable code was so. */
char *mw_explain_unreadable(const struct mw_grounds *grounds);
/* By the kernel's ticks; NAN if they are too few. */
double mw_kernel_share(const struct mw_sample_totals *totals);

#endif
