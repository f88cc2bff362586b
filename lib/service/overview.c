// SPDX-License-Identifier: GPL-2.0-only
#include "report/json/json.h"
#include "service/overview.h"

void mw_code_watching(struct mw_codec codec, struct mw_watching *watching)
{
	mw_codec_borrowed(codec, "watched_by", &watching->watched_by);
	mw_codec_borrowed(codec, "sampler", &watching->sampler);
	mw_codec_borrowed(codec, "transport", &watching->transport);
	mw_codec_count_if(codec, "samples", &watching->nr_samples, watching->sampler);
	for (enum mw_detector detector = 0; detector < MW_NR_DETECTORS; detector++) {
		enum mw_detector_state *state = &watching->states[detector];
		const char *key = mw_detector_name(detector);

		if (mw_codec_reads(codec))
			*state = MW_DETECTOR_UNAVAILABLE;
		if (mw_detector_is_of_sockets(detector))
			continue;
		if (mw_codec_reads(codec) || *state != MW_DETECTOR_UNAVAILABLE ||
		    detector == MW_MAIN_DETECTOR)
			mw_codec_choice(codec, key, state, mw_detector_state_names);
		else
			mw_json_put_null(codec.json, key);
	}
	mw_codec_count_if(codec, "findings", &watching->nr_findings,
			  mw_watching_can_count(watching));
}

static void code_reference(struct mw_codec codec, const char *key, struct json_object **json)
{
	if (mw_codec_reads(codec))
		*json = json_object_get(mw_codec_object(codec, key).json);
	else
		mw_json_put(codec.json, key, json_object_get(*json));
}

void mw_code_overview(struct mw_codec codec, struct mw_overview *overview)
{
	mw_codec_count(codec, "clock_ns", &overview->clock_ns);
	mw_codec_flag(codec, "all_users", &overview->all_users);
	code_reference(codec, "stats", &overview->stats);
	mw_codec_for_each(item, row, codec, "findings", &overview->findings) {
		mw_codec_id(item, "id", &row->id);
		mw_codec_borrowed(item, "kind", &row->kind);
		mw_codec_count(item, "pid", &row->pid);
		mw_codec_borrowed(item, "process", &row->process);
		mw_codec_count(item, "socket", &row->socket);
		mw_codec_number(mw_codec_object(item, "cost"), "time_share", &row->time_share);
		mw_codec_count(item, "opened_at", &row->opened_at);
		mw_codec_text(item, "place", &row->place);
		code_reference(item, "full", &row->full);
	}
	mw_codec_for_each(item, row, codec, "processes", &overview->processes) {
		mw_codec_count(item, "pid", &row->pid);
		mw_codec_text(item, "name", &row->name);
		mw_codec_count(item, "cpu_ns", &row->cpu_ns);
		mw_code_watching(item, &row->watching);
		mw_code_account(mw_codec_object(item, "account"), &row->watching.account);
		mw_code_workload(item, &row->workload);
	}
}

void mw_overview_uninit(struct mw_overview *overview)
{
	mw_vec_for_each(row, &overview->findings) {
		free(row->place);
		json_object_put(row->full);
	}
	mw_vec_for_each(row, &overview->processes) {
		free(row->name);
		mw_workload_uninit(&row->workload);
	}
	mw_vec_free(&overview->findings);
	mw_vec_free(&overview->processes);
	json_object_put(overview->stats);
}
