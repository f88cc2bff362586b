// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "memwatchctl/client.h"
#include "memwatchctl/history/history.h"
#include "memwatchctl/output.h"

#define DEFAULT_PERIOD (24 * 3600)
#define DIGITS "0123456789"
#define SLUID_DIGITS DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static int parse_time(const char *option, const char *text, time_t now, time_t *time)
{
	if (history_parse_time(text, now, time))
		return 0;
	return usage_error(
		"%s takes an age such as 2h or 3d, or a time such as 22:00 or '2030-01-31 22:00', not '%s'",
		option, text);
}

static int parse_period(const struct options *options, time_t *since, time_t *until)
{
	time_t now = time(NULL);

	if (parse_time("--until", options->until ?: "now", now, until))
		return EXIT_USAGE;
	*since = max(*until - DEFAULT_PERIOD, 0);
	if (options->since && parse_time("--since", options->since, now, since))
		return EXIT_USAGE;
	if (*since <= *until)
		return 0;
	return usage_error("--since '%s' is later than --until '%s'", options->since,
			   options->until ?: "now");
}

/* A cgroup never has an id such as 42_1 or 42.0, so those would only seem to have no findings. */
static bool is_list_of_jobs(const char *text)
{
	do {
		bool is_sluid = *text == 's';
		size_t length = strspn(text + is_sluid, is_sluid ? SLUID_DIGITS : DIGITS);

		if (!length || *text == '0')
			return false;
		text += is_sluid + length;
	} while (*text++ == ',');
	return !text[-1];
}

static struct json_object *ask(const struct options *options, time_t since, time_t until)
{
	struct json_object *request = client_request("history", options);

	mw_json_put_count(request, "since", since);
	mw_json_put_count(request, "until", until);
	mw_json_put_text(request, "jobs", options->job);
	return client_ask(request);
}

int command_history(const struct options *options)
{
	struct json_object *answer, *history;
	int status = EXIT_FAILURE;
	struct output output;
	time_t since, until;

	if (parse_period(options, &since, &until))
		return EXIT_USAGE;
	if (options->job && !is_list_of_jobs(options->job))
		return usage_error(
			"--job takes Slurm's job ids or SLUIDs, as in 42,43, not '%s'; for a task of an array, give the JobIDRaw that sacct shows",
			options->job);
	answer = ask(options, since, until);
	history = mw_json_object(answer, "history");
	mw_json_defuse(history);
	if (history && output_open(&output, options->output)) {
		bool understood = true;

		if (options->format == FORMAT_JSON)
			output_json(&output, json_object_get(history));
		else
			understood = history_print(output_begin(&output), history,
						   output_wants_colour(&output));
		status = output_finish(&output) && understood ? EXIT_SUCCESS : EXIT_FAILURE;
	}
	json_object_put(answer);
	return status;
}
