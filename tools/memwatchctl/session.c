// SPDX-License-Identifier: GPL-2.0-only
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "live.h"
#include "session.h"

#define SHELL_SIGNAL_BASE 128

/* Every thread takes a descriptor for each CPU. */
static void raise_file_limit(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static void block_signals(struct session *session)
{
	struct sigaction hangup;

	sigemptyset(&session->signals);
	sigaddset(&session->signals, SIGINT);
	sigaddset(&session->signals, SIGTERM);
	sigaddset(&session->signals, SIGCHLD);
	/* Not under nohup. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&session->signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &session->signals, NULL);
	/* A closed pipe is a write error to report, and must not orphan the command. */
	signal(SIGPIPE, SIG_IGN);
}

bool session_init(struct session *session, const struct options *options)
{
	struct mw_error error;

	*session = (struct session){ .options = options };
	raise_file_limit();
	block_signals(session);
	if (!output_open(&session->output, options->output))
		return false;
	session->engine = mw_engine_new(&options->engine, &error);
	if (!session->engine)
		mw_log("%s", error.text);
	return session->engine;
}

void session_uninit(struct session *session)
{
	mw_engine_free(session->engine);
	output_abandon(&session->output);
}

static bool reap_child(struct session *session)
{
	int status;

	if (!session->child || waitpid(session->child, &status, WNOHANG) <= 0)
		return false;
	session->child = 0;
	session->child_status =
		WIFSIGNALED(status) ? SHELL_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
	return true;
}

/* Sleeps for up to @wait_ns. Returns true if the user wants the report or the child has ended. */
static bool wait_for_end(struct session *session, uint64_t wait_ns)
{
	struct timespec timeout = { (time_t)(wait_ns / NSEC_PER_SEC),
				    (long)(wait_ns % NSEC_PER_SEC) };
	siginfo_t info;
	int received = sigtimedwait(&session->signals, &info, &timeout);

	if (received < 0)
		return false;
	if (received == SIGCHLD)
		return reap_child(session);
	/* A signal from the terminal has reached the child already. */
	if (session->child && info.si_code != SI_KERNEL)
		kill(session->child, received);
	return true;
}

void session_wait_for_child(struct session *session)
{
	while (session->child && !reap_child(session))
		wait_for_end(session, NSEC_PER_SEC);
}

int session_watch(struct session *session)
{
	uint64_t duration_ns = session->options->duration_ns;
	uint64_t deadline = duration_ns ? mw_now() + duration_ns : UINT64_MAX;
	uint64_t wait_ns, left_ns;
	struct live live;

	live_init(&live);
	do {
		live_update(&live, session->engine);
		wait_ns = mw_engine_step(session->engine);
		left_ns = mw_since(deadline, mw_now());
		if (!session->child && !mw_engine_has_targets(session->engine))
			break;
	} while (left_ns && !wait_for_end(session, min(wait_ns, left_ns)));
	mw_engine_stop(session->engine);
	live_uninit(&live);
	return output_report(&session->output, session->engine, session->options);
}
