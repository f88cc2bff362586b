// SPDX-License-Identifier: GPL-2.0-only
/*
 * The set of processes is a bitmap over all possible ids. For 512 KiB it never fills up, and
 * neither fork, exit nor the NMI needs a lock or an allocation. A bit is cleared when the last
 * thread exits, which is before the id can be reused.
 */

#include <linux/bitmap.h>
#include <linux/sched/signal.h>
#include <linux/tracepoint.h>
#include <linux/vmalloc.h>
#include <trace/events/sched.h>

#include "compat.h"
#include "filter.h"

static bool has_exited(const struct task_struct *task)
{
	return !atomic_read(&task->signal->live);
}

/* Runs before the child does, so none of its samples is missed. */
static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct mw_filter *filter = data;

	if (thread_group_leader(child) && test_bit(parent->tgid, filter->processes))
		set_bit(child->tgid, filter->processes);
}

static void on_exit(void *data, MW_EXIT_PROBE_ARGUMENTS(task))
{
	struct mw_filter *filter = data;

	if (has_exited(task) && test_bit(task->tgid, filter->processes))
		clear_bit(task->tgid, filter->processes);
}

struct tracepoint_search {
	const char *name;
	struct tracepoint *found;
};

static void compare_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct tracepoint_search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

/* The scheduler's tracepoints are not exported. */
static struct tracepoint *find_tracepoint(const char *name)
{
	struct tracepoint_search search = { .name = name };

	for_each_kernel_tracepoint(compare_tracepoint, &search);
	return search.found;
}

static int attach_probe(const char *name, void *probe, struct mw_filter *filter)
{
	struct tracepoint *tracepoint = find_tracepoint(name);

	return tracepoint ? tracepoint_probe_register(tracepoint, probe, filter) : -EOPNOTSUPP;
}

static void detach_probe(const char *name, void *probe, struct mw_filter *filter)
{
	tracepoint_probe_unregister(find_tracepoint(name), probe, filter);
}

/* Starts with no targets, in the caller's pid namespace. Takes the CPU hotplug lock. */
int mw_filter_init(struct mw_filter *filter)
{
	int err;

	/* Registering takes any pointer, so only these make a probe of the wrong type fail to build. */
	check_trace_callback_type_sched_process_exit(on_exit);
	check_trace_callback_type_sched_process_fork(on_fork);

	*filter = (struct mw_filter){ .processes = vzalloc(PID_MAX_LIMIT / BITS_PER_BYTE) };
	if (!filter->processes)
		return -ENOMEM;

	err = attach_probe("sched_process_exit", on_exit, filter);
	if (err)
		goto free_bitmap;
	err = attach_probe("sched_process_fork", on_fork, filter);
	if (err)
		goto detach_exit;

	filter->pid_ns = get_pid_ns(task_active_pid_ns(current));
	return 0;

detach_exit:
	detach_probe("sched_process_exit", on_exit, filter);
	tracepoint_synchronize_unregister();
free_bitmap:
	vfree(filter->processes);
	return err;
}

/* Nothing may be matching any more. Takes the CPU hotplug lock. */
void mw_filter_destroy(struct mw_filter *filter)
{
	struct cgroup *cgroup = rcu_dereference_protected(filter->cgroup, true);

	detach_probe("sched_process_fork", on_fork, filter);
	detach_probe("sched_process_exit", on_exit, filter);
	tracepoint_synchronize_unregister();

	if (cgroup)
		cgroup_put(cgroup);
	put_pid_ns(filter->pid_ns);
	vfree(filter->processes);
}

static struct task_struct *find_process(const struct mw_filter *filter, pid_t pid)
{
	return pid_task(find_pid_ns(pid, filter->pid_ns), PIDTYPE_TGID);
}

static int add_process(struct mw_filter *filter, pid_t pid)
{
	struct task_struct *task;
	int err = -ESRCH;

	rcu_read_lock();
	task = find_process(filter, pid);
	if (task && !has_exited(task)) {
		set_bit(task->tgid, filter->processes);
		/* Pairs with do_exit()'s decrement of live: we see that, or on_exit() the bit. */
		smp_mb__after_atomic();
		if (has_exited(task))
			clear_bit(task->tgid, filter->processes);
		else
			err = 0;
	}
	rcu_read_unlock();
	return err;
}

static int remove_process(struct mw_filter *filter, pid_t pid)
{
	struct task_struct *task;
	int err = -ESRCH;

	rcu_read_lock();
	task = find_process(filter, pid);
	if (task && !has_exited(task))
		err = test_and_clear_bit(task->tgid, filter->processes) ? 0 : -ENOENT;
	rcu_read_unlock();
	return err;
}

static int add_cgroup(struct mw_filter *filter, int fd)
{
	struct cgroup *cgroup;

	if (rcu_access_pointer(filter->cgroup))
		return -EBUSY;

	cgroup = cgroup_get_from_fd(fd);
	if (IS_ERR(cgroup))
		return PTR_ERR(cgroup);

	rcu_assign_pointer(filter->cgroup, cgroup);
	return 0;
}

/* Takes no descriptor, because that of a deleted cgroup no longer resolves. */
static int remove_cgroup(struct mw_filter *filter)
{
	struct cgroup *cgroup = rcu_replace_pointer(filter->cgroup, NULL, true);

	if (!cgroup)
		return -ENOENT;

	synchronize_rcu();
	cgroup_put(cgroup);
	return 0;
}

int mw_filter_add(struct mw_filter *filter, const struct memwatch_target *target)
{
	switch (target->kind) {
	case MEMWATCH_TARGET_PROCESS:
		return add_process(filter, target->id);
	case MEMWATCH_TARGET_CGROUP:
		return add_cgroup(filter, target->id);
	case MEMWATCH_TARGET_ALL:
		WRITE_ONCE(filter->all, true);
		return 0;
	}
	return -EINVAL;
}

int mw_filter_remove(struct mw_filter *filter, const struct memwatch_target *target)
{
	switch (target->kind) {
	case MEMWATCH_TARGET_PROCESS:
		return remove_process(filter, target->id);
	case MEMWATCH_TARGET_CGROUP:
		return remove_cgroup(filter);
	case MEMWATCH_TARGET_ALL:
		if (!filter->all)
			return -ENOENT;
		WRITE_ONCE(filter->all, false);
		return 0;
	}
	return -EINVAL;
}

/* NMI-safe. */
bool mw_filter_match(const struct mw_filter *filter, struct task_struct *task)
{
	struct cgroup *cgroup;
	bool match;

	if (READ_ONCE(filter->all) || test_bit(task->tgid, filter->processes))
		return true;

	rcu_read_lock();
	cgroup = rcu_dereference(filter->cgroup);
	match = cgroup && task_under_cgroup_hierarchy(task, cgroup);
	rcu_read_unlock();
	return match;
}
