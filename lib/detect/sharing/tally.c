// SPDX-License-Identifier: GPL-2.0-only
#include "base/alloc.h"
#include "base/hash.h"
#include "detect/sharing/tally.h"

_Static_assert(NR_TALLY_SETS <= (UINT16_MAX + 1) / NR_TALLY_WAYS, "a slot can index the pool");

/* Where a key belongs. @tag is never 0, which marks a free slot. */
struct home {
	size_t first;
	uint16_t tag;
};

void tallies_init(struct tallies *tallies)
{
	*tallies = (struct tallies){
		.slots = mw_zalloc(sizeof(*tallies->slots) * NR_TALLY_SETS * NR_TALLY_WAYS),
		.pool = mw_zalloc(sizeof(*tallies->pool) * NR_TALLY_SETS * NR_TALLY_WAYS),
	};
}

void tallies_uninit(struct tallies *tallies)
{
	free(tallies->slots);
	free(tallies->pool);
}

static struct home home_of(const struct tally_key *key)
{
	uint64_t hash = mw_hash(key->backing << 2 | key->kind, key->position);

	return (struct home){ hash % NR_TALLY_SETS * NR_TALLY_WAYS, hash >> 48 | 1 };
}

static struct tally *find_at(const struct tallies *tallies, struct home home,
			     const struct tally_key *key)
{
	for (size_t i = home.first; i < home.first + NR_TALLY_WAYS; i++) {
		struct tally *tally = &tallies->pool[tallies->slots[i].index];

		if (tallies->slots[i].tag == home.tag && tally->key.position == key->position &&
		    tally->key.backing == key->backing && tally->key.kind == key->kind)
			return tally;
	}
	return NULL;
}

struct tally *tallies_find(const struct tallies *tallies, const struct tally_key *key)
{
	return find_at(tallies, home_of(key), key);
}

static struct tally_slot *make_room(struct tallies *tallies, struct home home, uint64_t time)
{
	struct tally_slot *coolest = NULL;
	uint64_t least_heat = 0;

	for (size_t i = home.first; i < home.first + NR_TALLY_WAYS; i++) {
		struct tally_slot *slot = &tallies->slots[i];
		const struct tally *tally = &tallies->pool[slot->index];
		uint64_t heat;

		if (!slot->tag) {
			slot->index = tallies->nr_used++;
			return slot;
		}
		heat = mw_heat_at(&tally->heat, time);
		if (!tally->suspect && (!coolest || heat < least_heat)) {
			coolest = slot;
			least_heat = heat;
		}
	}
	tallies->nr_evicted++;
	return coolest;
}

struct tally *tallies_add(struct tallies *tallies, struct tally_key key, const struct stall *stall,
			  uint64_t time)
{
	struct home home = home_of(&key);
	struct tally *tally = find_at(tallies, home, &key);

	if (!tally) {
		struct tally_slot *slot = make_room(tallies, home, time);

		if (!slot)
			return NULL;
		slot->tag = home.tag;
		tally = &tallies->pool[slot->index];
		*tally = (struct tally){ .key = key, .first_at = time };
	}
	tally->nr_sightings++;
	stall_add(&tally->stall, stall);
	mw_heat_add(&tally->heat, time, stall_ns(stall));
	return tally;
}
