/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's lines. Most machines refuse breakpoints on them, so samples alone decide. */
#ifndef MW_DETECT_SHARING_KERNEL_H
#define MW_DETECT_SHARING_KERNEL_H

#include "detect/sharing/sharing.h"

/* @lines has all that were sampled lately, of which @nr_studied have evidence. */
struct kernel_lines {
	const struct mw_model *model;
	const struct mw_topology *topology;
	unsigned int line_size;
	struct mw_table lines;
	unsigned int nr_studied;
};

void kernel_lines_uninit(struct kernel_lines *kernel);
void kernel_lines_add(struct kernel_lines *kernel, struct mw_process *process,
		      const struct mw_access *access);
/* As mw_sharing_plan_boost(). */
unsigned int kernel_lines_plan_boost(const struct kernel_lines *kernel,
				     const struct mw_allowance *allowance, pid_t *tids,
				     unsigned int max_tids);
/* Appends those that @process uses, or for NULL all. */
void kernel_lines_conclude(const struct kernel_lines *kernel, const struct mw_process *process,
			   struct mw_conflicts *conflicts);

#endif
