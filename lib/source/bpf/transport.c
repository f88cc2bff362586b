// SPDX-License-Identifier: GPL-2.0-only
/* The bpf transport: timers and hardware events on the CPUs, and nothing on the target's tasks. */
#include <hwloc.h>
#include <sched.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "source/bpf/samplers.h"
#include "source/live/transport.h"

/**
 * struct transport - one engine's use of the samplers
 * @tickless: the CPUs that run a lone task without the scheduler's tick, so that it goes unnoticed there
 * @has_threads: the target is a tree of processes
 * @seen: by CPU and role, the times of the shared hardware events that it has told of, or joined after
 */
struct transport {
	struct mw_recipient *recipient;
	hwloc_bitmap_t tickless;
	uint64_t tickless_checked_at;
	bool has_threads;
	bool has_left;
	struct mw_perf_times (*seen)[MW_NR_EVENT_ROLES];
};

/* Starts sampling on the CPUs that @tid may use, or for 0 on all. @only, if given, narrows those down. */
static void expect(const struct transport *transport, pid_t tid, hwloc_const_bitmap_t only)
{
	uint64_t now = mw_now();
	cpu_set_t allowed[MW_MAX_AFFINITY_CPUS / CPU_SETSIZE];

	if (tid && sched_getaffinity(tid, sizeof(allowed), allowed))
		return;
	for (unsigned int cpu = 0; cpu < transport->recipient->nr_cpus; cpu++)
		if ((!tid || CPU_ISSET_S(cpu, sizeof(allowed), allowed)) &&
		    (!only || hwloc_bitmap_isset(only, cpu)))
			mw_recipient_want(transport->recipient, cpu, now);
}

static void expect_on_tickless(struct transport *transport, const struct mw_model *model)
{
	const struct mw_thread *thread;

	if (hwloc_bitmap_iszero(transport->tickless) ||
	    mw_now() - transport->tickless_checked_at < NSEC_PER_SEC / 2)
		return;
	transport->tickless_checked_at = mw_now();
	if (!transport->has_threads)
		expect(transport, 0, transport->tickless);
	else
		mw_table_for_each(thread, &model->threads)
			expect(transport, thread->tid, transport->tickless);
}

static bool collect(struct mw_sampling *sampling)
{
	struct transport *transport = sampling->state;
	struct mw_recipient *recipient = transport->recipient;
	bool is_flooded;

	mw_recipient_tidy(recipient);
	if (!transport->has_left) {
		expect_on_tickless(transport, &sampling->feed->source.model);
		mw_samplers_collect(false);
	}
	is_flooded = recipient->is_flooded;
	recipient->is_flooded = false;
	sampling->error = recipient->error ?: sampling->error;
	sampling->counted_ns = recipient->own_ns;
	sampling->bystanders_ns = mw_since(recipient->busy_ns, recipient->own_ns);
	return is_flooded;
}

static int open_transport(struct mw_sampling *sampling, unsigned int rate, struct mw_error *why)
{
	struct mw_feed *feed = sampling->feed;
	struct mw_demand demand = { feed->budget->period_ns, rate, &sampling->pmu };
	struct mw_recipient *recipient =
		mw_samplers_join(&feed->rings, &demand, feed->options.is_unprivileged, why);
	struct transport *transport;
	char list[4096];

	if (!recipient)
		return -ENODEV;
	transport = sampling->state = mw_zalloc(sizeof(*transport));
	transport->recipient = recipient;
	transport->seen = mw_zalloc(recipient->nr_cpus * sizeof(*transport->seen));
	for (unsigned int cpu = 0; rate && cpu < recipient->nr_cpus; cpu++)
		memcpy(transport->seen[cpu], mw_samplers_time_events(cpu)->times,
		       sizeof(*transport->seen));
	transport->tickless = hwloc_bitmap_alloc();
	if (!mw_read_text(list, sizeof(list), "/sys/devices/system/cpu/nohz_full"))
		hwloc_bitmap_list_sscanf(transport->tickless, list);
	return 0;
}

static int follow(struct mw_sampling *sampling, pid_t pid)
{
	struct transport *transport = sampling->state;

	transport->has_threads = true;
	return mw_filter_add_process(mw_samplers_filter(), transport->recipient->slot, pid);
}

static int follow_thread(struct mw_sampling *sampling, pid_t tid, bool from_exec)
{
	expect(sampling->state, tid, NULL);
	return 0;
}

static int scan(struct mw_sampling *sampling, const struct mw_cgroup *cgroup)
{
	struct transport *transport = sampling->state;

	transport->recipient->wants_everything = !cgroup;
	expect(transport, 0, NULL);
	return mw_filter_add_cgroup(mw_samplers_filter(), transport->recipient->slot,
				    cgroup ? cgroup->id : 0);
}

static int start(struct mw_sampling *sampling)
{
	mw_samplers_collect(true);
	return ((const struct transport *)sampling->state)->recipient->error;
}

static bool is_unchanged(const struct mw_sampling *sampling, pid_t pid, uint64_t time)
{
	const struct transport *transport = sampling->state;

	return !transport->has_left &&
	       mw_filter_is_unchanged(mw_samplers_filter(), transport->recipient->slot, pid, time);
}

static unsigned int time_events(struct mw_sampling *sampling, unsigned int cpu,
				struct mw_perf_times times[MW_NR_EVENT_ROLES])
{
	struct transport *transport = sampling->state;
	const struct mw_sampled_cpu *sampled;

	if (transport->has_left || cpu >= transport->recipient->nr_cpus)
		return 0;
	sampled = mw_samplers_time_events(cpu);
	for (unsigned int role = 0; role < MW_NR_EVENT_ROLES; role++)
		mw_perf_times_advance(&transport->seen[cpu][role], sampled->times[role],
				      &times[role]);
	return sampled->timed.count;
}

static void stop(struct mw_sampling *sampling)
{
	struct transport *transport = sampling->state;

	if (transport->has_left)
		return;
	mw_samplers_leave(transport->recipient);
	transport->has_left = true;
}

static void close_transport(struct mw_sampling *sampling)
{
	struct transport *transport = sampling->state;

	stop(sampling);
	mw_recipient_free(transport->recipient);
	hwloc_bitmap_free(transport->tickless);
	free(transport->seen);
	free(transport);
}

const struct mw_transport_ops mw_bpf_transport = {
	.id = MW_TRANSPORT_BPF,
	.open = open_transport,
	.follow = follow,
	.follow_thread = follow_thread,
	.scan = scan,
	.start = start,
	.collect = collect,
	.is_unchanged = is_unchanged,
	.time_events = time_events,
	.stop = stop,
	.close = close_transport,
};
