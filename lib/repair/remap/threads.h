/* SPDX-License-Identifier: GPL-2.0-only */
/* The living threads of a process that is to be repaired. */
#ifndef MW_REPAIR_REMAP_THREADS_H
#define MW_REPAIR_REMAP_THREADS_H

#include "process/procfs.h"

/* The letter that ps shows, such as 'R', or 0 if the process has no such thread alive. */
char mw_thread_state(pid_t pid, pid_t tid);
/* Appends those that are the program's own, and so leaves out any agent of ours. */
void mw_program_threads(pid_t pid, struct mw_pids *tids);

#endif
