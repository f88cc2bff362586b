/* SPDX-License-Identifier: GPL-2.0-only */
/* The latest answers on the size of the pages that a process has stalled on. */
#ifndef MW_DETECT_DRAM_PAGE_LOG_H
#define MW_DETECT_DRAM_PAGE_LOG_H

#include "detect/dram/usage.h"
#include "stream/inquiry.h"

void mw_page_log_add(struct mw_process *process, uint64_t time,
		     const struct mw_page_answer *answer);
/*
 * Sums up the latest answers on the memory of @usage, into one without an address. Its error is -ENODATA if
 * there have been none.
 */
struct mw_page_answer mw_page_log_sum(const struct mw_usage *usage);

#endif
