/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The judge runs the detectors on a stream, and makes the report. What it concludes follows from the
 * records and the source's answers alone, so a recording of those gives the same findings again.
 */
#ifndef MW_JUDGE_JUDGE_H
#define MW_JUDGE_JUDGE_H

#include "judge/detector.h"

/* What a caller that keeps findings over time has of one detector's, for one process. */
enum mw_found {
	MW_FOUND_NOTHING,
	/* The detector has a costly trouble there, whose finding is still to be named. */
	MW_FOUND_UNNAMED,
	MW_FOUND_SOME,
};

struct mw_judge;

/* It becomes the sink of @source, which it does not read before the first record. */
struct mw_judge *mw_judge_new(struct mw_source *source, const struct mw_judge_options *options);
/* Before its source is closed. Takes NULL too. */
void mw_judge_free(struct mw_judge *judge);
void mw_judge_take(struct mw_judge *judge, const struct mw_record *record);

/* Everything below needs the stream's set-up to have come. */
const struct mw_grounds *mw_judge_grounds(const struct mw_judge *judge);
const struct mw_counts *mw_judge_counts(const struct mw_judge *judge);
/* NULL unless it is being studied. */
const struct mw_process *mw_judge_process(const struct mw_judge *judge, pid_t pid);
/* Adds to @processes, by pid, those that are studied and have had samples shortly before @now. */
void mw_judge_busy_processes(const struct mw_judge *judge, uint64_t now,
			     struct mw_table *processes);

/* For the engine, as in struct mw_detector_ops. The first detector that asks for something gets it. */
bool mw_judge_ask_window(const struct mw_judge *judge, const struct mw_allowance *allowance,
			 struct mw_window *window);
bool mw_judge_ask_refill(const struct mw_judge *judge);
unsigned int mw_judge_ask_boost(const struct mw_judge *judge, const struct mw_allowance *allowance,
				pid_t *tids, unsigned int max_tids);
unsigned int mw_judge_ask_glances(const struct mw_judge *judge, pid_t *tids, unsigned int max_tids);
bool mw_judge_ask_timing(const struct mw_judge *judge, uint64_t now, struct mw_rivals *rivals);
void mw_judge_review(struct mw_judge *judge);

/* Cheap, and true if the findings may have changed since it last returned true. */
bool mw_judge_has_news(struct mw_judge *judge);
/* Cheap too. It gives one for each process. Free the list. */
void mw_judge_troubles(const struct mw_judge *judge, struct mw_troubles *troubles);
/* Of one process, without reading debug info. What is likely to be a finding counts as one. */
struct mw_account mw_judge_account(const struct mw_judge *judge, const struct mw_process *process);
/* Its costly suspects that are neither confirmed nor cleared yet. */
unsigned int mw_judge_undecided(const struct mw_judge *judge, pid_t pid);
/* What keeps @detector from working at all, or NULL. */
const char *mw_judge_lack(const struct mw_judge *judge, enum mw_detector detector);
/* The state of @detector for @process, or for the whole target if that is NULL. Free the reason. */
struct mw_status mw_judge_status(const struct mw_judge *judge, const struct mw_process *process,
				 enum mw_detector detector, enum mw_found found);

/* With a @pid, only the findings of that live process. This reads debug info, and can be slow. */
void mw_judge_report(const struct mw_judge *judge, pid_t pid, struct mw_report *report);
/* Adds, by their ids, the processes whose files that report would read. */
void mw_judge_involved(const struct mw_judge *judge, pid_t pid, struct mw_table *processes);

#endif
