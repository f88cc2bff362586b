/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Whether a process needs its debug registers itself. A thread has only four, so while a window holds
 * them, a breakpoint of the program's own or of its debugger fails with ENOSPC.
 */
#ifndef MW_SOURCE_PERF_DEBUG_REGISTERS_H
#define MW_SOURCE_PERF_DEBUG_REGISTERS_H

#include "process/model.h"

/**
 * struct mw_register_use - what is known of a process's own use of the debug registers
 * @needed: it uses them, so memwatch sets no breakpoints in it
 * @suspected: someone opened a perf event during its last window, and it may have been this process
 * @nr_waits: how often we have waited for it to do so again
 * @perf_fd: its descriptor of a perf event, or 0; the next search for one is due at @search_at
 */
struct mw_register_use {
	bool needed;
	bool suspected;
	uint8_t nr_waits;
	int perf_fd;
	uint64_t search_at;
};

struct mw_register_use *mw_register_use_of(struct mw_process *process);

/*
 * Looks for signs that @process uses the registers. We must hold no breakpoint on its thread @tid.
 * The first sign sets @needed for good, since a breakpoint that has gone may come again.
 */
void mw_debug_registers_examine(struct mw_process *process, pid_t tid);

/*
 * Grows with each event that another process opens, since the kernel numbers all events in turn, even refused
 * ones. It is 0 if no event can be opened to tell.
 */
uint64_t mw_perf_foreign_events(void);

#endif
