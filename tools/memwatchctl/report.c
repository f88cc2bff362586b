// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "machine.h"
#include "output.h"

static bool is_same_file(int fd, const char *path)
{
	struct stat a, b;

	return path && !fstat(fd, &a) && !stat(path, &b) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static int report_from(int fd, const char *name, const struct options *options)
{
	struct mw_engine_options engine_options;
	struct mw_calibration calibration;
	int status = EXIT_FAILURE;
	struct mw_engine *engine;
	struct mw_input input;
	struct mw_error error;
	struct output output;

	if (is_same_file(fd, options->output))
		return usage_error("--output would overwrite the recording");
	if (!machine_options(options, &calibration, &engine_options) ||
	    !output_open(&output, options->output))
		return EXIT_FAILURE;

	mw_input_init(&input, fd);
	engine = mw_engine_replay(&input, name, &engine_options, &error);
	if (engine)
		status = output_report(&output, engine, options);
	else
		mw_log("%s: %s", name, error.text);
	mw_engine_free(engine);
	output_abandon(&output);
	return status;
}

int command_report(const struct options *options)
{
	const char *path = options->arguments[0];
	int fd, status;

	if (!strcmp(path, "-"))
		return report_from(STDIN_FILENO, "standard input", options);

	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0) {
		mw_log("cannot read %s: %s; check its path and permissions", path, strerror(errno));
		return EXIT_FAILURE;
	}
	status = report_from(fd, path, options);
	close(fd);
	return status;
}
