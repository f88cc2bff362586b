// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/error.h"
#include "base/text.h"
#include "output.h"
#include "report/report.h"

static bool complain(const struct output *output)
{
	mw_log("cannot write the report to %s: %s; name another place with --output",
	       output->path ?: "standard output", strerror(errno));
	return false;
}

bool output_open(struct output *output, const char *path)
{
	int fd;

	*output = (struct output){ .stream = path ? NULL : stdout, .path = path };
	if (!path)
		return true;

	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	output->created = fd >= 0;
	if (fd < 0 && errno == EEXIST)
		fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return complain(output);
	output->stream = mw_must(fdopen(fd, "w"));
	return true;
}

FILE *output_begin(struct output *output)
{
	struct stat status;

	if (output->path && !fstat(fileno(output->stream), &status) && S_ISREG(status.st_mode) &&
	    ftruncate(fileno(output->stream), 0))
		complain(output);
	return output->stream;
}

void output_json(struct output *output, struct json_object *json)
{
	fprintf(output_begin(output), "%s\n", mw_json_pretty(json));
	json_object_put(json);
}

bool output_finish(struct output *output)
{
	bool written = !fflush(output->stream) && !ferror(output->stream);

	if (output->path)
		written &= !fclose(output->stream);
	output->stream = NULL;
	return written || complain(output);
}

void output_abandon(struct output *output)
{
	if (!output->path || !output->stream)
		return;
	fclose(output->stream);
	if (output->created)
		unlink(output->path);
}

bool is_capable_terminal(FILE *stream)
{
	return isatty(fileno(stream)) && !mw_text_equal(getenv("TERM"), "dumb");
}

bool output_wants_colour(const struct output *output)
{
	const char *no_colour = getenv("NO_COLOR");

	return is_capable_terminal(output->stream) && !(no_colour && *no_colour);
}

static void render(struct output *output, struct json_object *report, const struct options *options)
{
	if (options->format == FORMAT_JSON)
		output_json(output, json_object_get(report));
	else
		mw_report_text(output_begin(output), report, output_wants_colour(output));
}

int output_deliver(struct output *output, struct json_object *report, const struct options *options)
{
	render(output, report, options);
	if (output_finish(output))
		return mw_report_kinds(report) & options->fail_on ? EXIT_FINDING : EXIT_SUCCESS;
	/* The run may not be repeatable. */
	if (options->output)
		render(&(struct output){ stdout }, report, options);
	return EXIT_FAILURE;
}

int output_report(struct output *output, struct mw_engine *engine, const struct options *options)
{
	struct json_object *report;
	struct mw_summary summary;
	int status;

	mw_engine_summarise(engine, 0, &summary);
	report = mw_report_json(&summary);
	status = output_deliver(output, report, options);
	json_object_put(report);
	mw_summary_uninit(&summary);
	return status;
}
