// SPDX-License-Identifier: GPL-2.0-only
#include "detect/dram/burst.h"
#include "detect/dram/thresholds.h"

static void vote(struct mw_majority *majority, uint64_t figure)
{
	if (!majority->lead)
		majority->figure = figure;
	if (majority->figure == figure)
		majority->lead++;
	else
		majority->lead--;
}

static uint64_t length_of(uint64_t step)
{
	return min(step, -step);
}

/* The rows of a triangle, or those that were allocated one by one, are only about equally far apart. */
static bool is_like(uint64_t leap, uint64_t last)
{
	return length_of(leap - last) <= min(length_of(last) / LIKE_LEAP_ONE_IN, MAX_LEAP_CHANGE);
}

static uint64_t distance_to_earlier(const struct mw_burst_hit *hits, size_t index)
{
	uint64_t least = UINT64_MAX;

	for (size_t i = 0; i < index; i++)
		least = min(least, mw_distance(hits[index].address, hits[i].address));
	return least;
}

void mw_step_sums_add(struct mw_step_sums *sums, const struct mw_burst_hit *hits, size_t count,
		      unsigned int size, const struct mw_loop *loop)
{
	uint64_t last_step = 0, last_leap = 0, nr_places = 1, distance;
	uint64_t nr_jumps_before = sums->nr_jumps, nr_odd_before = sums->nr_odd_leaps;
	size_t run_start = 0;

	for (size_t i = 1; i < count; i++) {
		uint64_t step = hits[i].address - hits[i - 1].address;
		uint64_t leap = hits[i].address - hits[run_start].address;
		bool is_short_run = run_start && length_of(leap - step) < PREFETCHER_PAGE / 2;

		if (!step)
			continue;
		sums->nr_chains += hits[i].chain != hits[i - 1].chain;
		sums->nr_halved +=
			i > 1 && is_like(2 * length_of(step),
					 mw_distance(hits[i - 1].address, hits[i - 2].address));
		if (length_of(step) <= MAX_SHORT_STEP * loop->unrolling) {
			sums->nr_short++;
			sums->short_bytes += length_of(step);
			sums->nr_even_short += step == last_step;
			vote(&sums->short_step, length_of(step));
			last_step = step;
			continue;
		}
		sums->nr_jumps++;
		sums->nr_pairs += nr_places;
		distance = distance_to_earlier(hits, i);
		if (distance > max(size, MAX_RESUMING_STEP))
			nr_places++;
		else
			sums->nr_resumed += distance >= size;
		sums->nr_repeated += distance < size;
		if (is_like(leap, last_leap)) {
			sums->nr_even_leaps++;
			vote(&sums->leap, length_of(leap));
		} else {
			sums->nr_odd_leaps += last_leap != 0;
			sums->nr_far +=
				length_of(step) > (is_short_run ? PREFETCHER_PAGE : MIN_FAR_JUMP);
		}
		/* The first run began before the burst, so the leap from it says nothing. */
		last_leap = run_start || i == 1 ? leap : 0;
		run_start = i;
	}
	/* Coming back makes two odd leaps: that one, and the first even one after it. */
	if (sums->nr_odd_leaps - nr_odd_before >= 2 * MIN_RETURNS)
		sums->column_jumps = 2 * (sums->nr_jumps - nr_jumps_before) /
				     (sums->nr_odd_leaps - nr_odd_before);
}
