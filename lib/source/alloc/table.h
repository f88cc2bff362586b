/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The table of live blocks that libmemwatch-alloc.so keeps in a target's own memory, and that the
 * engine reads from outside when a line becomes a suspect. No stream could carry millions of
 * allocations a second, and a header before each block would move the very sharing that we look for.
 */
#ifndef MW_SOURCE_ALLOC_TABLE_H
#define MW_SOURCE_ALLOC_TABLE_H

#include "base/util.h"

#define MW_ALLOC_LIBRARY "libmemwatch-alloc.so"
/* Marks the signpost. Its last byte is the version of this layout. */
#define MW_ALLOC_MAGIC UINT64_C(0x6d77616c6c6f6302)

#define MW_ALLOC_MAX_DEPTH 16
#define MW_ALLOC_MAX_SITES 32768
#define MW_ALLOC_CHUNK_SITES 1024

/* Addresses fall into regions, each with a shadow that has one mark for each granule. */
#define MW_ALLOC_ADDRESS_BITS 47
#define MW_ALLOC_REGION_SHIFT 21
#define MW_ALLOC_GRANULE 16
#define MW_ALLOC_MARKS ((1 << MW_ALLOC_REGION_SHIFT) / MW_ALLOC_GRANULE)
#define MW_ALLOC_MAX_REGIONS 32768
#define MW_ALLOC_REGION_PROBES 8
#define MW_ALLOC_PROBE_STEP 509
#define MW_ALLOC_PAGE_SHIFT 12
#define MW_ALLOC_KEY_SHIFT (MW_ALLOC_ADDRESS_BITS - MW_ALLOC_PAGE_SHIFT)

/* A block this large is also listed in a tier, which is the logarithm of its size. */
#define MW_ALLOC_FIRST_TIER 15
#define MW_ALLOC_LARGE (1 << MW_ALLOC_FIRST_TIER)
#define MW_ALLOC_NR_TIERS (MW_ALLOC_ADDRESS_BITS - MW_ALLOC_FIRST_TIER)
#define MW_ALLOC_TIER_SLOTS 4096

/*
 * The block that starts in a granule. @size is 0 for none, and for a large block it is
 * MW_ALLOC_LARGE plus its tier.
 */
struct mw_alloc_mark {
	uint16_t site;
	uint16_t size;
} __attribute__((aligned(4)));

/*
 * A large block. The entry is valid only while the block's mark agrees, since freeing clears only
 * the mark. The address is inverted so that a leak checker does not take it for a reference.
 */
struct mw_alloc_large {
	uint64_t inverted_start;
	uint64_t size;
};

/**
 * struct mw_alloc_site - one call stack; site 0 is an unknown one
 * @key: a hash by which the library finds the site again
 * @frame: the stack pointer of the allocator's caller
 * @slots: how many words above the first return address each of @callers lay
 */
struct mw_alloc_site {
	uint64_t key;
	uint64_t frame;
	uint16_t number;
	uint8_t depth;
	uint8_t mapped;
	uint16_t slots[MW_ALLOC_MAX_DEPTH];
	uint64_t callers[MW_ALLOC_MAX_DEPTH];
};

/**
 * struct mw_alloc_table - the root of the table; each entry is 0 until it is needed
 * @regions: each is a region's key, then the page number of its shadow
 * @tiers: each is the address of MW_ALLOC_TIER_SLOTS large blocks
 * @sites: each is the address of MW_ALLOC_CHUNK_SITES sites
 */
struct mw_alloc_table {
	uint64_t regions[MW_ALLOC_MAX_REGIONS];
	uint64_t tiers[MW_ALLOC_NR_TIERS];
	uint64_t sites[MW_ALLOC_MAX_SITES / MW_ALLOC_CHUNK_SITES];
};

/* Why the library has stepped aside. */
enum mw_alloc_absence {
	MW_ABSENT_NOT,
	MW_ABSENT_BYPASSED,
	MW_ABSENT_SANITIZED,
	MW_ABSENT_FILTERED,
	MW_ABSENT_LIMITED,
	MW_ABSENT_LOCKED,
	MW_ABSENT_SHORT,
	MW_NR_ABSENCES,
};

/**
 * struct mw_alloc_signpost - in the library's writable data, where it can be found without symbols
 * @table: its address; 0 until the library has started, and stale once it has an @absence
 * @sets_breakpoints: the program has asked for a hardware breakpoint
 */
struct mw_alloc_signpost {
	uint64_t magic;
	uint64_t table;
	uint32_t absence;
	uint32_t sets_breakpoints;
};

static inline uint64_t mw_alloc_site_address(uint64_t chunk, unsigned int number)
{
	return chunk + number % MW_ALLOC_CHUNK_SITES * sizeof(struct mw_alloc_site);
}

/* Blocks of 8 bytes can share a granule, so those in the second halves have regions of their own. */
static inline uint64_t mw_alloc_region_key(uint64_t address)
{
	return (address >> MW_ALLOC_REGION_SHIFT << 1 | (address / 8 & 1)) + 1;
}

static inline size_t mw_alloc_region_slot(uint64_t key, unsigned int probe)
{
	return (key + probe * MW_ALLOC_PROBE_STEP) % MW_ALLOC_MAX_REGIONS;
}

static inline uint64_t mw_alloc_mark_address(uint64_t region, uint64_t address)
{
	uint64_t shadow = region % (UINT64_C(1) << MW_ALLOC_KEY_SHIFT) << MW_ALLOC_PAGE_SHIFT;

	return shadow + address / MW_ALLOC_GRANULE % MW_ALLOC_MARKS * sizeof(struct mw_alloc_mark);
}

/* A tier's blocks are at least one slot long, so no two of them start in the same slot. */
static inline size_t mw_alloc_tier_slot(unsigned int tier, uint64_t address)
{
	return (address >> (MW_ALLOC_FIRST_TIER + tier)) % MW_ALLOC_TIER_SLOTS;
}

#endif
