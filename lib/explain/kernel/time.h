/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_EXPLAIN_KERNEL_TIME_H
#define MW_EXPLAIN_KERNEL_TIME_H

#include "detect/kernel_time.h"
#include "explain/naming/kernel.h"
#include "finding/report.h"

/* Names the costliest entries and functions, if the kernel has much of @whole_ns. */
void mw_explain_kernel_time(struct mw_kernel_time *time, const struct mw_kernel_tally *tally,
			    uint64_t whole_ns, struct mw_kernel_names *names);

#endif
