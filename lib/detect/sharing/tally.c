// SPDX-License-Identifier: GPL-2.0-only
#include "base/alloc.h"
#include "base/hash.h"
#include "detect/sharing/tally.h"

/*
 * A newcomer takes the place of the coolest in its set. A line worth reporting is sampled again
 * long before another newcomer picks the same set, and from then on it is not the coolest.
 */
#define NR_SETS MW_SMALLER_IF_FUZZED(8192)
#define NR_WAYS 4

void tallies_init(struct tallies *tallies)
{
	*tallies = (struct tallies){ .slots = mw_zalloc(sizeof(struct tally) * NR_SETS * NR_WAYS) };
}

void tallies_uninit(struct tallies *tallies)
{
	free(tallies->slots);
}

static struct tally *set_of(const struct tallies *tallies, struct tally_key key)
{
	return &tallies->slots[mw_hash(key.backing << 2 | key.kind, key.position) % NR_SETS *
			       NR_WAYS];
}

struct tally *tallies_find(const struct tallies *tallies, struct tally_key key)
{
	struct tally *set = set_of(tallies, key);

	for (struct tally *tally = set; tally < set + NR_WAYS; tally++)
		if (tally->key.position == key.position && tally->key.backing == key.backing &&
		    tally->key.kind == key.kind && tally->nr_sightings)
			return tally;
	return NULL;
}

static struct tally *make_room(struct tallies *tallies, struct tally_key key, uint64_t time)
{
	struct tally *set = set_of(tallies, key), *coolest = NULL;

	for (struct tally *tally = set; tally < set + NR_WAYS; tally++) {
		if (!tally->nr_sightings)
			return tally;
		if (!tally->suspect &&
		    (!coolest || mw_heat_at(&tally->heat, time) < mw_heat_at(&coolest->heat, time)))
			coolest = tally;
	}
	tallies->nr_evicted++;
	return coolest;
}

struct tally *tallies_add(struct tallies *tallies, struct tally_key key, const struct stall *stall,
			  uint64_t time)
{
	struct tally *tally = tallies_find(tallies, key);

	if (!tally) {
		tally = make_room(tallies, key, time);
		if (!tally)
			return NULL;
		*tally = (struct tally){ .key = key, .first_at = time };
	}
	tally->nr_sightings++;
	tally->stall.direct_ns += stall->direct_ns;
	tally->stall.queued_ns += stall->queued_ns;
	tally->stall.hitm_ns += stall->hitm_ns;
	tally->stall.nr_samples += stall->nr_samples;
	tally->stall.nr_hitm += stall->nr_hitm;
	/* Queued time is only a hint, and ranks lower. */
	mw_heat_add(&tally->heat, time, stall->direct_ns + stall->hitm_ns + stall->queued_ns / 2);
	return tally;
}
