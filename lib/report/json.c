// SPDX-License-Identifier: GPL-2.0-only
/* Programs rely on these keys: add to them, never change them. What is unknown is null. */
#include <inttypes.h>
#include <json.h>

#include "report/report.h"

#define SCHEMA 1

static void put(struct json_object *parent, const char *key, struct json_object *value)
{
	json_object_object_add(parent, key, value);
}

static void put_null(struct json_object *parent, const char *key)
{
	put(parent, key, NULL);
}

static void put_text(struct json_object *parent, const char *key, const char *text)
{
	put(parent, key, text ? json_object_new_string(text) : NULL);
}

static void put_count(struct json_object *parent, const char *key, uint64_t count)
{
	put(parent, key, json_object_new_uint64(count));
}

static void put_count_if(struct json_object *parent, const char *key, bool known, uint64_t count)
{
	put(parent, key, known ? json_object_new_uint64(count) : NULL);
}

static void put_flag(struct json_object *parent, const char *key, bool flag)
{
	put(parent, key, json_object_new_boolean(flag));
}

static void put_number(struct json_object *parent, const char *key, double number)
{
	char text[32];

	snprintf(text, sizeof(text), "%.4f", number);
	put(parent, key, json_object_new_double_s(number, text));
}

/* As a string: JSON readers lose the low bits of large numbers. */
static void put_address(struct json_object *parent, const char *key, uint64_t address)
{
	char text[24];

	snprintf(text, sizeof(text), "0x%" PRIx64, address);
	put_text(parent, key, text);
}

static struct json_object *put_object(struct json_object *parent, const char *key)
{
	struct json_object *object = mw_must(json_object_new_object());

	put(parent, key, object);
	return object;
}

static struct json_object *put_array(struct json_object *parent, const char *key)
{
	struct json_object *array = mw_must(json_object_new_array());

	put(parent, key, array);
	return array;
}

static struct json_object *append_object(struct json_object *array)
{
	struct json_object *object = mw_must(json_object_new_object());

	json_object_array_add(array, object);
	return object;
}

static void append_text(struct json_object *array, const char *text)
{
	json_object_array_add(array, json_object_new_string(text));
}

static struct json_object *begin_document(void)
{
	struct json_object *root = mw_must(json_object_new_object());

	put_count(root, "schema", SCHEMA);
	return root;
}

static void end_document(FILE *out, struct json_object *root)
{
	int style =
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;

	fprintf(out, "%s\n", json_object_to_json_string_ext(root, style));
	json_object_put(root);
}

static void describe_access(struct json_object *json, const struct mw_finding_access *access,
			    bool knows_hitm)
{
	const struct mw_location *location = &access->location;

	put_count(json, "pid", access->pid);
	put_count(json, "tid", access->tid);
	put_text(json, "op", access->write ? "write" : "read");
	put_flag(json, "atomic", access->atomic);
	put_count(json, "offset", access->offset);
	put_count_if(json, "size", !access->size_unknown, access->size);
	put_null(json, "field");
	put_text(json, "variable", access->variable);
	put_count_if(json, "variable_offset", access->variable, access->variable_offset);
	put_text(json, "function", location->function);
	put_text(json, "file", location->file);
	put_count_if(json, "line", location->line, location->line);
	put_text(json, "via", location->via);
	put_text(json, "module", location->module);
	put_address(json, "module_offset", location->module_offset);
	put_count(json, "samples", access->nr_samples);
	put_count(json, "hits", access->nr_hits);
	put_count_if(json, "hitm", knows_hitm, access->nr_hitm);
}

static void describe_object(struct json_object *json, const struct mw_object *object)
{
	static const char *const storages[] = {
		[MW_STORAGE_GLOBAL] = "global", [MW_STORAGE_HEAP] = "heap",
		[MW_STORAGE_STACK] = "stack",	[MW_STORAGE_SHARED] = "shared",
		[MW_STORAGE_FILE] = "file",
	};

	put_text(json, "storage", storages[object->storage]);
	put_text(json, "name", object->name);
	put_null(json, "type");
	put_count_if(json, "size", object->size, object->size);
	put_null(json, "allocated_at");
}

static void describe_evidence(struct json_object *json, const struct mw_finding *finding)
{
	struct json_object *evidence = put_array(json, "evidence");
	struct json_object *missing = put_object(json, "evidence_missing");
	struct json_object *unwatched = put_array(json, "unwatched_bytes");

	if (finding->nr_hitm)
		append_text(evidence, "hitm");
	if (finding->stalled)
		append_text(evidence, "stall");
	if (finding->watched)
		append_text(evidence, "watchpoint");
	else if (finding->no_breakpoints)
		put_text(missing, "watchpoint", finding->no_breakpoints);
	mw_for_each_bit(byte, ~finding->watched)
		json_object_array_add(unwatched, json_object_new_uint64(byte));
}

