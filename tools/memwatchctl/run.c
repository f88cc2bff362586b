// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "preload.h"
#include "session.h"
#include "verify.h"

/* Waits for a byte that says the events are in place. A failed exec sends back its errno. */
static void become_command(int channel, const struct options *options, const struct plan *plan)
{
	char *const *argv = options->arguments;
	char go;
	int err;

	if (plan)
		plan_apply(plan, true);
	else if (options->engine.tracking != MW_TRACKING_NONE)
		preload_tracking(argv[0]);
	if (read(channel, &go, sizeof(go)) == sizeof(go)) {
		execvp(argv[0], argv);
		err = errno;
		send(channel, &err, sizeof(err), MSG_NOSIGNAL);
	}
	_exit(EXIT_FAILURE);
}

/* Returns our end of the channel, or -1. */
static int fork_command(const struct options *options, const struct plan *plan, pid_t *child)
{
	sighandler_t inherited;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -1;
	/* With SIGCHLD ignored, the command's status would be lost. */
	inherited = signal(SIGCHLD, SIG_DFL);
	*child = fork();
	if (!*child) {
		signal(SIGCHLD, inherited);
		close(ends[0]);
		become_command(ends[1], options, plan);
	}
	close(ends[1]);
	if (*child > 0)
		return ends[0];
	close(ends[0]);
	return -1;
}

static bool start_command(struct session *session, pid_t child, int channel)
{
	int err;

	if (!session_start(session, child, true))
		return false;
	if (send(channel, "", 1, MSG_NOSIGNAL) == 1 &&
	    read(channel, &err, sizeof(err)) == sizeof(err)) {
		mw_log("cannot run '%s': %s; check its path and permissions",
		       session->options->arguments[0], strerror(err));
		return false;
	}
	return true;
}

/* @plan may be NULL. */
static int watch_command(const struct options *options, const struct plan *plan)
{
	int channel, status = EXIT_FAILURE;
	struct session session;
	bool started;
	pid_t child;

	/* First of all, so that the command gets our limits and signal settings as they came. */
	channel = fork_command(options, plan, &child);
	if (channel < 0) {
		mw_log("cannot start a process: %s; see ulimit -a", strerror(errno));
		return EXIT_FAILURE;
	}
	started = session_init(&session, options) && start_command(&session, child, channel);
	close(channel);

	session.child = child;
	session.plan = plan;
	if (started)
		status = session_watch(&session);
	session_wait_for_child(&session);
	session_uninit(&session);
	return status ?: session.child_status;
}

/* The timed runs can take long, and would be lost. */
static bool can_write(const char *path)
{
	struct output output;
	bool opened = output_open(&output, path);

	output_abandon(&output);
	return opened;
}

static int run_repaired(const struct options *given)
{
	struct options options = *given;
	int status = EXIT_FAILURE;
	struct plan plan;

	/* Tracking would slow every allocation, and a repair may be there to stay. */
	options.engine.tracking = MW_TRACKING_NONE;
	if (plan_init(&plan, options.fix, options.arguments) &&
	    (!options.verify || (can_write(options.output) && verify(&plan, options.arguments))))
		status = watch_command(&options, &plan);
	plan_uninit(&plan);
	return status;
}

int command_run(const struct options *options)
{
	if (options->verify && !options->fix)
		return usage_error("--verify goes with --fix");
	return options->fix ? run_repaired(options) : watch_command(options, NULL);
}
