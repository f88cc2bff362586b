/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The funnel's later stages. Every thread is sampled slowly; a few are boosted to faster samples, and a
 * few get breakpoints for a short window.
 */
#ifndef MW_ENGINE_FUNNEL_H
#define MW_ENGINE_FUNNEL_H

#include "budget/budget.h"
#include "judge/judge.h"
#include "source/instruments.h"

/**
 * struct mw_funnel - the closer looks that are under way
 * @changed_at: when a thread was last born, or the rings were filling up
 * @sampled_at: when a step last found a sample
 * @sampled_ns: the target's CPU time by its samples
 * @boosted: the processes of the threads that are sampled faster, until @boost_until
 * @boost_wanted_at: since when a boost has been asked for in vain, or 0
 * @window_open: the breakpoints of @window are in place; @window_started once they are switched on
 * @refill_at: when that window's quotas are next filled up, or 0
 * @balance_before: the budget's, when it began
 * @first_hitter: the thread of its first hit; @has_two_hitters once another has had one
 * @unbilled_ns: what its last refill took, which came after that step's bill
 * @payers: those that this step has worked for, by a window or a boost that ends, or a window that begins
 */
struct mw_funnel {
	struct mw_instruments *instruments;
	struct mw_budget *budget;
	struct mw_judge *judge;
	uint64_t started_at;
	uint64_t changed_at;
	uint64_t sampled_at;
	uint64_t sampled_ns;
	pid_t boosted[MW_MAX_BOOSTS];
	unsigned int nr_boosted;
	uint64_t boost_until;
	uint64_t boost_wanted_at;
	struct mw_window window;
	bool window_open;
	bool window_started;
	uint64_t refill_at;
	double balance_before;
	pid_t first_hitter;
	bool has_two_hitters;
	uint64_t unbilled_ns;
	pid_t payers[1 + MW_MAX_BOOSTS + 1];
	unsigned int nr_payers;
};

void mw_funnel_init(struct mw_funnel *funnel, struct mw_instruments *instruments,
		    struct mw_budget *budget, struct mw_judge *judge);

/* Pays for a record, and gives it to the judge. A timer sample's period is the time that it stands for. */
void mw_funnel_take(struct mw_funnel *funnel, const struct mw_record *record);
/* Fills the budget. @clocked_ns is the target's CPU time so far, as far as its clocks have been read. */
void mw_funnel_earn(struct mw_funnel *funnel, uint64_t clocked_ns);
/*
 * Ends the stages whose time is up, reads the records, and begins the stages that the detectors ask for
 * and the budget allows. Returns when the next step is due.
 */
uint64_t mw_funnel_step(struct mw_funnel *funnel);

/* Ends all stages at once. */
void mw_funnel_close(struct mw_funnel *funnel);
void mw_funnel_forgo_breakpoints(struct mw_funnel *funnel);
bool mw_funnel_has_armed(const struct mw_funnel *funnel, pid_t tid);

#endif
