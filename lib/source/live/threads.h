/* SPDX-License-Identifier: GPL-2.0-only */
/* Getting hold of every thread of a tree of processes, and keeping the model true to it. */
#ifndef MW_SOURCE_LIVE_THREADS_H
#define MW_SOURCE_LIVE_THREADS_H

#include "process/procfs.h"
#include "source/live/sampling.h"
#include "source/live/unwatched.h"

/* These return 0 or a negative errno. A descendant that cannot be followed goes to @unwatched. */
int mw_threads_follow_tree(struct mw_sampling *sampling, pid_t root,
			   struct mw_unwatched *unwatched);
/* After a pause. It appends the descendants that it finds to @processes. */
int mw_threads_follow_again(struct mw_sampling *sampling, struct mw_pids *processes,
			    struct mw_unwatched *unwatched);
/* False if the id has passed to a stranger, or the process has gained privileges. A thread that has ended passes. */
bool mw_threads_is_still_ours(const struct mw_feed *feed, pid_t tid);
/* Checks the model against /proc, for when records may have been missed. */
void mw_threads_resync(struct mw_sampling *sampling);

#endif
