// SPDX-License-Identifier: GPL-2.0-only
/* The tables of controller and stall events, against sysfs as each driver has it, and against libpfm4. */
#include <errno.h>
#include <perfmon/pfmlib.h>

#include "machine/counters/controllers.h"
#include "machine/counters/stalls.h"
#include "sysfs.h"

/* Event, unit mask and counter mask. */
#define CODE_MASK 0xff00ffff

static const struct {
	const char *cpu;
	const char *unit;
	uint64_t configs[MW_MAX_CONTROLLER_EVENTS];
	const char *libpfm;
} boxes[] = {
	{ "GenuineIntel-6-3F", "uncore_imc_0", { 0x304, 0xc04, 0xb01, 0x102 }, "hswep_unc_imc0" },
	{ "GenuineIntel-6-55", "uncore_imc_0", { 0x304, 0xc04, 0xb01, 0x102 }, "skx_unc_imc0" },
	{ "GenuineIntel-6-6A", "uncore_imc_0", { 0xf04, 0x3004, 0xb01, 0xc02 } },
	{ "GenuineIntel-6-8F", "uncore_imc_0", { 0xcf05, 0xf005, 0xff02, 0x7703 } },
	{ "GenuineIntel-6-AD", "uncore_imc_0", { 0xcf05, 0xcf06, 0xf005, 0xf006, 0xf702, 0xf703 } },
	{ "GenuineIntel-6-AF", "uncore_imc_0", { 0xcf05, 0xcf06, 0xf005, 0xf006, 0xf702, 0xf703 } },
	{ "GenuineIntel-6-97", "uncore_imc_0", { 0x22, 0x23, 0x26, 0x27 } },
	{ "GenuineIntel-6-CC", "uncore_imc_0", { 0x3a, 0x3b, 0x26, 0x27 } },
	{ "GenuineIntel-18-1", "uncore_imc_0", { 0x3a, 0x3b } },
	{ "GenuineIntel-6-8C", "uncore_imc_free_running_0", { 0x20ff, 0x30ff } },
	{ "GenuineIntel-6-9E", "uncore_imc", { 0x01, 0x02 } },
	{ "AuthenticAMD-25-11", "amd_umc_0", { 0x10a, 0x20a, 0x05 } },
};

static const struct {
	const char *cpu;
	const char *unit;
	const char *reason;
} absences[] = {
	{ "GenuineIntel-19-1", "uncore_imc_0", "(GenuineIntel-19-1)" },
	{ "GenuineIntel-18-10", "uncore_imc_0", "upgrade memwatch" },
	{ "AuthenticAMD-27-0", "amd_umc_0", "upgrade memwatch" },
	{ "GenuineIntel-6-FE", "uncore_type_6_0", "upgrade memwatch" },
	{ "GenuineIntel-6-AD", "uncore_type_6_0", "a kernel that is newer" },
	{ "GenuineIntel-6-AD", "cpu", "no memory-controller PMU" },
	{ "GenuineIntel-6-FE", "cpu", "no memory-controller PMU" },
};

static const struct {
	const char *pmu_name;
	const char *libpfm;
	const char *events[MW_MAX_STALL_EVENTS];
} cores[] = {
	{ "haswell",
	  "hsw_ep",
	  { "UNHALTED_CORE_CYCLES", "CYCLE_ACTIVITY:CYCLES_NO_EXECUTE",
	    "CYCLE_ACTIVITY:STALLS_L1D_PENDING", "RESOURCE_STALLS:SB", "L1D_PEND_MISS:FB_FULL",
	    "OFFCORE_REQUESTS_BUFFER:SQ_FULL" } },
	{ "skylake",
	  "skx",
	  { "UNHALTED_CORE_CYCLES", "CYCLE_ACTIVITY:STALLS_TOTAL", "CYCLE_ACTIVITY:STALLS_L1D_MISS",
	    "RESOURCE_STALLS:SB", "L1D_PEND_MISS:FB_FULL:c=1",
	    "OFFCORE_REQUESTS_BUFFER:SQ_FULL" } },
	{ "icelake",
	  "icx",
	  { "UNHALTED_CORE_CYCLES", "CYCLE_ACTIVITY:STALLS_TOTAL", "CYCLE_ACTIVITY:STALLS_L1D_MISS",
	    "RESOURCE_STALLS:SB", "L1D_PEND_MISS:FB_FULL", "L1D_PEND_MISS:L2_STALL" } },
	{ "sapphire_rapids",
	  "spr",
	  { "UNHALTED_CORE_CYCLES", "CYCLE_ACTIVITY:STALLS_TOTAL", "CYCLE_ACTIVITY:STALLS_L1D_MISS",
	    "RESOURCE_STALLS:SB", "L1D_PEND_MISS:FB_FULL", "L1D_PEND_MISS:L2_STALLS",
	    "XQ:FULL_CYCLES" } },
};

