// SPDX-License-Identifier: GPL-2.0-only
/* Repairs as text: what can be done without a recompile, and what came of it. */
#include <inttypes.h>

#include "report/page.h"

#define LEAD PAGE_INDENT "Without a recompile: "

static const char *effect_of(const char *method)
{
	static const char *const effects[MW_NR_REPAIR_METHODS] = {
		[MW_REPAIR_ISOLATE] = "gives each block lines of its own",
		[MW_REPAIR_ALIGN] = "starts the block on a line",
		[MW_REPAIR_INTERLEAVE] = "interleaves its pages",
		[MW_REPAIR_BIND] = "moves its pages to the threads",
	};

	return effects[mw_repair_method_by_name(method)];
}

void page_repair_offer(const struct page *page, struct json_object *finding)
{
	struct json_object *repair = mw_json_object(finding, "repair");
	const char *at_start = effect_of(mw_json_text(repair, "method"));
	const char *live = effect_of(mw_json_text(repair, "live"));

	if (live)
		page_paragraph(page, LEAD, "`memwatchctl fix %" PRIu64 " --numa` %s%s.",
			       mw_json_count(finding, "pid"), live,
			       at_start ? " now, and `run --fix REPORT.json` from the start" : "");
	else if (at_start)
		page_paragraph(page, LEAD, "`memwatchctl run --fix REPORT.json` %s.%s", at_start,
			       mw_finding_json_kind(finding) == MW_MIXED_SHARING ?
				       " What is truly shared remains." :
				       "");
	else if (mw_json_text(repair, "reason"))
		page_paragraph(page, LEAD, "no, %s.", mw_json_text(repair, "reason"));
}
