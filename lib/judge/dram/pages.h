/* SPDX-License-Identifier: GPL-2.0-only */
/* Learns the page sizes of what threads stall on, and adds to each verdict what huge pages would gain. */
#ifndef MW_JUDGE_DRAM_PAGES_H
#define MW_JUDGE_DRAM_PAGES_H

#include "detect/dram/dram.h"
#include "judge/grounds.h"

/* For each access that may have gone to DRAM. The source decides how many of them it can afford. */
void mw_pages_look(struct mw_grounds *grounds, struct mw_process *process,
		   const struct mw_access *access);
/* Fills in the pages of the memory-bound verdicts, which must have their walks. */
void mw_pages_judge(const struct mw_grounds *grounds, struct mw_verdicts *verdicts);

#endif
