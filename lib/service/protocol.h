/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What memwatchctl and memwatchd say over RUN_DIR/control: JSON objects, one to a line. It is not a
 * public interface; scripts use memwatchctl.
 *
 * A request has "version", "own_pid" and "command":
 *
 *	attach	"pid" or "cgroup", the engine's options, and "keep" or else "from_exec" and "other_pids"
 *	detach	"pid" or "cgroup"
 *	stats	"pid", or nothing
 *	top	"chosen", or nothing; the answer is a struct mw_overview
 *	history	"since" and "until", and perhaps "jobs"
 *	pause, resume
 *
 * Its answer is {"error": TEXT}, with "unusable" if only an engine of the client's own can do the
 * job; or else an object with any of "notice", "warning", "stats" and "history". After an attach
 * without "keep", there follow {"headline": TEXT}, {"notice": TEXT} and, at least twice a second,
 * {"samples": N}. Once the target has ended or the client has sent a line, the last is
 * {"report": REPORT}, which may have a "warning", or an error.
 */
#ifndef MW_SERVICE_PROTOCOL_H
#define MW_SERVICE_PROTOCOL_H

#include <stdio.h>
#include <sys/un.h>

#include "base/codec.h"
#include "engine/engine.h"

#define MW_PROTOCOL_VERSION 4
/* Processes that one attach can take, besides their descendants. */
#define MW_MAX_ROOTS 128
#define MW_DEFAULT_RUN_DIR "/run/memwatch"
#define MW_DEFAULT_STATE_DIR "/var/lib/memwatch"
#define MW_CONTROL_NAME "control"

/* $MEMWATCH_RUN_DIR and $MEMWATCH_STATE_DIR, or the defaults. */
const char *mw_run_dir(void);
const char *mw_state_dir(void);
/* Names the socket through @run_dir_fd, since a path can be too long for an address. */
struct sockaddr_un mw_control_address(int run_dir_fd);

/* Only the options that a user can choose. */
void mw_options_to_json(struct json_object *json, const struct mw_engine_options *options);
bool mw_options_from_json(struct json_object *json, struct mw_engine_options *options);
void mw_code_other_pids(struct mw_codec codec, struct mw_pids *pids);

/* A flat object as "key value" lines. A null is "unavailable". */
void mw_print_stats(FILE *out, struct json_object *stats);

#endif
