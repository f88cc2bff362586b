// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"
#include "report/text/page_words.h"

/* The ends of any object leave a little of their huge pages empty. */
#define DENSE_SHARE 0.75

static const char *const obstacle_words[MW_NR_PAGE_OBSTACLES] = {
	[MW_OBSTACLE_SYSTEM] =
		"They are turned off: first write madvise to /sys/kernel/mm/transparent_hugepage/enabled.",
	[MW_OBSTACLE_PROCESS] =
		"The process, or what started it, has turned them off with PR_SET_THP_DISABLE: undo that first.",
	[MW_OBSTACLE_SHARED_MEMORY] =
		"They are turned off for shared memory: first write advise to /sys/kernel/mm/transparent_hugepage/shmem_enabled, or use MAP_HUGETLB.",
};

static void tell_sizes(FILE *out, const struct mw_page_facts *pages)
{
	char reach[MW_SHORT_TEXT];

	if (pages->huge_share >= 1)
		fputs("It is in huge pages", out);
	else if (pages->huge_share > 0)
		fprintf(out, "About %.0f%% of it is in huge pages", 100 * pages->huge_share);
	else if (pages->reach_bytes)
		fprintf(out, "It is in small pages, of which the TLB holds %s",
			mw_text_of_bytes(reach, pages->reach_bytes));
	else
		fputs("It is in small pages", out);
	fputc('.', out);
}

static void tell_gain(FILE *out, const struct mw_page_facts *pages)
{
	const struct mw_gain *gain = &pages->gain;
	int digits = gain->expected < 1.5 ? 2 : 1;

	if (gain->expected < MW_NOTABLE_PAGE_GAIN) {
		fprintf(out, " Huge pages would gain little (up to %.2f times as fast).",
			gain->high);
	} else {
		fprintf(out,
			" Missing the TLB takes about %.0f%% of the CPU time, so with huge pages the program would be about %.*f times as fast (%.*f to %.*f).",
			100 * pages->tlb_share, digits, gain->expected, digits, gain->low, digits,
			gain->high);
		if (pages->resident_share > 0 && pages->resident_share < DENSE_SHARE)
			fprintf(out,
				" It is sparse, so they would take about %.1f times the memory.",
				1 / pages->resident_share);
		if (obstacle_words[pages->obstacle])
			fprintf(out, " %s", obstacle_words[pages->obstacle]);
	}
	if (!pages->is_calibrated)
		fputs(" That is from typical figures; `memwatchctl calibrate` measures this machine's.",
		      out);
}

char *mw_words_pages(const struct mw_finding *finding)
{
	const struct mw_page_facts *pages = &finding->dram.pages;
	char *text = NULL;
	size_t length;
	FILE *out;

	if (!pages->are_known)
		return pages->gain.lack ? mw_format("Unknown: %s.", pages->gain.lack) : NULL;
	out = mw_must(open_memstream(&text, &length));
	tell_sizes(out, pages);
	if (pages->gain.expected > 0)
		tell_gain(out, pages);
	else if (pages->gain.lack && pages->huge_share < 1)
		fprintf(out, " No gain is predicted: %s.", pages->gain.lack);
	fclose(out);
	return mw_must(text);
}
