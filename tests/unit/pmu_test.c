// SPDX-License-Identifier: GPL-2.0-only
/* Events are resolved from a sysfs that the test writes, as each kind of CPU has it. */
#include <errno.h>

#include "arch/x86/machine/cpu.h"
#include "source/perf/attr.h"
#include "sysfs.h"

#define CPU_COUNT 8

static struct mw_error why;
static struct mw_pmu pmu;

static void clean_up(void)
{
	mw_pmu_uninit(&pmu);
	remove_sysfs();
}

static void put_intel(const char *unit, const char *type, const char *name, const char *loads,
		      const char *stores)
{
	put(unit, "type", type);
	put(unit, "caps/pmu_name", name);
	put(unit, "format/event", "config:0-7");
	put(unit, "format/umask", "config:8-15");
	put(unit, "format/ldlat", "config1:0-15");
	put(unit, "events/mem-loads", loads);
	put(unit, "events/mem-stores", stores);
}

static const struct mw_pmu_event *event_of(unsigned int cpu, enum mw_event_role role)
{
	static const struct mw_pmu_event none;

	for (unsigned int i = 0; i < pmu.cpus[cpu].nr_events; i++)
		if (pmu.cpus[cpu].events[i].role == role)
			return &pmu.cpus[cpu].events[i];
	return &none;
}

static const struct {
	const char *name;
	bool aux, through_module;
	uint64_t local_hitm, remote_hitm;
} generations[] = {
	{ "nehalem" },
	{ "westmere" },
	{ "sandybridge" },
	{ "ivybridge" },
	{ "haswell" },
	{ "broadwell", false, false, 0x4d2 },
	{ "skylake", false, true, 0x4d2 },
	{ "icelake", false, true, 0x4d2, 0x4d3 },
	{ "sapphire_rapids", true, false, 0x4d2 },
	{ "granite_rapids", false, true, 0x4d2, 0x4d3 },
};

START_TEST(events_and_transport_differ_by_generation)
{
	put_intel("cpu", "4", generations[_i].name, "event=0xcd,umask=0x1,ldlat=3",
		  "event=0xd0,umask=0x82");
	if (generations[_i].aux)
		put("cpu", "events/mem-loads-aux", "event=0x03,umask=0x82");
	mw_pmu_init(&pmu, sysfs, CPU_COUNT, 2, &why);
	ck_assert_int_eq(pmu.sampler, MW_SAMPLER_PEBS);
	ck_assert_int_eq(!pmu.perf_only, generations[_i].through_module);
	ck_assert_uint_eq(event_of(7, MW_EVENT_LOADS)->config, 0x1cd);
	ck_assert_uint_eq(event_of(7, MW_EVENT_LOADS)->config1, 30);
	ck_assert_uint_eq(event_of(7, MW_EVENT_STORES)->config, 0x82d0);
	ck_assert_uint_eq(event_of(7, MW_EVENT_LOCAL_HITM)->config, generations[_i].local_hitm);
	ck_assert_uint_eq(event_of(7, MW_EVENT_REMOTE_HITM)->config, generations[_i].remote_hitm);
}

START_TEST(hybrid_cores_get_their_own_events)
{
	put_intel("cpu_core", "4", "alderlake_hybrid", "event=0xcd,umask=0x1,ldlat=3",
		  "event=0xcd,umask=0x2");
	put("cpu_core", "events/mem-loads-aux", "event=0x03,umask=0x82");
	put("cpu_core", "cpus", "0-2,5");
	put_intel("cpu_atom", "10", "alderlake_hybrid", "event=0xd0,umask=0x5,ldlat=3",
		  "event=0xd0,umask=0x6");
	put("cpu_atom", "cpus", "3-4,6-63");
	mw_pmu_init(&pmu, sysfs, CPU_COUNT, 2, &why);

	ck_assert_ptr_nonnull(pmu.perf_only);
	ck_assert_uint_eq(event_of(5, MW_EVENT_LOADS)->type, 4);
	ck_assert_uint_eq(event_of(5, MW_EVENT_LOADS)->leader_config, 0x8203);
	ck_assert_uint_eq(event_of(5, MW_EVENT_STORES)->config, 0x2cd);
	ck_assert_uint_eq(pmu.cpus[5].nr_events, 3);
	ck_assert_uint_eq(event_of(6, MW_EVENT_LOADS)->type, 10);
	ck_assert_uint_eq(event_of(6, MW_EVENT_LOADS)->config, 0x5d0);
	ck_assert_uint_eq(event_of(6, MW_EVENT_LOADS)->leader_config, 0);
	ck_assert_uint_eq(event_of(5, MW_EVENT_LOCAL_HITM)->config, 0x4d2);
	ck_assert_uint_eq(event_of(6, MW_EVENT_LOCAL_HITM)->config, 0x20d1);
}

