/* SPDX-License-Identifier: GPL-2.0-only */
/* Which words threads sleep on, and wake others on. */
#ifndef MW_SOURCE_LIVE_FUTEX_H
#define MW_SOURCE_LIVE_FUTEX_H

#include "source/live/feed.h"

/* Of a thread of @process with these registers in user mode. */
struct mw_futex mw_futex_in_progress(const struct mw_process *process, const struct mw_regs *regs);
/* Sends a record of how the thread is now, unless it has ended. */
void mw_futex_glance(const struct mw_feed *feed, pid_t tid);

#endif
