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

static bool wants_colour(FILE *stream)
{
	const char *no_colour = getenv("NO_COLOR");

	return is_capable_terminal(stream) && !(no_colour && *no_colour);
}

static void write_report(FILE *out, enum format format, const struct mw_summary *summary)
{
	if (format == FORMAT_JSON)
		mw_report_json(out, summary);
	else
		mw_report_text(out, summary, wants_colour(out));
}

int output_report(struct output *output, struct mw_engine *engine, const struct options *options)
{
	int status = EXIT_SUCCESS;
	struct mw_summary summary;

	mw_engine_summarise(engine, &summary);
	mw_vec_for_each(finding, &summary.findings.list)
		if (options->fail_on >> finding->kind & 1)
			status = EXIT_FINDING;

	write_report(output_begin(output), options->format, &summary);
	if (!output_finish(output)) {
		/* The run may not be repeatable. */
		if (options->output)
			write_report(stdout, options->format, &summary);
		status = EXIT_FAILURE;
	}
	mw_summary_uninit(&summary);
	return status;
}
