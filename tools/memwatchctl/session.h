/* SPDX-License-Identifier: GPL-2.0-only */
/* What attach and run share: an engine, ours or the service's, the loop, and the report. */
#ifndef MEMWATCHCTL_SESSION_H
#define MEMWATCHCTL_SESSION_H

#include <signal.h>

#include "memwatchctl/child.h"
#include "memwatchctl/client.h"
#include "machine/dram_map/map.h"
#include "memwatchctl/output.h"
#include "repair/plan.h"
#include "memwatchctl/record.h"

/**
 * struct session - one watch
 * @engine: NULL if @client has the service do the watching
 * @cgroup: that @engine scans, if any
 * @plan: the repair that the command runs with, or NULL
 * @child: the command that run started, or NULL
 * @signals: without a @child, those that ask for the report; they are taken only when the session waits
 */
struct session {
	const struct options *options;
	struct mw_engine_options engine_options;
	struct mw_calibration calibration;
	struct mw_dram_map dram_map;
	struct mw_engine *engine;
	struct mw_cgroup cgroup;
	struct client client;
	struct output output;
	struct record record;
	const struct mw_repair_plan *plan;
	struct child *child;
	sigset_t signals;
};

/*
 * These say why, and return false, on failure. Call session_uninit() either way. session_init() only
 * looks at files, and changes nothing that a command would inherit.
 */
bool session_init(struct session *session, const struct options *options);
/* @pid is 0 for --cgroup. With @from_exec it is our child, which has yet to exec. */
bool session_start(struct session *session, struct mw_target target);
void session_uninit(struct session *session);

/* Watches until the target or the duration ends or a signal comes, reports, and gives the status. */
int session_watch(struct session *session);

#endif
