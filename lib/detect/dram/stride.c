// SPDX-License-Identifier: GPL-2.0-only
#include "detect/dram/stride.h"
#include "detect/dram/thresholds.h"

void mw_steps_add(struct mw_steps *steps, const struct mw_access *access)
{
	uint64_t length = mw_distance(access->address, steps->address);

	if (steps->tid && steps->tid != access->tid && ++steps->nr_passed < MAX_PASSED)
		return;
	if (steps->tid == access->tid && length) {
		steps->lengths[steps->count++ % MW_NR_STEPS] = length;
		steps->nr_forward += access->address > steps->address;
		steps->nr_at_page_start += access->origin != MW_ORIGIN_PROBE &&
					   access->address % PREFETCHER_PAGE < PAGE_START;
	}
	steps->tid = access->tid;
	steps->nr_passed = 0;
	steps->counted = access->origin == MW_ORIGIN_HARDWARE;
	steps->address = access->address;
}

uint64_t mw_common_stride(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

/* Evenly spaced samples of an even loop show the sampling period more than the stride. */
static bool is_in_lockstep(const struct mw_steps *steps, size_t count)
{
	size_t nr_repeats = 0;

	for (size_t i = 1; i < count; i++)
		nr_repeats += steps->lengths[i] == steps->lengths[i - 1];
	return steps->counted && 2 * nr_repeats > count;
}

/*
 * Nearly all steps have the stride's power of two, and by chance half of them have the next. So the
 * lowest power that many have, and not the highest that most have, is the stride's.
 */
uint64_t mw_steps_stride(const struct mw_steps *steps)
{
	size_t count = min(steps->count, MW_NR_STEPS), nr_strays = 0;
	uint64_t power = 1, stride = 0;

	if (count < MIN_STEPS || is_in_lockstep(steps, count))
		return 0;
	for (;; power <<= 1) {
		size_t nr_with = 0;

		for (size_t i = 0; i < count; i++)
			nr_with += (steps->lengths[i] & -steps->lengths[i]) == power;
		if (5 * nr_with > count)
			break;
		nr_strays += nr_with;
		if (4 * nr_strays > count)
			return 0;
	}
	for (size_t i = 0; i < count; i++)
		if (steps->lengths[i] % power == 0)
			stride = mw_common_stride(stride, steps->lengths[i]);
	/* A plain sweep that stalls only where each page begins has no such stride. */
	if (stride == PREFETCHER_PAGE && 2 * steps->nr_at_page_start > steps->count)
		return 0;
	return power < MIN_STRIDE ? 0 : stride;
}
