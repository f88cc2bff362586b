// SPDX-License-Identifier: GPL-2.0-only
/* The fields of a report, each named once for reading and for writing. See base/codec.h. */
#include <errno.h>

#include "finding/account.h"
#include "report/json/json.h"

static bool is_live(const struct mw_report *report)
{
	return report->transport != MW_TRANSPORT_FILE;
}

static void code_sampler(struct mw_codec codec, enum mw_sampler *sampler)
{
	const char *names[MW_NR_SAMPLERS] = {};

	for (enum mw_sampler known = MW_SAMPLER_AUTO + 1; known < MW_NR_SAMPLERS; known++)
		names[known] = mw_sampler_name(known);
	mw_codec_choice(codec, "sampler", sampler, names);
}

static void code_target(struct mw_codec codec, struct mw_report *report)
{
	mw_codec_count_if(codec, "pid", &report->pid, report->pid);
	mw_codec_text(codec, "name", &report->name);
	mw_codec_count(codec, "processes", &report->nr_processes);
	mw_codec_count(codec, "threads", &report->nr_threads);
	mw_codec_seconds(codec, "seconds", &report->duration_ns);
	mw_codec_seconds_if(codec, "cpu_seconds", &report->cpu_ns, is_live(report));
}

const char *const mw_level_names[MW_NR_LEVELS] = {
	[MW_LEVEL_UNKNOWN] = "unknown",
	[MW_LEVEL_L1] = "l1",
	[MW_LEVEL_FILL_BUFFER] = "lfb",
	[MW_LEVEL_L2] = "l2",
	[MW_LEVEL_L3] = "l3",
	[MW_LEVEL_LOCAL_CACHE] = "local_cache",
	[MW_LEVEL_REMOTE_CACHE] = "remote_cache",
	[MW_LEVEL_LOCAL_DRAM] = "local_dram",
	[MW_LEVEL_REMOTE_DRAM] = "remote_dram",
	[MW_LEVEL_PMEM] = "pmem",
	[MW_LEVEL_CXL] = "cxl",
	[MW_LEVEL_UNCACHED] = "uncached",
};

static void code_levels(struct mw_codec codec, struct mw_counts *counts)
{
	for (unsigned int level = 0; level < MW_NR_LEVELS; level++)
		mw_codec_count(codec, mw_level_names[level], &counts->loads_by_level[level]);
}

static void code_dropped(struct mw_codec codec, uint64_t by_decoding[MW_NR_DECODINGS])
{
	/* JSON does not tell these two apart. */
	by_decoding[MW_DECODED_UNRECOVERABLE] += by_decoding[MW_DECODED_THREAD_LOCAL];
	mw_codec_count(codec, "unrecoverable", &by_decoding[MW_DECODED_UNRECOVERABLE]);
	mw_codec_count(codec, "ambiguous", &by_decoding[MW_DECODED_AMBIGUOUS]);
	mw_codec_count(codec, "unreadable", &by_decoding[MW_DECODED_UNREADABLE]);
}

static void code_samples(struct mw_codec codec, struct mw_report *report)
{
	struct mw_counts *counts = &report->counts;
	bool is_spe = report->sampler == MW_SAMPLER_SPE;

	mw_codec_count(codec, "total", &counts->nr_samples);
	mw_codec_count(codec, "memory", &(uint64_t){ counts->nr_loads + counts->nr_stores });
	mw_codec_count(codec, "loads", &counts->nr_loads);
	mw_codec_count(codec, "stores", &counts->nr_stores);
	report->knows_hitm = mw_codec_count_if(codec, "hitm", &counts->nr_hitm, report->knows_hitm);
	mw_codec_count(codec, "lost", &counts->nr_lost);
	counts->nr_hardware = mw_codec_count_if(codec, "locked_loads", &counts->nr_locked,
						counts->nr_hardware && !is_spe) ||
			      is_spe;
	code_levels(mw_codec_object_if(codec, "load_levels", counts->nr_hardware), counts);
	mw_codec_count(codec, "needed_probe", &counts->by_decoding[MW_DECODED_NEEDS_PROBE]);
	code_dropped(mw_codec_object(codec, "dropped"), counts->by_decoding);
}

