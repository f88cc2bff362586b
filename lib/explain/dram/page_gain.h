/* SPDX-License-Identifier: GPL-2.0-only */
/* What huge pages would gain for an object. docs/pages.md has the model. */
#ifndef MW_EXPLAIN_DRAM_PAGE_GAIN_H
#define MW_EXPLAIN_DRAM_PAGE_GAIN_H

#include "finding/pages.h"
#include "finding/walk.h"
#include "machine/calibration/paging.h"

/**
 * struct mw_page_use - how a process uses an object
 * @stall_share: of its CPU time
 * @footprint: of all the objects that it waits for
 */
struct mw_page_use {
	double stall_share;
	uint64_t footprint;
	struct mw_walk walk;
};

/* Completes @pages, whose sizes are known. @paging may be NULL. */
void mw_predict_page_gain(struct mw_page_facts *pages, const struct mw_page_use *use,
			  const struct mw_paging *paging);

#endif
