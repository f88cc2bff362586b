/* SPDX-License-Identifier: GPL-2.0-only */
/* What an object's pages cost in the TLB. docs/pages.md describes it. */
#ifndef MW_FINDING_PAGES_H
#define MW_FINDING_PAGES_H

#include "finding/gain.h"
#include "process/page_sizes.h"

/* Nobody would change or repair a program for less. */
#define MW_NOTABLE_PAGE_GAIN 1.05

/**
 * struct mw_page_facts - of the object of a memory-bound finding; all zeroes for other findings
 * @are_known: its page sizes were read; if not, the lack of @gain says why
 * @huge_share: of the pages that threads last stalled on, the part that is huge
 * @resident_share: of the huge pages that would take their place, the part that is in memory; 0 if unknown
 * @tlb_share: of the CPU time, what its small pages cost more than huge ones would; known with @gain
 * @gain: from putting all of it in huge pages
 * @is_calibrated: @gain rests on this machine's profile, and not on typical figures
 * @reach_bytes: what the TLB covers with small pages, by that profile; or 0
 * @obstacle: to be removed before madvise() can bring @gain
 */
struct mw_page_facts {
	bool are_known;
	double huge_share;
	double resident_share;
	double tlb_share;
	struct mw_gain gain;
	bool is_calibrated;
	uint64_t reach_bytes;
	enum mw_page_obstacle obstacle;
};

#endif
