// SPDX-License-Identifier: GPL-2.0-only
/* Programs rely on these keys: add to them, never change them. What is unknown is null. */
#include <inttypes.h>

#include "report/report.h"

/* As a string: JSON readers lose the low bits of large numbers. */
static void put_address(struct json_object *parent, const char *key, uint64_t address)
{
	char text[24];

	snprintf(text, sizeof(text), "0x%" PRIx64, address);
	mw_json_put_text(parent, key, text);
}

static struct json_object *begin_document(void)
{
	struct json_object *root = mw_json_new();

	mw_json_put_count(root, "schema", MW_JSON_SCHEMA);
	return root;
}

static void end_document(FILE *out, struct json_object *root)
{
	fprintf(out, "%s\n", mw_json_pretty(root));
	json_object_put(root);
}

static void describe_access(struct json_object *json, const struct mw_finding_access *access,
			    bool knows_hitm)
{
	const struct mw_location *location = &access->location;

	mw_json_put_count(json, "pid", access->pid);
	mw_json_put_count(json, "tid", access->tid);
	mw_json_put_text(json, "op", access->write ? "write" : "read");
	mw_json_put_flag(json, "atomic", access->atomic);
	mw_json_put_count(json, "offset", access->offset);
	mw_json_put_count_if(json, "size", !access->size_unknown, access->size);
	mw_json_put_text(json, "field", access->field);
	mw_json_put_text(json, "variable", access->object.name);
	mw_json_put_count_if(json, "variable_offset", access->object.name && access->object.bounded,
			     access->object_offset);
	mw_json_put_text(json, "allocated_at", access->object.allocated_at);
	mw_json_put_text(json, "function", location->function);
	mw_json_put_count_if(json, "function_offset", location->has_function_offset,
			     location->function_offset);
	mw_json_put_text(json, "file", location->file);
	mw_json_put_count_if(json, "line", location->line, location->line);
	mw_json_put_text(json, "via", location->via);
	mw_json_put_text(json, "module", location->module);
	put_address(json, "module_offset", location->module_offset);
	mw_json_put_count(json, "samples", access->nr_samples);
	mw_json_put_count(json, "hits", access->nr_hits);
	mw_json_put_count_if(json, "hitm", knows_hitm, access->nr_hitm);
}

static void describe_object(struct json_object *json, const struct mw_object *object)
{
	static const char *const storages[] = {
		[MW_STORAGE_GLOBAL] = "global", [MW_STORAGE_HEAP] = "heap",
		[MW_STORAGE_STACK] = "stack",	[MW_STORAGE_SHARED] = "shared",
		[MW_STORAGE_FILE] = "file",
	};

	mw_json_put_text(json, "storage", storages[object->storage]);
	mw_json_put_text(json, "name", object->name);
	mw_json_put_text(json, "type", object->type);
	mw_json_put_count_if(json, "size", object->size, object->size);
	mw_json_put_text(json, "allocated_at", object->allocated_at);
}

static void describe_fix(struct json_object *json, const struct mw_fix *fix)
{
	static const char *const shapes[MW_NR_SHAPES] = {
		[MW_SHAPE_INDEPENDENT_FIELDS] = "independent_fields",
		[MW_SHAPE_READ_MOSTLY_BESIDE_HOT] = "read_mostly_beside_hot",
		[MW_SHAPE_LOCK_BESIDE_DATA] = "lock_beside_data",
		[MW_SHAPE_THREAD_SLOTS] = "thread_slots",
		[MW_SHAPE_INTERLEAVED_ELEMENTS] = "interleaved_elements",
		[MW_SHAPE_MISALIGNED_ARRAY] = "misaligned_array",
		[MW_SHAPE_SEPARATE_ALLOCATIONS] = "separate_allocations",
		[MW_SHAPE_SEPARATE_VARIABLES] = "separate_variables",
		[MW_SHAPE_HOT_COUNTER] = "hot_counter",
		[MW_SHAPE_HOT_LOCK] = "hot_lock",
		[MW_SHAPE_FLAGS_IN_ONE_WORD] = "flags_in_one_word",
	};
	struct json_object *order;

	mw_json_put_text(json, "shape", shapes[fix->shape]);
	mw_json_put_count_if(json, "extra_bytes", fix->per, fix->extra_bytes);
	mw_json_put_text(json, "per", fix->per);
	mw_json_put_text(json, "code", fix->code);
	order = fix->field_order.count ? mw_json_put_array(json, "field_order") : NULL;
	if (!order)
		mw_json_put_null(json, "field_order");
	mw_vec_for_each(field, &fix->field_order) {
		struct json_object *item = mw_json_append_object(order);

		mw_json_put_text(item, "name", field->name);
		mw_json_put_flag(item, "starts_line", field->starts_line);
	}
}

