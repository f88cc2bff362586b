// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/procfs.h"
#include "source/perf/breakpoints.h"
#include "source/perf/debug_registers.h"

/* Large enough for all the hits of a window with the usual quota. */
#define RING_SIZE ((size_t)64 << 10)

static void stop_thread(struct mw_armed_thread *armed)
{
	for (; armed->nr_fds; armed->nr_fds--)
		if (armed->fds[armed->nr_fds - 1] >= 0)
			close(armed->fds[armed->nr_fds - 1]);
}

static void release_thread(struct mw_armed_thread *armed)
{
	stop_thread(armed);
	mw_ring_unmap(&armed->perf.ring);
	close(armed->leader_fd);
}

/* It stays off until it gets its quota. Returns its descriptor, or a negative errno. */
static int open_breakpoint(const struct mw_armed_thread *armed, unsigned int index)
{
	const struct mw_window_thread *thread = armed->perf.watched;
	const struct mw_breakpoint *breakpoint = &thread->breakpoints[index];
	struct perf_event_attr attr;
	int fd, err;

	mw_perf_breakpoint_attr(&attr, breakpoint->address, breakpoint->size, !thread->own_stack);
	fd = mw_perf_open(&attr, thread->tid, -1, armed->leader_fd);
	if (fd < 0 || !ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, armed->leader_fd))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

/*
 * The kernel enforces the quota, so it holds even if we are stopped. Give an event only one: after a second,
 * some kernels since 6.16 let the breakpoint trap without counting, and so without end.
 */
static int give_quota(int fd, unsigned int quota)
{
	return ioctl(fd, PERF_EVENT_IOC_REFRESH, quota) ? -errno : 0;
}

static int add_breakpoint(struct mw_armed_thread *armed, unsigned int quota)
{
	int fd = open_breakpoint(armed, armed->nr_fds);

	if (fd < 0)
		return fd;
	armed->fds[armed->nr_fds++] = fd;
	return give_quota(fd, quota);
}

static struct mw_process *process_of(const struct mw_breakpoints *breakpoints,
				     const struct mw_window_thread *thread)
{
	return breakpoints->model ? mw_model_process(breakpoints->model, thread->pid) : NULL;
}

static bool is_left_alone(const struct mw_breakpoints *breakpoints,
			  const struct mw_window_thread *thread)
{
	struct mw_process *process = process_of(breakpoints, thread);

	return process && mw_register_use_of(process)->needed;
}

/* For a CPU, since its birth; 0 if that is unknown. A wait is counted only when it ends. */
static uint64_t time_waited(const struct mw_window_thread *thread)
{
	struct mw_task_schedule schedule;

	return mw_procfs_schedule(thread->pid, thread->tid, &schedule) ? 0 : schedule.waited_ns;
}

/* A burst has twice the usual quota, or else its hits carry no stack. */
static size_t ring_size_for(const struct mw_window *window)
{
	return RING_SIZE *
	       (window->kind == MW_WINDOW_BURST ? 2 : max(window->quota / MW_WINDOW_QUOTA, 1));
}

static int prepare_thread(struct mw_breakpoints *breakpoints, const struct mw_window *window,
			  unsigned int index)
{
	const struct mw_window_thread *thread = &window->threads[index];
	struct mw_armed_thread *armed = &breakpoints->threads[index];
	enum mw_event_role role = mw_window_is_on_code(window) ? MW_EVENT_PROBE : MW_EVENT_WATCH;
	struct mw_process *process = process_of(breakpoints, thread);
	struct perf_event_attr attr;
	int err;

	if (is_left_alone(breakpoints, thread))
		return -ENOSPC;

	/* A breakpoint cannot lead: running out of quota would stop its whole group. */
	mw_perf_dummy_attr(&attr);
	attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	*armed = (struct mw_armed_thread){ .leader_fd = mw_perf_open(&attr, thread->tid, -1, -1) };
	if (armed->leader_fd < 0)
		return armed->leader_fd;

	/* The ring is the leader's, but its records have the breakpoints' layout. */
	mw_perf_breakpoint_attr(&attr, 0, 0, !thread->own_stack);
	err = mw_perf_ring_map(breakpoints->rings, &armed->perf, armed->leader_fd,
			       ring_size_for(window), mw_perf_layout_of(&attr, role));
	armed->perf.watched = thread;
	armed->perf.ring.bounded = true;
	for (unsigned int i = 0; !err && i < thread->nr_breakpoints; i++)
		err = add_breakpoint(armed, window->quota);
	/*
	 * Some registers being taken means that the program uses them. If all four are, that may be
	 * another memwatch's window, which is soon over.
	 */
	if (err == -ENOSPC && armed->nr_fds && process)
		mw_register_use_of(process)->needed = true;
	if (err)
		release_thread(armed);
	else if (role == MW_EVENT_WATCH)
		armed->waited_ns = time_waited(thread);
	return err;
}

