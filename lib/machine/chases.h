/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Loops that follow a chain of pointers, with arithmetic after each load. Molka et al. use such loops
 * to tell a measure of waiting for memory from one of any delay. lib/arch/ supplies them.
 */
#ifndef MW_MACHINE_CHASES_H
#define MW_MACHINE_CHASES_H

#include "base/util.h"

enum mw_chase_work {
	MW_WORK_NONE,
	/* The pointer is multiplied by 1 many times, so the next load has to wait for that. */
	MW_WORK_DEPENDENT,
	/* Multiplications of other registers, which are over before a load from DRAM is. */
	MW_WORK_SHORT,
	/* Square roots of another register, so slow that the load is over first. */
	MW_WORK_LONG,
	MW_NR_CHASE_WORKS,
};

/* Its code lies from @start to before @end, and loads nothing but the links. @steps is at least 1. */
struct mw_chase_loop {
	void (*follow)(const void *link, size_t steps);
	const char *start;
	const char *end;
};

extern const struct mw_chase_loop mw_chase_loops[MW_NR_CHASE_WORKS];

#endif
