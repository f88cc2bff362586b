/* SPDX-License-Identifier: GPL-2.0-only */
/* What the callers of mw_remap() share: filling in its request, and its result as reports have it. */
#ifndef MW_REPAIR_REMAP_CALL_H
#define MW_REPAIR_REMAP_CALL_H

#include "repair/remap/remap.h"

/* Findings can have an instruction in common. */
static inline void mw_remap_request_add(struct mw_remap_request *request, uint64_t instruction)
{
	mw_vec_for_each(known, &request->instructions)
		if (*known == instruction)
			return;
	*mw_vec_push(&request->instructions) = instruction;
}

/* The caller frees the reason. */
static inline struct mw_remapping mw_remapping_of(const struct mw_remap_result *result, bool kept)
{
	const struct mw_refusal *refusal = &result->refusal;

	return (struct mw_remapping){
		.kept = kept,
		.refusal = mw_remap_obstacle_names[refusal->obstacle],
		.reason = refusal->obstacle ? mw_strdup(refusal->why.text) : NULL,
		.nr_pages = result->nr_pages,
		.nr_groups = result->nr_groups,
		.nr_instructions = result->nr_instructions,
		.nr_rollbacks = result->nr_rollbacks,
		.gain = result->gain,
	};
}

#endif
