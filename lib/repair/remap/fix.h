/* SPDX-License-Identifier: GPL-2.0-only */
/* `fix PID --sharing` watches a process and parts its falsely shared bytes. `fix PID --undo` ends that. */
#ifndef MW_REPAIR_REMAP_FIX_H
#define MW_REPAIR_REMAP_FIX_H

#include "repair/live.h"
#include "repair/remap/remap.h"

/**
 * struct mw_sharing_repair - the caller sets @live
 * @state: in which the process was found
 * @findings: all of its sharing, whether or not that can be repaired
 * @is_needed: some of that is between different bytes
 * @has_remapping: one was tried or found
 */
struct mw_sharing_repair {
	struct mw_live_repair *live;
	enum mw_remap_state state;
	MW_DECLARE_VEC(const struct mw_finding *) findings;
	bool is_needed;
	bool has_remapping;
	struct mw_remapping remapping;
};

/* These log why, and return false, if they cannot begin. Uninit @repair either way. */
bool mw_sharing_repair_run(struct mw_sharing_repair *repair);
bool mw_sharing_repair_undo(struct mw_sharing_repair *repair);
void mw_sharing_repair_uninit(struct mw_sharing_repair *repair);

/* docs/repair.md describes the keys. */
struct json_object *mw_sharing_repair_json(const struct mw_sharing_repair *repair);
struct json_object *mw_sharing_undo_json(const struct mw_sharing_repair *repair);
void mw_sharing_repair_text(FILE *out, const struct mw_sharing_repair *repair);
void mw_sharing_undo_text(FILE *out, const struct mw_sharing_repair *repair);

#endif
