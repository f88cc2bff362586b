/* SPDX-License-Identifier: GPL-2.0-only */
/* Stall time by line and by instruction, in fixed memory: the costly stay, the rest make room. */
#ifndef MW_DETECT_SHARING_TALLY_H
#define MW_DETECT_SHARING_TALLY_H

#include "source/access.h"
#include "base/heat.h"

enum tally_kind {
	/* @position is the line's offset in @backing. */
	TALLY_LINE,
	/* An instruction's stalls on lines of @backing that are not hot alone. */
	TALLY_SITE,
	/* An instruction's stalls whose addresses await a probe; @backing is its process's id. */
	TALLY_BLIND,
};

struct tally_key {
	enum tally_kind kind;
	uint64_t backing;
	uint64_t position;
};

/**
 * struct stall - time that threads waited
 * @direct_ns: on an access
 * @queued_ns: for the store buffer, behind an access
 */
struct stall {
	uint64_t direct_ns;
	uint64_t queued_ns;
	uint64_t nr_samples;
};

/**
 * struct tally - one line or instruction
 * @nr_sightings: independent observations; 0 in a free slot
 * @pooled_ns: of a line, the stall that went to a TALLY_SITE as well
 * @suspect: keeps the tally from being evicted
 */
struct tally {
	struct tally_key key;
	struct stall stall;
	struct mw_heat heat;
	uint64_t nr_sightings;
	uint64_t pooled_ns;
	uint64_t first_at;
	struct suspect *suspect;
};

struct tallies {
	struct tally *slots;
	uint64_t nr_evicted;
};

void tallies_init(struct tallies *tallies);
void tallies_uninit(struct tallies *tallies);
struct tally *tallies_find(const struct tallies *tallies, struct tally_key key);
/* Counts one sighting. NULL if there is no room. */
struct tally *tallies_add(struct tallies *tallies, struct tally_key key, const struct stall *stall,
			  uint64_t time);

/* One sample can give both kinds, so their sum would count it twice. */
static inline uint64_t stall_ns(const struct stall *stall)
{
	return max(stall->direct_ns, stall->queued_ns);
}

#endif
