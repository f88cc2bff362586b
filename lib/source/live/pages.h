/* SPDX-License-Identifier: GPL-2.0-only */
/* Looks up the size of a page that a thread has stalled on, as often as the budget allows. */
#ifndef MW_SOURCE_LIVE_PAGES_H
#define MW_SOURCE_LIVE_PAGES_H

#include "source/live/feed.h"

/* As find_page() in struct mw_source_ops. */
bool mw_live_find_page(const struct mw_feed *feed, struct mw_process *process,
		       const struct mw_access *access, struct mw_page_answer *answer);

#endif
