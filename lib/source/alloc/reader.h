/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads the preloaded library's table out of a running process. All that is in it is untrusted. */
#ifndef MW_SOURCE_ALLOC_READER_H
#define MW_SOURCE_ALLOC_READER_H

#include "process/allocation.h"
#include "process/model.h"
#include "source/alloc/table.h"

/* Reads the signpost through the live thread @tid. -ENOENT if the process lacks the library. */
int mw_alloc_reader_signpost(const struct mw_process *process, pid_t tid,
			     struct mw_alloc_signpost *signpost);

/*
 * A new reference to the block that now holds @address, or NULL; errno is then ESRCH if the process has
 * ended. @table is from the signpost.
 */
struct mw_allocation *mw_alloc_reader_find(pid_t pid, pid_t tid, uint64_t table, uint64_t address);

#endif