static void describe_finding(struct json_object *json, const struct mw_finding *finding,
			     const struct mw_summary *summary)
{
	static const char *const scopes[] = {
		[MW_SCOPE_INTRA_OBJECT] = "intra_object",
		[MW_SCOPE_INTER_OBJECT] = "inter_object",
	};
	struct json_object *cost, *accesses;
	char id[24];

	snprintf(id, sizeof(id), "%016" PRIx64, finding->id);
	put_text(json, "id", id);
	put_text(json, "kind", mw_kind_name(finding->kind));
	put_count(json, "pid", finding->pid);
	put_text(json, "process", finding->process_name);
	describe_evidence(json, finding);
	put_text(json, "scope", scopes[finding->scope]);
	put_address(json, "line_address", finding->line_address);
	put_flag(json, "many_lines", finding->many_lines);
	put_count_if(json, "hitm", summary->knows_hitm, finding->nr_hitm);
	cost = put_object(json, "cost");
	put_number(cost, "time_share", finding->time_share);
	put_text(cost, "share_of",
		 summary->transport == MW_TRANSPORT_FILE ? "load_latency" : "cpu_time");
	put_null(cost, "speedup");
	describe_object(put_object(json, "object"), &finding->object);
	accesses = put_array(json, "accesses");
	mw_vec_for_each(access, &finding->accesses)
		describe_access(append_object(accesses), access, summary->knows_hitm);
	put_text(json, "advice", finding->advice);
}

static void describe_target(struct json_object *json, const struct mw_summary *summary)
{
	put_count_if(json, "pid", summary->pid, summary->pid);
	put_text(json, "name", summary->name);
	put_count(json, "processes", summary->nr_processes);
	put_count(json, "threads", summary->nr_threads);
	put_number(json, "seconds", (double)summary->duration_ns / NSEC_PER_SEC);
	if (summary->transport == MW_TRANSPORT_FILE)
		put_null(json, "cpu_seconds");
	else
		put_number(json, "cpu_seconds", (double)summary->cpu_ns / NSEC_PER_SEC);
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
		put_count(json, names[level], counts->loads_by_level[level]);
}

static void describe_samples(struct json_object *json, const struct mw_summary *summary)
{
	const struct mw_counts *counts = &summary->counts;
	struct json_object *dropped;

	put_count(json, "total", counts->nr_samples);
	put_count(json, "memory", counts->nr_loads + counts->nr_stores);
	put_count(json, "loads", counts->nr_loads);
	put_count(json, "stores", counts->nr_stores);
	put_count_if(json, "hitm", summary->knows_hitm, counts->nr_hitm);
	put_count(json, "lost", counts->nr_lost);
	put_count_if(json, "locked_loads", counts->nr_hardware, counts->nr_locked);
	if (counts->nr_hardware)
		describe_levels(put_object(json, "load_levels"), counts);
	else
		put_null(json, "load_levels");
	put_count(json, "needed_probe", counts->by_decoding[MW_DECODED_NEEDS_PROBE]);
	dropped = put_object(json, "dropped");
	put_count(dropped, "unrecoverable", counts->by_decoding[MW_DECODED_UNRECOVERABLE]);
	put_count(dropped, "ambiguous", counts->by_decoding[MW_DECODED_AMBIGUOUS]);
	put_count(dropped, "unreadable", counts->by_decoding[MW_DECODED_UNREADABLE]);
}

static void describe_funnel(struct json_object *root, const struct mw_summary *summary)
{
	struct json_object *breakpoints = put_object(root, "breakpoints");
	struct json_object *overhead = put_object(root, "overhead");

	put_count(breakpoints, "windows", summary->counts.nr_windows);
	put_count(breakpoints, "hits", summary->counts.nr_hits);
	put_text(breakpoints, "refused", summary->no_breakpoints);
	put_number(overhead, "budget", summary->budget);
	if (summary->cpu_ns)
		put_number(overhead, "estimate", summary->overhead);
	else
		put_null(overhead, "estimate");
}

static void describe_sharing(struct json_object *json, const struct mw_summary *summary)
{
	static const char *const states[] = {
		[MW_DETECTOR_OK] = "ok",
		[MW_DETECTOR_TOO_FEW_SAMPLES] = "too_few_samples",
		[MW_DETECTOR_UNAVAILABLE] = "unavailable",
	};

	put_text(json, "state", states[summary->state]);
	if (summary->reason)
		put_text(json, "reason", summary->reason);
	put_count(json, "undecided", summary->nr_undecided);
	put_count(json, "evicted", summary->nr_evicted);
}

void mw_report_json(FILE *out, const struct mw_summary *summary)
{
	struct json_object *root = begin_document(), *list;

	put_text(root, "sampler",
		 summary->sampler == MW_SAMPLER_AUTO ? NULL : mw_sampler_name(summary->sampler));
	put_text(root, "transport", mw_transport_name(summary->transport));
	describe_target(put_object(root, "target"), summary);
	describe_samples(put_object(root, "samples"), summary);
	if (summary->transport == MW_TRANSPORT_FILE) {
		put_null(root, "breakpoints");
		put_null(root, "overhead");
	} else {
		describe_funnel(root, summary);
	}
	describe_sharing(put_object(put_object(root, "detectors"), "sharing"), summary);
	list = put_array(root, "warnings");
	mw_vec_for_each(warning, &summary->warnings)
		append_text(list, *warning);
	list = put_array(root, "findings");
	mw_vec_for_each(finding, &summary->findings.list)
		describe_finding(append_object(list), finding, summary);
	end_document(out, root);
}

void mw_checkup_json(FILE *out, const struct mw_checkup *checkup)
{
	struct json_object *root = begin_document(), *checks = put_object(root, "checks");

	mw_vec_for_each(check, &checkup->checks) {
		struct json_object *json = put_object(checks, check->name);

		put_text(json, "state", check->available ? "ok" : "unavailable");
		put_text(json, "detail", check->detail);
		put_text(json, "remedy", check->remedy);
	}
	end_document(out, root);
}