void mw_code_account(struct mw_codec codec, struct mw_account *account)
{
	struct mw_shares shares = mw_account_shares(account);

	for (enum mw_share share = 0; share < MW_NR_SHARES; share++)
		mw_codec_number(codec, mw_share_names[share], &shares.of[share]);
	if (mw_codec_reads(codec))
		mw_account_set_shares(account, shares);
	mw_codec_number(codec, "in_kernel", &account->in_kernel);
	mw_codec_number(codec, "parallelism", &account->parallelism);
}

static void code_kernel_time(struct mw_codec codec, struct mw_kernel_time *kernel)
{
	mw_codec_text(codec, "not_examined", &kernel->lack);
	mw_codec_for_each(in, entry, codec, "entries", &kernel->entries) {
		mw_codec_text(in, "entry", &entry->name);
		mw_codec_number_if(in, "share", &entry->share, true);
		mw_codec_count(in, "pid", &entry->pid);
		mw_code_location(mw_codec_object(in, "origin"), &entry->origin);
	}
	mw_codec_for_each(in, function, codec, "functions", &kernel->functions) {
		mw_codec_text(in, "function", &function->name);
		mw_codec_number_if(in, "share", &function->share, true);
	}
}

static void code_watching(struct mw_codec codec, struct mw_report *report)
{
	static const char *const sources[] = {
		[MW_TRACKING_LIBRARY] = "library",
		[MW_TRACKING_PROBES] = "probes",
	};
	struct mw_codec breakpoints = mw_codec_object_if(codec, "breakpoints", is_live(report));
	struct mw_codec overhead = mw_codec_object_if(codec, "overhead", is_live(report));
	struct mw_codec allocations = mw_codec_object(codec, "allocations");
	struct mw_codec account = mw_codec_object(codec, "account");

	mw_codec_count(breakpoints, "windows", &report->counts.nr_windows);
	mw_codec_count(breakpoints, "hits", &report->counts.nr_hits);
	mw_codec_text(breakpoints, "refused", &report->no_breakpoints);
	mw_codec_number(overhead, "budget", &report->budget);
	mw_codec_number_if(overhead, "estimate", &report->overhead, report->cpu_ns);
	mw_codec_number_if(overhead, "duty", &report->duty, report->duty > 0);
	mw_codec_choice(allocations, "source", &report->tracking, sources);
	mw_codec_text(allocations, "gap", &report->tracking_gap);
	mw_code_account(account, &report->account);
	report->lacks_account = !account.json;
	code_kernel_time(mw_codec_object_if(codec, "kernel", is_live(report)), &report->kernel);
}

/* Neither a detector that the file lacks nor a state that this version lacks may pass for `ok`. */
static void code_status(struct mw_codec codec, struct mw_status *status)
{
	if (mw_codec_reads(codec))
		status->state = MW_DETECTOR_UNAVAILABLE;
	if (!mw_codec_choice(codec, "state", &status->state, mw_detector_state_names))
		status->state = MW_DETECTOR_INCONCLUSIVE;
	if (mw_codec_reads(codec) || status->reason)
		mw_codec_text(codec, "reason", &status->reason);
}

static void code_detectors(struct mw_codec codec, struct mw_report *report)
{
	struct mw_codec of[MW_NR_DETECTORS], baseline;

	for (enum mw_detector detector = 0; detector < MW_NR_DETECTORS; detector++) {
		of[detector] = mw_codec_object(codec, mw_detector_name(detector));
		code_status(of[detector], &report->detectors[detector]);
	}
	mw_codec_count(of[MW_DETECT_SHARING], "line_size", &report->line_size);
	mw_codec_count(of[MW_DETECT_SHARING], "undecided", &report->nr_undecided);
	mw_codec_count(of[MW_DETECT_SHARING], "evicted", &report->nr_evicted);
	baseline = mw_codec_object(of[MW_DETECT_CONTENTION], "baseline_cycles");
	for (size_t i = 0; i < MW_NR_LOCALITIES; i++)
		mw_codec_number_if(baseline, mw_locality_names[i], &report->baseline[i],
				   report->baseline[i] > 0);
}

