// SPDX-License-Identifier: GPL-2.0-only
#include <cpuid.h>
#include <errno.h>
#include <glob.h>

#include "machine/pmu.h"

#define PMUS "/sys/bus/event_source/devices/"
#define CPUID_FEATURES 1
#define CPUID_ECX_HYPERVISOR (1U << 31)

static bool exists(const char *pattern)
{
	glob_t matches;
	bool found = !glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &matches);

	globfree(&matches);
	return found;
}

static bool is_virtual(void)
{
	unsigned int eax, ebx, ecx = 0, edx;

	__get_cpuid(CPUID_FEATURES, &eax, &ebx, &ecx, &edx);
	return ecx & CPUID_ECX_HYPERVISOR;
}

static bool is_amd(void)
{
	unsigned int eax, ebx = 0, ecx, edx;

	__get_cpuid(0, &eax, &ebx, &ecx, &edx);
	return ebx == signature_AMD_ebx;
}

bool mw_pmu_has(enum mw_pmu_feature feature, struct mw_error *why)
{
	bool sampling = feature == MW_PMU_MEMORY_SAMPLING;
	const char *name = sampling ? "memory-sampling PMU" : "memory-controller PMU";

	if (exists(sampling ? PMUS "{cpu*/events/mem-loads,ibs_op}" : PMUS "{uncore_imc,amd_umc}*"))
		return true;
	if (is_virtual())
		mw_fail(why, -ENODEV, "no %s (virtual machine); use a bare-metal instance", name);
	else if (sampling)
		mw_fail(why, -ENODEV, "no %s; use a kernel that is newer than this CPU", name);
	else
		mw_fail(why, -ENODEV, "no %s; run: sudo modprobe %s", name,
			is_amd() ? "amd_uncore" : "intel_uncore");
	return false;
}
