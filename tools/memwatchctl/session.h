/* SPDX-License-Identifier: GPL-2.0-only */
/* What attach and run share: an engine, ours or the service's, the loop, and the report. */
#ifndef MEMWATCHCTL_SESSION_H
#define MEMWATCHCTL_SESSION_H

#include <signal.h>

#include "client.h"
#include "machine/dram_map/map.h"
#include "output.h"
#include "plan.h"
#include "record.h"

/**
 * struct session - one watch
 * @engine: NULL if @client has the service do the watching
 * @cgroup: that @engine scans, if any
 * @plan: the repair that the command runs with, or NULL
 * @signals: blocked, and taken only when the session waits
 * @child: the command that run started, until it is reaped; else 0
 * @child_status: its exit status as a shell gives it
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
	const struct plan *plan;
	sigset_t signals;
	pid_t child;
	int child_status;
};

/* These say why, and return false, on failure. Call session_uninit() either way. */
bool session_init(struct session *session, const struct options *options);
/* @pid is 0 for --cgroup. With @from_exec it is our child, which has yet to exec. */
bool session_start(struct session *session, pid_t pid, bool from_exec);
void session_uninit(struct session *session);

/* Watches until the target or the duration ends or a signal comes, reports, and gives the status. */
int session_watch(struct session *session);

/* Waits for the child, passing signals on to it. */
void session_wait_for_child(struct session *session);

#endif
