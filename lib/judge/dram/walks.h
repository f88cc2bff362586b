/* SPDX-License-Identifier: GPL-2.0-only */
/* Gives the DRAM detectors what they need of the code and the registers to tell access patterns. */
#ifndef MW_JUDGE_DRAM_WALKS_H
#define MW_JUDGE_DRAM_WALKS_H

#include "detect/dram/bursts.h"
#include "judge/grounds.h"

/* Takes a sample that @traffic has just been given. */
void mw_walks_take_sample(struct mw_grounds *grounds, struct mw_traffic *traffic,
			  const struct mw_process *process, const struct mw_access *access);
/* Takes an execute breakpoint's hit. Returns whether it may also count as a sighting of the instruction. */
bool mw_walks_take_hit(struct mw_grounds *grounds, const struct mw_traffic *traffic,
		       struct mw_bursts *bursts, const struct mw_process *process,
		       const struct mw_access *access);

#endif
