// SPDX-License-Identifier: GPL-2.0-only
/* The perf transport, where the follower's own events take the samples too. */
#include <errno.h>

#include "source/live/transport.h"

static int open_events(struct mw_sampling *sampling, unsigned int rate, struct mw_error *why)
{
	int err = rate ? mw_follower_add_hardware(&sampling->follower, &sampling->pmu, rate) : 0;

	if (err == -EACCES && sampling->pmu.sampler == MW_SAMPLER_IBS)
		return mw_fail(why, err,
			       "IBS cannot follow one process; use sudo, or get CAP_PERFMON");
	if (err)
		return mw_perf_fail(why, err, true);
	mw_follower_add_tracking(&sampling->follower, sampling->feed->budget->period_ns,
				 sampling->feed->kernel.text);
	return 0;
}

static int follow_thread(struct mw_sampling *sampling, pid_t tid, bool from_exec)
{
	return mw_follower_follow(&sampling->follower, tid, from_exec);
}

static int scan(struct mw_sampling *sampling, const struct mw_cgroup *cgroup)
{
	return mw_follower_scan(&sampling->follower, cgroup ? cgroup->fd : -1);
}

static unsigned int time_events(struct mw_sampling *sampling, unsigned int cpu,
				struct mw_perf_times times[MW_NR_EVENT_ROLES])
{
	return mw_follower_time_events(&sampling->follower, cpu, times);
}

const struct mw_transport_ops mw_perf_transport = {
	.id = MW_TRANSPORT_PERF,
	.is_per_thread = true,
	.open = open_events,
	.follow_thread = follow_thread,
	.scan = scan,
	.time_events = time_events,
};
