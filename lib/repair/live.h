/* SPDX-License-Identifier: GPL-2.0-only */
/* What the repairs of `fix PID` share: watching the process before the change, and again after it. */
#ifndef MW_REPAIR_LIVE_H
#define MW_REPAIR_LIVE_H

#include "engine/engine.h"
#include "finding/report.h"

/**
 * struct mw_live_repair - one repair of a running process; the caller sets the first four fields
 * @watch_ns: how long to watch, each time
 * @suits_machine: logs why, and returns false, if the repair makes no sense there; may be NULL
 * @stops_at_sharing: it watches no longer than it takes to confirm that
 * @start_time: of the process, to tell it from a later one with the same pid
 * @failed: something should have been changed, and was not
 */
struct mw_live_repair {
	pid_t pid;
	bool dry_run;
	uint64_t watch_ns;
	const struct mw_engine_options *options;
	bool (*suits_machine)(const struct mw_topology *topology);
	bool stops_at_sharing;
	uint64_t start_time;
	struct mw_report before;
	struct mw_report after;
	bool failed;
};

/* Fills in @before. Logs why, and returns false, if that failed or the process has ended. */
bool mw_live_repair_watch(struct mw_live_repair *repair);
/* Fills in @after. Returns false if it could not. */
bool mw_live_repair_watch_again(struct mw_live_repair *repair);
void mw_live_repair_uninit(struct mw_live_repair *repair);

/* Why @before does not show whether the process has a problem of @detector's; or NULL. */
const char *mw_live_repair_doubt(const struct mw_live_repair *repair, enum mw_detector detector);
bool mw_live_repair_has_target(const struct mw_live_repair *repair);

/* From here on, Ctrl-C and its like do not kill us. They cut the work short, so that it is reported. */
void mw_live_repair_hold_signals(void);
bool mw_live_repair_is_interrupted(void);

/* The keys that the JSON of every such repair starts with. */
struct json_object *mw_live_repair_json(const struct mw_live_repair *repair);

#endif
