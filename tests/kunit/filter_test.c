// SPDX-License-Identifier: GPL-2.0-only
/* Kernel threads stand in for processes: each is a thread group, and a child of kthreadd. */

#include <kunit/test.h>
#include <linux/kthread.h>
#include <linux/sched/task.h>

#include "module/filter.h"

#define PROCESS MEMWATCH_TARGET_PROCESS
#define CGROUP MEMWATCH_TARGET_CGROUP
#define ALL MEMWATCH_TARGET_ALL

static int add(struct kunit *test, u32 kind, s32 id)
{
	struct memwatch_target target = { .kind = kind, .id = id };

	return mw_filter_add(test->priv, &target);
}

static int drop(struct kunit *test, u32 kind, s32 id)
{
	struct memwatch_target target = { .kind = kind, .id = id };

	return mw_filter_remove(test->priv, &target);
}

static bool matches(struct kunit *test, struct task_struct *task)
{
	return mw_filter_match(test->priv, task);
}

static int never_runs(void *unused)
{
	return 0;
}

static struct task_struct *spawn_sibling(struct kunit *test)
{
	struct task_struct *task = kthread_create(never_runs, NULL, "memwatch_test");

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, task);
	return get_task_struct(task);
}

/* kthread_stop() returns in the middle of the exit, before the tracepoint. */
static void wait_for_exit(struct task_struct *task)
{
	kthread_stop(task);
	while (!READ_ONCE(task->exit_state))
		schedule_timeout_uninterruptible(1);
}

static void reap(struct task_struct *task)
{
	wait_for_exit(task);
	put_task_struct(task);
}

static void process_matches_while_it_is_a_target(struct kunit *test)
{
	struct task_struct *other = spawn_sibling(test);

	KUNIT_EXPECT_FALSE(test, matches(test, current));
	KUNIT_EXPECT_EQ(test, add(test, PROCESS, current->tgid), 0);
	KUNIT_EXPECT_TRUE(test, matches(test, current));
	KUNIT_EXPECT_FALSE(test, matches(test, other));
	KUNIT_EXPECT_EQ(test, drop(test, PROCESS, current->tgid), 0);
	KUNIT_EXPECT_FALSE(test, matches(test, current));
	KUNIT_EXPECT_EQ(test, drop(test, PROCESS, current->tgid), -ENOENT);
	reap(other);
}

static void only_later_children_match(struct kunit *test)
{
	struct task_struct *earlier = spawn_sibling(test), *later;
	pid_t parent = task_ppid_nr(current);

	KUNIT_EXPECT_EQ(test, add(test, PROCESS, parent), 0);
	later = spawn_sibling(test);
	KUNIT_EXPECT_FALSE(test, matches(test, earlier));
	KUNIT_EXPECT_TRUE(test, matches(test, later));
	KUNIT_EXPECT_EQ(test, drop(test, PROCESS, parent), 0);
	KUNIT_EXPECT_TRUE(test, matches(test, later));
	reap(earlier);
	reap(later);
}

static void exit_frees_the_pid_for_reuse(struct kunit *test)
{
	struct task_struct *task = spawn_sibling(test);

	KUNIT_EXPECT_EQ(test, add(test, PROCESS, task->tgid), 0);
	wait_for_exit(task);
	KUNIT_EXPECT_FALSE(test, matches(test, task));
	KUNIT_EXPECT_EQ(test, add(test, PROCESS, task->tgid), -ESRCH);
	KUNIT_EXPECT_FALSE(test, matches(test, task));
	put_task_struct(task);
}

static void unknown_targets_are_refused(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, add(test, PROCESS, INT_MAX), -ESRCH);
	KUNIT_EXPECT_EQ(test, drop(test, PROCESS, INT_MAX), -ESRCH);
	KUNIT_EXPECT_EQ(test, add(test, CGROUP, INT_MAX), -EBADF);
	KUNIT_EXPECT_EQ(test, drop(test, ALL, 0), -ENOENT);
}

static void all_comes_and_goes_beside_processes(struct kunit *test)
{
	struct task_struct *other = spawn_sibling(test);

	KUNIT_EXPECT_EQ(test, add(test, PROCESS, current->tgid), 0);
	KUNIT_EXPECT_EQ(test, add(test, ALL, 0), 0);
	KUNIT_EXPECT_TRUE(test, matches(test, other));
	KUNIT_EXPECT_EQ(test, drop(test, ALL, 0), 0);
	KUNIT_EXPECT_FALSE(test, matches(test, other));
	KUNIT_EXPECT_TRUE(test, matches(test, current));
	reap(other);
}

static void root_cgroup_covers_its_tasks(struct kunit *test)
{
	struct cgroup *root = cgroup_get_from_path("/");
	struct mw_filter *filter = test->priv;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, root);
	rcu_assign_pointer(filter->cgroup, root);
	KUNIT_EXPECT_TRUE(test, matches(test, current));
	KUNIT_EXPECT_EQ(test, add(test, CGROUP, 0), -EBUSY);
	KUNIT_EXPECT_EQ(test, drop(test, CGROUP, INT_MAX), 0);
	KUNIT_EXPECT_FALSE(test, matches(test, current));
	KUNIT_EXPECT_EQ(test, drop(test, CGROUP, INT_MAX), -ENOENT);
}

static int set_up(struct kunit *test)
{
	struct mw_filter *filter = kunit_kzalloc(test, sizeof(*filter), GFP_KERNEL);
	int err = filter ? mw_filter_init(filter) : -ENOMEM;

	if (!err)
		test->priv = filter;
	return err;
}

static void tear_down(struct kunit *test)
{
	if (test->priv)
		mw_filter_destroy(test->priv);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(process_matches_while_it_is_a_target),
	KUNIT_CASE(only_later_children_match),
	KUNIT_CASE(exit_frees_the_pid_for_reuse),
	KUNIT_CASE(unknown_targets_are_refused),
	KUNIT_CASE(all_comes_and_goes_beside_processes),
	KUNIT_CASE(root_cgroup_covers_its_tasks),
	{},
};

static struct kunit_suite filter_suite = {
	.name = "memwatch_filter",
	.init = set_up,
	.exit = tear_down,
	.test_cases = cases,
};

kunit_test_suite(filter_suite);
