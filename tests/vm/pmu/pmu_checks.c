// SPDX-License-Identifier: GPL-2.0-only
/* The events that the real drivers refuse, and those that they would accept in vain. */
#include "pmu_model.h"

#define IBS_CNT_CTL BIT_ULL(19)
#define IBS_PERIOD_STEP 16

#define LARGE_PEBS_SAMPLE_TYPE                                                                    \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_CPU | \
	 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_IDENTIFIER |                  \
	 PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_REGS_INTR |                \
	 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CODE_PAGE_SIZE |                \
	 PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_TIME)

static bool selects_large_pebs(const struct perf_event_attr *attr)
{
	u64 allowed = LARGE_PEBS_SAMPLE_TYPE;

	if (!attr->precise_ip || attr->freq || (attr->wakeup_events && !attr->watermark))
		return false;
	if (attr->use_clockid)
		allowed &= ~PERF_SAMPLE_TIME;
	if (!attr->exclude_kernel)
		allowed &= ~PERF_SAMPLE_REGS_USER;
	return !(attr->sample_type & ~allowed);
}

static bool is_module_counter(const struct perf_event *event)
{
	return (unsigned long)event->overflow_handler >= MODULES_VADDR;
}

static bool follows_aux(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader, *sibling;

	if (leader == event)
		return false;
	/* clang-format off */
	for_each_sibling_event(sibling, leader) {
		if (code_of(sibling) == EVENT_LOADS_AUX)
			return true;
	}
	/* clang-format on */
	return code_of(leader) == EVENT_LOADS_AUX;
}

static bool is_hitm_code(u64 code)
{
	if (code == EVENT_REMOTE_HITM)
		return model != LUNAR_LAKE && model != SIERRA_FOREST;
	return code == EVENT_LOCAL_HITM && model != SIERRA_FOREST;
}

static int check_pebs(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	u64 code = code_of(event);

	if (code == EVENT_LOADS_AUX && model == SAPPHIRE_RAPIDS)
		return 0;
	/* Hardware would take any code, and count something else. */
	if (code != loads_code() && !samples_stores(event) && !is_hitm_code(code))
		return -EINVAL;

	/* The real driver accepts this, and then drops nearly every sample without a word. */
	if (is_module_counter(event) && selects_large_pebs(attr)) {
		pr_err("refusing large PEBS for a kernel counter\n");
		return -EINVAL;
	}
	if (model == SAPPHIRE_RAPIDS && code == EVENT_LOADS &&
	    (attr->sample_type & PERF_SAMPLE_DATA_SRC) && !follows_aux(event))
		return -ENODATA;
	return 0;
}

/* The core refuses the exclude bits, because of PERF_PMU_CAP_NO_EXCLUDE. */
static int check_ibs(struct perf_event *event)
{
	if (event->attr.config & ~IBS_CNT_CTL || !event->attr.sample_period)
		return -EINVAL;
	if (!event->attr.freq && event->attr.sample_period % IBS_PERIOD_STEP)
		return -EINVAL;
	return 0;
}
