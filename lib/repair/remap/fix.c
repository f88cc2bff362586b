// SPDX-License-Identifier: GPL-2.0-only
#include "repair/remap/call.h"
#include "repair/remap/fitness.h"
#include "repair/remap/fix.h"
#include "repair/remap/protocol.h"

#define PATIENCE_NS (2 * NSEC_PER_SEC)
#define TURN_NS (20 * NSEC_PER_MSEC)

_Static_assert(MW_REMAP_MAX_PAGES == MW_MAX_SPLIT_PAGES,
	       "findings must know what the agent can do");

static bool refuse(const struct mw_live_repair *live, const char *action,
		   const struct mw_refusal *refusal)
{
	mw_log("cannot %s process %d: %s", action, live->pid, refusal->why.text);
	return false;
}

static void take_result(struct mw_sharing_repair *repair, const struct mw_remap_result *result,
			bool kept)
{
	repair->has_remapping = true;
	repair->remapping = mw_remapping_of(result, kept);
}

static void choose_findings(struct mw_sharing_repair *repair)
{
	pid_t last_named = 0;

	mw_vec_for_each(finding, &repair->live->before.findings.list) {
		if (!mw_kind_is_sharing(finding->kind))
			continue;
		if (finding->pid == repair->live->pid) {
			*mw_vec_push(&repair->findings) = finding;
		} else if (finding->repair.live && finding->pid != last_named) {
			last_named = finding->pid;
			mw_log("its descendant %d has false sharing, and is left alone; for that, run memwatchctl fix %d --sharing",
			       finding->pid, finding->pid);
		}
	}
}

static bool has_bytes_to_part(const struct mw_finding *finding)
{
	return finding->kind == MW_FALSE_SHARING || finding->repair.live ||
	       (finding->kind == MW_MIXED_SHARING && finding->fix.keeps_true_sharing);
}

static void remap_findings(struct mw_sharing_repair *repair)
{
	struct mw_live_repair *live = repair->live;
	struct mw_remap_request request = { live->pid, .patience_ns = PATIENCE_NS,
					    .turn_ns = TURN_NS,
					    .is_interrupted = mw_live_repair_is_interrupted };
	struct mw_remap_result result = {};
	bool kept = false;

	mw_vec_for_each(each, &repair->findings) {
		const struct mw_finding *finding = *each;

		repair->is_needed |= has_bytes_to_part(finding);
		if (!finding->repair.live)
			continue;
		mw_vec_for_each(instruction, &finding->repair.instructions)
			mw_remap_request_add(&request, instruction->address);
		*mw_vec_push(&request.lines) = finding->line_address;
	}
	if (request.lines.count) {
		mw_live_repair_hold_signals();
		if (live->dry_run)
			mw_remap_dry_run(&request, &result);
		else
			kept = mw_remap(&request, &result);
		take_result(repair, &result, kept);
	}
	live->failed = repair->is_needed && !kept && !live->dry_run;
	mw_vec_free(&request.instructions);
	mw_vec_free(&request.lines);
}

bool mw_sharing_repair_run(struct mw_sharing_repair *repair)
{
	struct mw_live_repair *live = repair->live;
	struct mw_remap_result result = {};
	const char *doubt;

	repair->state = mw_remap_inspect(live->pid, &result);
	if (repair->state == MW_REMAP_UNKNOWN)
		return refuse(live, "repair", &result.refusal);
	if (repair->state == MW_REMAP_WAS_IN_PLACE) {
		take_result(repair, &result, true);
		return true;
	}
	/* A dry run goes on, and gives this as the refusal. */
	if (!live->dry_run && !mw_remap_suits_kernel(&result.refusal))
		return refuse(live, "repair", &result.refusal);
	if (!mw_live_repair_watch(live))
		return false;
	doubt = mw_live_repair_doubt(live, MW_DETECT_SHARING);
	if (doubt) {
		mw_log("cannot tell whether it has false sharing: %s; nothing was changed", doubt);
		return false;
	}
	choose_findings(repair);
	remap_findings(repair);
	return true;
}

bool mw_sharing_repair_undo(struct mw_sharing_repair *repair)
{
	struct mw_live_repair *live = repair->live;
	struct mw_remap_result result = {};

	mw_live_repair_hold_signals();
	repair->state = (live->dry_run ? mw_remap_inspect : mw_remap_undo)(live->pid, &result);
	if (repair->state == MW_REMAP_UNKNOWN)
		return refuse(live, "undo a repair of", &result.refusal);
	if (repair->state != MW_REMAP_NEVER_MADE)
		take_result(repair, &result,
			    live->dry_run && repair->state == MW_REMAP_WAS_IN_PLACE);
	return true;
}

void mw_sharing_repair_uninit(struct mw_sharing_repair *repair)
{
	mw_vec_free(&repair->findings);
	free(repair->remapping.reason);
}
