// SPDX-License-Identifier: GPL-2.0-only
/* The marks, whose memory is mapped as the heap spreads and is resident only where blocks start. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tracking.h"

#define SHADOW_SIZE (MW_ALLOC_MARKS * sizeof(struct mw_alloc_mark))

struct mw_alloc_table table;
struct region_shortcut region_shortcuts[NR_SHORTCUTS];

static struct mw_alloc_signpost signpost __attribute__((used)) = { MW_ALLOC_MAGIC, &table };

/* Another thread may be faster, so the slot may end up with any region. 0 if memory is short. */
static uint64_t fill_slot(uint64_t *slot, uint64_t key)
{
	int saved_errno = errno;
	/* Not mmap(), which is one of our hooks. */
	long shadow = syscall(SYS_mmap, NULL, SHADOW_SIZE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	uint64_t region = 0, fresh = key << MW_ALLOC_KEY_SHIFT | shadow >> MW_ALLOC_PAGE_SHIFT;

	if (shadow != -1) {
		syscall(SYS_madvise, shadow, SHADOW_SIZE, MADV_NOHUGEPAGE);
		if (__atomic_compare_exchange_n(slot, &region, fresh, false, __ATOMIC_RELAXED,
						__ATOMIC_RELAXED))
			region = fresh;
		else
			syscall(SYS_munmap, shadow, SHADOW_SIZE);
	}
	errno = saved_errno;
	return region;
}

static struct mw_alloc_mark *mark_in(uint64_t region, uintptr_t address)
{
	struct region_shortcut *shortcut = region_shortcut(address);
	uintptr_t mark = mw_alloc_mark_address(region, address), none = 0;
	uintptr_t bias = mark - address / MW_ALLOC_GRANULE * sizeof(struct mw_alloc_mark);

	if (address % MW_ALLOC_GRANULE == 0 &&
	    !__atomic_load_n(&shortcut->bias, __ATOMIC_RELAXED) &&
	    __atomic_compare_exchange_n(&shortcut->bias, &none, bias, false, __ATOMIC_RELAXED,
					__ATOMIC_RELAXED) &&
	    bias)
		__atomic_store_n(&shortcut->region, region_of(address), __ATOMIC_RELEASE);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return (struct mw_alloc_mark *)mark;
}

struct mw_alloc_mark *mark_of(const void *block, bool create)
{
	uintptr_t address = (uintptr_t)block;
	uint64_t key = mw_alloc_region_key(address);

	if (address >> MW_ALLOC_ADDRESS_BITS)
		return NULL;
	for (unsigned int probe = 0; probe < MW_ALLOC_REGION_PROBES; probe++) {
		uint64_t *slot = &table.regions[mw_alloc_region_slot(key, probe)];
		uint64_t region = __atomic_load_n(slot, __ATOMIC_RELAXED);

		if (!region && create)
			region = fill_slot(slot, key);
		if (!region)
			break;
		if (region >> MW_ALLOC_KEY_SHIFT == key)
			return mark_in(region, address);
	}
	return NULL;
}

/* Returns the size for its mark. */
uint16_t list_large(uintptr_t start, size_t size)
{
	unsigned int tier = 63 - __builtin_clzll(size) - MW_ALLOC_FIRST_TIER;

	if (tier >= MW_ALLOC_NR_TIERS)
		return 0;
	table.tiers[tier][mw_alloc_tier_slot(tier, start)] =
		(struct mw_alloc_large){ ~start, size };
	if (!(__atomic_load_n(&table.tiers_used, __ATOMIC_RELAXED) >> tier & 1))
		__atomic_fetch_or(&table.tiers_used, UINT64_C(1) << tier, __ATOMIC_RELAXED);
	return MW_ALLOC_LARGE + tier;
}
