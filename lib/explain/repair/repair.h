/* SPDX-License-Identifier: GPL-2.0-only */
/* Decides whether a finding can be repaired without changing the program. See docs/repair.md. */
#ifndef MW_EXPLAIN_REPAIR_REPAIR_H
#define MW_EXPLAIN_REPAIR_REPAIR_H

#include "detect/accessor.h"
#include "finding/finding.h"

/* Adds the allocation site of the block that @accessor uses, if that is known and new. */
void mw_repair_note(struct mw_repair *repair, const struct mw_accessor *accessor);
/* Likewise its instruction. */
void mw_repair_note_instruction(struct mw_repair *repair, const struct mw_accessor *accessor);
/* These move the sites or the instructions that @into lacks, and leave @from without any. */
void mw_repair_merge(struct mw_repair *into, struct mw_repair *from);
void mw_repair_merge_instructions(struct mw_repair *into, struct mw_repair *from);
/* For sharing that has bytes to part. NULL if only the process itself can tell. */
const char *mw_repair_obstacle_to_remapping(const struct mw_finding *finding);
/* These choose the method, or say why there is none. @finding must have its advice already. */
void mw_repair_choose_for_sharing(struct mw_finding *finding);
void mw_repair_choose_for_dram(struct mw_finding *finding);
/* Whether code that goes through memory in this way may get slower with huge pages. */
bool mw_huge_pages_may_harm(const struct mw_walk *walk);

#endif