static void describe_evidence(struct json_object *json, const struct mw_finding *finding)
{
	struct json_object *evidence = mw_json_put_array(json, "evidence");
	struct json_object *missing = mw_json_put_object(json, "evidence_missing");
	struct json_object *unwatched = mw_json_put_array(json, "unwatched_bytes");

	if (finding->nr_hitm)
		mw_json_append_text(evidence, "hitm");
	if (finding->stalled)
		mw_json_append_text(evidence, "stall");
	if (finding->watched)
		mw_json_append_text(evidence, "watchpoint");
	else if (finding->no_breakpoints)
		mw_json_put_text(missing, "watchpoint", finding->no_breakpoints);
	mw_for_each_bit(byte, ~finding->watched & mw_byte_mask(0, finding->line_size))
		json_object_array_add(unwatched, json_object_new_uint64(byte));
}

void mw_finding_json(struct json_object *json, const struct mw_finding *finding,
		     const struct mw_summary *summary)
{
	static const char *const scopes[] = {
		[MW_SCOPE_INTRA_OBJECT] = "intra_object",
		[MW_SCOPE_INTER_OBJECT] = "inter_object",
	};
	struct json_object *cost, *accesses;
	char id[24];

	snprintf(id, sizeof(id), "%016" PRIx64, finding->id);
	mw_json_put_text(json, "id", id);
	mw_json_put_text(json, "kind", mw_kind_name(finding->kind));
	mw_json_put_count(json, "pid", finding->pid);
	mw_json_put_text(json, "process", finding->process_name);
	describe_evidence(json, finding);
	mw_json_put_text(json, "scope", scopes[finding->scope]);
	put_address(json, "line_address", finding->line_address);
	mw_json_put_count(json, "line_size", finding->line_size);
	mw_json_put_flag(json, "many_lines", finding->many_lines);
	mw_json_put_count_if(json, "hitm", summary->knows_hitm, finding->nr_hitm);
	cost = mw_json_put_object(json, "cost");
	mw_json_put_number(cost, "time_share", finding->time_share);
	mw_json_put_text(cost, "share_of",
			 summary->transport == MW_TRANSPORT_FILE ? "load_latency" : "cpu_time");
	mw_json_put_null(cost, "speedup");
	describe_object(mw_json_put_object(json, "object"), &finding->object);
	accesses = mw_json_put_array(json, "accesses");
	mw_vec_for_each(access, &finding->accesses)
		describe_access(mw_json_append_object(accesses), access, summary->knows_hitm);
	mw_json_put_text(json, "advice", finding->advice);
	describe_fix(mw_json_put_object(json, "fix"), &finding->fix);
	mw_json_put_text(json, "debug_info_missing", mw_finding_no_lines(finding));
}

double mw_finding_json_share(struct json_object *json)
{
	return mw_json_number(mw_json_member(json, "cost", json_type_object), "time_share");
}

void mw_workload_json(struct json_object *json, const struct mw_workload *workload)
{
	mw_json_put_text(json, "cgroup", workload->cgroup);
	mw_json_put_text(json, "unit", workload->unit);
	mw_json_put_text(json, "slurm_job", workload->slurm_job);
	mw_json_put_text(json, "pod_uid", workload->pod_uid);
	mw_json_put_text(json, "container_id", workload->container_id);
}

static void describe_target(struct json_object *json, const struct mw_summary *summary)
{
	mw_json_put_count_if(json, "pid", summary->pid, summary->pid);
	mw_json_put_text(json, "name", summary->name);
	mw_json_put_count(json, "processes", summary->nr_processes);
	mw_json_put_count(json, "threads", summary->nr_threads);
	mw_json_put_number(json, "seconds", (double)summary->duration_ns / NSEC_PER_SEC);
	if (summary->transport == MW_TRANSPORT_FILE)
		mw_json_put_null(json, "cpu_seconds");
	else
		mw_json_put_number(json, "cpu_seconds", (double)summary->cpu_ns / NSEC_PER_SEC);
}

