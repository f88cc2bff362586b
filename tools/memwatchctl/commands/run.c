// SPDX-License-Identifier: GPL-2.0-only
#include <sys/wait.h>

#include "base/text.h"
#include "memwatchctl/descriptors.h"
#include "preload/preload.h"
#include "memwatchctl/session.h"
#include "memwatchctl/source.h"
#include "memwatchctl/trials.h"

static void prepare_command(const void *context)
{
	const struct session *session = context;

	if (session->plan)
		mw_repair_plan_apply(session->plan, true);
	else if (session->options->engine.source.tracking != MW_TRACKING_NONE)
		mw_preload_tracking(*session->options->arguments);
}

static int watch_command(struct session *session, struct child *child)
{
	struct mw_target target = { .from_exec = true };
	char *const *argv = session->options->arguments;
	struct mw_tenders tenders = {};
	int status = EXIT_FAILURE;

	/* Before the session starts, so that the command gets our limits as they came. */
	if (!child_fork(child, argv, prepare_command, session))
		return EXIT_FAILURE;
	descriptors_release();
	session->child = child;
	target.pid = child->pid;
	mw_repair_plan_tend(session->plan, child->pid, &tenders);
	if (session_start(session, target) && child_exec(child, *argv))
		status = session_watch(session);
	/* First, since after --duration the command may run on for long. */
	session_uninit(session);
	child_end(child);
	mw_tenders_end(&tenders);
	return status;
}

/* Gives 0 if we are to end as @child did. @plan may be NULL. */
static int run(const struct options *options, struct mw_repair_plan *plan, struct child *child)
{
	struct session session;
	bool ready = session_init(&session, options);

	session.plan = plan;
	if (ready && (!options->verify || trials_run(plan, options->arguments)))
		return watch_command(&session, child);
	session_uninit(&session);
	return EXIT_FAILURE;
}

static int run_repaired(const struct options *given, struct child *child)
{
	struct options options = *given;
	int status = EXIT_FAILURE;
	struct mw_repair_plan plan;
	struct mw_report report;

	if (!source_read_repairs(&report, options.fix))
		return EXIT_FAILURE;
	/* Tracking would slow every allocation, and a repair may be there to stay. */
	options.engine.source.tracking = MW_TRACKING_NONE;
	if (mw_repair_plan_init(&plan, &report, options.fix, options.arguments))
		status = run(&options, &plan, child);
	mw_repair_plan_uninit(&plan);
	return status;
}

/* A shell goes on with its script or loop unless Ctrl-C has killed what it waited for. */
static bool died_of_ctrl_c(const struct child *child)
{
	return child->had_ctrl_c && WIFSIGNALED(child->status) && WTERMSIG(child->status) == SIGINT;
}

int command_run(const struct options *options)
{
	struct child child = {};
	int status;

	if (options->verify && !options->fix)
		return usage_error("--verify goes with --fix");
	if (mw_text_equal(options->fix, "-"))
		return usage_error("--fix takes a file, since standard input is the command's");
	status = options->fix ? run_repaired(options, &child) : run(options, NULL, &child);
	if (died_of_ctrl_c(&child))
		child_die_of(SIGINT);
	return status ?: child_exit_status(child.status);
}
