/* SPDX-License-Identifier: GPL-2.0-only */
/* The command that `run --fix` has started, and its descendants, as a tender finds them. */
#ifndef MW_REPAIR_FAMILY_H
#define MW_REPAIR_FAMILY_H

#include <stdbool.h>
#include <sys/types.h>

/* Visits @root, which is the caller's sibling, and then its descendants. */
void mw_family_walk(pid_t root, void (*visit)(void *context, pid_t pid, pid_t parent),
		    void *context);
/* Whether @pid is still the child of @parent, and not a later process with its id. */
bool mw_is_child_of(pid_t pid, pid_t parent);

#endif
