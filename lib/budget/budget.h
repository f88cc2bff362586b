/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The overhead budget: a token bucket, in nanoseconds of CPU time. The target's own CPU time fills
 * it, it starts full, and the later stages of the funnel wait while it is empty.
 */
#ifndef MW_BUDGET_BUDGET_H
#define MW_BUDGET_BUDGET_H

#include "process/model.h"

/* Of the budget, the most that is set aside for what closed events go on costing; see engine/aftermath.h. */
#define MW_AFTERMATH_PART 0.3

/**
 * struct mw_budget - what watching may cost, and what it has cost
 * @share: of the target's CPU time
 * @sample_ns: what one timer sample costs
 * @period_ns: of the slow samples, chosen so that they take a fixed part of @share
 * @is_shared: unrelated processes draw on it, as in a scan, and none may use it up for the others
 * @running_share: of the target's CPU time, what the slow samples and its context switches cost
 * @paid_share: the part of that which comes out of @share
 * @burst_target_ns: the bucket holds what this much of the target's CPU time earns
 * @target_ns: the target's CPU time so far
 * @owed_ns: for upkeep, which is paid out of the next earnings
 * @spent_ns: by all stages, and by the engine itself
 * @noted_ns: what watching has cost beside that
 */
struct mw_budget {
	double share;
	uint64_t sample_ns;
	uint64_t period_ns;
	bool is_shared;
	double running_share;
	double paid_share;
	uint64_t burst_target_ns;
	uint64_t target_ns;
	double balance_ns;
	double owed_ns;
	double spent_ns;
	double noted_ns;
};

void mw_budget_init(struct mw_budget *budget, double share, uint64_t sample_ns, bool is_shared);
/* @switching is the share of the target's CPU time that events on its threads add to its context switches. */
bool mw_budget_affords_switching(const struct mw_budget *budget, double switching);
/* Sets the running cost of such events with a timer of @period_ns. Returns the share of the time that they may be open. */
double mw_budget_pace(struct mw_budget *budget, double switching, uint64_t period_ns,
		      bool may_pause);
/* Comes after mw_budget_pace(). @aftermath is a share of the target's CPU time. */
void mw_budget_set_aside(struct mw_budget *budget, double aftermath);
/* The samples a second that each of @nr_events hardware events may take on a busy CPU. */
unsigned int mw_budget_hardware_rate(const struct mw_budget *budget, unsigned int nr_events);
/* @target_ns is a running total. This pays for the slow samples too. */
void mw_budget_earn(struct mw_budget *budget, uint64_t target_ns);
/* What the full bucket holds. */
double mw_budget_burst(const struct mw_budget *budget);
void mw_budget_spend(struct mw_budget *budget, uint64_t ns);
/* For a cost that belongs in the estimate, but that saving elsewhere could not make up for. */
void mw_budget_note(struct mw_budget *budget, uint64_t ns);
/* For work that cannot wait. It leaves the bucket alone, or a quiet hour would delay the next finding. */
void mw_budget_spend_upkeep(struct mw_budget *budget, uint64_t ns);
bool mw_budget_allows(const struct mw_budget *budget, uint64_t ns);
/*
 * A problem that begins late must not go unseen because earlier ones have emptied the bucket. So its first
 * looks may borrow, and all other work then waits until that is paid back.
 */
bool mw_budget_allows_overdraft(const struct mw_budget *budget);
/* Whether work that began when the bucket held @balance_ns may go on. To break it off would waste its set-up. */
bool mw_budget_allows_finishing(const struct mw_budget *budget, double balance_ns);
/* Routine work waits for this, which keeps the burst for new suspects and spares a clean target. */
bool mw_budget_is_ample(const struct mw_budget *budget);
/* Whether it may be spent on making a verdict more exact. A shared one is kept for the next process. */
bool mw_budget_allows_refining(const struct mw_budget *budget);

/* Gives @process a bucket of its own as well, so that it can spend only what it has earned itself. */
void mw_budget_limit(const struct mw_budget *budget, struct mw_process *process);
/* Fills that bucket for @cpu_ns more of the process's CPU time. @process may be NULL. */
void mw_budget_credit(const struct mw_budget *budget, struct mw_process *process, uint64_t cpu_ns);
/* Spends from the budget, and from the bucket of @process if it has one. @process may be NULL. */
void mw_budget_charge(struct mw_budget *budget, struct mw_process *process, uint64_t ns);
/* False while the bucket of @process is empty. */
bool mw_budget_covers(struct mw_process *process);

#endif
