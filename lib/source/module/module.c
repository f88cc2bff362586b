// SPDX-License-Identifier: GPL-2.0-only
/* The module transport: per-CPU samples from /dev/memwatch. Mappings and births come from perf, for each CPU. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "memwatch.h"
#include "source/live/transport.h"
#include "source/module/module.h"

#define RING_SIZE (256U << 10)

/* The first sampling periods. The module lengthens them to keep within the rate. */
#define PEBS_PERIOD 101
#define IBS_PERIOD 4096

_Static_assert(sizeof(struct mw_regs) == MEMWATCH_NR_REGS * sizeof(__u64),
	       "the module samples the same registers");

/* @user_regs are those of the last sample in the kernel. @timed_at is when the events' states were last read. */
struct mw_module_ring {
	struct mw_ring ring;
	unsigned int cpu;
	struct mw_regs user_regs;
	uint64_t timed_at;
};

/* @cpus has a ring for each CPU that could come online. */
struct mw_module {
	int fd;
	unsigned int nr_cpu_ids;
	struct mw_module_ring cpus[];
};

static const enum mw_event_role roles[MEMWATCH_NR_ROLES] = {
	[MEMWATCH_ROLE_LOADS] = MW_EVENT_LOADS,
	[MEMWATCH_ROLE_STORES] = MW_EVENT_STORES,
	[MEMWATCH_ROLE_LOCAL_HITM] = MW_EVENT_LOCAL_HITM,
	[MEMWATCH_ROLE_REMOTE_HITM] = MW_EVENT_REMOTE_HITM,
	[MEMWATCH_ROLE_IBS_OP] = MW_EVENT_IBS,
	[MEMWATCH_ROLE_TIMER] = MW_EVENT_TIMER,
};

/* The records are mapped twice in a row, so none wraps. */
static const struct memwatch_record *peek(const struct mw_ring *ring)
{
	return (const void *)(ring->data + (ring->tail & (ring->size - 1)));
}

static uint64_t time_of_next(struct mw_ring *ring)
{
	return peek(ring)->time;
}

static void parse_timer(const struct memwatch_timer_sample *raw, struct mw_record *record)
{
	record->pid = (pid_t)raw->pid;
	record->tid = (pid_t)raw->tid;
	record->sample.period = raw->period;
	if (raw->flags & MEMWATCH_TIMER_64BIT)
		record->sample.regs = (const struct mw_regs *)raw->regs;
}

static void parse_kernel(const struct memwatch_kernel_sample *raw, struct mw_regs *user_regs,
			 struct mw_record *record)
{
	parse_timer(&raw->timer, record);
	memcpy(user_regs->value + MEMWATCH_FIRST_USER_REG, raw->user_regs, sizeof(raw->user_regs));
	record->sample.kernel = true;
	record->sample.kernel_regs = record->sample.regs;
	record->sample.regs = record->sample.regs ? user_regs : NULL;
}

static void parse_hardware(const struct memwatch_sample *raw, struct mw_record *record)
{
	record->pid = (pid_t)memwatch_sample_pid(raw);
	record->tid = (pid_t)memwatch_sample_tid(raw);
	record->sample.period = memwatch_sample_period(raw);
	record->sample.ip = memwatch_sample_ip(raw);
	record->sample.address = memwatch_sample_addr(raw);
	record->sample.data_src = memwatch_sample_data_src(raw);
	record->sample.latency = memwatch_sample_latency(raw);
}

static size_t size_of_type(unsigned int type)
{
	if (type == MEMWATCH_RECORD_LOST)
		return sizeof(struct memwatch_lost);
	if (type == MEMWATCH_RECORD_KERNEL)
		return sizeof(struct memwatch_kernel_sample);
	return type == MEMWATCH_RECORD_TIMER ? sizeof(struct memwatch_timer_sample) :
					       sizeof(struct memwatch_sample);
}

static bool take_next(struct mw_ring *ring, struct mw_record *record)
{
	struct mw_module_ring *own = container_of(ring, struct mw_module_ring, ring);
	const struct memwatch_record *raw = peek(ring);
	size_t size = raw->size - raw->size % __alignof__(*raw);

	ring->tail += max(size, sizeof(*raw));
	if (size != raw->size || size < size_of_type(raw->type))
		return false;
	memset(record, 0, sizeof(*record));
	record->time = raw->time;
	if (raw->type == MEMWATCH_RECORD_LOST) {
		record->type = MW_RECORD_LOSS;
		record->nr_lost = ((const struct memwatch_lost *)raw)->count;
		return true;
	}
	if (raw->type >= MEMWATCH_NR_ROLES && raw->type != MEMWATCH_RECORD_KERNEL)
		return false;

	record->type = MW_RECORD_SAMPLE;
	record->sample.role = raw->type < MEMWATCH_NR_ROLES ? roles[raw->type] : MW_EVENT_TIMER;
	record->sample.cpu = own->cpu;
	if (raw->type == MEMWATCH_RECORD_KERNEL)
		parse_kernel((const void *)raw, &own->user_regs, record);
	else if (raw->type == MEMWATCH_RECORD_TIMER)
		parse_timer((const void *)raw, record);
	else
		parse_hardware((const void *)raw, record);
	return true;
}

