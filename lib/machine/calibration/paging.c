// SPDX-License-Identifier: GPL-2.0-only
#include "machine/calibration/coherence.h"
#include "machine/calibration/paging.h"

const char *const mw_page_kind_names[MW_NR_PAGE_KINDS] = { "small", "huge" };
const char *const mw_load_order_names[MW_NR_LOAD_ORDERS] = { "dependent", "independent", "strided",
							     "sequential" };

bool mw_paging_has_size(const struct mw_paging *paging, unsigned int index)
{
	for (size_t order = 0; order < MW_NR_LOAD_ORDERS; order++)
		for (size_t kind = 0; kind < MW_NR_PAGE_KINDS; kind++)
			if (!paging->load_ns[index][order][kind])
				return false;
	return true;
}

static void code_loads(struct mw_codec codec, double ns[MW_NR_LOAD_ORDERS][MW_NR_PAGE_KINDS])
{
	for (size_t order = 0; order < MW_NR_LOAD_ORDERS; order++) {
		struct mw_codec in = mw_codec_object(codec, mw_load_order_names[order]);

		mw_code_figure(in, "small_ns", &ns[order][MW_SMALL_PAGES]);
		mw_code_figure(in, "huge_ns", &ns[order][MW_HUGE_PAGES]);
	}
}

/* The list has only the sizes that were measured. A size that is not one of ours is skipped. */
static void code_sizes(struct mw_codec profile, struct mw_paging *paging)
{
	MW_DECLARE_VEC(uint64_t) sizes = {};

	for (unsigned int i = 0; i < MW_NR_PAGING_SIZES; i++)
		if (mw_paging_has_size(paging, i))
			*mw_vec_push(&sizes) = mw_paging_size(i);
	mw_codec_for_each(entry, size, profile, "page_costs", &sizes) {
		mw_codec_count(entry, "bytes", size);
		for (unsigned int i = 0; i < MW_NR_PAGING_SIZES; i++)
			if (*size == mw_paging_size(i))
				code_loads(entry, paging->load_ns[i]);
	}
	mw_vec_free(&sizes);
}

void mw_code_paging(struct mw_codec profile, struct mw_paging *paging)
{
	struct mw_codec tlbs = mw_codec_object(profile, "tlb");

	for (size_t kind = 0; kind < MW_NR_PAGE_KINDS; kind++) {
		struct mw_codec in = mw_codec_object(tlbs, mw_page_kind_names[kind]);
		struct mw_tlb_figures *tlb = &paging->tlb[kind];

		mw_codec_count_if(in, "reach", &tlb->reach_bytes, tlb->reach_bytes);
		mw_code_figure(in, "miss_ns", &tlb->miss_ns);
	}
	mw_codec_flag_if(tlbs, "host_splits", &paging->host_splits,
			 paging->tlb[MW_HUGE_PAGES].reach_bytes);
	code_sizes(profile, paging);
}
