// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>

#include "session.h"

int command_attach(const struct options *options)
{
	int status = EXIT_FAILURE;
	struct session session;
	struct mw_error error;
	char *end;
	long pid;

	if (options->nr_arguments != 1)
		return usage_error("attach takes one process id");
	pid = strtol(options->arguments[0], &end, 10);
	if (*end || pid <= 0 || pid > INT_MAX)
		return usage_error("'%s' is not a process id", options->arguments[0]);

	if (session_init(&session, options)) {
		if (mw_engine_attach(session.engine, (pid_t)pid, &error))
			mw_log("%s", error.text);
		else
			status = session_watch(&session);
	}
	session_uninit(&session);
	return status;
}
