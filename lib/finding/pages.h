/* SPDX-License-Identifier: GPL-2.0-only */
/* What an object's pages cost in the TLB. */
#ifndef MW_FINDING_PAGES_H
#define MW_FINDING_PAGES_H

#include "finding/gain.h"

/**
 * struct mw_page_facts - of the object of a memory-bound finding
 * @are_known: its page sizes were read
 * @huge_share: the part of it that is in huge pages
 * @tlb_share: of the CPU time, what its misses of the TLB take
 * @gain: from putting all of it in huge pages
 */
struct mw_page_facts {
	bool are_known;
	double huge_share;
	double tlb_share;
	struct mw_gain gain;
};

#endif
