/* SPDX-License-Identifier: GPL-2.0-only */
/* What `run --fix` makes of a report: the rules for libmemwatch-repair.so, and what came of them. */
#ifndef MW_REPAIR_PLAN_H
#define MW_REPAIR_PLAN_H

#include "base/error.h"
#include "finding/report.h"
#include "repair/huge/tender.h"
#include "repair/remap/tender.h"

/**
 * struct mw_planned_repair - a finding that is to be repaired
 * @rules: has a bit for the index of each of its rules
 * @tended: without rules, the memory that is collapsed for it
 * @remapped: or else what is remapped for it
 * @obstacle: without any of them, why nothing is done after all
 */
struct mw_planned_repair {
	const struct mw_finding *finding;
	uint64_t rules;
	const struct mw_tended *tended;
	const struct mw_remapped *remapped;
	const char *obstacle;
};

/**
 * struct mw_repair_plan - the repairs for one saved report
 * @rules: in the syntax of finding/repair_plan.h
 * @tending: what we collapse ourselves, or NULL
 * @remappings: what we remap, or NULL
 * @no_remapping: why nothing can be remapped on this machine, once that has been asked
 * @library: NULL without @rules
 * @tally_fd: the file in memory where the library counts the blocks that it treats
 * @tally_path: tells the library how to open that
 * @verification: the result of --verify, for the caller to fill in
 */
struct mw_repair_plan {
	struct mw_report report;
	MW_DECLARE_VEC(struct mw_planned_repair) findings;
	MW_DECLARE_VEC(char *) rules;
	struct mw_tending *tending;
	struct mw_remappings *remappings;
	struct mw_refusal no_remapping;
	char *library;
	int tally_fd;
	char *tally_path;
	struct mw_verification verification;
};

/*
 * Takes over @report, which was read from @path. Logs why, and returns false, if it cannot repair
 * @argv. Uninit @plan either way.
 */
bool mw_repair_plan_init(struct mw_repair_plan *plan, const struct mw_report *report,
			 const char *path, char *const *argv);
void mw_repair_plan_uninit(struct mw_repair_plan *plan);
/* Puts the library and its rules into the environment, for the command that is executed next. */
void mw_repair_plan_apply(const struct mw_repair_plan *plan, bool with_tally);

/* The children of ours that repair a command as it runs. All zeroes is none. */
struct mw_tenders {
	struct mw_errand huge_pages;
	struct mw_errand remap;
};

/* Starts our own part of the repair of the command @pid, if @plan, which may be NULL, has one. End @tenders after the command. */
void mw_repair_plan_tend(const struct mw_repair_plan *plan, pid_t pid, struct mw_tenders *tenders);
void mw_tenders_end(struct mw_tenders *tenders);

/* Fails if the report is about another program or build, or if @argv cannot load the library. */
int mw_repair_check_fit(const struct mw_repair_plan *plan, char *const *argv, struct mw_error *why);

/* Adds what came of each repair to the @report on the repaired run. @plan may be NULL. */
void mw_repair_add_outcomes(const struct mw_repair_plan *plan, struct mw_report *report);

#endif
