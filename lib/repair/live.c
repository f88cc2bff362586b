// SPDX-License-Identifier: GPL-2.0-only
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/procfs.h"
#include "repair/live.h"
#include "report/json/json.h"

#define LOOK_NS (50 * NSEC_PER_MSEC)
/* After the first verdict, this brings in the lesser instructions and lines, and a steadier cost. */
#define DETAILS_NS (400 * NSEC_PER_MSEC)

static const int ending_signals[] = { SIGINT, SIGTERM, SIGHUP };

void mw_live_repair_hold_signals(void)
{
	struct sigaction action;
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++)
		if (!sigaction(ending_signals[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&signals, ending_signals[i]);
	sigprocmask(SIG_BLOCK, &signals, NULL);
}

bool mw_live_repair_is_interrupted(void)
{
	sigset_t pending;

	sigpending(&pending);
	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++)
		if (sigismember(&pending, ending_signals[i]))
			return true;
	return false;
}

bool mw_live_repair_has_target(const struct mw_live_repair *repair)
{
	struct mw_task_status status;

	return !mw_procfs_status(repair->pid, &status) && status.start_time == repair->start_time &&
	       !status.dead;
}

static bool has_sharing(const struct mw_judge *judge, pid_t pid)
{
	struct mw_troubles troubles;
	bool found = false;

	mw_judge_troubles(judge, &troubles);
	mw_vec_for_each(trouble, &troubles.list)
		found |= trouble->pid == pid && trouble->detectors & 1U << MW_DETECT_SHARING;
	mw_vec_free(&troubles.list);
	return found;
}

/* Both are 0 at first. */
struct lookout {
	uint64_t looked_at;
	uint64_t found_at;
};

static bool has_seen_enough(struct lookout *lookout, const struct mw_engine *engine, pid_t pid)
{
	const struct mw_judge *judge = mw_engine_judge(engine);
	uint64_t now = mw_now();

	if (now < lookout->looked_at + LOOK_NS || !mw_engine_can_wait(engine))
		return false;
	lookout->looked_at = now;
	lookout->found_at = has_sharing(judge, pid) ? lookout->found_at ?: now : 0;
	return lookout->found_at && now >= lookout->found_at + DETAILS_NS &&
	       !mw_judge_undecided(judge, pid);
}

static void follow(const struct mw_live_repair *repair, struct mw_engine *engine)
{
	uint64_t deadline = mw_now() + repair->watch_ns, wait_ns;
	struct lookout lookout = {};

	do {
		wait_ns = mw_engine_step(engine);
		usleep(min(wait_ns, repair->watch_ns) / NSEC_PER_USEC);
	} while (mw_live_has_targets(mw_engine_source(engine)) && mw_now() < deadline &&
		 !mw_live_repair_is_interrupted() &&
		 !(repair->stops_at_sharing && has_seen_enough(&lookout, engine, repair->pid)));
	mw_engine_stop(engine);
}

/* Logs why, and returns false, if there is no @report. */
static bool watch(const struct mw_live_repair *repair, struct mw_report *report)
{
	struct mw_engine *engine;
	struct mw_error error;
	bool watched = false;

	engine = mw_engine_new(repair->options, &error);
	if (!engine || mw_engine_start(engine, &(struct mw_target){ repair->pid }, &error)) {
		mw_log("%s", error.text);
	} else if (!repair->suits_machine ||
		   repair->suits_machine(
			   mw_judge_grounds(mw_engine_judge(engine))->setup.topology)) {
		follow(repair, engine);
		mw_judge_report(mw_engine_judge(engine), 0, report);
		watched = true;
	}
	mw_engine_free(engine);
	return watched;
}

bool mw_live_repair_watch(struct mw_live_repair *repair)
{
	struct mw_task_status status = {};

	/* If this fails, attaching does too, and says why. */
	mw_procfs_status(repair->pid, &status);
	repair->start_time = status.start_time;
	if (!watch(repair, &repair->before))
		return false;
	if (mw_live_repair_has_target(repair))
		return true;
	mw_log("process %d ended while it was watched; give a shorter --duration", repair->pid);
	return false;
}

bool mw_live_repair_watch_again(struct mw_live_repair *repair)
{
	return mw_live_repair_has_target(repair) && !mw_live_repair_is_interrupted() &&
	       watch(repair, &repair->after);
}

/* A detector's doubt is about what it may have missed, so it does not matter once it has a finding. */
const char *mw_live_repair_doubt(const struct mw_live_repair *repair, enum mw_detector detector)
{
	mw_vec_for_each(finding, &repair->before.findings.list)
		if (mw_detector_of(finding->kind) == detector)
			return NULL;
	return mw_doubt_of(&repair->before, detector);
}

struct json_object *mw_live_repair_json(const struct mw_live_repair *repair)
{
	struct json_object *root = mw_json_new();

	mw_json_put_count(root, "schema", MW_JSON_SCHEMA);
	mw_json_put_count(root, "pid", repair->pid);
	mw_json_put_flag(root, "dry_run", repair->dry_run);
	return root;
}

void mw_live_repair_uninit(struct mw_live_repair *repair)
{
	mw_report_uninit(&repair->before);
	mw_report_uninit(&repair->after);
}
