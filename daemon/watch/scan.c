// SPDX-License-Identifier: GPL-2.0-only
#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "daemon/watch/scan.h"

#define RETRY_NS (60 * NSEC_PER_SEC)

static bool admits(const struct watch *watch, pid_t pid)
{
	return !watch_is_outranked(watch, pid) && config_includes(watch->watches->config, pid);
}

static const struct watch_kind kind = { .name = "scan", .admits = admits };

bool scan_covers(const struct scan *scan, const struct subject *subject)
{
	const struct watch *watch = scan->watch;

	if (!watch || !config_includes(watch->watches->config, subject->pid))
		return false;
	mw_vec_for_each(cgroup, &watch->target.cgroups)
		if (mw_cgroup_contains(cgroup->path, subject->workload.cgroup ?: "/"))
			return true;
	return !watch->target.cgroups.count;
}

static void set_problem(struct scan *scan, const char *problem)
{
	if (problem && !mw_text_equal(problem, scan->problem))
		mw_log("not scanning: %s", problem);
	free(scan->problem);
	scan->problem = mw_text_copy(problem);
}

static void drop_watch(struct scan *scan)
{
	if (scan->watch)
		watch_free(scan->watch);
	scan->watch = NULL;
}

void scan_stop(struct scan *scan)
{
	drop_watch(scan);
	free(scan->problem);
	*scan = (struct scan){ .logged_transport = scan->logged_transport };
}

static uint64_t scope_of(const struct target *target)
{
	char online[1024];
	uint64_t scope;

	mw_read_text(online, sizeof(online), "/sys/devices/system/cpu/online");
	scope = mw_hash_text(1, online);
	mw_vec_for_each(cgroup, &target->cgroups)
		scope = mw_hash(scope, cgroup->id);
	return scope;
}

static void log_transport(struct scan *scan)
{
	enum mw_transport transport = scan->watch->source->transport;

	if (transport != scan->logged_transport)
		mw_log("scanning through %s", mw_transport_name(transport));
	scan->logged_transport = transport;
}

/* If the settings name cgroups and @target has none, @error says why on entry. */
static void restart(struct scan *scan, struct watches *watches, struct target *target,
		    struct mw_error *error)
{
	bool possible = target->cgroups.count || !watches->config->include_cgroup.list.count;

	drop_watch(scan);
	scan->scope = scope_of(target);
	scan->retry_at = mw_now() + RETRY_NS;
	scan->watch = watch_new(watches, &kind, RANK_SCAN, target, scan);
	if (possible && !watch_start(scan->watch, error)) {
		set_problem(scan, NULL);
		log_transport(scan);
	} else {
		drop_watch(scan);
		set_problem(scan, error->text);
	}
}

void scan_maintain(struct scan *scan, struct watches *watches)
{
	const struct config *config = watches->config;
	struct target target = { .options = { .budget = config->budget / 100,
					      .breakpoints = true,
					      .judge.line_size = MW_LINE_SIZE,
					      .source.tracking = MW_TRACKING_LIBRARY } };
	struct mw_error error;

	if (watches->paused || !config->scan) {
		scan_stop(scan);
		return;
	}
	/* A missing cgroup is skipped, since it may exist only while its service or job runs. */
	mw_vec_for_each(name, &config->include_cgroup.list)
		target_add_cgroup(&target, *name, &error);
	if (scope_of(&target) != scan->scope ||
	    (scan->watch && scan->watch->state == WATCH_STOPPED) ||
	    (!scan->watch && mw_now() >= scan->retry_at))
		restart(scan, watches, &target, &error);
	target_uninit(&target);
}
