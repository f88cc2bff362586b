// SPDX-License-Identifier: GPL-2.0-only
/* The profile as JSON. Programs rely on these keys: add to them, never change them. */
#include <string.h>

#include "report/profile/private.h"
#include "report/json/json.h"

/* A damaged recording's periods can add up to more than 64 bits hold. */
#define MAX_ESTIMATE 1e19
/* Names can be long, so a limit on rows would not keep the brief form small. */
#define MAX_BRIEF_VIEW_BYTES 280000
/* The HTML report filters a table by adding up the rows of this view, so it needs more of them. */
#define MAX_BRIEF_USE_BYTES 800000

static void put_estimate(struct json_object *json, const char *key, double count)
{
	mw_json_put_count_if(json, key, !isnan(count), (uint64_t)fmin(count, MAX_ESTIMATE));
}

static void put_levels(struct json_object *json, const struct mw_profile *profile,
		       const struct profile_sums *sums)
{
	for (enum mw_level level = 0; level < MW_NR_LEVELS; level++) {
		const struct profile_loads *loads = &sums->levels[level];
		struct json_object *item;

		if (!loads->nr_samples)
			continue;
		item = mw_json_put_object(json, mw_level_names[level]);
		mw_json_put_count(item, "samples", loads->nr_samples);
		put_estimate(item, "loads", profile->lacks_period ? NAN : loads->accesses);
		mw_json_put_number(item, "mean_latency", profile_mean_latency(loads));
	}
}

static void put_sums(struct json_object *json, const struct mw_profile *profile, enum mw_view view,
		     const struct profile_sums *sums, bool brief)
{
	struct profile_figures figures = profile_figures(profile, view, sums);

	for (enum profile_figure figure = 0; figure < NR_FIGURES; figure++)
		if (profile_columns[figure].unit == UNIT_COUNT)
			put_estimate(json, profile_columns[figure].key, figures.of[figure]);
		else
			mw_json_put_number(json, profile_columns[figure].key, figures.of[figure]);
	if (brief)
		return;
	mw_json_put_count(json, "snoop_samples", sums->nr_snoops);
	mw_json_put_count(json, "breakpoint_hits", sums->nr_hits);
	if (profile_why_no_levels(profile))
		mw_json_put_null(json, "levels");
	else
		put_levels(mw_json_put_object(json, "levels"), profile, sums);
}

static void put_function(struct json_object *json, const struct profile_function *function)
{
	mw_json_put_count(json, "function_id", function->id);
	mw_json_put_text(json, "function", function->name);
	mw_json_put_text(json, "module", function->module);
	mw_json_put_text(json, "file", function->file);
	mw_json_put_flag(json, "own", function->is_own);
}

static void put_object(struct json_object *json, const struct profile_object *object, bool brief)
{
	mw_json_put_count(json, "object_id", object->id);
	mw_json_put_text(json, "object", object->label);
	mw_json_put_text(json, "storage", object->storage);
	mw_json_put_text(json, "type", brief ? NULL : object->type);
	mw_json_put_count_if(json, "size", object->has_size, object->size);
	mw_json_put_text(json, "allocated_at", brief ? NULL : object->allocated_at);
	mw_json_put_count_if(json, "object_pid", object->id, object->pid);
}

static void put_thread(struct json_object *json, const struct profile_thread *thread, bool brief)
{
	mw_json_put_count(json, "tid", thread->tid);
	if (brief)
		return;
	mw_json_put_count(json, "thread_id", thread->id);
	mw_json_put_count(json, "pid", thread->pid);
	mw_json_put_text(json, "process", thread->process);
}

static void put_callers(struct json_object *list, const struct mw_profile *profile,
			const struct profile_call *call)
{
	const struct profile_function *callers[PROFILE_MAX_DEPTH];
	size_t depth = profile_callers(&profile->names, call, callers);

	for (size_t i = 0; i < depth; i++)
		put_function(mw_json_append_object(list), callers[i]);
}

