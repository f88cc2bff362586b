// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>

#include "memwatch_netlink.h"
#include "report/json/json.h"
#include "service/bulletin.h"

void mw_code_workload(struct mw_codec codec, struct mw_workload *workload)
{
	mw_codec_text(codec, "cgroup", &workload->cgroup);
	mw_codec_text(codec, "unit", &workload->unit);
	mw_codec_text(codec, "slurm_job", &workload->slurm_job);
	mw_codec_text(codec, "pod_uid", &workload->pod_uid);
	mw_codec_text(codec, "pod_namespace", &workload->pod_namespace);
	mw_codec_text(codec, "pod_name", &workload->pod_name);
	mw_codec_text(codec, "container_id", &workload->container_id);
}

static void code_additions(struct mw_codec codec, struct mw_bulletin *bulletin)
{
	mw_codec_count(codec, "opened_at", &bulletin->opened_at);
	mw_codec_count_if(codec, "start_time", &bulletin->start_time, bulletin->finding.pid);
	mw_codec_count_if(codec, "cgroup_id", &bulletin->cgroup_id, bulletin->cgroup_id);
	mw_code_workload(codec, &bulletin->workload);
	if (bulletin->nr_omitted || mw_codec_reads(codec))
		mw_codec_count(codec, "accesses_omitted", &bulletin->nr_omitted);
}

struct json_object *mw_bulletin_to_json(const struct mw_bulletin *bulletin)
{
	struct json_object *json = mw_finding_to_json(&bulletin->finding);

	code_additions(mw_codec_writer(json), (struct mw_bulletin *)bulletin);
	return json;
}

/* Takes the rarer call paths from all accesses, or else the last one from the less busy half of those that have one. */
static bool thin_out_callers(struct mw_finding *finding)
{
	bool has_thinned = false;
	size_t count = 0;

	mw_vec_for_each(access, &finding->accesses) {
		has_thinned |= access->paths.list.count > 1;
		access->paths.list.count = min(access->paths.list.count, 1);
		count += access->paths.list.count;
	}
	for (size_t left = count / 2; !has_thinned && left; left--) {
		struct mw_finding_access *least = NULL;

		mw_vec_for_each(access, &finding->accesses)
			if (access->paths.list.count &&
			    (!least || access->nr_samples < least->nr_samples))
				least = access;
		if (least)
			least->paths.list.count = 0;
	}
	return has_thinned || count > 1;
}

/* Leaves the least useful part out of a shallow copy. A target's debug info can make any part huge. */
static void shorten(struct mw_bulletin *bulletin)
{
	struct mw_finding *finding = &bulletin->finding;

	if (finding->fix.patch && strlen(finding->fix.patch) > MEMWATCH_MAX_JSON / 8) {
		finding->fix.patch = finding->fix.patch_directory = NULL;
		finding->fix.no_patch =
			"it is too long for the service's messages; use memwatchctl attach";
		return;
	}
	if (finding->repair.instructions.count) {
		finding->repair.instructions.count = 0;
		return;
	}
	if (thin_out_callers(finding))
		return;
	if (finding->accesses.count) {
		bulletin->nr_omitted += finding->accesses.count - finding->accesses.count / 2;
		finding->accesses.count /= 2;
	} else if (finding->fix.code || finding->fix.patch || finding->fix.no_patch ||
		   finding->fix.field_order.count) {
		finding->fix = (struct mw_fix){};
	} else if (finding->advice) {
		finding->advice = NULL;
		finding->object = (struct mw_object){};
	} else {
		bulletin->workload = (struct mw_workload){};
		*finding = (struct mw_finding){
			.id = finding->id,
			.kind = finding->kind,
			.pid = finding->pid,
			.process_name = finding->process_name,
			.time_share = finding->time_share,
			.dram = { .metrics = finding->dram.metrics,
				  .socket = finding->dram.socket },
		};
	}
}

char *mw_bulletin_pack(const struct mw_bulletin *bulletin)
{
	struct mw_bulletin copy = *bulletin;
	struct mw_finding_access *accesses;
	char *text;

	memset(&copy.finding.accesses, 0, sizeof(copy.finding.accesses));
	mw_vec_for_each(access, &bulletin->finding.accesses)
		*mw_vec_push(&copy.finding.accesses) = *access;
	accesses = copy.finding.accesses.items;
	for (;; shorten(&copy)) {
		struct json_object *json = mw_bulletin_to_json(&copy);

		text = mw_strdup(mw_json_line(json));
		json_object_put(json);
		if (strlen(text) <= MEMWATCH_MAX_JSON)
			break;
		free(text);
	}
	free(accesses);
	return text;
}

int mw_bulletin_from_json(struct mw_bulletin *bulletin, struct json_object *json,
			  struct mw_error *why)
{
	struct mw_codec reader;

	*bulletin = (struct mw_bulletin){};
	mw_json_defuse(json);
	if (mw_finding_from_json(&bulletin->finding, json, why))
		return -EINVAL;
	reader = mw_codec_reader(json, why);
	code_additions(reader, bulletin);
	if (!mw_codec_failed(reader))
		return 0;
	mw_bulletin_uninit(bulletin);
	return -EINVAL;
}

void mw_bulletin_uninit(struct mw_bulletin *bulletin)
{
	mw_finding_uninit(&bulletin->finding);
	mw_workload_uninit(&bulletin->workload);
	*bulletin = (struct mw_bulletin){};
}