START_TEST(ibs_counts_operations_and_excludes_nothing)
{
	struct perf_event_attr attr;

	put("cpu", "type", "4");
	put("ibs_op", "type", "11");
	put("ibs_op", "format/cnt_ctl", "config:19");
	mw_pmu_init(&pmu, sysfs, CPU_COUNT, 2, &why);
	ck_assert_int_eq(pmu.sampler, MW_SAMPLER_IBS);
	mw_perf_hardware_attr(&attr, event_of(0, MW_EVENT_IBS), 100);
	ck_assert_uint_eq(attr.type, 11);
	ck_assert_uint_eq(attr.config, 1 << 19);
	ck_assert(!attr.exclude_kernel && !attr.exclude_hv && !attr.exclude_guest);
}

START_TEST(a_pmu_without_pebs_is_explained)
{
	put("cpu", "type", "4");
	put("cpu", "caps/pmu_name", "skylake");
	mw_pmu_init(&pmu, sysfs, CPU_COUNT, 2, &why);
	ck_assert_int_eq(pmu.sampler, MW_SAMPLER_TIMER);
	ck_assert_ptr_nonnull(strstr(why.text, "no memory-sampling PMU"));
}

START_TEST(only_zen3_lacks_hitm)
{
	ck_assert(x86_ibs_reports_hitm(0x17, 0x31));
	ck_assert(!x86_ibs_reports_hitm(0x19, 0x01));
	ck_assert(x86_ibs_reports_hitm(0x19, 0x11));
	ck_assert(!x86_ibs_reports_hitm(0x19, 0x21));
	ck_assert(!x86_ibs_reports_hitm(0x19, 0x5f));
	ck_assert(x86_ibs_reports_hitm(0x19, 0x61));
	ck_assert(x86_ibs_reports_hitm(0x1a, 0x02));
}

START_TEST(denials_name_their_remedy)
{
	mw_perf_explain(&why, -EACCES, &(struct mw_perf_rights){ .paranoid = 3, .perfmon = true },
			true);
	ck_assert_ptr_nonnull(strstr(why.text, "sysctl kernel.perf_event_paranoid=2"));
	mw_perf_explain(&why, -EACCES, &(struct mw_perf_rights){ .paranoid = 2 }, false);
	ck_assert_ptr_nonnull(strstr(why.text, "CAP_SYS_PTRACE"));
	mw_perf_explain(&why, -EPERM, &(struct mw_perf_rights){ .paranoid = 2, .seccomp = true },
			true);
	ck_assert_ptr_nonnull(strstr(why.text, "seccomp"));
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, make_sysfs, clean_up);
	tcase_add_loop_test(tests, events_and_transport_differ_by_generation, 0,
			    ARRAY_SIZE(generations));
	tcase_add_test(tests, hybrid_cores_get_their_own_events);
	tcase_add_test(tests, ibs_counts_operations_and_excludes_nothing);
	tcase_add_test(tests, a_pmu_without_pebs_is_explained);
	tcase_add_test(tests, only_zen3_lacks_hitm);
	tcase_add_test(tests, denials_name_their_remedy);
}