static uint64_t code_by_libpfm(const char *pmu, const char *event)
{
	char *name = mw_format("%s::%s", pmu, event);
	uint64_t codes[4];
	pfm_pmu_encode_arg_t encoding = { .codes = codes,
					  .count = ARRAY_SIZE(codes),
					  .size = sizeof(encoding) };

	setenv("LIBPFM_ENCODE_INACTIVE", "1", true);
	ck_assert_int_eq(pfm_initialize(), PFM_SUCCESS);
	ck_assert_msg(pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_NONE, &encoding) ==
			      PFM_SUCCESS,
		      "%s", name);
	free(name);
	return codes[0] & CODE_MASK;
}

static void put_box(const char *unit)
{
	put(unit, "type", "20");
	put(unit, "cpumask", "0,32");
	put(unit, "format/event", "config:0-7");
	put(unit, "format/umask", "config:8-15");
	put(unit, "format/rdwrmask", "config:8-9");
	/* Right for Sapphire Rapids alone. */
	put(unit, "events/cas_count_read", "event=0x05,umask=0xcf");
}

START_TEST(each_generation_gets_its_events)
{
	static const char *const names[] = { "UNC_M_CAS_COUNT:RD", "UNC_M_CAS_COUNT:WR",
					     "UNC_M_ACT_COUNT:RD:WR:BYP",
					     "UNC_M_PRE_COUNT:PAGE_MISS" };
	struct mw_controller_list found;
	struct mw_error why;

	put_box(boxes[_i].unit);
	ck_assert_int_eq(mw_controllers_find(&found, sysfs, boxes[_i].cpu, &why), 0);
	ck_assert_uint_eq(found.list.count, 2);
	ck_assert_mem_eq(found.list.items->configs, boxes[_i].configs, sizeof(boxes[_i].configs));
	for (size_t i = 0; boxes[_i].libpfm && i < ARRAY_SIZE(names); i++)
		ck_assert_uint_eq(found.list.items->configs[i],
				  code_by_libpfm(boxes[_i].libpfm, names[i]));
	mw_vec_free(&found.list);
}

START_TEST(boxes_may_be_sparse_and_free_running_ones_are_left_out)
{
	struct mw_controller_list found;
	char listed[128] = "";
	struct mw_error why;

	put_box("uncore_imc_10");
	put_box("uncore_imc_3");
	put_box("uncore_imc_free_running_0");
	ck_assert_int_eq(mw_controllers_find(&found, sysfs, "GenuineIntel-6-6A", &why), 0);
	mw_vec_for_each(box, &found.list)
		sprintf(listed + strlen(listed), "%s@%u ", box->name + strlen("uncore_"), box->cpu);
	ck_assert_str_eq(listed, "imc_3@0 imc_10@0 imc_3@32 imc_10@32 ");
	mw_vec_free(&found.list);
}

START_TEST(nothing_is_guessed_and_the_reason_is_given)
{
	struct mw_controller_list found;
	struct mw_error why;

	put_box(absences[_i].unit);
	ck_assert_int_eq(mw_controllers_find(&found, sysfs, absences[_i].cpu, &why), -ENODEV);
	ck_assert_uint_eq(found.list.count, 0);
	ck_assert_msg(strstr(why.text, absences[_i].reason), "%s", why.text);
}

START_TEST(stall_events_are_libpfms)
{
	struct mw_stall_pmu pmu;
	size_t i = 0;

	put("cpu", "type", "4");
	put("cpu", "caps/pmu_name", cores[_i].pmu_name);
	mw_stall_pmu_init(&pmu, sysfs);
	for (; i < MW_MAX_STALL_EVENTS && cores[_i].events[i]; i++)
		ck_assert_uint_eq(pmu.events[i].config,
				  code_by_libpfm(cores[_i].libpfm, cores[_i].events[i]));
	ck_assert_uint_eq(pmu.events[i].config, 0);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, make_sysfs, remove_sysfs);
	tcase_add_loop_test(tests, each_generation_gets_its_events, 0, ARRAY_SIZE(boxes));
	tcase_add_test(tests, boxes_may_be_sparse_and_free_running_ones_are_left_out);
	tcase_add_loop_test(tests, nothing_is_guessed_and_the_reason_is_given, 0,
			    ARRAY_SIZE(absences));
	tcase_add_loop_test(tests, stall_events_are_libpfms, 0, ARRAY_SIZE(cores));
}
