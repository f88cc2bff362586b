/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads the preloaded library's table out of a running process. All that is in it is untrusted. */
#ifndef MW_SOURCE_ALLOC_READER_H
#define MW_SOURCE_ALLOC_READER_H

#include "process/allocation.h"
#include "process/model.h"

/*
 * Sets the process's allocation_table, through its live thread @tid. Returns 0, -ENOENT if it lacks
 * the library, -EEXIST if its own allocator comes before that, or why its memory cannot be read.
 */
int mw_alloc_reader_attach(struct mw_process *process, pid_t tid);

/* The block that holds @address now, as a new reference, or NULL. */
struct mw_allocation *mw_alloc_reader_find(const struct mw_process *process, pid_t tid,
					   uint64_t address);

#endif
