// SPDX-License-Identifier: GPL-2.0-only
/* A session's events and rings, from open to close and through CPU hotplug. */

#include <linux/cpuhotplug.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "session.h"

#define RETRY_INTERVAL HZ

static DEFINE_MUTEX(sessions_lock);
static LIST_HEAD(sessions);
static unsigned int nr_sessions;
static enum cpuhp_state hotplug_state;

static void apply_to_cpu(struct mw_cpu *cpu, void (*action)(struct mw_event *event))
{
	for (int role = 0; role < MEMWATCH_NR_ROLES; role++)
		if (cpu->events[role])
			action(cpu->events[role]);
}

static void apply_to_all(struct mw_session *session, void (*action)(struct mw_event *event))
{
	lockdep_assert_held(&session->lock);

	for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++)
		apply_to_cpu(&session->cpus[cpu], action);
}

/* A failure shows in the event's state. It is no reason to keep a CPU offline. */
static void reopen(struct mw_event *event)
{
	mw_event_open(event);
}

static int on_cpu_online(unsigned int number, struct hlist_node *node)
{
	struct mw_session *session = container_of(node, struct mw_session, hotplug);
	struct mw_cpu *cpu = &session->cpus[number];

	mutex_lock(&session->lock);
	cpu->online = true;
	apply_to_cpu(cpu, reopen);
	if (session->running)
		apply_to_cpu(cpu, mw_event_start);
	mutex_unlock(&session->lock);
	return 0;
}

/* perf would detach the counters and never bring them back. */
static int on_cpu_offline(unsigned int number, struct hlist_node *node)
{
	struct mw_session *session = container_of(node, struct mw_session, hotplug);
	struct mw_cpu *cpu = &session->cpus[number];

	mutex_lock(&session->lock);
	cpu->online = false;
	apply_to_cpu(cpu, mw_event_close);
	mutex_unlock(&session->lock);
	return 0;
}

/* Dynamic states come up after perf's own and go down before them. */
int __init mw_sessions_init(void)
{
	int state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "memwatch:online", on_cpu_online,
					    on_cpu_offline);

	if (state < 0)
		return state;

	hotplug_state = state;
	return 0;
}

void mw_sessions_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}

/* Calls @visit for each session that has not ended, with its lock held. */
void mw_sessions_visit(void (*visit)(struct mw_session *session, void *data), void *data)
{
	struct mw_session *session;

	mutex_lock(&sessions_lock);
	list_for_each_entry(session, &sessions, link) {
		mutex_lock(&session->lock);
		if (!session->ended)
			visit(session, data);
		mutex_unlock(&session->lock);
	}
	mutex_unlock(&sessions_lock);
}

static int enlist(struct mw_session *session)
{
	int err = -EBUSY;

	mutex_lock(&sessions_lock);
	if (nr_sessions < MEMWATCH_MAX_SESSIONS) {
		list_add_tail(&session->link, &sessions);
		nr_sessions++;
		err = 0;
	}
	mutex_unlock(&sessions_lock);
	return err;
}

static void delist(struct mw_session *session)
{
	mutex_lock(&sessions_lock);
	list_del(&session->link);
	nr_sessions--;
	mutex_unlock(&sessions_lock);
}

static void retry_events(struct work_struct *work)
{
	struct mw_session *session = container_of(work, struct mw_session, retry.work);

	mutex_lock(&session->lock);
	if (session->running) {
		apply_to_all(session, mw_event_revive);
		schedule_delayed_work(&session->retry, RETRY_INTERVAL);
	}
	mutex_unlock(&session->lock);
}

/* The calling process becomes the owner. */
struct mw_session *mw_session_create(void)
{
	struct mw_session *session = kvzalloc(struct_size(session, cpus, nr_cpu_ids), GFP_KERNEL);
	int err;

	if (!session)
		return ERR_PTR(-ENOMEM);

	session->owner = current->files;
	session->pid = get_pid(task_tgid(current));
	mutex_init(&session->lock);
	init_waitqueue_head(&session->readers);
	INIT_DELAYED_WORK(&session->retry, retry_events);

	err = enlist(session);
	if (err)
		goto free_session;
	err = mw_filter_init(&session->filter);
	if (err)
		goto delist;
	err = cpuhp_state_add_instance(hotplug_state, &session->hotplug);
	if (err)
		goto destroy_filter;
	return session;

destroy_filter:
	mw_filter_destroy(&session->filter);
delist:
	delist(session);
free_session:
	put_pid(session->pid);
	kvfree(session);
	return ERR_PTR(err);
}

