// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "repair/remap/layout.h"

#define PAGE MW_SMALL_PAGE_SIZE
#define NR_LINES (PAGE / MW_LINE_SIZE)
#define MAX_GROUPS (UINT8_MAX + 1)
#define SEVERAL UINT64_MAX
/* A read that was seen in fewer looks may span groups, and roll back. */
#define FREQUENT_READ 3
/* A page with less of the busiest one's touches is not worth its roll-backs. */
#define MIN_WEIGHT_ONE_IN 16

/**
 * struct page_use - what is known of one page. Threads and groups are 0 for none, or SEVERAL.
 * @writer: of each byte
 * @is_tied: an access spans this byte and the one before
 * @weight: the blamed touches of lines that are parted
 */
struct page_use {
	uint64_t home;
	uint64_t writer[PAGE];
	bool is_used[PAGE];
	bool is_tied[PAGE];
	struct line_use {
		uint64_t thread;
		uint64_t group;
		bool is_written;
		bool is_blamed;
	} lines[NR_LINES];
	uint64_t group_writers[MAX_GROUPS];
	uint64_t weight;
};

static void note_one(uint64_t *known, uint64_t seen)
{
	if (seen)
		*known = !*known || *known == seen ? seen : SEVERAL;
}

static bool is_within(const struct mw_touch *touch, uint64_t home)
{
	return touch->address - home <= PAGE - touch->size;
}

static bool is_contended(const struct line_use *line)
{
	return line->thread == SEVERAL && line->is_written;
}

static bool is_parted(const struct line_use *line)
{
	return is_contended(line) && line->group == SEVERAL;
}

static void note_touch(struct page_use *use, const struct mw_touch *touch)
{
	size_t start = touch->address - use->home;

	for (size_t offset = start; offset < start + touch->size; offset++) {
		struct line_use *line = &use->lines[offset / MW_LINE_SIZE];

		note_one(&line->thread, touch->thread);
		note_one(&use->writer[offset], touch->writes ? touch->thread : 0);
		line->is_written |= touch->writes;
		line->is_blamed |= touch->is_blamed;
		use->is_used[offset] = true;
		use->is_tied[offset] |=
			offset > start && (touch->writes || touch->count >= FREQUENT_READ);
	}
}

/* All that one thread writes goes together. What several write is on its own. */
static uint8_t group_for(struct page_use *use, struct mw_split_page *page, uint64_t writer)
{
	for (unsigned int group = 1; writer != SEVERAL && group < page->nr_groups; group++)
		if (use->group_writers[group] == writer)
			return group;
	if (page->nr_groups == MAX_GROUPS)
		return 0;
	use->group_writers[page->nr_groups] = writer;
	return page->nr_groups++;
}

/* Bytes that are only read stay, and so does all in lines that nobody contends for. */
static void form_groups(struct page_use *use, struct mw_split_page *page)
{
	size_t last_end = 0, end;
	uint8_t last_group = 0;

	for (size_t start = 0; start < PAGE; start = end) {
		uint64_t writer = use->writer[start];
		uint8_t group = 0;

		for (end = start + 1; end < PAGE && use->is_tied[end]; end++)
			note_one(&writer, use->writer[end]);
		if (!use->is_used[start])
			continue;
		if (writer && (is_contended(&use->lines[start / MW_LINE_SIZE]) ||
			       is_contended(&use->lines[(end - 1) / MW_LINE_SIZE])))
			group = group_for(use, page, writer);
		/* Unseen bytes between two of one thread's are likely its own too. */
		if (group == last_group)
			start = last_end;
		memset(page->map.group + start, group, end - start);
		last_group = group;
		last_end = end;
	}
}

static void measure_room(struct mw_page_map *map)
{
	map->room[PAGE - 1] = 1;
	for (size_t offset = PAGE - 1; offset--;)
		map->room[offset] = map->group[offset] == map->group[offset + 1] ?
					    min(map->room[offset + 1] + 1, UINT8_MAX) :
					    1;
}

static const struct line_use *line_of(const struct page_use *use, const struct mw_touch *touch)
{
	return &use->lines[(touch->address - use->home) / MW_LINE_SIZE];
}

