/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A thread that has ever had an event pays a little at each context switch, until a second after the
 * machine's last such event was closed. So on a server, events are opened in batches with rests between.
 */
#ifndef MW_ENGINE_AFTERMATH_H
#define MW_ENGINE_AFTERMATH_H

#include "budget/budget.h"

/**
 * struct mw_aftermath - that cost, and the rests that keep it within its part of the budget
 * @share: of the target's CPU time, while it lasts
 * @last_at: when an event was last opened on a thread
 * @owed_until: when the cost so far will have been earned
 * @is_resting: until then, only what cannot wait may open an event
 */
struct mw_aftermath {
	double share;
	uint64_t last_at;
	uint64_t owed_until;
	bool is_resting;
};

/* An event has been opened on a thread of a target that keeps @busy_cpus busy. */
void mw_aftermath_add(struct mw_aftermath *aftermath, struct mw_budget *budget, double busy_cpus,
		      uint64_t now);
bool mw_aftermath_rests(struct mw_aftermath *aftermath, uint64_t now);
/* Whether an event now would add to a cost that has yet to be earned. Routine work then waits. */
bool mw_aftermath_is_owed(const struct mw_aftermath *aftermath, const struct mw_budget *budget,
			  uint64_t now);
/* How far apart looks must be, if events are opened for @length_ns after the start of each; 0 for any. */
double mw_aftermath_cycle_ns(const struct mw_aftermath *aftermath, const struct mw_budget *budget,
			     uint64_t length_ns);

#endif
