/* SPDX-License-Identifier: GPL-2.0-only */
/* How much of a socket's memory system a stride makes use of. */
#ifndef MW_MACHINE_DRAM_MAP_REACH_H
#define MW_MACHINE_DRAM_MAP_REACH_H

#include "machine/dram_map/map.h"

struct mw_dram_reach {
	uint64_t reached;
	uint64_t total;
};

/*
 * Counts channels or, with a lower @level, the banks of all ranks of all channels. Pages are taken to
 * lie anywhere, so only the bits within one can stand still. All zeroes if the map does not tell.
 */
struct mw_dram_reach mw_dram_map_reach(const struct mw_dram_map *map, unsigned int socket,
				       enum mw_dram_component level, uint64_t stride,
				       uint64_t page_size);

#endif
