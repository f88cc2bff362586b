// SPDX-License-Identifier: GPL-2.0-only
/* What the engine has to say, and how far it can be trusted. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "engine/gain.h"
#include "engine/state.h"

static char *explain_unreadable(const struct mw_engine *engine)
{
	int err = mw_decoder_error(engine->decoder);

	if (err == -ENOEXEC)
		return mw_strdup("only 64-bit programs can be decoded");
	if (err == -EMFILE)
		return mw_format("%s (EMFILE); raise the limit with ulimit -n", strerror(-err));
	if (err == -EACCES || err == -EPERM)
		return mw_format("%s; use sudo, or get CAP_SYS_PTRACE", strerror(-err));
	return mw_strdup("it was unmapped, or its process ended, before it could be read");
}

static void assess_file(const struct mw_engine *engine, struct mw_summary *summary)
{
	struct mw_status *sharing = &summary->detectors[MW_DETECT_SHARING];
	uint64_t nr_memory = engine->counts.nr_hardware;
	const char *lack = NULL;

	if (!nr_memory)
		lack = "the file has no memory samples";
	else if (!engine->knows_hitm && engine->sampler == MW_SAMPLER_PEBS)
		lack = "the file has stores only, and they never report HITM";

	if (summary->findings.list.count)
		return;
	if (lack) {
		sharing->state = MW_DETECTOR_UNAVAILABLE;
		sharing->reason = mw_format("%s; record with: perf c2c record -- COMMAND", lack);
	} else if (!engine->knows_hitm) {
		sharing->state = MW_DETECTOR_UNAVAILABLE;
		sharing->reason = mw_strdup(
			"no IBS sample reports HITM, which on Zen 3 none can; there, use memwatchctl run or attach");
	} else if (nr_memory < MW_MIN_SAMPLES) {
		sharing->state = MW_DETECTOR_TOO_FEW_SAMPLES;
		sharing->reason =
			mw_format("%" PRIu64 " memory samples of the %d needed; record for longer",
				  nr_memory, MW_MIN_SAMPLES);
	}
}

static void assess_live(const struct mw_engine *engine, struct mw_summary *summary)
{
	struct mw_status *sharing = &summary->detectors[MW_DETECT_SHARING];
	const struct mw_counts *counts = &engine->counts;
	uint64_t nr_unreadable = counts->by_decoding[MW_DECODED_UNREADABLE];
	char *why = explain_unreadable(engine);

	if (summary->findings.list.count) {
		sharing->state = MW_DETECTOR_OK;
	} else if (2 * nr_unreadable > counts->nr_samples) {
		sharing->state = MW_DETECTOR_UNAVAILABLE;
		sharing->reason = mw_format("the target's code cannot be read: %s", why);
	} else if (counts->nr_samples < MW_MIN_SAMPLES) {
		sharing->state = MW_DETECTOR_TOO_FEW_SAMPLES;
		sharing->reason = mw_format(
			"%" PRIu64
			" samples of the %d needed; the target ran too briefly, or was idle or stopped, so watch it for longer and under load",
			counts->nr_samples, MW_MIN_SAMPLES);
	}
	if (sharing->state == MW_DETECTOR_OK && 100 * nr_unreadable > counts->nr_samples)
		mw_summary_warn(summary, "the code of %" PRIu64 " samples cannot be read: %s",
				nr_unreadable, why);
	free(why);
}

void mw_summary_warn(struct mw_summary *summary, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	*mw_vec_push(&summary->warnings) = mw_text_copy(text);
}

static const char *what_would_decide(const struct mw_engine *engine)
{
	if (engine->file)
		return "record for longer, with loads and stores";
	return engine->last_refusal ? "that takes breakpoints" :
				      "watch for longer, or raise --budget";
}

static void warn_of_gaps(const struct mw_engine *engine, struct mw_summary *summary)
{
	const struct mw_module_health *health = &engine->health;

	if (engine->outcome.damaged)
		mw_summary_warn(summary, "%s", engine->outcome.damage.text);
	if (engine->stat.cut)
		mw_summary_warn(summary, "the last row is cut short, and was left out");
	if (engine->stat.nr_uncounted)
		mw_summary_warn(summary,
				"perf could not count the events of %" PRIu64
				" rows, which were left out",
				engine->stat.nr_uncounted);
	if (engine->stat.sockets_summed)
		mw_summary_warn(
			summary,
			"the file does not tell sockets apart, which can hide an imbalance; give perf stat --per-socket");
	if (summary->nr_undecided)
		mw_summary_warn(summary, "%u costly cache %s neither confirmed nor cleared; %s",
				summary->nr_undecided,
				summary->nr_undecided == 1 ? "line or instruction was" :
							     "lines or instructions were",
				what_would_decide(engine));
	engine_warn_of_switches(engine, summary);
	if (engine->nr_unfollowed)
		mw_summary_warn(summary, "%u child processes could not be watched: %s",
				engine->nr_unfollowed, strerror(-engine->follow_error));
	if (engine->counts.nr_lost)
		mw_summary_warn(summary,
				"%" PRIu64 " records were lost because %s could not keep up",
				engine->counts.nr_lost, engine->file ? "perf" : "memwatch");
	if (engine->outcome.nr_late)
		mw_summary_warn(summary,
				"%" PRIu64 " records were too far out of time order to be sorted",
				engine->outcome.nr_late);
	if (health->nr_without_counter)
		mw_summary_warn(
			summary,
			"%u hardware events went without a counter for a time; stop other profilers, or run memwatchctl pause",
			health->nr_without_counter);
	if (health->nr_failed)
		mw_summary_warn(summary, "%u events could not be created on CPUs that came online",
				health->nr_failed);
	if (health->nr_throttles)
		mw_summary_warn(
			summary,
			"the kernel throttled sampling %" PRIu64
			" times; lower --budget, or raise kernel.perf_event_max_sample_rate",
			health->nr_throttles);
}

static void predict_gains(const struct mw_engine *engine, struct mw_findings *sharing)
{
	const struct mw_calibration *calibration = mw_engine_calibration(engine);

	/* No sooner, since it would disturb what is being watched. */
	if (!engine->file && engine->stopped_at && sharing->list.count &&
	    !mw_line_costs_of(calibration))
		mw_line_costs_measure(&engine->topology);

	mw_vec_for_each(finding, &sharing->list) {
		if (engine->file)
			finding->gain.lack = "a perf.data does not tell the share of CPU time";
		else if (mw_line_costs_of(calibration))
			finding->gain = mw_predict_gain(finding, mw_line_costs_of(calibration));
		else
			finding->gain.lack =
				"the cost of contention is not measured; run memwatchctl calibrate on two idle cores";
	}
}

