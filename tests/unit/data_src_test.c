// SPDX-License-Identifier: GPL-2.0-only
/* The words are put together as in Linux 6.12's arch/x86/events/intel/ds.c and amd/ibs.c. */
#include <linux/perf_event.h>

#include "stream/data_src.h"
#include "unit.h"

#define P(field, value) PERF_MEM_S(field, value)
#define LOAD P(OP, LOAD)
#define STORE P(OP, STORE)
#define HIT(level) (P(LVL, HIT) | P(LVL, level))
#define MISS(level) (P(LVL, MISS) | P(LVL, level))
#define NUMBER(level) P(LVLNUM, level)
#define NEW_NUMBER(value) ((uint64_t)(value) << PERF_MEM_LVLNUM_SHIFT)
#define BOTH(level) (HIT(level) | NUMBER(level))
#define REMOTE P(REMOTE, REMOTE)
#define HITM P(SNOOP, HITM)
#define CLEAN P(SNOOP, HIT)
#define FORWARD P(SNOOPX, FWD)

static const struct {
	const char *name;
	uint64_t word;
	enum mw_level level;
	bool hitm;
} loads[] = {
	{ "Haswell 0x00", P(LVL, MISS) | NUMBER(L3) | P(SNOOP, NA), MW_LEVEL_UNKNOWN },
	{ "Haswell 0x01", BOTH(L1) | P(SNOOP, NONE), MW_LEVEL_L1 },
	{ "Haswell 0x02", BOTH(LFB) | P(SNOOP, NONE), MW_LEVEL_FILL_BUFFER },
	{ "Haswell 0x03", BOTH(L2) | P(SNOOP, NONE), MW_LEVEL_L2 },
	{ "Haswell 0x04", BOTH(L3) | P(SNOOP, NONE), MW_LEVEL_L3 },
	{ "Haswell 0x05", BOTH(L3) | P(SNOOP, MISS), MW_LEVEL_L3 },
	{ "Haswell 0x06", BOTH(L3) | CLEAN, MW_LEVEL_L3 },
	{ "Haswell 0x07", BOTH(L3) | HITM, MW_LEVEL_LOCAL_CACHE, true },
	{ "Haswell 0x08", HIT(REM_CCE1) | REMOTE | NUMBER(L3) | CLEAN, MW_LEVEL_REMOTE_CACHE },
	{ "Haswell 0x09", HIT(REM_CCE1) | REMOTE | NUMBER(L3) | HITM, MW_LEVEL_REMOTE_CACHE, true },
	{ "Haswell 0x0a", HIT(LOC_RAM) | NUMBER(RAM) | CLEAN, MW_LEVEL_LOCAL_DRAM },
	{ "Haswell 0x0b", HIT(REM_RAM1) | REMOTE | NUMBER(L3) | CLEAN, MW_LEVEL_REMOTE_DRAM },
	{ "Haswell 0x0d", HIT(REM_RAM1) | REMOTE | NUMBER(RAM), MW_LEVEL_REMOTE_DRAM },
	{ "Haswell 0x0e", HIT(IO) | NUMBER(NA), MW_LEVEL_UNCACHED },
	{ "Haswell 0x0f", HIT(UNC) | NUMBER(NA), MW_LEVEL_UNCACHED },
	{ "Skylake 0x08", P(LVL, HIT) | NUMBER(L4) | CLEAN, MW_LEVEL_L3 },
	{ "Skylake 0x09", P(LVL, HIT) | NUMBER(L4) | REMOTE | CLEAN, MW_LEVEL_REMOTE_CACHE },
	{ "Cascade Lake 0x08", P(LVL, HIT) | NUMBER(PMEM) | CLEAN, MW_LEVEL_PMEM },
	{ "Cascade Lake 0x09", P(LVL, HIT) | NUMBER(PMEM) | REMOTE | CLEAN, MW_LEVEL_PMEM },
	{ "Skylake 0x0b", P(LVL, HIT) | NUMBER(RAM) | REMOTE, MW_LEVEL_REMOTE_DRAM },
	{ "Skylake 0x0c", P(LVL, HIT) | NUMBER(ANY_CACHE) | REMOTE | FORWARD,
	  MW_LEVEL_REMOTE_CACHE },
	{ "Skylake 0x0d", P(LVL, HIT) | NUMBER(ANY_CACHE) | REMOTE | HITM, MW_LEVEL_REMOTE_CACHE,
	  true },
	{ "Gracemont 0x08", BOTH(L3) | FORWARD, MW_LEVEL_L3 },
	{ "Crestmont 0x0c", P(LVL, HIT) | NUMBER(RAM) | REMOTE | FORWARD, MW_LEVEL_REMOTE_CACHE },
	{ "Crestmont 0x0d", P(LVL, HIT) | NUMBER(RAM) | REMOTE | HITM, MW_LEVEL_REMOTE_CACHE,
	  true },
	{ "Lion Cove 0x04", NUMBER(NA) | P(SNOOP, NA), MW_LEVEL_UNKNOWN },
	{ "Lion Cove 0x06", P(LVL, HIT) | NEW_NUMBER(5), MW_LEVEL_FILL_BUFFER },
	{ "Lion Cove 0x0f", MISS(L3) | NUMBER(L3) | HITM, MW_LEVEL_LOCAL_CACHE, true },
	{ "Lion Cove 0x10", P(LVL, HIT) | NEW_NUMBER(6), MW_LEVEL_L3 },
	{ "Zen 2 local cache", HIT(L3) | P(LVL, REM_CCE1) | NUMBER(ANY_CACHE) | P(HOPS, 0) | HITM,
	  MW_LEVEL_LOCAL_CACHE, true },
	{ "Zen 3 local cache", HIT(L3) | P(LVL, REM_CCE1) | NUMBER(ANY_CACHE) | P(HOPS, 0),
	  MW_LEVEL_L3 },
	{ "Zen 4 local cache", BOTH(L3) | HITM, MW_LEVEL_LOCAL_CACHE, true },
	{ "Zen 4 near CCX", HIT(REM_CCE1) | NUMBER(ANY_CACHE) | REMOTE | P(HOPS, 0) | HITM,
	  MW_LEVEL_LOCAL_CACHE, true },
	{ "Zen 4 near CCX, clean", HIT(REM_CCE1) | NUMBER(ANY_CACHE) | REMOTE | P(HOPS, 0),
	  MW_LEVEL_LOCAL_CACHE },
	{ "Zen 4 far CCX", HIT(REM_CCE2) | NUMBER(ANY_CACHE) | REMOTE | P(HOPS, 1) | HITM,
	  MW_LEVEL_REMOTE_CACHE, true },
	{ "IBS remote DRAM", HIT(REM_RAM1) | NUMBER(RAM) | REMOTE | P(HOPS, 1),
	  MW_LEVEL_REMOTE_DRAM },
	{ "IBS CXL", NUMBER(CXL), MW_LEVEL_CXL },
	{ "IBS remote CXL", NUMBER(CXL) | REMOTE | P(HOPS, 1), MW_LEVEL_CXL },
	{ "IBS uncached", HIT(UNC) | NEW_NUMBER(8), MW_LEVEL_UNCACHED },
	{ "IBS unknown", P(LVL, NA) | NUMBER(NA), MW_LEVEL_UNKNOWN },
	/* Older kernels fill only the legacy bits; other architectures only the number. */
	{ "legacy DRAM", HIT(LOC_RAM), MW_LEVEL_LOCAL_DRAM },
	{ "legacy remote DRAM", HIT(REM_RAM2), MW_LEVEL_REMOTE_DRAM },
	{ "legacy remote HITM", HIT(REM_CCE1) | HITM, MW_LEVEL_REMOTE_CACHE, true },
	{ "legacy local cache", HIT(L3) | P(LVL, REM_CCE1) | HITM, MW_LEVEL_LOCAL_CACHE, true },
	{ "numbered L1", NUMBER(L1), MW_LEVEL_L1 },
	{ "numbered fill buffer", NUMBER(LFB), MW_LEVEL_FILL_BUFFER },
	{ "numbered DRAM", NUMBER(RAM), MW_LEVEL_LOCAL_DRAM },
	{ "numbered peer", NUMBER(L2) | P(SNOOPX, PEER), MW_LEVEL_L2 },
};

