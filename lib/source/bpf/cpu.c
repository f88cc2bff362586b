// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "source/bpf/cpu.h"
#include "source/bpf/message.h"

/* On few CPUs, a burst of births all lands in one ring. */
#define MAX_RING_SIZE ((size_t)1 << 20)
#define MIN_RING_SIZE ((size_t)256 << 10)
#define ALL_RINGS_SIZE ((size_t)8 << 20)
#define TOLERANCE 0.1

static int keep(struct mw_descriptors *descriptors, int fd)
{
	if (fd >= 0)
		*mw_vec_push(&descriptors->list) = fd;
	return fd;
}

static void close_all(struct mw_descriptors *descriptors)
{
	mw_vec_for_each(fd, &descriptors->list)
		close(*fd);
	mw_vec_free(&descriptors->list);
}

int mw_cpu_open_ring(struct mw_sampled_cpu *cpu, const struct mw_filter *filter,
		     struct mw_ring_set *rings)
{
	struct perf_event_attr attr;
	size_t size = MAX_RING_SIZE;
	int fd, err;

	while (size > MIN_RING_SIZE && size * mw_filter_nr_cpus(filter) > ALL_RINGS_SIZE)
		size /= 2;
	mw_message_ring_attr(&attr);
	fd = keep(&cpu->ring, mw_perf_open_cpu(&attr, -1, (int)cpu->number, -1));
	if (fd < 0)
		return fd;
	err = mw_perf_ring_map(rings, &cpu->perf, fd, size, mw_perf_layout_of(&attr, MW_EVENT_TIMER)) ?:
		      mw_filter_set_ring(filter, cpu->number, fd);
	if (err)
		mw_cpu_close(cpu);
	return err;
}

/* The filter is in place before the event is switched on. */
static int start_event(struct mw_sampled_cpu *cpu, const struct mw_filter *filter,
		       const struct perf_event_attr *attr, const struct mw_pmu_event *event,
		       struct mw_descriptors *descriptors)
{
	struct perf_event_attr leader;
	int leader_fd = -1, fd, link;

	if (event->leader_config) {
		mw_perf_leader_attr(&leader, attr, event->leader_config);
		leader_fd = keep(descriptors, mw_perf_open_cpu(&leader, -1, (int)cpu->number, -1));
		if (leader_fd < 0)
			return leader_fd;
	}
	fd = keep(descriptors, mw_perf_open_cpu(attr, -1, (int)cpu->number, leader_fd));
	link = fd < 0 ? fd : keep(descriptors, mw_filter_attach(filter, fd, event->role));
	if (link < 0)
		return link;
	if (event->role != MW_EVENT_TIMER)
		*mw_vec_push(&cpu->timed) = (struct mw_timed_event){ fd, event->role };
	return ioctl(fd, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP) ? -errno : 0;
}

static int set_timer(struct mw_sampled_cpu *cpu, const struct mw_filter *filter, uint64_t period_ns)
{
	struct perf_event_attr attr;
	int err = 0;

	close_all(&cpu->timer);
	/* Timers with one period would keep their distance, and threads would never seem to run together. */
	mw_perf_timer_attr(&attr, mw_randomise_period(period_ns), false);
	/* Even where the kernel is not examined, interrupts there tell a target's CPU time and what others pay. */
	attr.exclude_kernel = 0;
	attr.exclude_idle = 1;
	attr.sample_type = PERF_SAMPLE_PERIOD;
	attr.sample_regs_user = 0;
	if (period_ns)
		err = start_event(cpu, filter, &attr, &(struct mw_pmu_event){ MW_EVENT_TIMER },
				  &cpu->timer);
	cpu->period_ns = err ? 0 : period_ns;
	return err;
}

void mw_cpu_time_events(struct mw_sampled_cpu *cpu)
{
	mw_vec_for_each(event, &cpu->timed)
		mw_perf_add_times(event->fd, &event->seen, &cpu->times[event->role]);
}

static void close_hardware(struct mw_sampled_cpu *cpu)
{
	mw_cpu_time_events(cpu);
	mw_vec_free(&cpu->timed);
	close_all(&cpu->hardware);
}

static int set_hardware(struct mw_sampled_cpu *cpu, const struct mw_filter *filter,
			const struct mw_demand *demand)
{
	const struct mw_cpu_events *events = demand->rate && cpu->number < demand->pmu->nr_cpu_ids ?
						     &demand->pmu->cpus[cpu->number] :
						     NULL;
	int err = 0;

	close_hardware(cpu);
	for (unsigned int i = 0; !err && events && i < events->nr_events; i++) {
		struct perf_event_attr attr;

		mw_perf_hardware_attr(&attr, &events->events[i], demand->rate);
		/* Otherwise PEBS may gather its samples in a buffer, past the filter. */
		attr.wakeup_events = 1;
		err = start_event(cpu, filter, &attr, &events->events[i], &cpu->hardware);
	}
	if (err)
		close_hardware(cpu);
	cpu->rate = err ? 0 : demand->rate;
	return err;
}

static bool differ(uint64_t a, uint64_t b)
{
	return (double)(max(a, b) - min(a, b)) > TOLERANCE * (double)max(a, b);
}

int mw_cpu_meet(struct mw_sampled_cpu *cpu, const struct mw_filter *filter,
		const struct mw_demand *demand)
{
	int err = differ(cpu->period_ns, demand->period_ns) ?
			  set_timer(cpu, filter, demand->period_ns) :
			  0;

	return err || !differ(cpu->rate, demand->rate) ? err : set_hardware(cpu, filter, demand);
}

void mw_cpu_close(struct mw_sampled_cpu *cpu)
{
	close_hardware(cpu);
	close_all(&cpu->timer);
	mw_ring_unmap(&cpu->perf.ring);
	close_all(&cpu->ring);
	cpu->period_ns = cpu->rate = 0;
}
