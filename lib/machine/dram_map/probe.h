/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds an address's channel, rank and bank by loading it and seeing which counter moves. */
#ifndef MW_MACHINE_DRAM_MAP_PROBE_H
#define MW_MACHINE_DRAM_MAP_PROBE_H

#include "machine/counters/controllers.h"
#include "machine/dram_map/map.h"

/* What one channel's counters can tell apart, and how many of them at once. */
#define MW_NR_RANKS 8
#define MW_NR_BANKS 16
#define MW_COUNTERS_PER_CHANNEL 4

/* @count channels from @first on, or such ranks of a @channel, or such banks of its @rank. */
struct mw_dram_candidates {
	enum mw_dram_component component;
	unsigned int channel;
	unsigned int rank;
	unsigned int first;
	unsigned int count;
};

/**
 * struct mw_dram_rig - one node's memory and counters; those that can fail give a negative errno
 * @nr_pages: how many huge pages it can probe
 * @has_banks: it counts by rank and bank too
 * @locate: gives a page's physical address, or 0 if it is not in one piece
 * @watch: starts to count the reads of these candidates, and stops counting the previous ones
 * @read: gives the running total of each of them
 * @load: reads one line from DRAM @count times, and gives the nanoseconds that it took
 * @rest: waits for @ns without touching memory
 */
struct mw_dram_rig {
	size_t nr_pages;
	unsigned int nr_channels;
	bool has_banks;
	uint64_t (*locate)(struct mw_dram_rig *rig, size_t page);
	int (*watch)(struct mw_dram_rig *rig, const struct mw_dram_candidates *candidates,
		     struct mw_error *error);
	int (*read)(struct mw_dram_rig *rig, uint64_t *totals, struct mw_error *error);
	uint64_t (*load)(struct mw_dram_rig *rig, size_t page, size_t offset, unsigned int count);
	void (*rest)(struct mw_dram_rig *rig, uint64_t ns);
};

/* probe.c: leaves out a rank or bank that the counters do not show. Free the list, even on failure. */
int mw_dram_probe(struct mw_dram_rig *rig, struct mw_dram_pairs *pairs, struct mw_error *error);

/* rig.c: probes and solves each node that we may run on. */
int mw_dram_map_measure(struct mw_dram_map *map, const struct mw_topology *topology,
			struct mw_error *error);

/* lib/arch/ supplies these: the event that counts the reads of a rank, or of one of its banks. */
#define MW_ALL_BANKS MW_NR_BANKS
uint64_t mw_bank_event(unsigned int rank, unsigned int bank);

#endif
