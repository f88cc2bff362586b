// SPDX-License-Identifier: GPL-2.0-only
/* From an instruction's bursts, or failing those from its code and samples, to its pattern. */
#include "base/hash.h"
#include "detect/dram/gait.h"
#include "detect/dram/thresholds.h"
#include "detect/dram/traffic.h"

void mw_gait_visit(struct mw_gait *gait, uint64_t address)
{
	uint64_t index = gait->nr_visits++;

	if (index >= MW_NR_VISITS)
		index = mw_hash(0, index) % gait->nr_visits;
	if (index < MW_NR_VISITS)
		gait->visits[index] = address;
}

bool mw_gait_keeps_offset(const struct mw_gait *gait, uint64_t stride)
{
	size_t count = min(gait->nr_visits, MW_NR_VISITS), nr_offsets = 0;

	if (count < MIN_VISITS)
		return stride <= MAX_USUAL_RECORD;
	for (size_t i = 0; i < count; i++) {
		size_t first = 0;

		while (gait->visits[first] % stride != gait->visits[i] % stride)
			first++;
		nr_offsets += first == i;
	}
	return nr_offsets <= max(count / 4, 1);
}

bool mw_gait_sweeps(const struct mw_gait *gait)
{
	const struct mw_steps *steps = &gait->site->steps;

	return steps->count >= MIN_STEPS &&
	       4 * max(steps->nr_forward, steps->count - steps->nr_forward) >= 3 * steps->count;
}

bool mw_gait_covers(const struct mw_gait *gait, uint64_t ip)
{
	return ip >= gait->site->ip + gait->loop.first && ip <= gait->site->ip + gait->loop.last;
}

bool mw_gait_is_plain(const struct mw_gait *gait)
{
	return gait->nr_passes >= MIN_PLAIN_PASSES &&
	       gait->nr_passes * llabs(gait->loop.step) > MIN_FAR_JUMP;
}

bool mw_gait_runs_ahead(const struct mw_gait *gait, unsigned int max_length)
{
	const struct mw_loop *loop = &gait->loop;

	return loop->length && loop->length <= max_length && !loop->step && !loop->chases &&
	       !loop->is_long && !loop->decides;
}

uint64_t mw_near_cache_bytes(const struct mw_topology *topology, unsigned int level)
{
	return topology->caches[level].size ?: level ? USUAL_L2_BYTES : USUAL_L1_BYTES;
}

/* Within a page, the bits of an address pick the set. So each factor of two in a stride halves the sets in use. */
uint64_t mw_lines_that_fit(const struct mw_topology *topology, unsigned int level, uint64_t stride)
{
	return mw_near_cache_bytes(topology, level) /
	       max(mw_common_stride(stride, PREFETCHER_PAGE), MW_LINE_SIZE);
}

