// SPDX-License-Identifier: GPL-2.0-only
/* What became of each repaired finding. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "repair/plan.h"
#include "repair/remap/call.h"
#include "report/text/words.h"
#include "finding/identity.h"
#include "finding/repair_plan.h"

static struct mw_repair_count sum_up(const struct mw_repair_tally *tally, uint64_t rules)
{
	struct mw_repair_count sum = {};

	mw_for_each_bit(rule, rules) {
		sum.nr_blocks += min(tally->of[rule].nr_blocks, MW_REPAIR_MAX_COUNT);
		sum.error = sum.error ?: tally->of[rule].error;
	}
	sum.nr_blocks = min(sum.nr_blocks, MW_REPAIR_MAX_COUNT);
	return sum;
}

/* For the caller to free; NULL if all went well. */
static char *problem_of(struct mw_repair_count count)
{
	if (count.error == ENOTSUP)
		return mw_strdup(
			"the program's allocator cannot safely be asked for aligned blocks");
	if (count.error == MW_REPAIR_SANITIZED)
		return mw_strdup(
			"blocks were left as they were, since the program is built with a sanitizer");
	if (count.error == MW_REPAIR_FILTERED)
		return mw_strdup(
			"blocks were left as they were, since the program's seccomp filter may forbid placing their pages");
	if (count.error == MW_REPAIR_NO_HEADROOM)
		return mw_strdup(
			"blocks were left as they were, since huge pages could take the process near its cgroup's memory limit or the machine's; `memwatchctl fix PID --huge-pages` takes only what is in use");
	if (count.error == MW_REPAIR_HUGE_PAGES_OFF)
		return mw_format("blocks were left in small pages: %s",
				 mw_huge_obstacles[MW_HUGE_OFF_FOR_PROCESS].words);
	if (count.error)
		return mw_format("blocks were left as they were: %s", strerror(count.error));
	if (count.nr_blocks)
		return NULL;
	return mw_strdup(
		"no block was seen to come from the blamed sites; check that this is the same build, allocator and workload, and that LD_PRELOAD reaches it");
}

static char *problem_in_tending(const struct mw_tended *tended)
{
	if (tended->obstacle)
		return mw_format("memory was left in small pages, since %s",
				 mw_huge_obstacles[tended->obstacle].words);
	if (tended->collapsed_bytes)
		return NULL;
	if (!tended->was_seen)
		return mw_format("no process named %s was seen, so nothing was collapsed",
				 tended->process_name ?: "as in the report");
	return mw_format(
		"nothing was collapsed: its %s in huge pages already, or filled none while it was watched",
		tended->only_globals ? "globals were mapped from the program's file or" :
				       "memory was");
}

/* For the caller to free; NULL if all went well. */
static char *problem_in_remapping(const struct mw_remap_tally *tally)
{
	const struct mw_refusal *refusal = &tally->result.refusal;

	if (tally->nr_processes)
		return refusal->obstacle ?
			       mw_format("the repair ended later: %s", refusal->why.text) :
			       NULL;
	if (refusal->obstacle && refusal->obstacle != MW_REMAP_ENDED)
		return mw_format("it was not repaired: %s", refusal->why.text);
	if (tally->was_tried)
		return mw_strdup(
			"its process or the watch ended before the repair was in place and measured");
	return mw_strdup(
		"no process was seen to have that build of the code and two busy threads; check that this is the same build and workload");
}

static void note_remapping(struct mw_repair_outcome *outcome, const struct mw_remapped *remapped)
{
	struct mw_remap_tally tally = mw_remapped_tally(remapped);

	outcome->remapping = mw_remapping_of(&tally.result,
					     tally.nr_processes && !tally.result.refusal.obstacle);
	outcome->nr_processes = tally.nr_processes;
	outcome->after_ns = tally.after_ns;
	outcome->problem = problem_in_remapping(&tally);
	/* The detector has seen the time before the repair too, and cannot tell that from the rest. */
	if (tally.nr_processes && !outcome->gone)
		outcome->is_known = false;
}

static void note_treatment(struct mw_repair_outcome *outcome,
			   const struct mw_planned_repair *planned,
			   const struct mw_repair_tally *tally)
{
	struct mw_repair_count count = sum_up(tally, planned->rules);

	if (planned->obstacle) {
		outcome->problem = mw_format("it was not repaired: %s", planned->obstacle);
	} else if (planned->remapped) {
		note_remapping(outcome, planned->remapped);
	} else if (planned->tended) {
		outcome->collapsed_bytes = planned->tended->collapsed_bytes;
		outcome->extra_bytes = planned->tended->extra_bytes;
		outcome->problem = problem_in_tending(planned->tended);
	} else {
		outcome->nr_blocks = count.nr_blocks;
		outcome->problem = problem_of(count);
	}
}

/* Repaired code has no source lines to tell which finding it belongs to. */
static bool may_be_remapped(const struct mw_finding *finding, const struct mw_finding *other)
{
	mw_vec_for_each(access, &other->accesses)
		if (mw_location_is_in_repair(&access->location))
			return finding->repair.method == MW_REPAIR_REMAP &&
			       mw_text_equal(finding->process_name, other->process_name);
	return false;
}

/* Ids are not compared, since one can change with the write that happened to be sampled. */
static bool recurs(const struct mw_finding *finding, const struct mw_report *report)
{
	mw_vec_for_each(other, &report->findings.list)
		if (other->kind == finding->kind &&
		    (mw_findings_same(finding, other, MW_ONE_BUILD) ||
		     may_be_remapped(finding, other)))
			return true;
	return false;
}

static bool would_have_shown(const struct mw_finding *finding, const struct mw_report *report)
{
	return finding->kind != MW_NR_KINDS &&
	       !mw_doubt_of(report, mw_detector_of(finding->kind)) &&
	       !mw_suspect_like(report, finding);
}

void mw_repair_add_outcomes(const struct mw_repair_plan *plan, struct mw_report *report)
{
	struct mw_repair_tally tally = {};

	if (!plan)
		return;
	if (pread(plan->tally_fd, &tally, sizeof(tally), 0) < 0)
		mw_log("cannot read what was repaired: %s", strerror(errno));
	mw_vec_for_each(planned, &plan->findings) {
		struct mw_repair_outcome *outcome = mw_vec_push(&report->repairs);
		const struct mw_finding *finding = planned->finding;
		bool is_back = recurs(finding, report);

		*outcome = (struct mw_repair_outcome){
			.id = finding->id,
			.headline = mw_words_headline(finding),
			.method = finding->repair.method,
			.is_known = is_back || would_have_shown(finding, report),
			.gone = !is_back,
		};
		note_treatment(outcome, planned, &tally);
	}
	report->verification = plan->verification;
	free(report->tracking_gap);
	report->tracking_gap = mw_strdup("switched off by --fix");
}
