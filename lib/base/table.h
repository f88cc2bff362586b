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

void *mw_table_get(const struct mw_table *table, uint64_t key);
void mw_table_set(struct mw_table *table, uint64_t key, void *value);
/* Returns the value that @key had. */
void *mw_table_remove(struct mw_table *table, uint64_t key);
void mw_table_free(struct mw_table *table);
void *mw_table_next(const struct mw_table *table, size_t *cursor);

/* The body must not add or remove keys. */
#define mw_table_for_each(value, table) \
	for (size_t value##_cursor = 0; ((value) = mw_table_next(table, &value##_cursor));)

#endif