static void code_findings(struct mw_codec codec, struct mw_findings *findings)
{
	bool had_failed = mw_codec_failed(codec);
	struct mw_error cause;

	mw_codec_for_each(in, finding, codec, "findings", &findings->list)
		mw_code_finding(in, finding);
	if (had_failed || !mw_codec_failed(codec))
		return;
	cause = *codec.why;
	mw_fail(codec.why, -EINVAL, "its finding %zu is damaged: %s", findings->list.count,
		cause.text);
}

static void code_socket(struct mw_codec codec, struct mw_socket_figures *socket, bool *summed)
{
	*summed = !mw_codec_count_if(codec, "socket", &socket->socket, !*summed);
	mw_codec_seconds(codec, "seconds", &socket->measured_ns);
	mw_codec_seconds(codec, "loaded_seconds", &socket->loaded_ns);
	mw_code_dram_load(codec, &socket->metrics);
	mw_codec_for_each(in, channel, codec, "channels", &socket->channels) {
		mw_codec_text(in, "name", &channel->name);
		mw_code_dram_load(in, &channel->metrics);
	}
	mw_codec_for_each(in, moment, codec, "timeline", &socket->timeline) {
		mw_codec_seconds(in, "time", &moment->ns);
		mw_code_dram_load(in, &moment->metrics);
	}
}

void mw_code_gate(struct mw_codec codec, struct mw_gate *gate)
{
	struct mw_codec in = mw_codec_object_if(codec, "gate", gate->result);
	struct mw_codec unchecked = mw_codec_object(in, "unchecked");

	for (enum mw_detector detector = 0; detector < MW_NR_DETECTORS; detector++)
		if (mw_codec_reads(codec) || gate->unchecked[detector])
			mw_codec_borrowed(unchecked, mw_detector_name(detector),
					  &gate->unchecked[detector]);
	mw_codec_choice(in, "result", &gate->result, mw_gate_result_names);
}

static void code_speedup(struct mw_codec codec, struct mw_verification *timing)
{
	static const char *const verdicts[] = {
		[MW_NO_DIFFERENCE] = "no_difference",
		[MW_FASTER] = "faster",
		[MW_SLOWER] = "slower",
	};

	mw_codec_choice(codec, "verdict", &timing->verdict, verdicts);
	mw_codec_count(codec, "pairs", &timing->nr_pairs);
	mw_codec_number(codec, "speedup", &timing->speedup);
	mw_codec_number(codec, "speedup_low", &timing->speedup_low);
	mw_codec_number(codec, "speedup_high", &timing->speedup_high);
}

static void code_verification(struct mw_codec codec, struct mw_verification *timing)
{
	code_speedup(codec, timing);
	mw_codec_number(codec, "seconds_without", &timing->seconds_without);
	mw_codec_number(codec, "seconds_with", &timing->seconds_with);
	mw_codec_signed(codec, "extra_bytes", &timing->extra_bytes);
	if (codec.json)
		timing->output_is_steady = mw_codec_flag_if(
			codec, "same_output", &timing->same_output, timing->output_is_steady);
}

void mw_code_remapping(struct mw_codec codec, struct mw_remapping *remapping)
{
	bool is_made = remapping->nr_pages;

	mw_codec_flag(codec, "kept", &remapping->kept);
	mw_codec_borrowed(codec, "refusal", &remapping->refusal);
	mw_codec_text(codec, "reason", &remapping->reason);
	mw_codec_count_if(codec, "pages", &remapping->nr_pages, is_made);
	mw_codec_count_if(codec, "groups", &remapping->nr_groups, is_made);
	mw_codec_count_if(codec, "instructions", &remapping->nr_instructions, is_made);
	mw_codec_count_if(codec, "rollbacks", &remapping->nr_rollbacks,
			  is_made || remapping->kept || remapping->nr_rollbacks);
	code_speedup(mw_codec_object_if(codec, "gain", remapping->gain.nr_pairs), &remapping->gain);
}

static void code_remapped(struct mw_codec codec, struct mw_repair_outcome *repair)
{
	mw_code_remapping(codec, &repair->remapping);
	mw_codec_count(codec, "processes", &repair->nr_processes);
	mw_codec_seconds_if(codec, "after_seconds", &repair->after_ns, repair->nr_processes);
}

