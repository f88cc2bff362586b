// SPDX-License-Identifier: GPL-2.0-only
#include <unistd.h>

#include "process/procfs.h"
#include "repair/family.h"

#define MAX_PROCESSES 4096

void mw_family_walk(pid_t root, void (*visit)(void *context, pid_t pid, pid_t parent),
		    void *context)
{
	struct mw_pids family = {}, parents = {};

	*mw_vec_push(&family.list) = root;
	*mw_vec_push(&parents.list) = getppid();
	for (size_t i = 0; i < min(family.list.count, MAX_PROCESSES); i++) {
		pid_t pid = family.list.items[i];
		struct mw_pids threads = {};

		mw_procfs_threads(pid, &threads);
		mw_vec_for_each(tid, &threads.list)
			mw_procfs_children(pid, *tid, &family);
		mw_vec_free(&threads.list);
		while (parents.list.count < family.list.count)
			*mw_vec_push(&parents.list) = pid;
		visit(context, pid, parents.list.items[i]);
	}
	mw_vec_free(&family.list);
	mw_vec_free(&parents.list);
}

bool mw_is_child_of(pid_t pid, pid_t parent)
{
	return mw_procfs_status_number(pid, "PPid:", 0) == parent;
}