static int control(const struct mw_module *module, unsigned long command, void *argument)
{
	return ioctl(module->fd, command, argument) ? -errno : 0;
}

static int add_cpu(struct mw_module *module, struct mw_ring_set *rings, unsigned int cpu,
		   struct memwatch_event timer)
{
	static const struct mw_ring_format format = { time_of_next, take_next };
	struct mw_ring *ring = &module->cpus[cpu].ring;
	struct memwatch_control *page;
	int err;

	timer.cpu = cpu;
	err = control(module, MEMWATCH_IOC_ADD_EVENT, &timer) ?:
		      mw_ring_map(rings, ring, module->fd, (off_t)cpu * getpagesize(),
				  2 * RING_SIZE);
	if (err)
		return err == -ENODEV ? 0 : err;
	page = ring->mapping;
	ring->format = &format;
	ring->size = RING_SIZE;
	ring->kernel_head = &page->head;
	ring->kernel_tail = &page->tail;
	module->cpus[cpu].cpu = cpu;
	module->cpus[cpu].timed_at = mw_now();
	return 0;
}

static int explain(struct mw_error *why, int err)
{
	if (err == -ENOENT)
		return mw_fail(
			why, err,
			"memwatch.ko is not loaded; install it with dkms and run: sudo modprobe memwatch");
	if (err == -EACCES || err == -EPERM)
		return mw_fail(why, err, "%s takes CAP_SYS_ADMIN; use sudo", MEMWATCH_DEVICE);
	if (err == -EPROTO)
		return mw_fail(
			why, err,
			"the loaded memwatch.ko is of another version; reinstall and reload it");
	if (err == -EBUSY)
		return mw_fail(why, err, "%s has too many users; see /proc/memwatch",
			       MEMWATCH_DEVICE);
	return mw_fail(why, err, "%s: %s; see dmesg", MEMWATCH_DEVICE, strerror(-err));
}

static void close_device(struct mw_module *module)
{
	for (unsigned int cpu = 0; cpu < module->nr_cpu_ids; cpu++)
		mw_ring_unmap(&module->cpus[cpu].ring);
	close(module->fd);
	free(module);
}

/* Sets up a timer and a ring on every CPU, and sets @opened. Sampling starts with the first target. */
static int open_device(struct mw_module **opened, struct mw_ring_set *rings,
		       uint64_t timer_period_ns, bool with_kernel, struct mw_error *why)
{
	struct memwatch_event timer = {
		.size = sizeof(timer),
		.role = MEMWATCH_ROLE_TIMER,
		.period = min(timer_period_ns, MEMWATCH_MAX_PERIOD),
		.flags = with_kernel ? MEMWATCH_EVENT_KERNEL : 0,
	};
	struct memwatch_setup setup = {
		.size = sizeof(setup),
		.version = MEMWATCH_ABI_VERSION,
		.ring_size = RING_SIZE,
		.wakeup_bytes = RING_SIZE / 2,
	};
	unsigned int nr_cpu_ids = sysconf(_SC_NPROCESSORS_CONF);
	int err, fd = open(MEMWATCH_DEVICE, O_RDWR | O_CLOEXEC);
	struct mw_module *module;

	if (fd < 0)
		return explain(why, -errno);
	module = mw_zalloc(sizeof(*module) + nr_cpu_ids * sizeof(*module->cpus));
	*module = (struct mw_module){ fd, nr_cpu_ids };

	err = control(module, MEMWATCH_IOC_SETUP, &setup);
	for (unsigned int cpu = 0; !err && cpu < nr_cpu_ids; cpu++)
		err = add_cpu(module, rings, cpu, timer);
	if (err) {
		close_device(module);
		return explain(why, err);
	}
	*opened = module;
	return 0;
}

int mw_module_try(struct mw_error *why)
{
	struct mw_ring_set *rings = mw_zalloc(sizeof(*rings));
	struct mw_module *module = NULL;
	int err = open_device(&module, rings, NSEC_PER_SEC, false, why);

	if (module)
		close_device(module);
	free(rings);
	return err;
}

static int add_event(struct mw_module *module, unsigned int cpu, const struct mw_pmu_event *event,
		     unsigned int rate)
{
	struct memwatch_event request = {
		.size = sizeof(request),
		.cpu = cpu,
		.pmu_type = event->type,
		.config = event->config,
		.config1 = event->config1,
		.period = event->role == MW_EVENT_IBS ? IBS_PERIOD : PEBS_PERIOD,
		.rate = min(rate, MEMWATCH_MAX_RATE),
	};

	while (request.role < MEMWATCH_NR_ROLES && roles[request.role] != event->role)
		request.role++;
	return control(module, MEMWATCH_IOC_ADD_EVENT, &request);
}

