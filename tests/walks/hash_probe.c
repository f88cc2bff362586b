// SPDX-License-Identifier: GPL-2.0-only
/*
 * Looks keys up in an open hash table, which has half of them.
 *
 * expect: random prefetch
 */
#include "walk.h"

#define NR_LOOKUPS 65536
#define AHEAD 16

struct slot {
	uint64_t key;
	uint64_t value;
};

static struct slot *table;
static size_t mask, nr_keys;
static uint64_t keys[NR_LOOKUPS + AHEAD];

static void prepare(size_t bytes)
{
	for (mask = 1; 2 * (mask + 1) * sizeof(*table) <= bytes;)
		mask = 2 * mask + 1;
	table = memset(filled(mask + 1, sizeof(*table)), 0, (mask + 1) * sizeof(*table));
	nr_keys = mask / 4;
	for (uint64_t key = 1; key <= nr_keys; key++) {
		size_t at = mix(key) & mask;

		while (table[at].key)
			at = (at + 1) & mask;
		table[at] = (struct slot){ key, key };
	}
}

static uint64_t pass(void)
{
	static uint64_t nr_drawn;
	uint64_t sum = 0;

	for (size_t i = 0; i < NR_LOOKUPS; i++)
		keys[i] = 1 + (mix(nr_drawn++) & (mask / 2));
	for (size_t i = 0; i < NR_LOOKUPS; i++) {
		size_t at = mix(keys[i]) & mask;

		if (IS_FIXED)
			__builtin_prefetch(&table[mix(keys[i + AHEAD]) & mask]);
		while (table[at].key && table[at].key != keys[i]) /* waits */
			at = (at + 1) & mask;
		sum += table[at].value;
	}
	return sum;
}
