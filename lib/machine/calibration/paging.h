/* SPDX-License-Identifier: GPL-2.0-only */
/* What the TLB holds, and what memory costs in small and in huge pages. 0 is unknown. */
#ifndef MW_MACHINE_CALIBRATION_PAGING_H
#define MW_MACHINE_CALIBRATION_PAGING_H

#include "base/codec.h"

#define MW_NR_PAGING_SIZES 6

enum mw_page_kind {
	MW_SMALL_PAGES,
	MW_HUGE_PAGES,
	MW_NR_PAGE_KINDS,
};

enum mw_load_order {
	/* At random, each waiting for the one before. */
	MW_LOADS_DEPENDENT,
	/* At random, many at a time. */
	MW_LOADS_INDEPENDENT,
	/* Down the columns of a matrix whose rows are a little longer than a small page. */
	MW_LOADS_STRIDED,
	MW_LOADS_SEQUENTIAL,
	MW_NR_LOAD_ORDERS,
};

/* @miss_ns is what a load takes longer if its page is not in the TLB, but the page tables are in the caches. */
struct mw_tlb_figures {
	uint64_t reach_bytes;
	double miss_ns;
};

/**
 * struct mw_paging - part of the machine profile
 * @host_splits: a hypervisor backs huge pages with small ones, so they save only a part of each walk
 * @load_ns: the time of a load of one line, among mw_paging_size() bytes
 */
struct mw_paging {
	struct mw_tlb_figures tlb[MW_NR_PAGE_KINDS];
	bool host_splits;
	double load_ns[MW_NR_PAGING_SIZES][MW_NR_LOAD_ORDERS][MW_NR_PAGE_KINDS];
};

/* The names that JSON uses. */
extern const char *const mw_page_kind_names[MW_NR_PAGE_KINDS];
extern const char *const mw_load_order_names[MW_NR_LOAD_ORDERS];

static inline uint64_t mw_paging_size(unsigned int index)
{
	return UINT64_C(32) << 20 << index;
}

/* Whether all loads were timed at mw_paging_size(@index). */
bool mw_paging_has_size(const struct mw_paging *paging, unsigned int index);
/* Its keys are members of the profile's own object. */
void mw_code_paging(struct mw_codec profile, struct mw_paging *paging);

#endif
