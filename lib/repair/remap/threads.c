// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/file.h"
#include "repair/remap/protocol.h"
#include "repair/remap/threads.h"

static char read_state(pid_t pid, pid_t tid, bool *is_agent)
{
	const char *name_end;
	char text[128];

	if (mw_read_text(text, sizeof(text), "/proc/%d/task/%d/stat", pid, tid))
		return 0;
	name_end = strrchr(text, ')');
	if (!name_end || !name_end[1] || strchr("ZX", name_end[2]))
		return 0;
	*is_agent = strstr(text, " (" MW_AGENT_NAME ") ");
	return name_end[2];
}

char mw_thread_state(pid_t pid, pid_t tid)
{
	bool is_agent;

	return read_state(pid, tid, &is_agent);
}

void mw_program_threads(pid_t pid, struct mw_pids *tids)
{
	struct mw_pids all = {};
	bool is_agent;

	mw_procfs_threads(pid, &all);
	mw_vec_for_each(tid, &all.list)
		if (read_state(pid, *tid, &is_agent) && !is_agent)
			*mw_vec_push(&tids->list) = *tid;
	mw_vec_free(&all.list);
}
