// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "source/perf/follow.h"

/* Together they fit in the 516 KiB a CPU that perf_event_mlock_kb gives a user. */
#define TRACKING_RING_SIZE ((size_t)256 << 10)
#define HARDWARE_RING_SIZE ((size_t)32 << 10)
#define SCAN_RING_SIZE ((size_t)64 << 10)

/* @id is a thread or, if @wide, the descriptor of a cgroup, with -1 for all tasks. */
struct target {
	int id;
	bool wide;
	bool from_exec;
};

static bool is_online(const struct mw_follower *follower, unsigned int cpu)
{
	return follower->topology->core_of[cpu] != MW_CPU_OFFLINE;
}

void mw_follower_add_tracking(struct mw_follower *follower, uint64_t period_ns, bool with_kernel)
{
	for (unsigned int cpu = 0; cpu < follower->topology->nr_cpu_ids; cpu++) {
		struct mw_cpu_event cpu_event = { .role = MW_EVENT_TIMER,
						  .cpu = cpu,
						  .whole_cpu = !period_ns,
						  .ring_size = follower->whole_cpus ?
								       SCAN_RING_SIZE :
								       TRACKING_RING_SIZE };
		struct perf_event_attr *attr = &cpu_event.attr;

		/* The period is drawn once: a new one would not reach the copies that threads inherit. */
		if (period_ns)
			mw_perf_timer_attr(attr, mw_randomise_period(period_ns), false);
		else
			mw_perf_dummy_attr(attr);
		if (with_kernel)
			mw_perf_include_kernel(attr);
		attr->task = attr->comm = attr->comm_exec = 1;
		attr->mmap = attr->mmap2 = 1;
		attr->mmap_data = !follower->whole_cpus;
		if (is_online(follower, cpu))
			*mw_vec_push(&follower->cpu_events) = cpu_event;
	}
}

void mw_follower_keep_first(struct mw_follower *follower, size_t count)
{
	/* The rings belong to the first thread's events, and go with them. */
	if (!count)
		mw_vec_for_each(cpu_event, &follower->cpu_events)
			mw_ring_unmap(&cpu_event->perf.ring);
	while (follower->events.count > count)
		close(follower->events.items[--follower->events.count].fd);
}

static int keep(struct mw_follower *follower, int fd, const struct mw_cpu_event *of)
{
	if (fd >= 0)
		*mw_vec_push(&follower->events) = (struct mw_follower_event){ fd, of };
	return fd;
}

static bool is_timer(const struct mw_cpu_event *cpu_event)
{
	return cpu_event && cpu_event->role == MW_EVENT_TIMER && cpu_event->attr.sample_period;
}

static struct target target_for(const struct mw_cpu_event *cpu_event, struct target target)
{
	return cpu_event->whole_cpu && !target.wide ? (struct target){ .id = -1, .wide = true } :
						      target;
}

static int open_event(struct mw_follower *follower, const struct mw_cpu_event *cpu_event,
		      struct target target)
{
	__auto_type open_for = target.wide ? mw_perf_open_cpu : mw_perf_open;
	struct perf_event_attr attr = cpu_event->attr, leader;
	int leader_fd = -1;

	attr.inherit = !target.wide;
	attr.enable_on_exec = target.from_exec;
	if (cpu_event->leader_config) {
		mw_perf_leader_attr(&leader, &attr, cpu_event->leader_config);
		leader_fd =
			keep(follower, open_for(&leader, target.id, (int)cpu_event->cpu, -1), NULL);
		if (leader_fd < 0)
			return leader_fd;
	}
	return keep(follower, open_for(&attr, target.id, (int)cpu_event->cpu, leader_fd),
		    cpu_event);
}

int mw_follower_add_hardware(struct mw_follower *follower, const struct mw_pmu *pmu,
			     unsigned int rate)
{
	size_t first = follower->cpu_events.count;
	int fd = 0;

	for (unsigned int cpu = 0; fd >= 0 && cpu < pmu->nr_cpu_ids; cpu++) {
		for (unsigned int i = 0;
		     fd >= 0 && is_online(follower, cpu) && i < pmu->cpus[cpu].nr_events; i++) {
			const struct mw_pmu_event *event = &pmu->cpus[cpu].events[i];
			struct mw_cpu_event *cpu_event = mw_vec_push(&follower->cpu_events);

			mw_perf_hardware_attr(&cpu_event->attr, event, rate);
			cpu_event->role = event->role;
			cpu_event->cpu = cpu;
			cpu_event->leader_config = event->leader_config;
			cpu_event->whole_cpu = event->role == MW_EVENT_IBS;
			cpu_event->ring_size = HARDWARE_RING_SIZE;
			fd = open_event(follower, cpu_event,
					target_for(cpu_event, (struct target){}));
			/* Keep one open: closing the last frees every CPU's PEBS buffer. */
			mw_follower_keep_first(follower, 1);
		}
	}
	mw_follower_keep_first(follower, 0);
	if (fd < 0)
		follower->cpu_events.count = first;
	return min(fd, 0);
}