/* Releases all but the rings, which may still be mapped. Only the first call does anything. */
void mw_session_end(struct mw_session *session)
{
	mutex_lock(&session->lock);
	if (session->ended) {
		mutex_unlock(&session->lock);
		return;
	}
	mw_session_stop(session);
	apply_to_all(session, mw_event_destroy);
	for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++)
		memset(session->cpus[cpu].events, 0, sizeof(session->cpus[cpu].events));
	WRITE_ONCE(session->ended, true);
	mutex_unlock(&session->lock);

	/* Each of these waits for something that takes the lock. */
	cancel_delayed_work_sync(&session->retry);
	cpuhp_state_remove_instance_nocalls(hotplug_state, &session->hotplug);
	mw_filter_destroy(&session->filter);
	delist(session);

	wake_up_interruptible(&session->readers);
}

void mw_session_destroy(struct mw_session *session)
{
	mw_session_end(session);
	for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++)
		mw_ring_destroy(session->cpus[cpu].ring);
	put_pid(session->pid);
	kvfree(session);
}

static struct mw_cpu *cpu_at(struct mw_session *session, unsigned long cpu)
{
	return &session->cpus[array_index_nospec(cpu, nr_cpu_ids)];
}

static struct mw_event **slot_at(struct mw_session *session, u32 cpu, u32 role)
{
	lockdep_assert_held(&session->lock);

	return &cpu_at(session, cpu)->events[array_index_nospec(role, MEMWATCH_NR_ROLES)];
}

static struct mw_ring *ring_at(struct mw_session *session, unsigned long cpu)
{
	/* Pairs with the release in mw_session_add_event(). */
	return smp_load_acquire(&cpu_at(session, cpu)->ring);
}

int mw_session_mmap(struct mw_session *session, struct vm_area_struct *vma)
{
	struct mw_ring *ring = vma->vm_pgoff < nr_cpu_ids ? ring_at(session, vma->vm_pgoff) : NULL;

	if (READ_ONCE(session->ended))
		return -EPIPE;
	return ring ? mw_ring_mmap(ring, vma) : -ENOENT;
}

__poll_t mw_session_poll(struct mw_session *session)
{
	__poll_t events = READ_ONCE(session->ended) ? EPOLLHUP : 0;
	bool draining = !READ_ONCE(session->running);

	/* No early exit: each ring has to learn that a wakeup is wanted. */
	for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++) {
		struct mw_ring *ring = ring_at(session, cpu);

		if (ring && mw_ring_poll(ring, draining))
			events |= EPOLLIN | EPOLLRDNORM;
	}
	return events;
}

int mw_session_setup(struct mw_session *session, const struct memwatch_setup *setup)
{
	lockdep_assert_held(&session->lock);

	if (session->setup.version)
		return -EBUSY;

	session->setup = *setup;
	return 0;
}

int mw_session_add_event(struct mw_session *session, const struct memwatch_event *config)
{
	struct mw_event **slot = slot_at(session, config->cpu, config->role);
	struct mw_cpu *cpu = cpu_at(session, config->cpu);
	struct mw_ring *ring = cpu->ring;
	struct mw_event *event;
	int err = -ENOMEM;

	if (*slot)
		return -EEXIST;

	if (!ring)
		ring = mw_ring_create(session->setup.ring_size, session->setup.wakeup_bytes,
				      &session->readers, cpu_to_node(config->cpu));
	if (!ring)
		return -ENOMEM;

	event = mw_event_create(config, &session->filter, ring);
	if (!event)
		goto destroy_new_ring;
	err = cpu->online ? mw_event_open(event) : 0;
	if (err)
		goto destroy_event;

	/* mmap() and poll() find the ring without the lock. */
	smp_store_release(&cpu->ring, ring);
	*slot = event;
	if (session->running)
		mw_event_start(event);
	return 0;

destroy_event:
	mw_event_destroy(event);
destroy_new_ring:
	if (!cpu->ring)
		mw_ring_destroy(ring);
	return err;
}

int mw_session_set_period(struct mw_session *session, const struct memwatch_period *period)
{
	struct mw_event *event = *slot_at(session, period->cpu, period->role);
	int err;

	if (!event)
		return -ENOENT;

	mw_event_stop(event);
	err = mw_event_set_period(event, period->period, period->rate);
	if (session->running)
		mw_event_start(event);
	return err;
}

int mw_session_get_stats(struct mw_session *session, struct memwatch_stats *stats)
{
	struct mw_event *event = *slot_at(session, stats->cpu, stats->role);

	if (!event)
		return -ENOENT;

	mw_event_get_stats(event, session->running, stats);
	return 0;
}

void mw_session_start(struct mw_session *session)
{
	WRITE_ONCE(session->running, true);
	apply_to_all(session, mw_event_start);
	schedule_delayed_work(&session->retry, RETRY_INTERVAL);
}

void mw_session_stop(struct mw_session *session)
{
	apply_to_all(session, mw_event_stop);
	for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++)
		if (session->cpus[cpu].ring)
			mw_ring_flush(session->cpus[cpu].ring, ktime_get_ns());

	WRITE_ONCE(session->running, false);
	wake_up_interruptible(&session->readers);
}
