/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Huge pages under `run --fix` for memory that the library cannot recognise, such as globals and heaps
 * of small blocks. The tender is a child of ours that collapses the command's memory as that fills up.
 */
#ifndef MW_REPAIR_HUGE_TENDER_H
#define MW_REPAIR_HUGE_TENDER_H

#include "base/errand.h"
#include "repair/huge/collapse.h"

#define MW_MAX_TENDED 64

/**
 * struct mw_tended - some memory to be collapsed, and what has come of that
 * @process_name: of the command or its descendants; NULL for all of them
 * @only_globals: or else all private memory that is in no file
 * @was_seen: such a process has been
 * @obstacle: the main one, when the memory was last looked at
 */
struct mw_tended {
	const char *process_name;
	bool only_globals;
	bool was_seen;
	enum mw_huge_obstacle obstacle;
	uint64_t collapsed_bytes;
	uint64_t extra_bytes;
};

/* It is shared with the child. */
struct mw_tending {
	size_t count;
	struct mw_tended of[MW_MAX_TENDED];
};

struct mw_tending *mw_tending_new(void);
/* Takes NULL too. */
void mw_tending_free(struct mw_tending *tending);
/* Gives the entry that stands for the object of @finding, or NULL if there is no room. */
const struct mw_tended *mw_tending_add(struct mw_tending *tending,
				       const struct mw_finding *finding);

/* Forgets earlier results, and tends process @pid and its descendants until @errand is ended. */
void mw_tender_start(struct mw_errand *errand, struct mw_tending *tending, pid_t pid);

#endif