static void describe_levels(struct json_object *json, const struct mw_counts *counts)
{
	static const char *const names[MW_NR_LEVELS] = {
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

	for (unsigned int level = 0; level < MW_NR_LEVELS; level++)
		mw_json_put_count(json, names[level], counts->loads_by_level[level]);
}

static void describe_samples(struct json_object *json, const struct mw_summary *summary)
{
	const struct mw_counts *counts = &summary->counts;
	struct json_object *dropped;

	mw_json_put_count(json, "total", counts->nr_samples);
	mw_json_put_count(json, "memory", counts->nr_loads + counts->nr_stores);
	mw_json_put_count(json, "loads", counts->nr_loads);
	mw_json_put_count(json, "stores", counts->nr_stores);
	mw_json_put_count_if(json, "hitm", summary->knows_hitm, counts->nr_hitm);
	mw_json_put_count(json, "lost", counts->nr_lost);
	mw_json_put_count_if(json, "locked_loads", counts->nr_hardware, counts->nr_locked);
	if (counts->nr_hardware)
		describe_levels(mw_json_put_object(json, "load_levels"), counts);
	else
		mw_json_put_null(json, "load_levels");
	mw_json_put_count(json, "needed_probe", counts->by_decoding[MW_DECODED_NEEDS_PROBE]);
	dropped = mw_json_put_object(json, "dropped");
	mw_json_put_count(dropped, "unrecoverable", counts->by_decoding[MW_DECODED_UNRECOVERABLE]);
	mw_json_put_count(dropped, "ambiguous", counts->by_decoding[MW_DECODED_AMBIGUOUS]);
	mw_json_put_count(dropped, "unreadable", counts->by_decoding[MW_DECODED_UNREADABLE]);
}

static void describe_funnel(struct json_object *root, const struct mw_summary *summary)
{
	struct json_object *breakpoints = mw_json_put_object(root, "breakpoints");
	struct json_object *overhead = mw_json_put_object(root, "overhead");

	mw_json_put_count(breakpoints, "windows", summary->counts.nr_windows);
	mw_json_put_count(breakpoints, "hits", summary->counts.nr_hits);
	mw_json_put_text(breakpoints, "refused", summary->no_breakpoints);
	mw_json_put_number(overhead, "budget", summary->budget);
	if (summary->cpu_ns)
		mw_json_put_number(overhead, "estimate", summary->overhead);
	else
		mw_json_put_null(overhead, "estimate");
}

static void describe_tracking(struct json_object *json, const struct mw_summary *summary)
{
	static const char *const sources[] = {
		[MW_TRACKING_LIBRARY] = "library",
		[MW_TRACKING_PROBES] = "probes",
	};

	mw_json_put_text(json, "source", sources[summary->tracking]);
	mw_json_put_text(json, "gap", summary->tracking_gap);
}

static void describe_sharing(struct json_object *json, const struct mw_summary *summary)
{
	mw_json_put_text(json, "state", mw_detector_state_name(summary->state));
	if (summary->reason)
		mw_json_put_text(json, "reason", summary->reason);
	mw_json_put_count(json, "undecided", summary->nr_undecided);
	mw_json_put_count(json, "evicted", summary->nr_evicted);
}

void mw_report_json(FILE *out, const struct mw_summary *summary)
{
	struct json_object *root = begin_document(), *list;

	mw_json_put_text(root, "sampler",
			 summary->sampler == MW_SAMPLER_AUTO ? NULL :
							       mw_sampler_name(summary->sampler));
	mw_json_put_text(root, "transport", mw_transport_name(summary->transport));
	describe_target(mw_json_put_object(root, "target"), summary);
	describe_samples(mw_json_put_object(root, "samples"), summary);
	if (summary->transport == MW_TRANSPORT_FILE) {
		mw_json_put_null(root, "breakpoints");
		mw_json_put_null(root, "overhead");
	} else {
		describe_funnel(root, summary);
	}
	describe_tracking(mw_json_put_object(root, "allocations"), summary);
	describe_sharing(mw_json_put_object(mw_json_put_object(root, "detectors"), "sharing"),
			 summary);
	list = mw_json_put_array(root, "warnings");
	mw_vec_for_each(warning, &summary->warnings)
		mw_json_append_text(list, *warning);
	list = mw_json_put_array(root, "findings");
	mw_vec_for_each(finding, &summary->findings.list)
		mw_finding_json(mw_json_append_object(list), finding, summary);
	end_document(out, root);
}

void mw_checkup_json(FILE *out, const struct mw_checkup *checkup)
{
	struct json_object *root = begin_document(), *checks = mw_json_put_object(root, "checks");

	mw_vec_for_each(check, &checkup->checks) {
		struct json_object *json = mw_json_put_object(checks, check->name);

		mw_json_put_text(json, "state", check->available ? "ok" : "unavailable");
		mw_json_put_text(json, "detail", check->detail);
		mw_json_put_text(json, "remedy", check->remedy);
	}
	end_document(out, root);
}
