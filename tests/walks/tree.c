// SPDX-License-Identifier: GPL-2.0-only
/*
 * Searches a binary tree for one key after another.
 *
 * expect: chase prefetch
 */
#include "walk.h"

#define NR_SEARCHES 16384
#define BATCH (IS_FIXED ? 16 : 1)

struct node {
	struct node *children[2];
	uint64_t key;
	uint64_t value;
};

static struct node *nodes;
static size_t count, depth;
static uint32_t *places;

/* The tree is complete, and node i has the children 2i + 1 and 2i + 2, wherever those are placed. */
static void prepare(size_t bytes)
{
	for (count = 1, depth = 1; (2 * count + 1) * sizeof(*nodes) <= bytes; depth++)
		count = 2 * count + 1;
	nodes = filled(count, sizeof(*nodes));
	places = shuffled(count);
	for (size_t i = 0; i < count; i++) {
		size_t level = 63 - __builtin_clzl(i + 1);
		struct node *node = &nodes[places[i]];

		node->key = (2 * (i + 1 - ((size_t)1 << level)) + 1) << (depth - 1 - level);
		for (size_t side = 0; side < 2; side++)
			node->children[side] =
				i < count / 2 ? &nodes[places[2 * i + 1 + side]] : NULL;
	}
}

static uint64_t pass(void)
{
	static uint64_t nr_drawn;
	uint64_t sum = 0;

	for (size_t search = 0; search < NR_SEARCHES; search += BATCH) {
		const struct node *at[BATCH];
		uint64_t keys[BATCH];

		for (size_t i = 0; i < BATCH; i++) {
			at[i] = &nodes[places[0]];
			keys[i] = mix(nr_drawn++) & count;
		}
		while (at[0]) {
			for (size_t i = 0; i < BATCH; i++) {
				sum += at[i]->value; /* waits */
				at[i] = at[i]->children[keys[i] > at[i]->key]; /* waits */
				if (IS_FIXED)
					__builtin_prefetch(at[i]);
			}
		}
	}
	return sum;
}
