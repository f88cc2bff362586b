// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "daemon/watch/target.h"
#include "process/procfs.h"

int target_find_process(struct target *target, uint64_t pid, struct mw_error *error)
{
	struct mw_task_status status;

	if (!pid || pid > INT_MAX || mw_procfs_status((pid_t)pid, &status) ||
	    mw_procfs_status(status.pid, &status))
		return mw_fail(error, -ESRCH,
			       "no such process: %" PRIu64 "; find its pid with pgrep or ps", pid);
	target->pid = status.pid;
	target->start_time = status.start_time;
	return 0;
}

int target_add_cgroup(struct target *target, const char *name, struct mw_error *error)
{
	struct mw_cgroup cgroup;
	int err = mw_cgroup_open(&cgroup, name, error);

	if (err)
		return err;
	/* Only the outer of two nested cgroups is kept, or the inner would be sampled twice. */
	for (size_t i = target->cgroups.count; i--;) {
		struct mw_cgroup *other = &target->cgroups.items[i];

		if (mw_cgroup_contains(other->path, cgroup.path)) {
			mw_cgroup_close(&cgroup);
			return 0;
		}
		if (mw_cgroup_contains(cgroup.path, other->path)) {
			mw_cgroup_close(other);
			mw_vec_remove(&target->cgroups, i);
		}
	}
	*mw_vec_push(&target->cgroups) = cgroup;
	return 0;
}

bool target_equal(const struct target *a, const struct target *b)
{
	if (a->cgroups.count && b->cgroups.count)
		return a->cgroups.items->id == b->cgroups.items->id;
	return a->pid && a->pid == b->pid && a->start_time == b->start_time;
}

bool target_may_end(const struct target *asked, const struct target *watched)
{
	return target_equal(asked, watched) &&
	       (user_is_admin(asked->user) || asked->user.uid == watched->user.uid);
}

char *target_describe(const struct target *target)
{
	return target->cgroups.count ? mw_format("cgroup %s", target->cgroups.items->path) :
				       mw_format("process %d", target->pid);
}

void target_uninit(struct target *target)
{
	mw_vec_for_each(cgroup, &target->cgroups)
		mw_cgroup_close(cgroup);
	mw_vec_free(&target->cgroups);
	mw_vec_free(&target->others.list);
}
