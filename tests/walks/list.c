// SPDX-License-Identifier: GPL-2.0-only
/*
 * Walks a list whose nodes were allocated one by one, and linked in another order.
 *
 * expect: chase reorder_data
 */
#include "walk.h"

#define NR_STEPS 65536

struct node {
	struct node *next;
	uint64_t values[4];
};

static struct node *current;

static void prepare(size_t bytes)
{
	size_t count = bytes / (sizeof(struct node) + sizeof(size_t));
	struct node *array = IS_FIXED ? filled(count, sizeof(*array)) : NULL;
	void **nodes = filled(count, sizeof(*nodes));
	uint32_t *order = shuffled(count);

	for (size_t i = 0; i < count; i++)
		nodes[IS_FIXED ? i : order[i]] = array ? &array[i] : calloc(1, sizeof(struct node));
	for (size_t i = 0; i < count; i++)
		((struct node *)nodes[i])->next = nodes[(i + 1) % count];
	current = nodes[0];
	free(order);
	free(nodes);
}

static uint64_t pass(void)
{
	struct node *node = current;
	uint64_t sum = 0;

	for (size_t i = 0; i < NR_STEPS; i++) {
		sum = mix(sum + node->values[0]); /* waits */
		node = node->next; /* waits */
	}
	current = node;
	return sum;
}
