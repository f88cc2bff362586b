// SPDX-License-Identifier: GPL-2.0-only
#include <linux/perf_event.h>

#include "stream/data_src.h"

/* Newer than the oldest headers that we build against. */
#define LVLNUM_L2_MISS_BUFFER 0x05
#define LVLNUM_MEMORY_SIDE_CACHE 0x06
#define LVLNUM_UNCACHED 0x08
#define SNOOPX_PEER 0x02

#define LVL_REMOTE_CACHE (PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2)
#define LVL_REMOTE_RAM (PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2)

static bool is_other_node(union perf_mem_data_src source)
{
	/* AMD marks a nearby CCX as remote. */
	if (source.mem_hops == PERF_MEM_HOPS_0)
		return false;
	if (source.mem_remote)
		return true;
	/* Before Zen 4, IBS says both L3 and remote cache for any cache of this node. */
	return source.mem_lvl & (LVL_REMOTE_CACHE | LVL_REMOTE_RAM) &&
	       !(source.mem_lvl & PERF_MEM_LVL_L3);
}

static enum mw_level other_cache(union perf_mem_data_src source)
{
	return is_other_node(source) ? MW_LEVEL_REMOTE_CACHE : MW_LEVEL_LOCAL_CACHE;
}

static enum mw_level level_by_number(union perf_mem_data_src source)
{
	switch (source.mem_lvl_num) {
	case PERF_MEM_LVLNUM_L1:
		return MW_LEVEL_L1;
	case PERF_MEM_LVLNUM_LFB:
	case LVLNUM_L2_MISS_BUFFER:
		return MW_LEVEL_FILL_BUFFER;
	case PERF_MEM_LVLNUM_L2:
		return source.mem_remote ? other_cache(source) : MW_LEVEL_L2;
	case PERF_MEM_LVLNUM_L3:
	case PERF_MEM_LVLNUM_L4:
	case LVLNUM_MEMORY_SIDE_CACHE:
		return source.mem_remote ? other_cache(source) : MW_LEVEL_L3;
	case PERF_MEM_LVLNUM_ANY_CACHE:
		return other_cache(source);
	case PERF_MEM_LVLNUM_RAM:
		/* So Crestmont describes a clean line from another socket's cache. */
		if (source.mem_snoopx & PERF_MEM_SNOOPX_FWD)
			return other_cache(source);
		return is_other_node(source) ? MW_LEVEL_REMOTE_DRAM : MW_LEVEL_LOCAL_DRAM;
	case PERF_MEM_LVLNUM_PMEM:
		return MW_LEVEL_PMEM;
	case PERF_MEM_LVLNUM_CXL:
		return MW_LEVEL_CXL;
	case PERF_MEM_LVLNUM_IO:
	case LVLNUM_UNCACHED:
		return MW_LEVEL_UNCACHED;
	default:
		return MW_LEVEL_UNKNOWN;
	}
}

/* The legacy bits go first: where both fields are filled and they disagree, the bits are right. */
static enum mw_level level_of(union perf_mem_data_src source)
{
	unsigned int bits = source.mem_lvl;

	/* A miss names a level that the data did not come from. */
	if (bits & PERF_MEM_LVL_MISS && !(bits & PERF_MEM_LVL_HIT))
		return MW_LEVEL_UNKNOWN;
	if (bits & PERF_MEM_LVL_L1)
		return MW_LEVEL_L1;
	if (bits & PERF_MEM_LVL_LFB)
		return MW_LEVEL_FILL_BUFFER;
	if (bits & PERF_MEM_LVL_L2)
		return MW_LEVEL_L2;
	if (bits & PERF_MEM_LVL_L3)
		return MW_LEVEL_L3;
	if (bits & PERF_MEM_LVL_LOC_RAM)
		return MW_LEVEL_LOCAL_DRAM;
	if (bits & LVL_REMOTE_RAM)
		return MW_LEVEL_REMOTE_DRAM;
	if (bits & LVL_REMOTE_CACHE)
		return other_cache(source);
	if (bits & (PERF_MEM_LVL_IO | PERF_MEM_LVL_UNC))
		return MW_LEVEL_UNCACHED;
	return level_by_number(source);
}

struct mw_data_src mw_data_src_decode(uint64_t word)
{
	union perf_mem_data_src source = { .val = word };
	struct mw_data_src decoded = {
		.hitm = source.mem_snoop & PERF_MEM_SNOOP_HITM,
		.locked = source.mem_lock & PERF_MEM_LOCK_LOCKED,
		.missed = source.mem_lvl & PERF_MEM_LVL_MISS,
	};

	if (source.mem_op & PERF_MEM_OP_STORE)
		decoded.op = MW_OP_STORE;
	else if (source.mem_op & PERF_MEM_OP_LOAD)
		decoded.op = MW_OP_LOAD;

	/* A HITM may come with any level: RAM on Crestmont, a miss on Lion Cove. */
	decoded.level = decoded.hitm ? other_cache(source) : level_of(source);

	if (source.mem_dtlb & PERF_MEM_TLB_HIT)
		decoded.tlb = MW_TLB_HIT;
	else if (source.mem_dtlb & PERF_MEM_TLB_MISS)
		decoded.tlb = MW_TLB_MISS;
	return decoded;
}

struct mw_data_src mw_data_src_decode_ibs(uint64_t word)
{
	union perf_mem_data_src source = { .val = word };
	struct mw_data_src decoded = mw_data_src_decode(word);

	/* In Linux 6.1 this is a nearby CCX, in the very bits by which Intel means another socket. */
	if (decoded.level == MW_LEVEL_REMOTE_CACHE && !source.mem_remote &&
	    !(source.mem_lvl & PERF_MEM_LVL_REM_CCE2) && source.mem_lvl & PERF_MEM_LVL_REM_CCE1)
		decoded.level = MW_LEVEL_LOCAL_CACHE;
	return decoded;
}

struct mw_data_src mw_data_src_decode_spe(uint64_t word)
{
	union perf_mem_data_src source = { .val = word };
	struct mw_data_src decoded = mw_data_src_decode(word);

	decoded.may_be_clean = !decoded.hitm && source.mem_snoopx & SNOOPX_PEER;
	decoded.hitm |= decoded.may_be_clean;
	/* HiSilicon's cores give another cluster of the same chip the level of a remote cache. */
	if (decoded.hitm)
		decoded.level = source.mem_remote ? MW_LEVEL_REMOTE_CACHE : MW_LEVEL_LOCAL_CACHE;
	return decoded;
}
