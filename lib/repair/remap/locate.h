/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a process has the instructions that an earlier run's finding names. */
#ifndef MW_REPAIR_REMAP_LOCATE_H
#define MW_REPAIR_REMAP_LOCATE_H

#include <limits.h>

#include "finding/finding.h"
#include "process/image.h"
#include "repair/remap/remap.h"

/* The code that a process maps from files. The build ids are read from those very files. */
struct mw_loaded_code {
	char name[32];
	char program[PATH_MAX];
	struct mw_table images;
	MW_DECLARE_VEC(struct mw_loaded_range) ranges;
};

void mw_loaded_code_init(struct mw_loaded_code *code, pid_t pid);
void mw_loaded_code_uninit(struct mw_loaded_code *code);
/* Adds the instructions of @finding to @request if the process has all of them, and returns whether it does. */
bool mw_loaded_code_locate(const struct mw_loaded_code *code, const struct mw_finding *finding,
			   struct mw_remap_request *request);

#endif