static void code_repairs(struct mw_codec codec, struct mw_report *report)
{
	mw_codec_for_each(in, repair, codec, "repairs", &report->repairs) {
		mw_codec_id(in, "id", &repair->id);
		mw_codec_text(in, "headline", &repair->headline);
		mw_codec_choice(in, "method", &repair->method, mw_repair_method_names);
		mw_codec_count(in, "blocks", &repair->nr_blocks);
		mw_codec_count(in, "collapsed_bytes", &repair->collapsed_bytes);
		mw_codec_count_if(in, "extra_bytes", &repair->extra_bytes, repair->collapsed_bytes);
		code_remapped(mw_codec_object_if(in, "remap", repair->method == MW_REPAIR_REMAP),
			      repair);
		mw_codec_text(in, "problem", &repair->problem);
		repair->is_known = mw_codec_flag_if(in, "gone", &repair->gone, repair->is_known);
	}
	code_verification(mw_codec_object_if(codec, "verification", report->verification.nr_pairs),
			  &report->verification);
}

static void code_report(struct mw_codec codec, struct mw_report *report)
{
	mw_codec_count(codec, "schema", &(unsigned int){ MW_JSON_SCHEMA });
	code_sampler(codec, &report->sampler);
	mw_codec_choice(codec, "transport", &report->transport, mw_transport_names);
	code_target(mw_codec_object(codec, "target"), report);
	code_samples(mw_codec_object(codec, "samples"), report);
	code_watching(codec, report);
	code_detectors(mw_codec_object(codec, "detectors"), report);
	mw_codec_for_each_value(list, warning, codec, "warnings", &report->warnings) {
		mw_codec_text(list, NULL, warning);
		/* A null in a file's list is left out. */
		report->warnings.count -= !*warning;
	}
	code_findings(codec, &report->findings);
	mw_vec_for_each(finding, &report->findings.list)
		finding->hitm_is_peer_snoop = report->sampler == MW_SAMPLER_SPE;
	mw_codec_for_each(in, suspect, codec, "suspects", &report->suspects.list) {
		suspect->knows_hitm = report->knows_hitm;
		mw_code_suspect(in, suspect);
	}
	mw_codec_for_each(in, measurement, codec, "measurements", &report->measurements.list)
		mw_code_measurement(in, measurement);
	mw_codec_for_each_if(in, socket, codec, "controllers", &report->controllers,
			     report->controllers.count)
		code_socket(in, socket, &report->sockets_summed);
	mw_code_gate(codec, &report->gate);
	if (mw_codec_reads(codec) || report->repairs.count)
		code_repairs(codec, report);
}

/* It takes a copy, since the functions above store what they have coded even when they write. */
static struct json_object *write_fields(struct mw_report report)
{
	struct json_object *json = mw_json_new();

	code_report(mw_codec_writer(json), &report);
	return json;
}

struct json_object *mw_report_to_json(const struct mw_report *report)
{
	struct json_object *json = write_fields(*report);
	struct mw_report as_read;
	struct mw_error why;

	if (report->saved && !mw_report_from_json(&as_read, report->saved, &why)) {
		json = mw_json_apply_changes(report->saved, write_fields(as_read), json);
		mw_report_uninit(&as_read);
	}
	return json;
}

int mw_report_from_json(struct mw_report *report, struct json_object *json, struct mw_error *why)
{
	const struct mw_json_format format = { "a memwatch report", "schema", MW_JSON_SCHEMA,
					       MW_REPORT_REMEDY };
	struct mw_error cause;
	struct mw_codec codec = mw_codec_reader(json, &cause);

	*report = (struct mw_report){};
	if (!mw_codec_format(mw_codec_reader(json, why), &format))
		return -EINVAL;
	if (!mw_json_member(json, "findings", json_type_array))
		mw_codec_fail(codec, "it has no list of `findings`");
	report->saved = json_object_get(json);
	code_report(codec, report);
	if (!mw_codec_failed(codec))
		return 0;
	mw_report_uninit(report);
	return mw_fail(why, -EINVAL, "%s; mend it, or " MW_REPORT_REMEDY, cause.text);
}

void mw_report_copy(struct mw_report *copy, const struct mw_report *report)
{
	struct json_object *json = mw_report_to_json(report);
	struct mw_error why;

	if (mw_report_from_json(copy, json, &why))
		mw_log("the report was lost through a bug in memwatch: %s", why.text);
	json_object_put(json);
}
