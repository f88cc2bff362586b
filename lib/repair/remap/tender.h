/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The method `remap` under `run --fix`. The tender is a child of ours that waits for the command, or a
 * descendant, to get busy with a finding's code, and then repairs that process as `fix --sharing` would.
 */
#ifndef MW_REPAIR_REMAP_TENDER_H
#define MW_REPAIR_REMAP_TENDER_H

#include "base/errand.h"
#include "finding/finding.h"
#include "repair/remap/remap.h"

/**
 * struct mw_remap_tally - what has come of one finding so far
 * @nr_processes: that have kept the repair
 * @after_ns: from the command's start until the first of them did
 * @result: for the last of them, with a refusal if its repair has ended since; or else of the last attempt
 */
struct mw_remap_tally {
	bool was_tried;
	unsigned int nr_processes;
	uint64_t after_ns;
	struct mw_remap_result result;
};

/* Both are shared with the child. */
struct mw_remappings;
struct mw_remapped;

struct mw_remappings *mw_remappings_new(void);
/* Takes NULL too. */
void mw_remappings_free(struct mw_remappings *remappings);
/* Gives the entry for @finding, or NULL if there is no room. */
const struct mw_remapped *mw_remappings_add(struct mw_remappings *remappings,
					    const struct mw_finding *finding);
/* It may be asked while the tender works. */
struct mw_remap_tally mw_remapped_tally(const struct mw_remapped *remapped);

/* Forgets earlier results, and tends process @pid and its descendants until @errand is ended. */
void mw_remap_tender_start(struct mw_errand *errand, struct mw_remappings *remappings, pid_t pid);

#endif
