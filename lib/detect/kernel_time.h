/* SPDX-License-Identifier: GPL-2.0-only */
/* Where the time in the kernel goes: by where programs enter it, and by the instruction. */
#ifndef MW_DETECT_KERNEL_TIME_H
#define MW_DETECT_KERNEL_TIME_H

#include "detect/accessor.h"
#include "detect/allowance.h"

/* A door with less of the kernel's time than this is not worth naming. */
#define MW_NOTABLE_DOOR_ONE_IN 100

/* One instruction at which a process enters the kernel. Its @example has a reference to that process. */
struct mw_kernel_door {
	struct mw_accessor example;
	bool is_system_call;
	uint64_t ns;
	uint64_t last_at;
	pid_t last_tid;
};

struct mw_kernel_spot {
	uint64_t position;
	uint64_t ns;
};

/* @nr_stacks counts the samples that came with one. All zeroes is empty. */
struct mw_kernel_tally {
	struct mw_table doors;
	struct mw_table spots;
	uint64_t ns;
	uint64_t nr_stacks;
};

void mw_kernel_tally_uninit(struct mw_kernel_tally *tally);
void mw_kernel_tally_add(struct mw_kernel_tally *tally, struct mw_process *process,
			 const struct mw_access *access, bool is_system_call);
/* Through which the accessor's thread has come in, or NULL. */
const struct mw_kernel_door *mw_kernel_door_of(const struct mw_kernel_tally *tally,
					       const struct mw_accessor *accessor);
/* A thread whose faster samples would tell the calls that lead to much of the time, or 0. */
pid_t mw_kernel_tally_wants_calls(const struct mw_kernel_tally *tally, uint64_t whole_ns,
				  uint64_t now);

#endif
