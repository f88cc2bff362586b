/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_REPORT_JSON_PAGES_H
#define MW_REPORT_JSON_PAGES_H

#include "base/codec.h"
#include "finding/pages.h"

/* Codes the member "pages" of the finding at @codec. It is null if nothing was tried. */
void mw_code_pages(struct mw_codec codec, struct mw_page_facts *pages);

#endif
