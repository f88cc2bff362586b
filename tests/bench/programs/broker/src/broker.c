// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "broker.h"

volatile long retries[LANES];

void *xmalloc(size_t size)
{
	void *p = malloc(size);

	if (!p)
		abort();
	return p;
}

session_t *session_open(int id)
{
	session_t *s = calloc(1, sizeof(*s));

	if (s == NULL)
		return NULL;
	s->id = id;
	return s;
}

struct broker *broker_new(int nr_lanes)
{
	struct broker *b = xmalloc(sizeof(*b));

	b->nr_lanes = nr_lanes;
	b->lanes = calloc(nr_lanes, sizeof(struct lane));
	if (!b->lanes)
		abort();
	b->drops = (atomic_long *)malloc(sizeof(atomic_long) * nr_lanes);
	for (int i = 0; i < nr_lanes; i++)
		atomic_init(&b->drops[i], 0);
	return b;
}

void broker_count(struct broker *b, int lane, size_t bytes)
{
	b->lanes[lane].messages++;
	b->lanes[lane].bytes += bytes;
}

void broker_drop(struct broker *b, int lane)
{
	atomic_fetch_add(b->drops + lane, 1);
}

static long sum(const atomic_long *values, int count)
{
	long total = 0;

	while (count--)
		total += values[count];
	return total;
}

long broker_total(const struct broker *b)
{
	long total = sum(b->drops, b->nr_lanes);

	for (int i = 0; i < b->nr_lanes; i++)
		total += b->lanes[i].messages + retries[i];
	return total;
}
