// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "explain/kernel/time.h"
#include "explain/sharing/finding.h"
#include "judge/account.h"
#include "judge/report.h"
#include "judge/status.h"
#include "symbols/reader/reader.h"
#include "symbols/symboliser.h"

/* The headline gives the sharing detector's reason, so a warning with the same words is left out. */
static void drop_repeated_warning(struct mw_report *report)
{
	size_t count = 0;

	mw_vec_for_each(warning, &report->warnings) {
		if (mw_text_equal(*warning, report->detectors[MW_DETECT_SHARING].reason))
			free(*warning);
		else
			report->warnings.items[count++] = *warning;
	}
	report->warnings.count = count;
}

/* Two detectors may explain the same wait. A process's findings must still fit into its time. */
static void fit_costs(struct mw_findings *findings)
{
	mw_vec_for_each(finding, &findings->list) {
		double sum = 0;

		mw_vec_for_each(other, &findings->list)
			sum += other->pid == finding->pid ? other->time_share : 0;
		mw_vec_for_each(other, &findings->list)
			if (finding->pid && other->pid == finding->pid && sum > 1)
				mw_finding_scale_cost(other, 1 / sum);
	}
}

static struct mw_account settle(const struct mw_report *report, const struct mw_grounds *grounds,
				const struct mw_panel *panel, const struct mw_health *health,
				pid_t pid)
{
	const struct mw_process *process =
		pid ? mw_model_process(&grounds->source->model, pid) : NULL;
	struct mw_claims claims = mw_panel_claims(panel, process);

	mw_vec_for_each(finding, &report->findings.list) {
		double ns = finding->time_share * (double)finding->whole_ns;

		claims.found_ns += ns;
		/* A wait for DRAM has been cleared of sharing, but is not harmless. */
		claims.cleared_ns -= mw_kind_is_sharing(finding->kind) ? 0 : ns;
	}
	return mw_account_of(grounds, health, process, &claims);
}

static void warn_of_repairs(struct mw_report *report, const struct mw_model *model)
{
	const struct mw_process *process;

	mw_table_for_each(process, &model->processes)
		if (process->has_repair_thread && process->study != MW_STUDY_NOTHING)
			mw_report_warn(
				report,
				"memwatch has remapped bytes in process %d, so sharing that its source has may not show; `memwatchctl fix %d --undo` ends that",
				process->pid, process->pid);
}

static void warn(struct mw_report *report, const struct mw_grounds *grounds,
		 const struct mw_health *health)
{
	const struct mw_sample_totals *totals = &grounds->books.totals;
	char *why = mw_explain_unreadable(grounds);

	if (mw_readers_failure())
		mw_report_warn(report,
			       "a process that reads debug info %s, so names may be missing",
			       mw_readers_failure());
	if (report->detectors[MW_DETECT_SHARING].state != MW_DETECTOR_UNAVAILABLE &&
	    100 * totals->nr_unreadable > totals->nr_samples)
		mw_report_warn(report, "the code of %" PRIu64 " samples cannot be read: %s",
			       totals->nr_unreadable, why);
	free(why);
	warn_of_repairs(report, &grounds->source->model);
	mw_vec_for_each(warning, &health->warnings)
		mw_report_warn(report, "%s", *warning);
	drop_repeated_warning(report);
}

void mw_report_make(struct mw_report *report, const struct mw_grounds *grounds,
		    const struct mw_panel *panel, pid_t pid)
{
	const struct mw_model *model = &grounds->source->model;
	struct mw_health health = mw_ask_health(grounds);
	struct mw_conclusion conclusion = { pid, &health, report };

	*report = (struct mw_report){
		.sampler = health.sampler,
		.transport = health.transport,
		.knows_hitm = health.knows_hitm,
		.pid = health.pid,
		.name = mw_text_copy(health.name ?: ""),
		.duration_ns = health.duration_ns,
		.cpu_ns = health.cpu_ns,
		.nr_processes = model->nr_processes_seen,
		.nr_threads = model->nr_threads_seen,
		.counts = grounds->counts,
		.budget = health.budget,
		.overhead = health.overhead,
		.duty = health.duty,
		.no_breakpoints = grounds->refusal ? mw_explain_refusal(grounds->refusal) : NULL,
		.tracking = health.tracking,
		.tracking_gap = mw_text_copy(health.tracking_gap),
		.nr_evicted = model->nr_refused,
		.sockets_summed = health.sockets_summed,
	};
	/* A process's own clock misses its last moments. If it is the whole target, the account knows better. */
	if (!pid && model->nr_processes_seen == 1 && !health.unwatched_ns)
		conclusion.whole_ns = mw_since(health.all_cpu_ns, health.paused_cpu_ns);
	conclusion.kernel = mw_kernel_names_new(grounds->setup.kernel_id, &health.kernel_layout,
						&grounds->kernel_time);
	mw_panel_for_each(seat, panel)
		seat->ops->conclude(seat->state, &conclusion);
	mw_findings_set_whole(&report->findings, conclusion.whole_ns);
	mw_findings_set_whole(&report->suspects, conclusion.whole_ns);
	fit_costs(&report->findings);
	report->account = settle(report, grounds, panel, &health, pid);
	report->kernel.lack = mw_text_copy(health.no_kernel);
	if (!pid && !mw_symbols_are_brief)
		mw_explain_kernel_time(&report->kernel, &grounds->kernel_time,
				       max(health.all_cpu_ns, grounds->books.round_ns),
				       conclusion.kernel);
	mw_kernel_names_free(conclusion.kernel);
	mw_vec_for_each(finding, &report->findings.list)
		conclusion.assessments[mw_detector_of(finding->kind)].has_judged = true;
	for (enum mw_detector detector = 0; detector < MW_NR_DETECTORS; detector++)
		report->detectors[detector] = mw_status_decide(
			grounds, panel, &health, NULL, detector, conclusion.assessments[detector]);
	warn(report, grounds, &health);
	mw_report_complete(report);
	mw_health_uninit(&health);
}
