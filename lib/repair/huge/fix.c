// SPDX-License-Identifier: GPL-2.0-only
#include "explain/repair/repair.h"
#include "finding/identity.h"
#include "repair/huge/fix.h"

static bool allows(const struct mw_live_repair *live, enum mw_huge_obstacle obstacle)
{
	if (obstacle)
		mw_log("cannot give process %d huge pages: %s", live->pid,
		       mw_huge_obstacles[obstacle].words);
	return !obstacle;
}

static void collapse_finding(struct mw_huge_repair *repair, struct mw_collapser *collapser,
			     struct mw_huge_change *change)
{
	const struct mw_finding *finding = change->finding;

	mw_vec_for_each(known, &collapser->mappings.list) {
		struct mw_huge_mapping mapping = *known;

		if (!mapping.obstacle && mw_huge_pages_may_harm(&finding->dram.walk))
			mapping.obstacle = MW_HUGE_CONFLICTING_STRIDE;
		mw_collapse(collapser, &mapping, mw_huge_blamed_part(known, finding),
			    &change->counts);
	}
	repair->live->failed |= !collapser->dry_run && !change->counts.collapsed &&
				mw_collapse_main_obstacle(&change->counts);
}

static void collapse_findings(struct mw_huge_repair *repair, struct mw_collapser *collapser)
{
	pid_t last_named = 0;

	mw_vec_for_each(finding, &repair->live->before.findings.list) {
		if (finding->kind != MW_MEMORY_BOUND)
			continue;
		if (finding->pid == collapser->pid) {
			mw_vec_push(&repair->changes)->finding = finding;
		} else if (finding->pid != last_named) {
			last_named = finding->pid;
			mw_log("its descendant %d waits for memory, and is left alone; for that, run memwatchctl fix %d --huge-pages",
			       finding->pid, finding->pid);
		}
	}
	/* Where findings overlap the first one decides, so those that huge pages may harm go first. */
	mw_vec_for_each(change, &repair->changes)
		if (mw_huge_pages_may_harm(&change->finding->dram.walk))
			collapse_finding(repair, collapser, change);
	mw_vec_for_each(change, &repair->changes)
		if (!mw_huge_pages_may_harm(&change->finding->dram.walk))
			collapse_finding(repair, collapser, change);
	repair->stop = repair->stop ?: collapser->stop;
	repair->busy_ns = collapser->busy_ns;
	repair->longest_step_ns = collapser->longest_step_ns;
}

static bool collapse_blamed(struct mw_huge_repair *repair)
{
	const struct mw_live_repair *live = repair->live;
	struct mw_collapser collapser = { live->pid, live->dry_run, mw_live_repair_is_interrupted,
					  .takes_turns = true };
	enum mw_huge_obstacle obstacle = mw_collapser_open(&collapser);

	/* Asked after the opening, so that what was opened is not a later process with the same pid. */
	if (!mw_live_repair_has_target(live))
		obstacle = MW_HUGE_ENDED;
	if (!obstacle) {
		mw_live_repair_hold_signals();
		collapse_findings(repair, &collapser);
	}
	mw_collapser_close(&collapser);
	return allows(live, obstacle);
}

static const struct mw_finding *find_again(const struct mw_finding *finding,
					   const struct mw_report *report)
{
	mw_vec_for_each(other, &report->findings.list)
		if (other->pid == finding->pid && other->kind == finding->kind &&
		    mw_findings_same(finding, other, MW_ONE_RUN))
			return other;
	return NULL;
}

static void measure_again(struct mw_huge_repair *repair)
{
	struct mw_live_repair *live = repair->live;
	bool has_collapsed = false;

	mw_vec_for_each(change, &repair->changes)
		has_collapsed |= change->counts.collapsed != 0;
	if (!has_collapsed || !mw_live_repair_watch_again(live))
		return;
	mw_vec_for_each(change, &repair->changes) {
		change->after = find_again(change->finding, &live->after);
		change->is_gone =
			!change->after && !mw_doubt_of(&live->after, MW_DETECT_MEMORY_BOUND) &&
			mw_live_repair_has_target(live) && !mw_live_repair_is_interrupted();
	}
}

bool mw_huge_repair_run(struct mw_huge_repair *repair)
{
	struct mw_live_repair *live = repair->live;
	const char *doubt;

	/* A dry run needs neither a new kernel nor the right, but says if the repair would lack them. */
	repair->stop = mw_huge_obstacle_to_collapsing();
	if (!allows(live, mw_huge_obstacle_in_settings(live->pid)) ||
	    (!live->dry_run && !allows(live, repair->stop)) || !mw_live_repair_watch(live))
		return false;
	doubt = mw_live_repair_doubt(live, MW_DETECT_MEMORY_BOUND);
	if (doubt) {
		mw_log("cannot tell which memory it waits for: %s; nothing was changed", doubt);
		return false;
	}
	if (!collapse_blamed(repair))
		return false;
	if (live->dry_run)
		return true;
	live->failed |= repair->stop == MW_HUGE_INTERRUPTED || repair->stop == MW_HUGE_ENDED;
	measure_again(repair);
	return true;
}
