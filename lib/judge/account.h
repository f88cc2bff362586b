/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeps count, sample by sample, of how much could be seen, and says what was missed. */
#ifndef MW_JUDGE_ACCOUNT_H
#define MW_JUDGE_ACCOUNT_H

#include "judge/detector.h"

/* With fewer, a line that takes a tenth of the time could be missed. */
#define MW_MIN_SAMPLES 100

/* For every sample of a process. */
void mw_account_turn(struct mw_grounds *grounds, struct mw_process *process,
		     const struct mw_record *record);
void mw_account_affinity(struct mw_books *books, struct mw_process *process, bool bound);
/* For each of the timer's samples. */
void mw_account_decoding(struct mw_books *books, struct mw_process *process,
			 enum mw_decoding decoding, uint64_t period_ns);
/* For each round, so that a process is judged by its recent work. */
void mw_account_age(struct mw_grounds *grounds);

/* These are of @process, or for NULL of the whole target. Free the texts, which are NULL if all is well. */
const struct mw_sample_totals *mw_totals_of(const struct mw_grounds *grounds,
					    const struct mw_process *process);
/* The share of the CPU time; NAN if unknown. */
double mw_not_examined(const struct mw_grounds *grounds, const struct mw_health *health,
		       const struct mw_process *process);
/* Why so much was missed that no detector of processes can call it clean. */
char *mw_explain_missed(const struct mw_grounds *grounds, const struct mw_health *health,
			const struct mw_process *process);
bool mw_kept_to_one_core(const struct mw_grounds *grounds, const struct mw_process *process);
/* Fills in what a detector that rests on decoded samples lacks, and whether they are too few. */
void mw_assess_samples(const struct mw_grounds *grounds, const struct mw_process *process,
		       struct mw_assessment *assessment);
/* Why the last unreadable code was so. */
char *mw_explain_unreadable(const struct mw_grounds *grounds);

#endif