static void put_row(struct json_object *json, const struct mw_profile *profile, enum mw_view view,
		    const struct profile_row *row, bool brief)
{
	if (view == MW_VIEW_FUNCTION || view == MW_VIEW_USE || view == MW_VIEW_CALLER)
		put_function(json, row->use.function);
	if (view == MW_VIEW_OBJECT || view == MW_VIEW_USE)
		put_object(json, row->use.object, brief);
	if (view == MW_VIEW_THREAD || view == MW_VIEW_USE)
		put_thread(json, row->thread, brief);
	if (view == MW_VIEW_LEVEL)
		mw_json_put_text(json, "level", mw_level_names[row->level]);
	if (view == MW_VIEW_CALLER)
		put_callers(mw_json_put_array(json, "callers"), profile, row->call);
	put_sums(json, profile, view, &row->sums, brief);
}

static void put_pair(struct json_object *json, const struct profile_pair *pair, bool brief)
{
	put_thread(mw_json_put_object(json, "from"), pair->from, brief);
	put_thread(mw_json_put_object(json, "to"), pair->to, brief);
	mw_json_put_count(json, "count", pair->count);
}

static void put_traffic(struct json_object *json, const struct profile_traffic *traffic)
{
	static const char *const names[NR_EVIDENCES + 1] = { "hitm", "hitm", "watchpoint",
							     "timer" };

	mw_json_put_text(json, "evidence", names[traffic->evidence]);
	mw_json_put_count_if(json, "unattributed", traffic->evidence <= EVIDENCE_SNOOP,
			     traffic->unattributed[traffic->evidence]);
	mw_json_put_count(json, "evicted", traffic->nr_evicted);
}

/* Gives the size of what is left. */
static size_t drop_nulls(struct json_object *json)
{
	json_object_object_foreach(json, key, value)
		if (!value)
			json_object_object_del(json, key);
	return strlen(mw_json_line(json));
}

static void put_view(struct json_object *json, const struct mw_profile *profile, enum mw_view view,
		     bool brief)
{
	size_t max_bytes = view == MW_VIEW_USE ? MAX_BRIEF_USE_BYTES : MAX_BRIEF_VIEW_BYTES;
	const struct profile_view *table = &profile->views[view];
	struct json_object *rows = mw_json_put_array(json, "rows");
	size_t count = 0;

	for (size_t nr_bytes = 0; count < table->nr_shown && nr_bytes < max_bytes; count++) {
		struct json_object *row = mw_json_append_object(rows);

		if (view == MW_VIEW_COMMUNICATION)
			put_pair(row, &profile->traffic.ranked.items[count], brief);
		else
			put_row(row, profile, view, table->ranked.items[count], brief);
		if (brief)
			nr_bytes += drop_nulls(row);
	}
	mw_json_put_count(json, "omitted", table->nr_omitted + table->nr_shown - count);
	mw_json_put_flag(json, "full", table->full);
	mw_json_put_text(json, "unavailable", table->unavailable);
	if (view == MW_VIEW_COMMUNICATION)
		put_traffic(json, &profile->traffic);
}

struct json_object *mw_profile_json(const struct mw_profile *profile,
				    const struct mw_report *report, bool brief)
{
	const struct mw_profile_query *query = profile->query;
	struct mw_texts caveats = profile_caveats(profile, report);
	struct json_object *root = mw_json_new(), *json;

	mw_json_put_count(root, "schema", MW_JSON_SCHEMA);
	json = mw_json_put_object(root, "filters");
	mw_json_put_defused(json, "function", query->function);
	mw_json_put_defused(json, "object", query->object);
	mw_json_put_count_if(json, "tid", query->tid, query->tid);
	json = mw_json_put_array(root, "caveats");
	mw_vec_for_each(caveat, &caveats)
		mw_json_append_text(json, *caveat);
	profile_caveats_uninit(&caveats);
	json = mw_json_put_object(root, "unavailable");
	for (enum profile_figure figure = 0; figure < NR_FIGURES; figure++)
		mw_json_put_text(json, profile_columns[figure].key,
				 profile_why_no_figure(profile, figure));
	mw_json_put_text(json, "levels", profile_why_no_levels(profile));
	drop_nulls(json);
	put_sums(mw_json_put_object(root, "total"), profile, MW_NR_VIEWS, &profile->total, false);
	put_sums(mw_json_put_object(root, "selected"), profile, MW_NR_VIEWS, &profile->selected,
		 false);
	json = mw_json_put_object(root, "views");
	mw_for_each_bit(view, query->views)
		put_view(mw_json_put_object(json, mw_view_name(view)), profile, view, brief);
	return root;
}
