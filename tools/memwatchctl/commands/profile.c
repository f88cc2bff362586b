// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "memwatchctl/output.h"
#include "report/json/json.h"
#include "report/profile/profile.h"
#include "memwatchctl/source.h"

#define DEFAULT_VIEWS "function,object"
#define DEFAULT_TEXT_ROWS 20

static unsigned int view_named(const char *name)
{
	for (enum mw_view view = 0; view < MW_NR_VIEWS; view++)
		if (!strcmp(name, mw_view_name(view)))
			return 1U << view;
	return 0;
}

/* 0 unless @text is a whole number above that. */
static int positive(const char *text)
{
	double number;

	if (text[strspn(text, "0123456789")] || !mw_text_to_number(text, "", 1, INT_MAX, &number))
		return 0;
	return (int)number;
}

static int parse_query(struct mw_profile_query *query, const struct options *options)
{
	*query = (struct mw_profile_query){
		.function = options->function,
		.object = options->object,
		.tid = positive(options->thread ?: ""),
		.max_rows = positive(options->rows ?: ""),
	};
	if (options->thread && !query->tid)
		return usage_error(
			"--thread takes a thread id, as --by thread lists them, not '%s'",
			options->thread);
	if (options->rows && !query->max_rows)
		return usage_error("--rows takes a count from 1 to %d, not '%s'", INT_MAX,
				   options->rows);
	if (!options->rows && options->format == FORMAT_TEXT)
		query->max_rows = DEFAULT_TEXT_ROWS;
	return options_parse_list(
		options->by ?: DEFAULT_VIEWS, view_named,
		"--by takes function, object, use, thread, level, caller or communication",
		&query->views);
}

/* Says why, and gives NULL, on failure. */
static struct mw_profile *profile_of(const struct source *source, const char *path,
				     struct mw_profile_query *query)
{
	struct mw_profile *profile;
	struct mw_error error;

	if (!source->db) {
		mw_log("%s is a report, which has no samples; make a recording with: memwatchctl run --record FILE.db",
		       path);
		return NULL;
	}
	if (source->report.sampler == MW_SAMPLER_AUTO) {
		mw_log("%s has no memory samples; record with: memwatchctl run --record FILE.db, or where a PMU takes them, perf mem record",
		       path);
		return NULL;
	}
	query->report = &source->report;
	profile = mw_profile_read(source->db, query, &error);
	if (!profile)
		mw_log("%s: %s", path, error.text);
	return profile;
}

static struct json_object *json_of(const struct mw_profile *profile, const struct mw_report *report)
{
	struct json_object *json = mw_profile_json(profile, report, false),
			   *whole = mw_report_to_json(report);

	mw_json_copy(json, whole, "target");
	mw_json_copy(json, whole, "sampler");
	mw_json_copy(json, whole, "warnings");
	json_object_put(whole);
	return json;
}

int command_profile(const struct options *options)
{
	const char *path = options->arguments[0];
	struct mw_profile *profile = NULL;
	struct mw_profile_query query;
	struct source source;
	struct output output;
	bool written;

	if (parse_query(&query, options))
		return EXIT_USAGE;
	if (!output_open(&output, options->output))
		return EXIT_FAILURE;
	if (source_open(&source, path, true, options))
		profile = profile_of(&source, path, &query);

	if (profile && options->format == FORMAT_JSON)
		output_json(&output, json_of(profile, &source.report));
	else if (profile)
		mw_profile_print(
			&(struct mw_printer){ output_begin(&output), output_wants_colour(&output) },
			profile, &source.report);
	written = profile && output_finish(&output);
	output_abandon(&output);
	mw_profile_free(profile);
	source_close(&source);
	return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