START_TEST(loads_have_their_level)
{
	struct mw_data_src source = mw_data_src_decode(LOAD | loads[_i].word);

	ck_assert_int_eq(source.op, MW_OP_LOAD);
	ck_assert_msg(source.level == loads[_i].level && source.hitm == loads[_i].hitm,
		      "%s: level %d, hitm %d", loads[_i].name, source.level, source.hitm);
}
END_TEST

START_TEST(old_ibs_calls_a_nearby_ccx_remote)
{
	ck_assert_int_eq(mw_data_src_decode_ibs(LOAD | HIT(REM_CCE1)).level, MW_LEVEL_LOCAL_CACHE);
	ck_assert_int_eq(mw_data_src_decode_ibs(LOAD | HIT(REM_CCE2)).level, MW_LEVEL_REMOTE_CACHE);
}
END_TEST

START_TEST(a_store_that_missed_has_no_level)
{
	struct mw_data_src hit = mw_data_src_decode(STORE | HIT(L1));
	struct mw_data_src miss = mw_data_src_decode(STORE | MISS(L1));

	ck_assert(hit.op == MW_OP_STORE && hit.level == MW_LEVEL_L1);
	ck_assert(miss.op == MW_OP_STORE && miss.level == MW_LEVEL_UNKNOWN);
}
END_TEST

START_TEST(empty_words_say_nothing)
{
	const uint64_t words[] = { 0, P(OP, NA) | P(LVL, NA) | P(SNOOP, NA) | P(LOCK, NA) |
					      P(TLB, NA) | NUMBER(NA) };
	struct mw_data_src source = mw_data_src_decode(words[_i]);

	ck_assert(source.op == MW_OP_NONE && source.level == MW_LEVEL_UNKNOWN);
	ck_assert(source.tlb == MW_TLB_UNKNOWN && !source.hitm && !source.locked);
}
END_TEST

START_TEST(tlb_and_lock_are_read)
{
	ck_assert_int_eq(mw_data_src_decode(P(TLB, HIT) | P(TLB, L1) | P(TLB, L2)).tlb, MW_TLB_HIT);
	ck_assert_int_eq(mw_data_src_decode(P(TLB, MISS) | P(TLB, L2)).tlb, MW_TLB_MISS);
	ck_assert(mw_data_src_decode(LOAD | P(LOCK, LOCKED)).locked);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, loads_have_their_level, 0, ARRAY_SIZE(loads));
	tcase_add_test(tests, old_ibs_calls_a_nearby_ccx_remote);
	tcase_add_test(tests, a_store_that_missed_has_no_level);
	tcase_add_loop_test(tests, empty_words_say_nothing, 0, 2);
	tcase_add_test(tests, tlb_and_lock_are_read);
}
