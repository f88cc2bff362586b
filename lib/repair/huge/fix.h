/* SPDX-License-Identifier: GPL-2.0-only */
/* `fix PID --huge-pages`: watches a process, collapses the memory that it waits for, and watches again. */
#ifndef MW_REPAIR_HUGE_FIX_H
#define MW_REPAIR_HUGE_FIX_H

#include "repair/huge/collapse.h"
#include "repair/live.h"

/**
 * struct mw_huge_change - what was done about one finding
 * @counts: leave out the memory of costlier findings
 * @after: the same finding, as measured afterwards; or NULL
 * @is_gone: the second watch would have shown it, and did not
 */
struct mw_huge_change {
	const struct mw_finding *finding;
	struct mw_collapse_counts counts;
	const struct mw_finding *after;
	bool is_gone;
};

/**
 * struct mw_huge_repair - the caller sets @live
 * @stop: why the work ended early or, in a dry run, would end early or not begin
 * @busy_ns: with @longest_step_ns, as in struct mw_collapser
 */
struct mw_huge_repair {
	struct mw_live_repair *live;
	MW_DECLARE_VEC(struct mw_huge_change) changes;
	enum mw_huge_obstacle stop;
	uint64_t busy_ns;
	uint64_t longest_step_ns;
};

/* Logs why, and returns false, if it cannot begin. Free the changes either way. */
bool mw_huge_repair_run(struct mw_huge_repair *repair);

/* docs/repair.md describes the keys. */
struct json_object *mw_huge_repair_json(const struct mw_huge_repair *repair);
void mw_huge_repair_text(FILE *out, const struct mw_huge_repair *repair);

#endif
