// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>
#include <fnmatch.h>

#include "base/text.h"
#include "source/perf_file/machine.h"

bool mw_arch_is_named(const char *arch)
{
	return mw_text_starts_with(arch, "x86") || !fnmatch("i[3-6]86", arch, 0);
}

bool mw_arch_decodes(unsigned int elf_machine)
{
	return elf_machine == EM_X86_64 || elf_machine == EM_386;
}

/* A guest's core PMU may count, and yet have no PEBS. */
bool mw_arch_pmu_samples_memory(const char *pmu, const char *cpuid, bool lacks_precision)
{
	if (!strcmp(pmu, "ibs_op"))
		return true;
	return mw_text_starts_with(pmu, "cpu") && mw_text_starts_with(cpuid, "GenuineIntel") &&
	       !lacks_precision;
}
