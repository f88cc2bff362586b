/* SPDX-License-Identifier: GPL-2.0-only */
/* A growing hash table from integers to pointers, which are never NULL. All zeroes is empty. */
#ifndef MW_BASE_TABLE_H
#define MW_BASE_TABLE_H

#include "base/util.h"

struct mw_table_slot {
	uint64_t key;
	void *value;
};

struct mw_table {
	struct mw_table_slot *slots;
	size_t nr_slots;
	size_t count;
};

/* Not the top bits: keys that came in the order of another table would then pile up in one place. */
static inline size_t mw_table_home(const struct mw_table *table, uint64_t key)
{
	return (key * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (table->nr_slots - 1);
}

/* The slot that holds @key, or the free one where it belongs. */
static inline struct mw_table_slot *mw_table_probe(const struct mw_table *table, uint64_t key)
{
	size_t i = mw_table_home(table, key);

	while (table->slots[i].key != key && table->slots[i].value)
		i = (i + 1) & (table->nr_slots - 1);
	return &table->slots[i];
}

static inline void *mw_table_get(const struct mw_table *table, uint64_t key)
{
	return table->count ? mw_table_probe(table, key)->value : NULL;
}

void mw_table_set(struct mw_table *table, uint64_t key, void *value);
/* Returns the value that @key had. */
void *mw_table_remove(struct mw_table *table, uint64_t key);
void mw_table_free(struct mw_table *table);
void *mw_table_next(const struct mw_table *table, size_t *cursor);

/* The body must not add or remove keys. */
#define mw_table_for_each(value, table) \
	for (size_t value##_cursor = 0; ((value) = mw_table_next(table, &value##_cursor));)

#endif
