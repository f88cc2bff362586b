/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A container has a cgroup namespace of its own. There /proc gives every cgroup's path from the
 * container's, as in /../../other, even if the machine's whole hierarchy is mounted.
 */
#ifndef MW_PROCESS_CGROUP_NAMESPACE_H
#define MW_PROCESS_CGROUP_NAMESPACE_H

#include <sys/types.h>

/*
 * Where the namespace begins within @mount, given that /proc shows the thread @tid in @shown. It is
 * "" for the top of @mount, and if the thread is not found. Free it.
 */
char *mw_cgroup_namespace_root(const char *mount, pid_t tid, const char *shown);
/* Turns a path from /proc into one within the mount, as far as that reaches. Free it. */
char *mw_cgroup_rebase(const char *namespace_root, const char *shown);

#endif
