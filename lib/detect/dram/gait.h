/* SPDX-License-Identifier: GPL-2.0-only */
/* All that is known of how one costly instruction goes through memory. */
#ifndef MW_DETECT_DRAM_GAIT_H
#define MW_DETECT_DRAM_GAIT_H

#include "detect/dram/burst.h"
#include "finding/walk.h"
#include "machine/topology.h"

#define MW_NR_VISITS 16

struct mw_site;

/**
 * struct mw_gait - an instruction's evidence
 * @size: of its access
 * @seen_at: the time of its last sample
 * @companion_low: with @companion_high, where its loop was seen in the other array
 * @gap: the last value of its loop's
 * @nr_passes: the most that its loop was seen to have left; 0 if unknown
 * @visits: a random few of the @nr_visits addresses that it was caught at, each at another time
 * @nr_bursts: that are in the @sums; they were begun when the site had waited for @waited_ns
 * @nr_misses: bursts in a row that did not catch it; the next one is not before @due_at
 */
struct mw_gait {
	const struct mw_site *site;
	struct mw_loop loop;
	unsigned int size;
	uint64_t seen_at;
	uint64_t companion_low;
	uint64_t companion_high;
	uint64_t gap;
	uint64_t nr_passes;
	uint64_t visits[MW_NR_VISITS];
	uint64_t nr_visits;
	struct mw_step_sums sums;
	unsigned int nr_bursts;
	bool took_long_burst;
	uint64_t waited_ns;
	unsigned int nr_misses;
	uint64_t due_at;
};

void mw_gait_visit(struct mw_gait *gait, uint64_t address);
/* @gait may be NULL. */
struct mw_walk mw_gait_walk(const struct mw_gait *gait, const struct mw_topology *topology);
/* Whether the instruction at @ip is in its loop. */
bool mw_gait_covers(const struct mw_gait *gait, uint64_t ip);
/* Whether its code and registers leave no doubt of its pattern, so that it needs no burst. */
bool mw_gait_is_plain(const struct mw_gait *gait);
/* Whether its loop of lookups has at most @max_length instructions, and does not wait for what it loads. */
bool mw_gait_runs_ahead(const struct mw_gait *gait, unsigned int max_length);
/* Whether its samples move on in one direction, as they do in a long sweep. */
bool mw_gait_sweeps(const struct mw_gait *gait);
/* Whether it uses the same bytes of each @stride every time round, as it would a field and not a column. */
bool mw_gait_keeps_offset(const struct mw_gait *gait, uint64_t stride);
/* The lines that lie @stride apart and fit in the cache of that @level, from 0. */
uint64_t mw_lines_that_fit(const struct mw_topology *topology, unsigned int level, uint64_t stride);
uint64_t mw_near_cache_bytes(const struct mw_topology *topology, unsigned int level);

#endif
