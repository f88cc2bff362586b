// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/remap/region.h"

/* Of instructions, beyond the entries. */
#define MAX_NODES 1500

static struct x86_node *node_at(struct x86_region *region, const struct mw_text *text,
				uint64_t address, size_t max_nodes)
{
	struct x86_node *node = mw_table_get(&region->by_address, address);
	struct x86_movable step;

	if (node || region->nodes.count >= max_nodes || !x86_movable_at(text, address, &step))
		return node;
	node = mw_memdup(&(struct x86_node){ step }, sizeof(*node));
	mw_table_set(&region->by_address, address, node);
	*mw_vec_push(&region->nodes) = node;
	return node;
}

/* Breadth first, so that the cap cuts off what is farthest from the entries. */
static void explore(struct x86_region *region, const struct mw_translation_job *job)
{
	size_t max_nodes = job->entries->list.count + MAX_NODES;

	mw_vec_for_each(entry, &job->entries->list) {
		struct x86_node *node = node_at(region, job->text, *entry, max_nodes);

		if (node)
			node->is_wanted = true;
	}
	for (size_t i = 0; i < region->nodes.count; i++) {
		struct x86_node *node = region->nodes.items[i];
		const struct x86_movable *step = &node->step;

		if (step->flow == X86_FALLS_THROUGH || step->flow == X86_BRANCHES)
			node->next = node_at(region, job->text, x86_end_of(step), max_nodes);
		if (step->flow == X86_JUMPS || step->flow == X86_BRANCHES)
			node->taken = node_at(region, job->text, step->target, max_nodes);
	}
}

/* Code that is not known may read any flag, even a function that is called or returned to. */
static uint32_t live_after(const struct x86_node *node)
{
	uint32_t next = node->next ? node->next->live_flags : X86_STATUS_FLAGS;
	uint32_t taken = node->taken ? node->taken->live_flags : X86_STATUS_FLAGS;

	return (node->step.flow == X86_JUMPS ? 0 : next) |
	       (node->step.flow == X86_FALLS_THROUGH ? 0 : taken);
}

static bool is_wanted(const struct x86_node *node)
{
	return node && node->is_wanted;
}

/* Both of these facts flow against control. */
static void find_live_and_wanted(struct x86_region *region)
{
	for (bool changed = true; changed;) {
		changed = false;
		for (size_t i = region->nodes.count; i--;) {
			struct x86_node *node = region->nodes.items[i];
			uint32_t live =
				node->step.flags_read | (live_after(node) & ~node->step.flags_set);
			bool wanted =
				node->is_wanted || is_wanted(node->next) || is_wanted(node->taken);

			changed |= live != node->live_flags || wanted != node->is_wanted;
			node->live_flags = live;
			node->is_wanted = wanted;
		}
	}
}

static void mark_hot(struct x86_region *region, const struct mw_translation_job *job)
{
	mw_vec_for_each(hot, &job->layout->accesses) {
		struct x86_node *node = mw_table_get(&region->by_address, hot->instruction);

		if (node && node->step.is_access) {
			node->hot = hot;
			node->is_wanted = true;
		}
	}
	/* The accesses near a hot one often use the same page, and recording finds them all at once. */
	mw_vec_for_each(node, &region->nodes)
		(*node)->is_wanted |= job->sightings && (*node)->step.is_access;
}

static bool join(struct x86_node *a, struct x86_node *b)
{
	if (!is_wanted(a) || !is_wanted(b) || !a->piece == !b->piece)
		return false;
	a->piece = b->piece = a->piece ?: b->piece;
	return true;
}

static void grow_piece(struct x86_region *region, struct x86_node *seed)
{
	seed->piece = mw_zalloc(sizeof(*seed->piece));
	*mw_vec_push(&region->pieces) = seed->piece;
	for (bool changed = true; changed;) {
		changed = false;
		mw_vec_for_each(node, &region->nodes) {
			changed |= join(*node, (*node)->next);
			changed |= join(*node, (*node)->taken);
		}
	}
}

static int compare_addresses(const void *a, const void *b)
{
	return mw_compare((*(struct x86_node *const *)a)->step.address,
			  (*(struct x86_node *const *)b)->step.address);
}

static void form_pieces(struct x86_region *region)
{
	mw_vec_sort(&region->nodes, compare_addresses);
	mw_vec_for_each(item, &region->nodes) {
		struct x86_node *node = *item;

		if (!node->is_wanted)
			continue;
		if (!node->piece)
			grow_piece(region, node);
		node->position = node->piece->nodes.count;
		*mw_vec_push(&node->piece->nodes) = node;
		if (!is_wanted(node->taken))
			continue;
		node->taken->is_jumped_to = true;
		if (node->step.target <= node->step.address)
			node->taken->is_loop_head = node->piece->loops = true;
	}
}

/* One for each run of straight code. A loop that pauses only waits, so its speed means nothing. */
static void choose_passes(struct x86_piece *piece)
{
	bool is_counted = false;

	mw_vec_for_each(node, &piece->nodes)
		if ((*node)->step.pauses)
			return;
	mw_vec_for_each(item, &piece->nodes) {
		struct x86_node *node = *item;
		bool falls = node->step.flow == X86_FALLS_THROUGH;

		is_counted &= !node->is_jumped_to;
		node->is_pass = falls && !is_counted && node->hot && node->hot->is_pass;
		is_counted = falls && is_wanted(node->next) && (is_counted || node->is_pass);
	}
}

void x86_region_init(struct x86_region *region, const struct mw_translation_job *job)
{
	*region = (struct x86_region){};
	explore(region, job);
	mark_hot(region, job);
	find_live_and_wanted(region);
	form_pieces(region);
	mw_vec_for_each(piece, &region->pieces)
		if (job->counters)
			choose_passes(*piece);
}

void x86_region_uninit(struct x86_region *region)
{
	mw_vec_for_each(piece, &region->pieces) {
		mw_vec_free(&(*piece)->nodes);
		free(*piece);
	}
	mw_vec_for_each(node, &region->nodes)
		free(*node);
	mw_vec_free(&region->pieces);
	mw_vec_free(&region->nodes);
	mw_table_free(&region->by_address);
}