void mw_engine_summarise(struct mw_engine *engine, pid_t pid, struct mw_summary *summary)
{
	const struct mw_budget *budget = &engine->budget;
	struct mw_conflicts conflicts;

	engine_conclude(engine, pid, &conflicts);
	*summary = (struct mw_summary){
		.sampler = engine->sampler,
		.transport = engine->transport,
		.knows_hitm = engine->knows_hitm,
		.pid = engine->pid,
		.name = mw_text_copy(engine->name ?: ""),
		.duration_ns = (engine->stopped_at || engine->transport == MW_TRANSPORT_FILE ?
					engine->stopped_at :
					mw_now()) -
			       engine->started_at,
		.cpu_ns = budget->target_ns,
		.nr_processes = engine->model.nr_processes_seen,
		.nr_threads = engine->model.nr_threads_seen,
		.counts = engine->counts,
		.budget = budget->share,
		.overhead = budget->target_ns ? budget->spent_ns / (double)budget->target_ns : 0,
		.duty = engine->pacing.duty,
		.no_breakpoints =
			engine->last_refusal ? mw_explain_refusal(engine->last_refusal) : NULL,
		.line_size = conflicts.line_size,
		.nr_undecided = conflicts.nr_undecided,
		.nr_evicted = conflicts.nr_evicted + engine->model.nr_refused,
	};
	engine_describe_tracking(engine, summary);
	mw_findings_init(&summary->findings, &conflicts);
	mw_conflicts_uninit(&conflicts);
	predict_gains(engine, &summary->findings);
	if (engine->transport == MW_TRANSPORT_FILE)
		assess_file(engine, summary);
	else
		assess_live(engine, summary);
	engine_summarise_dram(engine, pid, summary);
	mw_findings_rank(&summary->findings);
	warn_of_gaps(engine, summary);
}

void mw_summary_uninit(struct mw_summary *summary)
{
	mw_findings_uninit(&summary->findings);
	mw_vec_for_each(warning, &summary->warnings)
		free(*warning);
	mw_vec_free(&summary->warnings);
	free(summary->name);
	free(summary->no_breakpoints);
	free(summary->tracking_gap);
	mw_findings_uninit(&summary->measurements);
	for (size_t i = 0; i < MW_NR_DETECTORS; i++)
		free(summary->detectors[i].reason);
}
