// SPDX-License-Identifier: GPL-2.0-only
#include "memwatchctl/session.h"
#include "memwatchctl/targets.h"

static void ask_to_keep(struct json_object *request, const struct options *options)
{
	mw_options_to_json(request, &options->engine);
	mw_json_put_flag(request, "keep", true);
}

static int leave_to_service(const struct options *options)
{
	if (options->given & (ABOUT_OUTPUT | ABOUT_FINDINGS | ABOUT_SESSION | ABOUT_MACHINE |
			      ABOUT_RECORDING | ABOUT_LATENCY))
		return usage_error(
			"--keep leaves the service watching and gives no report, so it does not go with --output, --fail-on, --duration, --record, --machine, --dram-latency or --no-service");
	return targets_order("attach", options, ask_to_keep);
}

static int watch(const struct options *options, const struct mw_pids *pids)
{
	struct mw_target target = {};
	int status = EXIT_FAILURE;
	struct session session;

	if (pids->list.count) {
		target.pid = *pids->list.items;
		target.others.list.items = pids->list.items + 1;
		target.others.list.count = pids->list.count - 1;
	}
	if (session_init(&session, options) && session_start(&session, target))
		status = session_watch(&session);
	session_uninit(&session);
	return status;
}

int command_attach(const struct options *options)
{
	struct mw_pids pids = {};
	int status;

	if (options->keep)
		return leave_to_service(options);
	status = targets_find(&pids, options->arguments) ?: watch(options, &pids);
	mw_vec_free(&pids.list);
	return status;
}