static int add_hardware(struct mw_module *module, const struct mw_pmu *pmu, unsigned int rate)
{
	int err = 0;

	for (unsigned int cpu = 0; cpu < min(module->nr_cpu_ids, pmu->nr_cpu_ids); cpu++)
		for (unsigned int i = 0;
		     !err && module->cpus[cpu].ring.mapping && i < pmu->cpus[cpu].nr_events; i++)
			err = add_event(module, cpu, &pmu->cpus[cpu].events[i], rate);
	return err;
}

static int open_transport(struct mw_sampling *sampling, unsigned int rate, struct mw_error *why)
{
	struct mw_feed *feed = sampling->feed;
	struct mw_module *module = NULL;
	int err;

	if (rate && sampling->pmu.perf_only)
		return mw_fail(why, -ENODATA, "%s; use --transport perf", sampling->pmu.perf_only);
	err = open_device(&module, &feed->rings, feed->budget->period_ns, feed->kernel.text, why);
	if (!module)
		return err;
	err = rate ? add_hardware(module, &sampling->pmu, rate) : 0;
	if (err) {
		close_device(module);
		mw_perf_fail(why, err, true);
		return err;
	}
	sampling->state = module;
	mw_follower_add_tracking(&sampling->follower, 0, false);
	return 0;
}

static int start_with_target(struct mw_module *module, unsigned int kind, int id)
{
	struct memwatch_target target = { sizeof(target), kind, id };

	return control(module, MEMWATCH_IOC_ADD_TARGET, &target) ?:
		       control(module, MEMWATCH_IOC_START, NULL);
}

static int follow(struct mw_sampling *sampling, pid_t pid)
{
	int err = mw_follower_follow(&sampling->follower, pid, false) ?:
			  start_with_target(sampling->state, MEMWATCH_TARGET_PROCESS, pid);

	return err == -ESRCH ? 0 : err;
}

static int scan(struct mw_sampling *sampling, const struct mw_cgroup *cgroup)
{
	int err = mw_follower_scan(&sampling->follower, cgroup ? cgroup->fd : -1);

	if (err)
		return err;
	return cgroup ? start_with_target(sampling->state, MEMWATCH_TARGET_CGROUP, cgroup->fd) :
			start_with_target(sampling->state, MEMWATCH_TARGET_ALL, 0);
}

/* The events are pinned, so they take no turns. One that loses its counter has none for a second or more. */
static unsigned int time_events(struct mw_sampling *sampling, unsigned int cpu,
				struct mw_perf_times times[MW_NR_EVENT_ROLES])
{
	struct mw_module *module = sampling->state;
	uint64_t passed_ns;

	if (cpu >= module->nr_cpu_ids)
		return 0;
	passed_ns = mw_now() - module->cpus[cpu].timed_at;
	module->cpus[cpu].timed_at += passed_ns;
	for (unsigned int role = 0; role < MEMWATCH_ROLE_TIMER; role++) {
		struct memwatch_stats stats = { .size = sizeof(stats), .cpu = cpu, .role = role };

		if (control(module, MEMWATCH_IOC_GET_STATS, &stats) ||
		    stats.state == MEMWATCH_STATE_STOPPED || stats.state == MEMWATCH_STATE_OFFLINE)
			continue;
		times[roles[role]].enabled_ns += passed_ns;
		if (stats.state == MEMWATCH_STATE_RUNNING)
			times[roles[role]].running_ns += passed_ns;
	}
	return MEMWATCH_ROLE_TIMER;
}

static void stop(struct mw_sampling *sampling)
{
	const struct mw_module *module = sampling->state;

	control(module, MEMWATCH_IOC_STOP, NULL);
	for (unsigned int cpu = 0; cpu < module->nr_cpu_ids; cpu++) {
		for (unsigned int role = 0; role < MEMWATCH_NR_ROLES; role++) {
			struct memwatch_stats stats = { .size = sizeof(stats),
							.cpu = cpu,
							.role = role };

			if (control(module, MEMWATCH_IOC_GET_STATS, &stats))
				continue;
			sampling->nr_throttles += stats.throttles;
			sampling->nr_failed += stats.state == MEMWATCH_STATE_FAILED;
		}
	}
}

static void close_transport(struct mw_sampling *sampling)
{
	close_device(sampling->state);
}

const struct mw_transport_ops mw_module_transport = {
	.id = MW_TRANSPORT_MODULE,
	.tells_of_strangers = true,
	.open = open_transport,
	.follow = follow,
	.scan = scan,
	.time_events = time_events,
	.stop = stop,
	.close = close_transport,
};
