/* SPDX-License-Identifier: GPL-2.0-only */
/* From the pids and names on a command line to processes. */
#ifndef MEMWATCHCTL_TARGETS_H
#define MEMWATCHCTL_TARGETS_H

#include "memwatchctl/client.h"
#include "process/procfs.h"

/* Appends the processes that the arguments name, of which none is a descendant of another. Returns an exit status. */
int targets_find(struct mw_pids *pids, char *const *arguments);
/* Gives the service the same order for each of them, or for the cgroup. @amend may add to it, or be NULL. */
int targets_order(const char *command, const struct options *options,
		  void (*amend)(struct json_object *request, const struct options *options));

#endif
