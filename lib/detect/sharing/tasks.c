// SPDX-License-Identifier: GPL-2.0-only
/*
 * Goroutines move between threads, so in time every thread uses every goroutine's bytes. That would
 * read as true sharing, in the verdict and in the picture of the line.
 */
#include <string.h>

#include "detect/sharing/evidence.h"

static bool is_first_of_task(const struct mw_conflict *conflict, const struct mw_accessor *accessor)
{
	for (const struct mw_accessor *other = conflict->accessors.items; other < accessor; other++)
		if (other->task == accessor->task)
			return false;
	return accessor->task;
}

/* How many of the goroutines before that of @first have been given to the thread. */
static unsigned int count_guests(const struct mw_conflict *conflict,
				 const struct mw_accessor *first, pid_t tid)
{
	unsigned int count = 0;

	for (const struct mw_accessor *other = conflict->accessors.items; other < first; other++)
		count += other->tid == tid && is_first_of_task(conflict, other);
	return count;
}

static const struct mw_accessor *least_crowded(const struct mw_conflict *conflict,
					       const struct mw_accessor *first)
{
	const struct mw_accessor *best = first;

	mw_vec_for_each(accessor, &conflict->accessors)
		if (accessor->task == first->task &&
		    count_guests(conflict, first, accessor->tid) <
			    count_guests(conflict, first, best->tid))
			best = accessor;
	return best;
}

void settle_tasks(struct mw_conflict *conflict)
{
	mw_vec_for_each(first, &conflict->accessors) {
		struct mw_accessor host;

		if (!is_first_of_task(conflict, first))
			continue;
		host = *least_crowded(conflict, first);
		mw_vec_for_each(accessor, &conflict->accessors) {
			if (accessor->task != host.task)
				continue;
			accessor->tid = host.tid;
			memcpy(accessor->thread, host.thread, sizeof(host.thread));
		}
	}
}
