// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>

#include "detect/dram/page_log.h"
#include "explain/dram/page_gain.h"
#include "judge/dram/pages.h"

void mw_pages_look(struct mw_grounds *grounds, struct mw_process *process,
		   const struct mw_access *access)
{
	struct mw_page_answer answer;

	if (mw_ask_page(grounds, process, access, &answer))
		mw_page_log_add(process, access->time, &answer);
}

static const char *why_unknown(const struct mw_grounds *grounds, int error)
{
	switch (error) {
	case -ENODATA:
		return mw_has_timer(grounds) ?
			       "the size of its pages was not read in time; watch it for longer" :
			       "a file of perf's does not tell the size of its pages";
	case -EACCES:
	case -EPERM:
		return "reading the size of its pages takes the right to trace the process; use sudo";
	case -E2BIG:
		return "before Linux 6.7, only root can read the page sizes of so large a process without holding it up; use sudo";
	default:
		return "the kernel does not tell the size of its pages in /proc/PID/pagemap";
	}
}

/* All objects of a process compete for the TLB, and their page tables for the caches. */
static uint64_t footprint_of(const struct mw_verdicts *verdicts, const struct mw_process *process)
{
	uint64_t bytes = 0;

	mw_vec_for_each(verdict, &verdicts->list)
		if (verdict->kind == MW_MEMORY_BOUND && verdict->usage.process == process)
			bytes += verdict->usage.footprint;
	return bytes;
}

void mw_pages_judge(const struct mw_grounds *grounds, struct mw_verdicts *verdicts)
{
	const struct mw_calibration *calibration = mw_calibration_of(grounds);

	mw_vec_for_each(verdict, &verdicts->list) {
		struct mw_page_answer sum;

		if (verdict->kind != MW_MEMORY_BOUND)
			continue;
		sum = mw_page_log_sum(&verdict->usage);
		if (sum.error) {
			verdict->pages.gain.lack = why_unknown(grounds, sum.error);
			continue;
		}
		verdict->pages = (struct mw_page_facts){ true, sum.huge_share, sum.resident_share,
							 .obstacle = sum.obstacle };
		mw_predict_page_gain(
			&verdict->pages,
			&(struct mw_page_use){
				.stall_share = (double)verdict->cost_ns /
					       (double)max(verdict->whole_ns, 1),
				.footprint = footprint_of(verdicts, verdict->usage.process),
				.walk = verdict->walk,
			},
			calibration ? &calibration->paging : NULL);
	}
}
