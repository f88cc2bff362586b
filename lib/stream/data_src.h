/* SPDX-License-Identifier: GPL-2.0-only */
/* What perf's data_src word says, on every generation of PEBS, IBS and SPE. */
#ifndef MW_STREAM_DATA_SRC_H
#define MW_STREAM_DATA_SRC_H

#include "base/util.h"

enum mw_memory_op {
	MW_OP_NONE,
	MW_OP_LOAD,
	MW_OP_STORE,
};

/* Where the data came from. A line that another core had modified is MW_LEVEL_*_CACHE. */
enum mw_level {
	MW_LEVEL_UNKNOWN,
	MW_LEVEL_L1,
	MW_LEVEL_FILL_BUFFER,
	MW_LEVEL_L2,
	MW_LEVEL_L3,
	MW_LEVEL_LOCAL_CACHE,
	MW_LEVEL_REMOTE_CACHE,
	MW_LEVEL_LOCAL_DRAM,
	MW_LEVEL_REMOTE_DRAM,
	MW_LEVEL_PMEM,
	MW_LEVEL_CXL,
	MW_LEVEL_UNCACHED,
	MW_NR_LEVELS,
};

enum mw_tlb {
	MW_TLB_UNKNOWN,
	MW_TLB_HIT,
	MW_TLB_MISS,
};

/**
 * struct mw_data_src - what the word says
 * @may_be_clean: @hitm only means that another core's cache had the line, which it need not have written
 * @missed: the access missed the cache that the word names
 */
struct mw_data_src {
	enum mw_memory_op op;
	enum mw_level level;
	enum mw_tlb tlb;
	bool hitm;
	bool may_be_clean;
	bool locked;
	bool missed;
};

struct mw_data_src mw_data_src_decode(uint64_t word);
/* The same, but for the one word that AMD and Intel use differently. */
struct mw_data_src mw_data_src_decode_ibs(uint64_t word);
/* For Arm SPE, whose peer snoops take the place of HITM. */
struct mw_data_src mw_data_src_decode_spe(uint64_t word);

#endif
