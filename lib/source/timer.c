// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "source/timer.h"

/* Both fit in the 516 KiB a CPU that perf_event_mlock_kb gives a user. */
#define CPU_RING_SIZE ((size_t)256 << 10)
#define BOOST_RING_SIZE ((size_t)128 << 10)

/*
 * Within an eighth of @period_ns, so that no event keeps step with the program or with another.
 * It is chosen once an event: a new period would not reach the copies that threads inherit.
 */
static uint64_t randomise(uint64_t period_ns)
{
	return period_ns - period_ns / 8 + mw_hash(0, mw_now()) % (period_ns / 4 + 1);
}

void mw_timer_init(struct mw_timer *timer, struct mw_ring_set *rings,
		   const struct mw_topology *topology, uint64_t period_ns)
{
	*timer = (struct mw_timer){
		.rings = rings,
		.topology = topology,
		.period_ns = period_ns,
		.cpu_rings = mw_zalloc(topology->nr_cpu_ids * sizeof(*timer->cpu_rings)),
		.cpu_fds = mw_zalloc(topology->nr_cpu_ids * sizeof(*timer->cpu_fds)),
	};
}

/* Closes the events from the @first on, with the rings that they own. */
static void close_events(struct mw_timer *timer, size_t first)
{
	for (size_t i = first; i < timer->fds.count; i++) {
		for (unsigned int cpu = 0; !first && cpu < timer->topology->nr_cpu_ids; cpu++)
			if (timer->cpu_fds[cpu] == timer->fds.items[i])
				mw_ring_unmap(timer->rings, &timer->cpu_rings[cpu]);
		close(timer->fds.items[i]);
	}
	timer->fds.count = first;
}

void mw_timer_uninit(struct mw_timer *timer)
{
	mw_timer_release_boosts(timer);
	close_events(timer, 0);
	mw_vec_free(&timer->fds);
	free(timer->cpu_rings);
	free(timer->cpu_fds);
	*timer = (struct mw_timer){};
}

static int follow_on_cpu(struct mw_timer *timer, pid_t tid, unsigned int cpu, bool from_exec)
{
	struct perf_event_attr attr;
	int fd, err;

	mw_perf_timer_attr(&attr, randomise(timer->period_ns), false);
	attr.inherit = 1;
	attr.enable_on_exec = from_exec;
	attr.task = attr.comm = attr.comm_exec = 1;
	attr.mmap = attr.mmap2 = attr.mmap_data = 1;
	/* An inherited event can have a ring only if it is bound to a CPU. */
	fd = mw_perf_open(&attr, tid, (int)cpu, -1);
	if (fd < 0)
		return fd;
	*mw_vec_push(&timer->fds) = fd;

	if (timer->cpu_rings[cpu].control)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, timer->cpu_fds[cpu]) ? -errno : 0;
	timer->cpu_fds[cpu] = fd;
	err = mw_ring_map(timer->rings, &timer->cpu_rings[cpu], fd, CPU_RING_SIZE,
			  mw_perf_layout_of(&attr, MW_EVENT_TIMER));
	return err == -EPERM ? -ENOBUFS : err;
}

int mw_timer_follow(struct mw_timer *timer, pid_t tid, bool from_exec)
{
	size_t first = timer->fds.count;
	int err = 0;

	for (unsigned int cpu = 0; !err && cpu < timer->topology->nr_cpu_ids; cpu++)
		if (timer->topology->core_of[cpu] != MW_CPU_OFFLINE)
			err = follow_on_cpu(timer, tid, cpu, from_exec);
	for (size_t i = first; !err && !from_exec && i < timer->fds.count; i++)
		err = ioctl(timer->fds.items[i], PERF_EVENT_IOC_ENABLE, 0) ? -errno : 0;
	if (err)
		close_events(timer, first);
	return err;
}

int mw_timer_boost(struct mw_timer *timer, pid_t tid, uint64_t period_ns)
{
	struct mw_boost *boost = &timer->boosts[timer->nr_boosts];
	struct perf_event_attr attr;
	int err;

	if (timer->nr_boosts == MW_MAX_BOOSTS)
		return -EBUSY;

	*boost = (struct mw_boost){ .tid = tid,
				    .period_ns = randomise(period_ns),
				    .end = UINT64_MAX };
	mw_perf_timer_attr(&attr, boost->period_ns, true);
	boost->fd = mw_perf_open(&attr, tid, -1, -1);
	if (boost->fd < 0)
		return boost->fd;
	err = mw_ring_map(timer->rings, &boost->ring, boost->fd, BOOST_RING_SIZE,
			  mw_perf_layout_of(&attr, MW_EVENT_TIMER));
	if (err) {
		close(boost->fd);
		return err;
	}
	boost->begin = mw_now();
	ioctl(boost->fd, PERF_EVENT_IOC_ENABLE, 0);
	timer->nr_boosts++;
	return 0;
}

void mw_timer_stop_boosts(struct mw_timer *timer)
{
	for (unsigned int i = 0; i < timer->nr_boosts; i++) {
		ioctl(timer->boosts[i].fd, PERF_EVENT_IOC_DISABLE, 0);
		timer->boosts[i].end = mw_now();
	}
}

void mw_timer_release_boosts(struct mw_timer *timer)
{
	while (timer->nr_boosts) {
		struct mw_boost *boost = &timer->boosts[--timer->nr_boosts];

		mw_ring_unmap(timer->rings, &boost->ring);
		close(boost->fd);
	}
}

uint64_t mw_timer_weight(const struct mw_timer *timer, const struct mw_record *sample)
{
	for (unsigned int i = 0; i < timer->nr_boosts; i++) {
		const struct mw_boost *boost = &timer->boosts[i];

		if (boost->tid == sample->tid && sample->time >= boost->begin &&
		    sample->time <= boost->end)
			return boost->period_ns * timer->period_ns /
			       (boost->period_ns + timer->period_ns);
	}
	return sample->sample.period;
}
