/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_RECORD_H
#define MW_RECORD_H

#include <linux/perf_event.h>

#include "uapi/memwatch.h"

/* What every sample has. The ids are as the session's owner sees them. */
struct mw_origin {
	u64 time;
	u32 period;
	pid_t pid;
	pid_t tid;
};

bool mw_record_hardware(struct memwatch_sample *sample, enum memwatch_role role,
			const struct mw_origin *origin, const struct perf_sample_data *data,
			struct pt_regs *regs);
void mw_record_timer(struct memwatch_timer_sample *sample, const struct mw_origin *origin,
		     struct pt_regs *regs);
void mw_record_kernel(struct memwatch_kernel_sample *sample, const struct mw_origin *origin,
		      struct pt_regs *regs);

#endif