/* The result is the caller's to free. */
static struct page_use *split(struct mw_split_page *page, uint64_t home,
			      const struct mw_touch *first, const struct mw_touch *end)
{
	struct page_use *use = mw_zalloc(sizeof(*use));

	use->home = home;
	*page = (struct mw_split_page){ home, .nr_groups = 1 };
	for (const struct mw_touch *touch = first; touch < end; touch++)
		if (is_within(touch, home))
			note_touch(use, touch);
	form_groups(use, page);
	measure_room(&page->map);
	for (size_t offset = 0; offset < PAGE; offset++)
		if (use->is_used[offset])
			note_one(&use->lines[offset / MW_LINE_SIZE].group,
				 page->map.group[offset] + 1);
	for (const struct mw_touch *touch = first; touch < end; touch++)
		if (is_within(touch, home) && touch->is_blamed && is_parted(line_of(use, touch)))
			use->weight += touch->count;
	return use;
}

static struct mw_touch *sorted(const struct mw_touches *touches,
			       int (*compare)(const void *a, const void *b))
{
	struct mw_touch *copy = mw_zalloc((touches->list.count + 1) * sizeof(*copy));

	for (size_t i = 0; i < touches->list.count; i++)
		copy[i] = touches->list.items[i];
	qsort(copy, touches->list.count, sizeof(*copy), compare);
	return copy;
}

static int compare_addresses(const void *a, const void *b)
{
	return mw_compare(((const struct mw_touch *)a)->address,
			  ((const struct mw_touch *)b)->address);
}

struct candidate {
	uint64_t home;
	uint64_t weight;
};

static int compare_weights(const void *a, const void *b)
{
	return mw_compare(((const struct candidate *)b)->weight,
			  ((const struct candidate *)a)->weight);
}

/* Returns whether a blamed instruction uses a contended line there. */
static bool weigh(struct candidate *candidate, const struct mw_touch *first,
		  const struct mw_touch *end)
{
	bool has_several = false, has_writer = false, contends = false;
	struct mw_split_page page;
	struct page_use *use;

	for (const struct mw_touch *touch = first; touch < end; touch++) {
		has_several |= touch->thread != first->thread;
		has_writer |= touch->writes;
	}
	if (!has_several || !has_writer)
		return false;
	use = split(&page, candidate->home, first, end);
	for (size_t i = 0; i < NR_LINES; i++)
		contends |= is_contended(&use->lines[i]) && use->lines[i].is_blamed;
	candidate->weight = use->weight;
	free(use);
	return contends;
}

bool mw_layout_find_pages(const struct mw_touches *touches, struct mw_addresses *pages)
{
	struct mw_touch *all = sorted(touches, compare_addresses), *end;
	MW_DECLARE_VEC(struct candidate) candidates = {};
	bool contends = false;

	for (struct mw_touch *first = all; first < all + touches->list.count; first = end) {
		struct candidate *candidate = mw_vec_push(&candidates);

		candidate->home = first->address / PAGE * PAGE;
		for (end = first;
		     end < all + touches->list.count && end->address - candidate->home < PAGE;)
			end++;
		contends |= weigh(candidate, first, end);
	}
	mw_vec_sort(&candidates, compare_weights);
	mw_vec_for_each(candidate, &candidates)
		if (candidate->weight > candidates.items->weight / MIN_WEIGHT_ONE_IN)
			*mw_vec_push(&pages->list) = candidate->home;
	mw_vec_free(&candidates);
	free(all);
	return contends;
}

struct mw_hot_access *mw_layout_access(struct mw_remap_layout *layout, uint64_t instruction)
{
	mw_vec_for_each(access, &layout->accesses)
		if (access->instruction == instruction)
			return access;
	mw_vec_push(&layout->accesses)->instruction = instruction;
	return &layout->accesses.items[layout->accesses.count - 1];
}

static void add_page(struct mw_remap_layout *layout, const struct mw_touches *touches,
		     uint64_t home)
{
	const struct mw_touch *first = touches->list.items;
	uint32_t bit = 1U << layout->pages.count;
	struct page_use *use =
		split(mw_vec_push(&layout->pages), home, first, first + touches->list.count);

	mw_vec_for_each(touch, &touches->list) {
		struct mw_hot_access *access;

		if (!is_within(touch, home))
			continue;
		access = mw_layout_access(layout, touch->routine.instruction);
		access->pages |= bit;
		access->is_pass |= is_parted(line_of(use, touch));
	}
	free(use);
}

void mw_layout_init(struct mw_remap_layout *layout, const struct mw_touches *touches,
		    const struct mw_addresses *pages)
{
	*layout = (struct mw_remap_layout){};
	mw_vec_for_each(home, &pages->list)
		add_page(layout, touches, *home);
}

void mw_layout_uninit(struct mw_remap_layout *layout)
{
	mw_vec_for_each(routines, &layout->threads)
		mw_vec_free(&routines->list);
	mw_vec_free(&layout->threads);
	mw_vec_free(&layout->accesses);
	mw_vec_free(&layout->pages);
}
