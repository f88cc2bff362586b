// SPDX-License-Identifier: GPL-2.0-only
#include "repair/remap/routines.h"

/* A register counts as fixed if no more of the touches differ in it. */
#define MAX_STRAYS_ONE_IN 5

/* How often a thread's instruction was seen with one value of something. */
struct vote {
	uint64_t key;
	uint64_t count;
	const struct mw_touch *touch;
};

struct votes {
	MW_DECLARE_VEC(struct vote) list;
};

/* The touches of one thread by one instruction. */
struct run {
	const struct mw_remap_layout *layout;
	const struct mw_touch *first;
	const struct mw_touch *end;
};

static bool is_same_group(const struct mw_split_page *page, size_t a, size_t b)
{
	return page->map.group[a] == page->map.group[b];
}

struct mw_zone mw_zone_at(const struct mw_remap_layout *layout, uint64_t address)
{
	struct mw_zone zone = { 0, UINT64_MAX };

	mw_vec_for_each(page, &layout->pages) {
		size_t offset = address - page->home, first = offset, last = offset;

		if (address < page->home) {
			zone.last = min(zone.last, page->home - 1);
			continue;
		}
		if (offset >= MW_SMALL_PAGE_SIZE) {
			zone.first = max(zone.first, page->home + MW_SMALL_PAGE_SIZE);
			continue;
		}
		while (first && is_same_group(page, first - 1, offset))
			first--;
		while (last + 1 < MW_SMALL_PAGE_SIZE && is_same_group(page, last + 1, offset))
			last++;
		return (struct mw_zone){ page->home + first, page->home + last,
					 page->shadows - page->home +
						 page->map.group[offset] * MW_SMALL_PAGE_SIZE };
	}
	return zone;
}

static uint64_t base_of(const struct run *run, const struct mw_touch *touch)
{
	return touch->routine.base;
}

static uint64_t index_of(const struct run *run, const struct mw_touch *touch)
{
	return touch->routine.index;
}

static uint64_t zone_of(const struct run *run, const struct mw_touch *touch)
{
	return mw_zone_at(run->layout, touch->address).first;
}

static int compare_keys(const void *a, const void *b)
{
	return mw_compare(((const struct vote *)a)->key, ((const struct vote *)b)->key);
}

static int compare_counts(const void *a, const void *b)
{
	return mw_compare(((const struct vote *)b)->count, ((const struct vote *)a)->count);
}

/* The commonest key comes first. Gives the sum of the counts. */
static uint64_t take_votes(struct votes *votes, const struct run *run,
			   uint64_t (*key_of)(const struct run *run, const struct mw_touch *touch))
{
	struct vote *last = NULL;
	uint64_t total = 0;

	for (const struct mw_touch *touch = run->first; touch < run->end; touch++)
		*mw_vec_push(&votes->list) =
			(struct vote){ key_of(run, touch), touch->count, touch };
	mw_vec_sort(&votes->list, compare_keys);
	mw_vec_for_each(vote, &votes->list) {
		total += vote->count;
		if (last && last->key == vote->key) {
			last->count += vote->count;
			vote->count = 0;
		} else {
			last = vote;
		}
	}
	mw_vec_sort(&votes->list, compare_counts);
	return total;
}

static bool is_fixed(const struct run *run, uint64_t *value,
		     uint64_t (*key_of)(const struct run *run, const struct mw_touch *touch))
{
	struct votes votes = {};
	uint64_t total = take_votes(&votes, run, key_of);
	bool fixed = total && total - votes.list.items->count <= total / MAX_STRAYS_ONE_IN;

	*value = fixed ? votes.list.items->key : 0;
	mw_vec_free(&votes.list);
	return fixed;
}

static void take_samples(struct mw_routine *routine, const struct run *run)
{
	struct votes votes = {};

	take_votes(&votes, run, zone_of);
	mw_vec_for_each(vote, &votes.list)
		if (vote->count && routine->nr_samples < MW_MAX_ZONES)
			routine->samples[routine->nr_samples++] =
				routine->moving == MW_BASE_MOVES ? vote->touch->routine.base :
								   vote->touch->routine.index;
	mw_vec_free(&votes.list);
}

static void add_routine(struct mw_routines *routines, const struct run *run)
{
	struct mw_routine routine = { run->first->routine.instruction };
	bool has_base = is_fixed(run, &routine.base, base_of);
	bool has_index = is_fixed(run, &routine.index, index_of);

	if (!has_base && !has_index)
		return;
	if (!has_base || !has_index) {
		routine.moving = has_base ? MW_INDEX_MOVES : MW_BASE_MOVES;
		take_samples(&routine, run);
	}
	*mw_vec_push(&routines->list) = routine;
}

static int compare_runs(const void *left, const void *right)
{
	const struct mw_touch *a = left, *b = right;

	return mw_compare(a->thread, b->thread) ?:
		       mw_compare(a->routine.instruction, b->routine.instruction);
}

static bool is_hot(const struct mw_remap_layout *layout, const struct mw_touch *touch)
{
	mw_vec_for_each(access, &layout->accesses)
		if (access->instruction == touch->routine.instruction)
			return true;
	return false;
}

void mw_routines_find(struct mw_remap_layout *layout, const struct mw_touches *touches)
{
	struct mw_routines *routines = NULL;
	struct run run = { layout };
	struct mw_touches hot = {};

	mw_vec_for_each(touch, &touches->list)
		if (is_hot(layout, touch))
			*mw_vec_push(&hot.list) = *touch;
	mw_vec_sort(&hot.list, compare_runs);
	for (size_t first = 0, end = 0; first < hot.list.count; first = end) {
		run.first = &hot.list.items[first];
		while (end < hot.list.count && !compare_runs(run.first, &hot.list.items[end]))
			end++;
		run.end = hot.list.items + end;
		if (!routines || run.first->thread != run.first[-1].thread)
			routines = mw_vec_push(&layout->threads);
		add_routine(routines, &run);
	}
	mw_vec_free(&hot.list);
}
