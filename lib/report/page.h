/* SPDX-License-Identifier: GPL-2.0-only */
/* What the text reports share. */
#ifndef MW_REPORT_PAGE_H
#define MW_REPORT_PAGE_H

#include "report/report.h"

/* Colour only ever repeats what the letters say. */
#define STYLE_BOLD "1"
#define STYLE_FAINT "2"
#define STYLE_RED "1;31"
#define STYLE_CYAN "36"

struct page {
	FILE *out;
	bool colour;
};

__printf(3, 4) void page_styled(const struct page *page, const char *style, const char *format,
				...);

/* Prints @lead, then the text, wrapped to start each line below its own first word. */
__printf(3, 4) void page_paragraph(const struct page *page, const char *lead, const char *format,
				   ...);

/* @whole is what the finding's cost is a share of. */
void page_finding(const struct page *page, const struct mw_finding *finding, unsigned int number,
		  const char *whole);

#endif
