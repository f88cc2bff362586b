/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_REPORT_TEXT_PAGE_WORDS_H
#define MW_REPORT_TEXT_PAGE_WORDS_H

#include "finding/finding.h"

/* The sizes of the object's pages, and what huge ones would gain. To be freed; NULL if there is nothing to say. */
char *mw_words_pages(const struct mw_finding *finding);

#endif
