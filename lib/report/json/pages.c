// SPDX-License-Identifier: GPL-2.0-only
#include "report/json/pages.h"

static const char *const obstacle_names[MW_NR_PAGE_OBSTACLES] = {
	[MW_OBSTACLE_SYSTEM] = "system",
	[MW_OBSTACLE_PROCESS] = "process",
	[MW_OBSTACLE_SHARED_MEMORY] = "shared_memory",
	[MW_OBSTACLE_FILE] = "file",
};

void mw_code_pages(struct mw_codec codec, struct mw_page_facts *pages)
{
	struct mw_gain *gain = &pages->gain;
	struct mw_codec in = mw_codec_object_if(codec, "pages", pages->are_known || gain->lack);
	struct mw_codec range;
	bool has_gain;

	pages->are_known =
		mw_codec_number_if(in, "huge_share", &pages->huge_share, pages->are_known);
	mw_codec_number_if(in, "resident_share", &pages->resident_share, pages->resident_share > 0);
	has_gain = mw_codec_number_if(in, "speedup", &gain->expected, gain->expected > 0);
	range = mw_codec_list_if(in, "speedup_range", 2, has_gain);
	mw_codec_number_if(range, NULL, &gain->low, true);
	range.index++;
	mw_codec_number_if(range, NULL, &gain->high, true);
	mw_codec_borrowed(in, "no_speedup", &gain->lack);
	mw_codec_number_if(in, "tlb_share", &pages->tlb_share, has_gain);
	mw_codec_flag_if(in, "calibrated", &pages->is_calibrated, has_gain);
	mw_codec_count_if(in, "tlb_reach", &pages->reach_bytes, pages->reach_bytes);
	mw_codec_choice(in, "obstacle", &pages->obstacle, obstacle_names);
}
