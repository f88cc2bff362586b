/* SPDX-License-Identifier: GPL-2.0-only */
/* PEBS and IBS samples, live or from a file, become accesses. */
#ifndef MW_JUDGE_HARDWARE_H
#define MW_JUDGE_HARDWARE_H

#include "judge/grounds.h"

/*
 * Counts the hardware sample @record, and describes it in @access, whose registers stay as they are.
 * Returns false if it is of no use to any detector.
 */
bool mw_hardware_access(struct mw_grounds *grounds, const struct mw_record *record,
			struct mw_access *access);
/*
 * The flags of sampled loads count the transfers of locked instructions. If a HITM event has seen one
 * as well, which only the code in @process tells, this takes it back from @access and from the counts.
 */
void mw_hardware_count_once(struct mw_grounds *grounds, const struct mw_process *process,
			    const struct mw_sample *sample, struct mw_access *access);

#endif
