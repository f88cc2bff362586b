// SPDX-License-Identifier: GPL-2.0-only
/* The fields of a finding, each named once for reading and for writing. See base/codec.h. */
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "report/json/json.h"
#include "report/json/pages.h"
#include "report/json/walk.h"

/* A word that this version does not know is accepted, but "Write" would be misread as such a word. */
static bool is_keyword(const char *text)
{
	return !text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

static void code_kind(struct mw_codec codec, enum mw_kind *kind, const char **unknown)
{
	const char *name = *unknown ?: mw_kind_name(*kind);

	mw_codec_borrowed(codec, "kind", &name);
	if (!name || !is_keyword(name))
		mw_codec_fail(codec, "its `kind` is no word such as false_sharing");
	if (mw_codec_reads(codec) && !mw_kind_by_name(name, kind))
		*unknown = name;
}

void mw_code_location(struct mw_codec codec, struct mw_location *location)
{
	mw_codec_text(codec, "function", &location->function);
	location->has_function_offset =
		mw_codec_count_if(codec, "function_offset", &location->function_offset,
				  location->has_function_offset);
	mw_codec_text(codec, "file", &location->file);
	mw_codec_count_if(codec, "line", &location->line, location->line);
	mw_codec_text(codec, "source", &location->excerpt);
	mw_codec_text(codec, "via", &location->via);
	mw_codec_text(codec, "module", &location->module);
	mw_codec_address(codec, "module_offset", &location->module_offset);
}

static void code_callers(struct mw_codec codec, struct mw_call_path *path)
{
	mw_codec_for_each(in, caller, codec, "callers", &path->callers) {
		mw_codec_text(in, "function", &caller->function);
		mw_codec_text(in, "file", &caller->file);
		mw_codec_count_if(in, "line", &caller->line, caller->line);
		mw_codec_text(in, "module", &caller->module);
		mw_codec_address(in, "module_offset", &caller->module_offset);
	}
}

/* The commonest path has keys of its own, since most readers want no other. */
static void code_paths(struct mw_codec codec, struct mw_call_paths *paths)
{
	bool reads = mw_codec_reads(codec), has_any = paths->list.count;
	struct mw_call_path none = {}, *first = reads	? mw_vec_push(&paths->list) :
						has_any ? paths->list.items :
							  &none;
	struct mw_call_paths others = {};

	code_callers(codec, first);
	has_any = mw_codec_number_if(codec, "callers_share", &first->share, has_any) ||
		  first->callers.count;
	for (size_t i = 1; i < paths->list.count; i++)
		*mw_vec_push(&others.list) = paths->list.items[i];
	mw_codec_for_each(in, path, codec, "other_callers", &others.list) {
		mw_codec_number_if(in, "share", &path->share, true);
		code_callers(in, path);
	}
	for (size_t i = 0; reads && i < others.list.count; i++)
		*mw_vec_push(&paths->list) = others.list.items[i];
	if (reads)
		mw_call_paths_trim(paths, has_any ? MW_MAX_CALL_PATHS : 0);
	mw_vec_free(&others.list);
}

static void code_access(struct mw_codec codec, struct mw_finding_access *access,
			const struct mw_finding *finding, bool has_costs)
{
	bool of_line = mw_kind_is_sharing(finding->kind) || finding->line_address ||
		       access->line_address || mw_finding_is_in_kernel(finding),
	     bounded;
	const char *op = access->write ? "write" : "read";
	struct mw_object *object = &access->object;
	/* perf gives -1 for a thread that is exiting, which is written as 64 bits. */
	uint64_t tid = access->tid;

	mw_codec_count(codec, "pid", &access->pid);
	mw_codec_count(codec, "tid", &tid);
	mw_codec_text(codec, "thread", &access->thread);
	mw_codec_borrowed(codec, "op", &op);
	if (op && !is_keyword(op))
		mw_codec_fail(codec, "an `op` is not read or write");
	mw_codec_flag(codec, "atomic", &access->atomic);
	mw_codec_address_if(codec, "line_address", &access->line_address, access->line_address);
	mw_codec_count_if(codec, "offset", &access->offset,
			  of_line || finding->kind == MW_SPLIT_LOCK);
	access->size_unknown =
		!mw_codec_count_if(codec, "size", &access->size, !access->size_unknown);
	mw_codec_text(codec, "field", &access->field);
	mw_codec_text(codec, "variable", &object->name);
	bounded = mw_codec_count_if(codec, "variable_offset", &access->object_offset,
				    of_line && object->name && object->bounded);
	mw_codec_text(codec, "allocated_at", &object->allocated_at);
	mw_codec_choice(codec, "role", &access->role, mw_role_names);
	mw_code_location(codec, &access->location);
	code_paths(codec, &access->paths);
	mw_codec_text(codec, "entry", &access->entry);
	mw_code_location(mw_codec_object_if(codec, "origin", access->origin.module),
			 &access->origin);
	mw_codec_count(codec, "samples", &access->nr_samples);
	mw_codec_count_if(codec, "hits", &access->nr_hits, of_line);
	mw_codec_count_if(codec, "hitm", &access->nr_hitm, of_line && finding->knows_hitm);
	mw_codec_number_if(codec, "time_share", &access->time_share, has_costs);
	if (has_costs)
		mw_code_pattern(codec, &access->pattern, &access->stride);
	if (mw_codec_reads(codec)) {
		access->tid = (pid_t)tid;
		access->write = mw_text_equal(op, "write");
		access->size = access->size ?: 1;
		object->bounded = bounded;
	}
}

/* @has_costs: each access has its own part of the cost. */
static void code_accesses(struct mw_codec codec, struct mw_finding *finding, bool has_costs)
{
	mw_codec_for_each(in, access, codec, "accesses", &finding->accesses) {
		if (finding->accesses.count > MW_MAX_FINDING_ACCESSES)
			mw_codec_fail(codec, "it has more than %d accesses",
				      MW_MAX_FINDING_ACCESSES);
		code_access(in, access, finding, has_costs);
	}
}

static void code_object(struct mw_codec codec, struct mw_object *object)
{
	mw_codec_choice(codec, "storage", &object->storage, mw_storage_names);
	mw_codec_text(codec, "name", &object->name);
	mw_codec_text(codec, "type", &object->type);
	mw_codec_count_if(codec, "size", &object->size, object->size);
	mw_codec_text(codec, "allocated_at", &object->allocated_at);
}

static void code_fix(struct mw_codec codec, struct mw_finding *finding)
{
	static const char *const remedies[MW_NR_REMEDIES] = {
		[MW_REMEDY_FIRST_TOUCH] = "first_touch",
		[MW_REMEDY_INTERLEAVE] = "interleave",
		[MW_REMEDY_BIND] = "bind",
		[MW_REMEDY_PREFETCH] = "prefetch",
		[MW_REMEDY_MOVE_LESS] = "move_less",
		[MW_REMEDY_INTERCHANGE_LOOPS] = "interchange_loops",
		[MW_REMEDY_BLOCK_LOOPS] = "block_loops",
		[MW_REMEDY_PAD_STRIDE] = "pad_stride",
		[MW_REMEDY_SPLIT_FIELDS] = "split_fields",
		[MW_REMEDY_REORDER_DATA] = "reorder_data",
		[MW_REMEDY_FEWER_STREAMS] = "fewer_streams",
		[MW_REMEDY_STREAMING_STORES] = "streaming_stores",
		[MW_REMEDY_HUGE_PAGES] = "huge_pages",
	};
	static const char *const shapes[MW_NR_SHAPES] = {
		[MW_SHAPE_INDEPENDENT_FIELDS] = "independent_fields",
		[MW_SHAPE_READ_MOSTLY_BESIDE_HOT] = "read_mostly_beside_hot",
		[MW_SHAPE_LOCK_BESIDE_DATA] = "lock_beside_data",
		[MW_SHAPE_THREAD_SLOTS] = "thread_slots",
		[MW_SHAPE_INTERLEAVED_ELEMENTS] = "interleaved_elements",
		[MW_SHAPE_MISALIGNED_ARRAY] = "misaligned_array",
		[MW_SHAPE_SEPARATE_ALLOCATIONS] = "separate_allocations",
		[MW_SHAPE_SEPARATE_VARIABLES] = "separate_variables",
		[MW_SHAPE_SHORT_ROWS] = "short_rows",
		[MW_SHAPE_READERS_WRITE_LOCK] = "readers_write_lock",
		[MW_SHAPE_QUEUE_INDICES] = "queue_indices",
		[MW_SHAPE_UNCHANGED_STORE] = "unchanged_store",
		[MW_SHAPE_REFERENCE_COUNT] = "reference_count",
		[MW_SHAPE_HOT_COUNTER] = "hot_counter",
		[MW_SHAPE_HOT_LOCK] = "hot_lock",
		[MW_SHAPE_FLAGS_IN_ONE_WORD] = "flags_in_one_word",
		[MW_SHAPE_ONE_DESCRIPTOR] = "one_descriptor",
		[MW_SHAPE_ONE_ADDRESS_SPACE] = "one_address_space",
		[MW_SHAPE_ONE_SOCKET] = "one_socket",
		[MW_SHAPE_KERNEL_OBJECT] = "kernel_object",
	};
	struct mw_fix *fix = &finding->fix;

	if (mw_kind_is_sharing(finding->kind))
		mw_codec_choice(codec, "shape", &fix->shape, shapes);
	else
		mw_codec_choice(codec, "shape", &finding->dram.remedy, remedies);
	mw_codec_id_if(codec, "same_as", &fix->same_as, fix->same_as);
	mw_codec_count_if(codec, "extra_bytes", &fix->extra_bytes, fix->per);
	mw_codec_borrowed(codec, "per", &fix->per);
	mw_codec_text(codec, "code", &fix->code);
	mw_codec_text(codec, "patch", &fix->patch);
	mw_codec_text(codec, "patch_directory", &fix->patch_directory);
	mw_codec_text(codec, "patch_missing", &fix->no_patch);
	mw_codec_for_each_if(in, field, codec, "field_order", &fix->field_order,
			     fix->field_order.count) {
		mw_codec_text(in, "name", &field->name);
		mw_codec_flag(in, "starts_line", &field->starts_line);
	}
}

static void code_place_in_file(struct mw_codec codec, struct mw_repair_call *place)
{
	mw_codec_text(codec, "path", &place->path);
	mw_codec_text(codec, "build_id", &place->build_id);
	mw_codec_address(codec, "offset", &place->offset);
}

static void code_repair(struct mw_codec codec, struct mw_repair *repair)
{
	repair->is_missing = !codec.json;
	if (!mw_codec_choice(codec, "method", &repair->method, mw_repair_method_names))
		repair->is_foreign = true;
	mw_codec_borrowed(codec, "reason", &repair->reason);
	mw_codec_choice(codec, "live", &repair->live, mw_repair_method_names);
	mw_codec_borrowed(codec, "live_reason", &repair->live_reason);
	mw_codec_for_each(in_site, site, codec, "sites", &repair->sites) {
		mw_codec_text(in_site, "allocated_at", &site->allocated_at);
		mw_codec_for_each(in, call, in_site, "calls", &site->calls)
			code_place_in_file(in, call);
	}
	mw_codec_for_each(in, instruction, codec, "instructions", &repair->instructions)
		code_place_in_file(in, &instruction->code);
}

/* A word without a @bit repeats what other keys say, so the reader has no use for it. */
static void code_evidence(struct mw_codec codec, struct mw_finding *finding)
{
	const struct {
		const char *word;
		unsigned int bit;
		bool follows;
	} all[] = {
		{ "hitm", .follows = finding->nr_hitm },
		{ "timer", MW_BY_STALLS },
		{ "stall", .follows = finding->stalled || finding->dram.evidence & MW_BY_STALLS },
		{ "watchpoint", .follows = finding->watched },
		{ "load_samples", MW_BY_LATENCY },
		{ "page_nodes", MW_BY_PAGE_NODES },
		{ "stall_counters", MW_BY_STALL_COUNTERS },
		{ "controllers", MW_BY_CONTROLLERS },
	};
	MW_DECLARE_VEC(const char *) words = {};
	struct mw_codec missing;

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (all[i].follows || finding->dram.evidence & all[i].bit)
			*mw_vec_push(&words) = all[i].word;
	mw_codec_for_each_value(list, word, codec, "evidence", &words) {
		mw_codec_borrowed(list, NULL, word);
		finding->stalled |= mw_codec_reads(codec) && mw_text_equal(*word, "stall");
		for (size_t i = 0; i < ARRAY_SIZE(all); i++)
			finding->dram.evidence |=
				mw_text_equal(*word, all[i].word) ? all[i].bit : 0;
	}
	mw_vec_free(&words);

	missing = mw_codec_object(codec, "evidence_missing");
	if (mw_codec_reads(codec) || (finding->no_breakpoints && !finding->watched))
		mw_codec_text(missing, "watchpoint", &finding->no_breakpoints);
}

/* The other kinds have these keys too, but they are null. */
static void code_line(struct mw_codec codec, struct mw_finding *finding)
{
	static const char *const scopes[] = {
		[MW_SCOPE_INTRA_OBJECT] = "intra_object",
		[MW_SCOPE_INTER_OBJECT] = "inter_object",
	};
	bool of_line = mw_kind_is_sharing(finding->kind), knows_hitm;
	MW_DECLARE_VEC(unsigned int) unwatched = {};

	mw_for_each_bit(byte, ~finding->watched & mw_byte_mask(0, finding->line_size))
		*mw_vec_push(&unwatched) = byte;
	mw_codec_for_each_value_if(list, byte, codec, "unwatched_bytes", &unwatched, of_line)
		mw_codec_count(list, NULL, byte);
	mw_codec_choice(codec, "scope", &finding->scope, scopes);
	mw_codec_address_if(codec, "line_address", &finding->line_address, of_line);
	mw_codec_count_if(codec, "line_size", &finding->line_size, of_line);
	mw_codec_flag_if(codec, "many_lines", &finding->many_lines, of_line);
	knows_hitm =
		mw_codec_count_if(codec, "hitm", &finding->nr_hitm, of_line && finding->knows_hitm);
	if (mw_codec_reads(codec)) {
		finding->knows_hitm = knows_hitm;
		finding->watched = mw_byte_mask(0, finding->line_size);
		mw_vec_for_each(byte, &unwatched)
			finding->watched &= ~mw_byte_mask(*byte % MW_MAX_LINE_SIZE, 1);
	}
	mw_vec_free(&unwatched);
}

/* The lower bound of a widely scattered latency can be negative. */
void mw_code_metric(struct mw_codec codec, struct mw_metrics *metrics, enum mw_metric metric)
{
	bool is_whole = metric == MW_ACTIVE_CORES || metric == MW_FOOTPRINT_BYTES ||
			metric == MW_READ_BANDWIDTH || metric == MW_WRITE_BANDWIDTH;
	double *value = &metrics->of[metric];

	if (is_whole && !mw_codec_reads(codec) && *value >= 0 && *value < 0x1p64)
		mw_codec_count(codec, mw_metric_name(metric), &(uint64_t){ round(*value) });
	else
		mw_codec_signed_number(codec, mw_metric_name(metric), value);
}

void mw_code_dram_load(struct mw_codec codec, struct mw_metrics *metrics)
{
	if (mw_codec_reads(codec))
		*metrics = mw_no_metrics();
	for (enum mw_metric metric = MW_CHANNEL_SKEW; metric <= MW_UTILISATION; metric++)
		mw_code_metric(codec, metrics, metric);
}

static void code_figures(struct mw_codec codec, struct mw_dram_facts *facts)
{
	struct mw_codec metrics = mw_codec_object(codec, "metrics");

	for (enum mw_metric metric = 0; metric < MW_NR_METRICS; metric++)
		mw_code_metric(metrics, &facts->metrics, metric);
	mw_codec_text(codec, "function", &facts->function);
}

static void code_stride(struct mw_codec codec, struct mw_stride *stride)
{
	mw_codec_count(codec, "bytes", &stride->bytes);
	mw_codec_borrowed(codec, "component", &stride->component);
	mw_codec_count(codec, "reached", &stride->reached);
	mw_codec_count(codec, "total", &stride->total);
	mw_codec_flag(codec, "if_huge_pages", &stride->if_huge_pages);
}

static void code_socket(struct mw_codec codec, struct mw_dram_facts *facts)
{
	facts->sockets_summed =
		!mw_codec_count_if(codec, "socket", &facts->socket, !facts->sockets_summed);
	mw_codec_text(codec, "channel", &facts->channel);
	mw_codec_for_each(in, loader, codec, "loaded_by", &facts->loaders.list) {
		mw_codec_count(in, "pid", &loader->pid);
		mw_codec_text(in, "process", &loader->process_name);
		mw_codec_text(in, "function", &loader->function);
		mw_codec_text(in, "field", &loader->field);
		code_object(mw_codec_object(in, "object"), &loader->object);
		mw_codec_seconds(in, "seconds", &loader->waited_ns);
		code_stride(mw_codec_object_if(in, "stride", loader->stride.component),
			    &loader->stride);
	}
}

static void code_usage(struct mw_codec codec, struct mw_dram_facts *facts)
{
	mw_codec_for_each_value(list, node, codec, "nodes", &facts->nodes)
		mw_codec_count(list, NULL, node);
	mw_codec_for_each(in, range, codec, "ranges", &facts->ranges) {
		mw_codec_address(in, "start", &range->start);
		mw_codec_address(in, "end", &range->end);
	}
	mw_codec_for_each(in, cause, codec, "causes", &facts->causes) {
		mw_codec_id(in, "id", &(uint64_t){ mw_cause_id(*cause) });
		code_kind(in, &cause->kind, &(const char *){ NULL });
		mw_codec_count(in, "socket", &cause->socket);
	}
}

static void code_time_share(struct mw_codec codec, struct mw_finding *finding)
{
	const char *whole = finding->of_load_latency ? "load_latency" : "cpu_time";

	if (mw_kind_is_of_socket(finding->kind))
		whole = "time";
	mw_codec_number_if(codec, "time_share", &finding->time_share, true);
	mw_codec_borrowed(codec, "share_of", &whole);
	finding->of_load_latency = mw_text_equal(whole, "load_latency");
}

static void code_lock_cost(struct mw_codec codec, struct mw_lock_facts *lock, bool is_lock)
{
	mw_codec_number_if(codec, "stall_share", &lock->stall_share, is_lock);
	mw_codec_number_if(codec, "spin_share", &lock->spin_share, is_lock);
	lock->knows_kernel =
		mw_codec_number_if(codec, "kernel_share", &lock->kernel_share, lock->knows_kernel);
	mw_codec_number_if(codec, "unexamined_share", &lock->unexamined_share,
			   lock->unexamined_share > 0);
	lock->knows_blocked = mw_codec_number_if(codec, "blocked_share", &lock->blocked_share,
						 lock->knows_blocked);
}

static void code_parties(struct mw_codec codec, const char *key, struct mw_parties *parties)
{
	mw_codec_for_each(in, party, codec, key, &parties->list) {
		if (parties->list.count > MW_MAX_FINDING_ACCESSES)
			mw_codec_fail(codec, "it has more than %d %s", MW_MAX_FINDING_ACCESSES,
				      key);
		mw_codec_count(in, "pid", &party->pid);
		mw_codec_count(in, "tid", &party->tid);
		mw_codec_text(in, "thread", &party->thread);
		mw_codec_text(in, "place", &party->place);
		mw_codec_number_if(in, "share", &party->share, true);
	}
}

static void code_cost(struct mw_codec codec, struct mw_finding *finding)
{
	const char *not_predicted = "it is predicted for sharing and memory-boundedness only";
	struct mw_gain *gain = &finding->gain;
	struct mw_codec range;

	code_time_share(codec, finding);
	code_lock_cost(codec, &finding->lock,
		       mw_role_is_lock(finding->role) && !finding->of_load_latency);
	mw_codec_number_if(codec, "speedup", &gain->expected, gain->expected > 0);
	range = mw_codec_list_if(codec, "speedup_range", 2, gain->expected > 0);
	mw_codec_number_if(range, NULL, &gain->low, true);
	range.index++;
	mw_codec_number_if(range, NULL, &gain->high, true);
	mw_codec_borrowed(codec, "no_speedup",
			  mw_kind_is_sharing(finding->kind) || finding->kind == MW_MEMORY_BOUND ?
				  &gain->lack :
				  &not_predicted);
}

/* What findings and measurements have in common. */
static void code_subject(struct mw_codec codec, struct mw_finding *finding)
{
	mw_codec_count_if(codec, "pid", &finding->pid, finding->pid);
	mw_codec_text(codec, "process", &finding->process_name);
	code_evidence(codec, finding);
	code_cost(mw_codec_object(codec, "cost"), finding);
	code_object(mw_codec_object(codec, "object"), &finding->object);
	code_accesses(codec, finding, !mw_kind_is_sharing(finding->kind));
}

void mw_code_suspect(struct mw_codec codec, struct mw_finding *suspect)
{
	suspect->kind = MW_NR_KINDS;
	mw_codec_count_if(codec, "pid", &suspect->pid, suspect->pid);
	mw_codec_text(codec, "process", &suspect->process_name);
	code_time_share(mw_codec_object(codec, "cost"), suspect);
	mw_codec_text(codec, "reason", &suspect->reason);
	code_object(mw_codec_object(codec, "object"), &suspect->object);
	mw_codec_address_if(codec, "line_address", &suspect->line_address, suspect->line_address);
	mw_codec_flag(codec, "many_lines", &suspect->many_lines);
	code_accesses(codec, suspect, false);
}

void mw_code_measurement(struct mw_codec codec, struct mw_finding *measurement)
{
	measurement->kind = MW_NR_KINDS;
	code_subject(codec, measurement);
	code_figures(codec, &measurement->dram);
}

void mw_code_finding(struct mw_codec codec, struct mw_finding *finding)
{
	const char *no_lines = mw_finding_no_lines(finding);
	const char *no_excerpt = mw_finding_no_excerpt(finding);

	mw_codec_id(codec, "id", &finding->id);
	mw_codec_id_if(codec, "site", &finding->site, finding->site);
	code_kind(codec, &finding->kind, &finding->unknown_kind);
	code_subject(codec, finding);
	code_line(codec, finding);
	mw_codec_choice(codec, "role", &finding->role, mw_role_names);
	code_parties(codec, "holders", &finding->lock.holders);
	code_parties(codec, "waiters", &finding->lock.waiters);
	if (!mw_kind_is_sharing(finding->kind)) {
		code_figures(codec, &finding->dram);
		(mw_kind_is_of_socket(finding->kind) ? code_socket : code_usage)(codec,
										 &finding->dram);
	}
	if (finding->kind == MW_MEMORY_BOUND) {
		mw_code_walk(codec, &finding->dram);
		mw_code_pages(codec, &finding->dram.pages);
	}
	mw_codec_borrowed(codec, "language", &finding->language);
	mw_codec_text(codec, "advice", &finding->advice);
	code_fix(mw_codec_object(codec, "fix"), finding);
	code_repair(mw_codec_object(codec, "repair"), &finding->repair);
	mw_codec_borrowed(codec, "debug_info_missing", &no_lines);
	mw_codec_borrowed(codec, "source_missing", &no_excerpt);
	if (mw_codec_reads(codec)) {
		finding->saved = json_object_get(codec.json);
		finding->no_lines = no_lines;
		finding->no_excerpt = no_excerpt;
	}
}

/* It takes a copy, since the functions above store what they have coded even when they write. */
static struct json_object *write_fields(struct mw_finding finding)
{
	struct json_object *json = mw_json_new();

	mw_code_finding(mw_codec_writer(json), &finding);
	return json;
}

struct json_object *mw_finding_to_json(const struct mw_finding *finding)
{
	struct json_object *json = write_fields(*finding);
	struct mw_finding as_read;
	struct mw_error why;

	if (finding->saved && !mw_finding_from_json(&as_read, finding->saved, &why)) {
		json = mw_json_apply_changes(finding->saved, write_fields(as_read), json);
		mw_finding_uninit(&as_read);
	}
	return json;
}

int mw_finding_from_json(struct mw_finding *finding, struct json_object *json, struct mw_error *why)
{
	struct mw_codec codec = mw_codec_reader(json, why);

	*finding = (struct mw_finding){};
	mw_code_finding(codec, finding);
	if (!mw_codec_failed(codec))
		return 0;
	mw_finding_uninit(finding);
	*finding = (struct mw_finding){};
	return -EINVAL;
}

void mw_finding_copy(struct mw_finding *copy, const struct mw_finding *finding)
{
	struct json_object *json = mw_finding_to_json(finding);
	struct mw_error why;

	if (mw_finding_from_json(copy, json, &why))
		mw_log("a finding was lost through a bug in memwatch: %s", why.text);
	json_object_put(json);
}