/* The touches, folded into one @period. They may be its neighbours', whose bytes are used the same way. */
static void count_bytes_of_period(const struct mw_gait *gait, uint64_t period, struct mw_walk *walk)
{
	uint64_t used[2 * MW_TOUCH_REACH / MW_LINE_SIZE] = {};
	int64_t span = (int64_t)min(period, UINT64_C(2) * MW_TOUCH_REACH);
	int64_t start = gait->nr_visits ? (int64_t)(gait->visits[0] % MW_LINE_SIZE) : 0;

	for (unsigned int i = 0; i < gait->loop.nr_touches; i++) {
		const struct mw_touch *touch = &gait->loop.touches[i];

		for (int64_t byte = touch->offset; byte < touch->offset + touch->size; byte++) {
			int64_t at = ((start + byte) % span + span) % span;

			used[at / MW_LINE_SIZE] |= UINT64_C(1) << at % MW_LINE_SIZE;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(used); i++) {
		walk->used_bytes += __builtin_popcountll(used[i]);
		walk->fetched_bytes += used[i] ? MW_LINE_SIZE : 0;
	}
	walk->fetched_bytes =
		period < 2 * (uint64_t)MW_LINE_SIZE ? period : min(walk->fetched_bytes, period);
}

/* It leaves them unknown if the code that was read may not be all that uses the element. */
static void count_bytes(const struct mw_gait *gait, uint64_t period, struct mw_walk *walk)
{
	walk->used_bytes = walk->fetched_bytes = 0;
	if (period && gait->loop.nr_touches && !gait->loop.hides_touches)
		count_bytes_of_period(gait, period, walk);
}

static struct mw_walk strided(const struct mw_gait *gait, uint64_t stride)
{
	struct mw_walk walk = { MW_PATTERN_STRIDED, stride };

	if (gait->nr_passes)
		walk.nr_rows = gait->nr_passes * gait->loop.unrolling;
	else if (stride)
		walk.nr_rows = (gait->site->high - gait->site->low) / stride + 1;
	count_bytes(gait, stride, &walk);
	return walk;
}

/* Even steps that are short may skip bytes or not. */
static struct mw_walk in_order(const struct mw_gait *gait, uint64_t step)
{
	struct mw_walk walk = strided(gait, step);

	if (walk.used_bytes ? step >= MIN_RECORD && 2 * walk.used_bytes <= step :
			      step > MAX_SHORT_STEP)
		return walk;
	return (struct mw_walk){ MW_PATTERN_SEQUENTIAL, .used_bytes = walk.used_bytes,
				 .fetched_bytes = walk.fetched_bytes };
}

/* There a jump decides the next address, so the code does not show that it depends on the load. */
static bool bisects(const struct mw_step_sums *sums)
{
	return 2 * sums->nr_halved > sums->nr_short + sums->nr_jumps;
}

/* Code without a loop over a run may still use all of it, one instruction after another. */
static struct mw_walk scattered(const struct mw_gait *gait)
{
	const struct mw_step_sums *sums = &gait->sums;
	uint64_t nr_steps = sums->nr_short + sums->nr_jumps;
	const struct mw_loop *loop = &gait->loop;
	struct mw_walk walk = { MW_PATTERN_RANDOM };

	count_bytes(gait, UINT64_MAX, &walk);
	if (loop->chases && nr_steps >= MIN_CHAIN_LENGTH * sums->nr_chains) {
		walk.pattern = MW_PATTERN_CHASE;
		walk.chain_length = sums->nr_chains ? nr_steps / sums->nr_chains : 0;
	} else if (bisects(sums)) {
		walk.pattern = MW_PATTERN_CHASE;
		walk.chain_length =
			64 - __builtin_clzll(
				     (gait->site->high - gait->site->low) / max(gait->size, 1) | 1);
	} else if (walk.used_bytes >= MIN_RUN_BYTES) {
		walk.pattern = MW_PATTERN_RUNS;
		walk.run_bytes = walk.used_bytes;
	} else if (sums->nr_resumed >= MIN_RESUMED * (1 + sums->nr_repeated)) {
		walk.nr_streams = max(sums->nr_pairs / sums->nr_resumed, 2);
		walk.used_bytes = walk.fetched_bytes = 0;
	}
	/* A loop that steps by a constant stays within one element, and the loop around it does the lookups. */
	if (walk.pattern == MW_PATTERN_RANDOM && loop->step)
		walk.used_bytes = walk.fetched_bytes = 0;
	walk.overlaps =
		walk.pattern == MW_PATTERN_RANDOM && mw_gait_runs_ahead(gait, MAX_OVERLAPPING_LOOP);
	return walk;
}

/* How many evenly spaced elements a pass covers, if it goes @step further. */
static uint64_t elements_in(const struct mw_gait *gait, uint64_t step)
{
	uint64_t count = gait->gap ? step / mw_common_stride(step, gait->gap) : 0;

	return count > gait->loop.unrolling && count <= gait->loop.nr_abreast ?
		       count :
		       gait->loop.unrolling;
}

static struct mw_walk by_bursts(const struct mw_gait *gait)
{
	const struct mw_step_sums *sums = &gait->sums;
	uint64_t unrolling = gait->loop.unrolling;
	uint64_t run_bytes = sums->short_bytes / max(sums->nr_jumps, 1) + gait->size;
	bool is_even = sums->nr_even_leaps && 3 * sums->nr_even_leaps >= 2 * sums->nr_odd_leaps;
	struct mw_walk walk;

	if (is_even && run_bytes <= MAX_STRIDED_RUN && 2 * run_bytes <= sums->leap.figure) {
		unrolling = sums->nr_short ? 1 : elements_in(gait, sums->leap.figure);
		walk = strided(gait, sums->leap.figure / unrolling);
		if (walk.stride <= MAX_SHORT_STEP ? !sums->nr_short :
						    2 * walk.used_bytes > walk.stride)
			return in_order(gait, walk.stride);
		if (sums->column_jumps)
			walk.nr_rows = unrolling * sums->column_jumps;
		if (sums->nr_short >= sums->nr_jumps)
			walk.used_bytes = walk.fetched_bytes = 0;
		return walk;
	}
	if (!is_even && sums->nr_jumps && run_bytes < MIN_RUN_BYTES)
		return scattered(gait);
	/* The few steps of a short chain stay close if its blocks were allocated together. */
	if (!is_even && sums->nr_far && (gait->loop.chases || bisects(sums)))
		return scattered(gait);
	if (!is_even && sums->nr_far && sums->short_bytes <= MAX_RUN_BYTES * sums->nr_far)
		return (struct mw_walk){ MW_PATTERN_RUNS, .run_bytes = run_bytes };
	return in_order(gait, 4 * sums->nr_even_short >= 3 * sums->nr_short ?
				      sums->short_step.figure / unrolling :
				      0);
}

/* Samples lie too far apart to show runs, so short steps count only in a loop that is seen to be long. */
static struct mw_walk by_samples(const struct mw_gait *gait)
{
	const struct mw_loop *loop = &gait->loop;
	uint64_t step = (uint64_t)llabs(loop->step) / loop->unrolling;
	uint64_t stride = mw_steps_stride(&gait->site->steps);

	if (loop->stepping == MW_STEPS_BY_CONSTANT &&
	    (step > MAX_SHORT_STEP || mw_gait_is_plain(gait) || mw_gait_sweeps(gait)))
		return in_order(gait, step);
	if (loop->stepping == MW_STEPS_EVENLY)
		return strided(gait, stride / loop->unrolling);
	/* Uneven steps that move on overall may be a parser's, or lookups in a window that slides. */
	if (loop->stepping == MW_STEPS_UNEVENLY || loop->chases)
		return mw_gait_sweeps(gait) ? (struct mw_walk){} : scattered(gait);
	return mw_gait_sweeps(gait) ? in_order(gait, stride / loop->unrolling) : (struct mw_walk){};
}

struct mw_walk mw_gait_walk(const struct mw_gait *gait, const struct mw_topology *topology)
{
	struct mw_walk walk = {};

	if (!gait)
		return walk;
	/* Short copies may follow each other or not, and a breakpoint does not tell their source from their target. */
	if (gait->loop.is_string)
		return (struct mw_walk){ mw_gait_is_plain(gait) ? MW_PATTERN_SEQUENTIAL :
								  MW_PATTERN_UNKNOWN };
	if (!mw_gait_is_plain(gait) && gait->sums.nr_short + gait->sums.nr_jumps >= MIN_BURST_STEPS)
		walk = by_bursts(gait);
	/* A probe's few hits in a row cannot tell a stream from runs. */
	if (!walk.pattern || (!gait->nr_bursts && gait->sums.nr_short > gait->sums.nr_jumps))
		walk = by_samples(gait);
	walk.conflicts = walk.stride && walk.stride % MIN_CONFLICTING_STRIDE == 0 &&
			 walk.nr_rows > mw_lines_that_fit(topology, 0, walk.stride);
	return walk;
}
