// SPDX-License-Identifier: GPL-2.0-only
/* What became of each repaired finding. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "repair/plan.h"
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
			"blocks were left as they were, since the program's seccomp filter may forbid moving them");
	if (count.error)
		return mw_format("blocks were left as they were: %s", strerror(count.error));
	if (count.nr_blocks)
		return NULL;
	return mw_strdup(
		"no block was seen to come from the blamed sites; check that this is the same build, allocator and workload, and that LD_PRELOAD reaches it");
}

/* Ids are not compared, since one can change with the write that happened to be sampled. */
static bool recurs(const struct mw_finding *finding, const struct mw_report *report)
{
	mw_vec_for_each(other, &report->findings.list)
		if (other->kind == finding->kind && mw_findings_same(finding, other, MW_ONE_BUILD))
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
		struct mw_repair_count count = sum_up(&tally, planned->rules);
		const struct mw_finding *finding = planned->finding;
		bool is_back = recurs(finding, report);

		*mw_vec_push(&report->repairs) = (struct mw_repair_outcome){
			.id = finding->id,
			.headline = mw_words_headline(finding),
			.method = finding->repair.method,
			.nr_blocks = count.nr_blocks,
			.problem = problem_of(count),
			.is_known = is_back || would_have_shown(finding, report),
			.gone = !is_back,
		};
	}
	report->verification = plan->verification;
	free(report->tracking_gap);
	report->tracking_gap = mw_strdup("switched off by --fix");
}
