// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "source/perf_follow.h"

/* Together they fit in the 516 KiB a CPU that perf_event_mlock_kb gives a user. */
#define TRACKING_RING_SIZE ((size_t)256 << 10)
#define HARDWARE_RING_SIZE ((size_t)32 << 10)

static bool is_online(const struct mw_follower *follower, unsigned int cpu)
{
	return follower->topology->core_of[cpu] != MW_CPU_OFFLINE;
}

void mw_follower_add_tracking(struct mw_follower *follower, uint64_t period_ns)
{
	for (unsigned int cpu = 0; cpu < follower->topology->nr_cpu_ids; cpu++) {
		struct mw_channel channel = { .role = MW_EVENT_TIMER,
					      .cpu = cpu,
					      .ring_size = TRACKING_RING_SIZE };
		struct perf_event_attr *attr = &channel.attr;

		/* The period is drawn once: a new one would not reach the copies that threads inherit. */
		if (period_ns)
			mw_perf_timer_attr(attr, mw_randomise_period(period_ns), false);
		else
			mw_perf_dummy_attr(attr);
		attr->task = attr->comm = attr->comm_exec = 1;
		attr->mmap = attr->mmap2 = attr->mmap_data = 1;
		if (is_online(follower, cpu))
			*mw_vec_push(&follower->channels) = channel;
	}
}

/* Closes the events from the @first on, with the rings that they own. */
static void close_events(struct mw_follower *follower, size_t first)
{
	/* Only the first thread's events own rings. */
	if (!first)
		mw_vec_for_each(channel, &follower->channels)
			mw_ring_unmap(&channel->perf.ring);
	while (follower->fds.count > first)
		close(follower->fds.items[--follower->fds.count]);
}

static int keep(struct mw_follower *follower, int fd)
{
	if (fd >= 0)
		*mw_vec_push(&follower->fds) = fd;
	return fd;
}

static int open_event(struct mw_follower *follower, const struct mw_channel *channel, pid_t tid,
		      bool from_exec)
{
	struct perf_event_attr attr = channel->attr, leader;
	int leader_fd = -1;

	attr.inherit = !channel->whole_cpu;
	attr.enable_on_exec = from_exec && !channel->whole_cpu;
	if (channel->leader_config) {
		mw_perf_leader_attr(&leader, &attr, channel->leader_config);
		leader_fd = keep(follower, mw_perf_open(&leader, tid, (int)channel->cpu, -1));
		if (leader_fd < 0)
			return leader_fd;
	}
	return keep(follower, mw_perf_open(&attr, channel->whole_cpu ? -1 : tid, (int)channel->cpu,
					   leader_fd));
}

int mw_follower_add_hardware(struct mw_follower *follower, const struct mw_pmu *pmu,
			     unsigned int rate)
{
	size_t first = follower->channels.count;
	int fd = 0;

	for (unsigned int cpu = 0; fd >= 0 && cpu < pmu->nr_cpu_ids; cpu++) {
		for (unsigned int i = 0;
		     fd >= 0 && is_online(follower, cpu) && i < pmu->cpus[cpu].nr_events; i++) {
			const struct mw_pmu_event *event = &pmu->cpus[cpu].events[i];
			struct mw_channel *channel = mw_vec_push(&follower->channels);

			mw_perf_hardware_attr(&channel->attr, event, rate);
			channel->role = event->role;
			channel->cpu = cpu;
			channel->leader_config = event->leader_config;
			channel->whole_cpu = event->role == MW_EVENT_IBS;
			channel->ring_size = HARDWARE_RING_SIZE;
			fd = open_event(follower, channel, 0, false);
			/* One stays open: the last to close frees the PEBS buffers of every CPU. */
			close_events(follower, 1);
		}
	}
	close_events(follower, 0);
	if (fd < 0)
		follower->channels.count = first;
	return min(fd, 0);
}

static int follow_in_channel(struct mw_follower *follower, struct mw_channel *channel, pid_t tid,
			     bool from_exec)
{
	bool has_ring = channel->perf.ring.mapping;
	size_t first = follower->fds.count;
	int fd, err;

	if (channel->whole_cpu && has_ring)
		return 0;
	fd = open_event(follower, channel, tid, from_exec);
	if (fd < 0)
		return fd;

	if (has_ring) {
		err = ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, channel->owner_fd) ? -errno : 0;
	} else {
		channel->owner_fd = fd;
		err = mw_perf_ring_map(follower->rings, &channel->perf, fd, channel->ring_size,
				       mw_perf_layout_of(&channel->attr, channel->role));
	}
	if (err || (from_exec && !channel->whole_cpu))
		return err;
	return ioctl(follower->fds.items[first], PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP) ?
		       -errno :
		       0;
}

int mw_follower_follow(struct mw_follower *follower, pid_t tid, bool from_exec)
{
	size_t first = follower->fds.count;

	mw_vec_for_each(channel, &follower->channels) {
		int err = follow_in_channel(follower, channel, tid, from_exec);

		if (err) {
			close_events(follower, first);
			return err;
		}
	}
	return 0;
}

void mw_follower_uninit(struct mw_follower *follower)
{
	close_events(follower, 0);
	mw_vec_free(&follower->fds);
	mw_vec_free(&follower->channels);
}