int mw_breakpoints_prepare(struct mw_breakpoints *breakpoints, struct mw_window *window)
{
	int refusal = 0;

	breakpoints->quota = window->quota;
	breakpoints->started_at = 0;
	for (unsigned int i = 0; i < window->nr_threads; i++) {
		struct mw_process *process = process_of(breakpoints, &window->threads[i]);

		if (process)
			mw_debug_registers_examine(process, window->threads[i].tid);
	}
	while (breakpoints->nr_threads < window->nr_threads) {
		struct mw_window_thread *thread = &window->threads[breakpoints->nr_threads];
		bool was_left_alone = is_left_alone(breakpoints, thread);
		int err = prepare_thread(breakpoints, window, breakpoints->nr_threads);

		if (!err) {
			breakpoints->nr_threads++;
			continue;
		}
		if (!mw_perf_thread_is_gone(err))
			refusal = err;
		/* The process needs its registers, so start over to free its other threads'. */
		if (is_left_alone(breakpoints, thread) && !was_left_alone)
			mw_breakpoints_release(breakpoints);
		*thread = window->threads[--window->nr_threads];
	}
	if (breakpoints->model && breakpoints->nr_threads) {
		breakpoints->nr_events = mw_perf_foreign_events();
		breakpoints->nr_threads_seen = breakpoints->model->nr_threads_seen;
	}
	return refusal;
}

void mw_breakpoints_start(struct mw_breakpoints *breakpoints)
{
	for (unsigned int i = 0; i < breakpoints->nr_threads; i++)
		ioctl(breakpoints->threads[i].leader_fd, PERF_EVENT_IOC_ENABLE, 0);
	breakpoints->started_at = mw_now();
}

/* One that cannot be opened again stays closed for the rest of the window. */
static void renew(struct mw_breakpoints *breakpoints, struct mw_armed_thread *armed,
		  unsigned int index)
{
	close(armed->fds[index]);
	armed->fds[index] = open_breakpoint(armed, index);
	if (armed->fds[index] >= 0)
		give_quota(armed->fds[index], breakpoints->quota);
}

/*
 * A breakpoint that joins an active group may take effect only when its thread next gets a CPU. So the leaders
 * are switched off meanwhile, and then on together.
 */
void mw_breakpoints_refill(struct mw_breakpoints *breakpoints)
{
	bool is_off[MW_WINDOW_MAX_THREADS] = {};

	for (unsigned int i = 0; i < breakpoints->nr_threads; i++) {
		struct mw_armed_thread *armed = &breakpoints->threads[i];

		for (unsigned int k = 0; k < armed->nr_fds; k++) {
			if (!armed->perf.nr_hits[k] || armed->fds[k] < 0)
				continue;
			if (!is_off[i])
				ioctl(armed->leader_fd, PERF_EVENT_IOC_DISABLE, 0);
			is_off[i] = true;
			armed->perf.nr_hits[k] = 0;
			renew(breakpoints, armed, k);
		}
	}
	for (unsigned int i = 0; i < breakpoints->nr_threads; i++)
		if (is_off[i])
			ioctl(breakpoints->threads[i].leader_fd, PERF_EVENT_IOC_ENABLE, 0);
}

/* The leader counts nothing, but the kernel times it for as long as its thread has a CPU. */
static void note_absence(const struct mw_armed_thread *armed, struct mw_window_thread *thread,
			 uint64_t duration_ns)
{
	struct {
		uint64_t count;
		uint64_t running_ns;
	} times;

	if (read(armed->leader_fd, &times, sizeof(times)) != sizeof(times))
		return;
	thread->absent_ns = mw_since(duration_ns, times.running_ns);
	/* Only a thread that was away for a while is worth a look into /proc. */
	if (8 * thread->absent_ns > duration_ns && thread->breakpoints[0].size)
		thread->waited_ns =
			min(mw_since(time_waited(thread), armed->waited_ns), thread->absent_ns);
}

void mw_breakpoints_stop(struct mw_breakpoints *breakpoints, struct mw_window *window)
{
	uint64_t duration_ns = breakpoints->started_at ? mw_now() - breakpoints->started_at : 0;

	for (unsigned int i = 0; i < breakpoints->nr_threads; i++) {
		if (duration_ns)
			note_absence(&breakpoints->threads[i], &window->threads[i], duration_ns);
		stop_thread(&breakpoints->threads[i]);
	}
	window->end = mw_now();
}

/*
 * A perf event that someone opened during the window may be a breakpoint that failed because of
 * ours. That cannot be told if threads were born, since they inherit events of ours.
 */
static void note_foreign_events(struct mw_breakpoints *breakpoints)
{
	bool opened = breakpoints->model->nr_threads_seen == breakpoints->nr_threads_seen &&
		      mw_perf_foreign_events() > breakpoints->nr_events;

	for (unsigned int i = 0; i < breakpoints->nr_threads; i++) {
		struct mw_process *process =
			process_of(breakpoints, breakpoints->threads[i].perf.watched);

		if (process)
			mw_register_use_of(process)->suspected = opened;
	}
}

void mw_breakpoints_release(struct mw_breakpoints *breakpoints)
{
	if (breakpoints->nr_events)
		note_foreign_events(breakpoints);
	breakpoints->nr_events = 0;
	while (breakpoints->nr_threads)
		release_thread(&breakpoints->threads[--breakpoints->nr_threads]);
}