static int follow_with(struct mw_follower *follower, struct mw_cpu_event *cpu_event,
		       struct target target)
{
	bool has_ring = cpu_event->perf.ring.mapping;
	size_t first = follower->events.count;
	int fd, err;

	if (cpu_event->whole_cpu && has_ring && !target.wide)
		return 0;
	if (follower->max_fds && first >= follower->max_fds)
		return -EDQUOT;
	target = target_for(cpu_event, target);
	fd = open_event(follower, cpu_event, target);
	if (fd < 0)
		return fd;

	if (has_ring) {
		err = ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu_event->owner_fd) ? -errno : 0;
	} else {
		cpu_event->owner_fd = fd;
		err = mw_perf_ring_map(follower->rings, &cpu_event->perf, fd, cpu_event->ring_size,
				       mw_perf_layout_of(&cpu_event->attr, cpu_event->role));
	}
	if (err || target.from_exec)
		return err;
	return ioctl(follower->events.items[first].fd, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP) ?
		       -errno :
		       0;
}

static int follow(struct mw_follower *follower, struct target target)
{
	size_t first = follower->events.count;

	mw_vec_for_each(cpu_event, &follower->cpu_events) {
		int err = follow_with(follower, cpu_event, target);

		if (err) {
			mw_follower_keep_first(follower, first);
			return err;
		}
	}
	return 0;
}

int mw_follower_follow(struct mw_follower *follower, pid_t tid, bool from_exec)
{
	return follow(follower, (struct target){ .id = tid, .from_exec = from_exec });
}

void mw_follower_set_period(struct mw_follower *follower, uint64_t period_ns)
{
	mw_vec_for_each(cpu_event, &follower->cpu_events)
		if (is_timer(cpu_event))
			cpu_event->attr.sample_period = mw_randomise_period(period_ns);
}

void mw_follower_stop(const struct mw_follower *follower)
{
	mw_vec_for_each(event, &follower->events)
		ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
}

int mw_follower_scan(struct mw_follower *follower, int cgroup_fd)
{
	return follow(follower, (struct target){ .id = cgroup_fd, .wide = true });
}

static uint64_t count_of(const struct mw_follower_event *timer)
{
	uint64_t count;

	return read(timer->fd, &count, sizeof(count)) == sizeof(count) ? count : 0;
}

/*
 * A thread's event also counts as enabled while the thread runs on other CPUs. The time for which it could have
 * run is that which the thread's timer on the same CPU has counted.
 */
unsigned int mw_follower_time_events(struct mw_follower *follower, unsigned int cpu,
				     struct mw_perf_times times[MW_NR_EVENT_ROLES])
{
	struct mw_perf_times on_cpu = {};
	unsigned int nr_read = 0, on_threads = 0;

	mw_vec_for_each(cpu_event, &follower->cpu_events)
		if (cpu_event->cpu == cpu && cpu_event->role != MW_EVENT_TIMER &&
		    !cpu_event->whole_cpu && !follower->whole_cpus)
			on_threads |= 1U << cpu_event->role;
	mw_vec_for_each(event, &follower->events) {
		if (!event->of || event->of->cpu != cpu || (is_timer(event->of) && !on_threads))
			continue;
		if (is_timer(event->of))
			mw_perf_times_advance(&event->seen,
					      (struct mw_perf_times){ count_of(event) }, &on_cpu);
		else
			mw_perf_add_times(event->fd, &event->seen, &times[event->of->role]);
		nr_read++;
	}
	for (unsigned int role = 0; role < MW_NR_EVENT_ROLES; role++)
		if (on_threads >> role & 1)
			times[role].enabled_ns = on_cpu.enabled_ns;
	return nr_read;
}

uint64_t mw_follower_cpu_ns(const struct mw_follower *follower)
{
	uint64_t total_ns = 0;

	mw_vec_for_each(event, &follower->events)
		if (is_timer(event->of))
			total_ns += count_of(event);
	return total_ns;
}

void mw_follower_uninit(struct mw_follower *follower)
{
	mw_follower_keep_first(follower, 0);
	mw_vec_free(&follower->events);
	mw_vec_free(&follower->cpu_events);
}
