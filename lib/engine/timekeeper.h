/* SPDX-License-Identifier: GPL-2.0-only */
/* Times a transfer now and then while threads contend, since a host can move its guest's CPUs within seconds. */
#ifndef MW_ENGINE_TIMEKEEPER_H
#define MW_ENGINE_TIMEKEEPER_H

#include "budget/budget.h"
#include "judge/judge.h"
#include "machine/calibration/transfer.h"

/* All zeroes is one that has yet to start. @timing is under way for the process @pid, or NULL. */
struct mw_timekeeper {
	struct mw_timing *timing;
	pid_t pid;
	uint64_t due_at;
};

/* Sends the result of the last timing to @source and pays for it. If it @may_start and one is due, starts the next. */
void mw_timekeeper_step(struct mw_timekeeper *keeper, struct mw_source *source,
			const struct mw_judge *judge, struct mw_budget *budget, bool may_start);
void mw_timekeeper_uninit(struct mw_timekeeper *keeper);

#endif
