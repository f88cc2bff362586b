/* SPDX-License-Identifier: GPL-2.0-only */
/* Stall time by line and by instruction, in fixed memory: a newcomer evicts the coolest of its set. */
#ifndef MW_DETECT_SHARING_TALLY_H
#define MW_DETECT_SHARING_TALLY_H

#include "base/heat.h"
#include "detect/sharing/thresholds.h"

enum tally_kind {
	/* @position is the line's offset in @backing. */
	TALLY_LINE,
	/* An instruction's stalls on those lines of @backing that are not dominant. */
	TALLY_SWEEP,
	/* An instruction's stalls that no probe has placed yet; @backing is its process's id. */
	TALLY_BLIND,
	/* All stalls at one place in the code. The others may count a sample twice, but never this one. */
	TALLY_SITE,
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
 * @hitm_ns: for a line that another core had modified, by the hardware's account
 * @nr_samples: of any kind
 * @nr_hitm: the hardware samples behind @hitm_ns
 */
struct stall {
	uint64_t direct_ns;
	uint64_t queued_ns;
	uint64_t hitm_ns;
	uint64_t nr_samples;
	uint64_t nr_hitm;
};

/**
 * struct charge - some stall, and where it comes from
 * @site: the position of the TALLY_SITE that has the same time
 * @probed_ip: the blind instruction, if it was a probe that gave the address; otherwise 0
 * @is_steady: that probe saw one address again and again, which is as good as several sightings
 * @is_futex: the time was spent in a futex call on a lock, and not at an instruction
 */
struct charge {
	struct stall stall;
	uint64_t site;
	uint64_t probed_ip;
	bool is_steady;
	bool is_futex;
};

/**
 * struct tally - one line or instruction
 * @nr_sightings: independent observations
 * @pooled_ns: of a line, the stall that went to a TALLY_SWEEP as well
 * @futex_ns: of a line, the part of its stall that was futex calls
 * @last_tid: of a line, the thread of the latest sighting; @other_tid is that of an earlier one, or 0
 * @suspect: keeps the tally from being evicted
 */
struct tally {
	struct tally_key key;
	struct stall stall;
	struct mw_heat heat;
	uint64_t nr_sightings;
	uint64_t pooled_ns;
	uint64_t nr_pooled_hitm;
	uint64_t futex_ns;
	uint64_t first_at;
	pid_t last_tid;
	pid_t other_tid;
	struct suspect *suspect;
};

/* @tag is a short hash of the key, so that a search need not touch the large tallies; 0 if it is free. */
struct tally_slot {
	uint16_t tag;
	uint16_t index;
};

/* @pool is used from its start, so that a target with few lines touches few of its pages. */
struct tallies {
	struct tally_slot *slots;
	struct tally *pool;
	size_t nr_used;
	uint64_t nr_evicted;
};

void tallies_init(struct tallies *tallies);
void tallies_uninit(struct tallies *tallies);
struct tally *tallies_find(const struct tallies *tallies, const struct tally_key *key);
/* Counts one sighting. NULL if there is no room. */
struct tally *tallies_add(struct tallies *tallies, struct tally_key key, const struct stall *stall,
			  uint64_t time);

static inline void stall_add(struct stall *into, const struct stall *from)
{
	into->direct_ns += from->direct_ns;
	into->queued_ns += from->queued_ns;
	into->hitm_ns += from->hitm_ns;
	into->nr_samples += from->nr_samples;
	into->nr_hitm += from->nr_hitm;
}

/* The kinds are views of the same time, so their sum would count it more than once. */
static inline uint64_t stall_ns(const struct stall *stall)
{
	uint64_t timed_ns = max(stall->direct_ns, stall->queued_ns);

	return max(timed_ns, stall->hitm_ns);
}

static inline bool stall_is_mostly_queued(const struct stall *stall)
{
	return stall->queued_ns > stall->direct_ns;
}

#endif
