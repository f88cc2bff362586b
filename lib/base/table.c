// SPDX-License-Identifier: GPL-2.0-only
#include "base/alloc.h"
#include "base/table.h"

static void grow(struct mw_table *table)
{
	struct mw_table old = *table;

	table->nr_slots = max(2 * old.nr_slots, 8);
	table->slots = mw_zalloc(table->nr_slots * sizeof(*table->slots));
	for (size_t i = 0; i < old.nr_slots; i++)
		if (old.slots[i].value)
			*mw_table_probe(table, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

void mw_table_set(struct mw_table *table, uint64_t key, void *value)
{
	struct mw_table_slot *slot;

	if (2 * table->count >= table->nr_slots)
		grow(table);
	slot = mw_table_probe(table, key);
	table->count += !slot->value;
	*slot = (struct mw_table_slot){ key, value };
}

void *mw_table_remove(struct mw_table *table, uint64_t key)
{
	size_t mask = table->nr_slots - 1, hole;
	void *value = mw_table_get(table, key);

	if (!value)
		return NULL;

	/* Pull back each later entry that a search would no longer reach. */
	hole = mw_table_probe(table, key) - table->slots;
	for (size_t i = (hole + 1) & mask; table->slots[i].value; i = (i + 1) & mask) {
		if (((i - mw_table_home(table, table->slots[i].key)) & mask) >=
		    ((i - hole) & mask)) {
			table->slots[hole] = table->slots[i];
			hole = i;
		}
	}
	table->slots[hole].value = NULL;
	table->count--;
	return value;
}

void mw_table_free(struct mw_table *table)
{
	free(table->slots);
	*table = (struct mw_table){};
}

void *mw_table_next(const struct mw_table *table, size_t *cursor)
{
	while (*cursor < table->nr_slots) {
		void *value = table->slots[(*cursor)++].value;

		if (value)
			return value;
	}
	return NULL;
}
