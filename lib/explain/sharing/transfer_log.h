/* SPDX-License-Identifier: GPL-2.0-only */
/* The transfers that were timed while each process was watched. */
#ifndef MW_EXPLAIN_SHARING_TRANSFER_LOG_H
#define MW_EXPLAIN_SHARING_TRANSFER_LOG_H

#include <sys/types.h>

#include "base/table.h"

/* All zeroes is an empty one. */
struct mw_transfer_log {
	struct mw_table by_pid;
};

void mw_transfer_log_add(struct mw_transfer_log *timings, pid_t pid, double handoff_ns);
/* The geometric mean, or 0 if @pid has no timing. */
double mw_transfer_log_mean(const struct mw_transfer_log *timings, pid_t pid);
void mw_transfer_log_uninit(struct mw_transfer_log *timings);

#endif
