/* SPDX-License-Identifier: GPL-2.0-only */
/* Address maps for the tests to hide. */
#ifndef MW_TESTS_DRAM_MAPS_H
#define MW_TESTS_DRAM_MAPS_H

#include "machine/dram_map/map.h"

#define BIT(n) (UINT64_C(1) << (n))

/* By component and index bit; a mask of 0 ends them. */
struct hidden_map {
	uint64_t masks[MW_NR_COMPONENTS][MW_INDEX_BITS + 1];
};

#define EVEN_12_TO_20 (BIT(12) | BIT(14) | BIT(16) | BIT(18) | BIT(20))
#define EVEN_12_TO_26 (EVEN_12_TO_20 | BIT(22) | BIT(24) | BIT(26))

enum {
	ARCTURUS,
	RIGEL,
	SPICA
};

/* Tables 6.2, 6.5 and 6.6 of Helm, "PerfMemPlus and reMap" (2020). */
static const struct hidden_map helms_maps[] = {
	[ARCTURUS] = { {
		[MW_COMPONENT_CHANNEL] = { BIT(8) | EVEN_12_TO_26, BIT(7) | BIT(17) },
		[MW_COMPONENT_RANK] = { BIT(15), BIT(16) },
		[MW_COMPONENT_BANK_GROUP] = { BIT(6) | BIT(24), BIT(21) | BIT(25) },
		[MW_COMPONENT_BANK] = { BIT(6) | BIT(24), BIT(21) | BIT(25), BIT(22) | BIT(26),
					BIT(23) | BIT(27) },
	} },
	[RIGEL] = { {
		[MW_COMPONENT_CHANNEL] = { BIT(8), BIT(9) },
		[MW_COMPONENT_RANK] = { BIT(15), BIT(16) },
		[MW_COMPONENT_BANK_GROUP] = { BIT(6), BIT(21) },
		[MW_COMPONENT_BANK] = { BIT(6), BIT(21), BIT(22), BIT(23) },
	} },
	[SPICA] = { {
		[MW_COMPONENT_CHANNEL] = { BIT(6), BIT(7) },
		[MW_COMPONENT_RANK] = { BIT(8), BIT(9), BIT(10) },
		[MW_COMPONENT_BANK_GROUP] = { BIT(11), BIT(12) },
		[MW_COMPONENT_BANK] = { BIT(11), BIT(12), BIT(13), BIT(14) },
	} },
};

static inline unsigned int index_of(const uint64_t *masks, uint64_t address)
{
	unsigned int index = 0;

	for (unsigned int bit = 0; masks[bit]; bit++)
		index |= __builtin_parityll(address & masks[bit]) << bit;
	return index;
}

#endif
