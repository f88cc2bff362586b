// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>
#include <unistd.h>

#include "base/text.h"
#include "source/perf_file/machine.h"

#define NO_SAMPLES "the file has no memory samples"
#define WITH_PERF "perf c2c record -- COMMAND"
#define WITH_US "memwatchctl run -- COMMAND"

bool mw_perf_machine_is_foreign(const struct mw_perf_contents *contents)
{
	const char *arch = contents->features.arch;

	return contents->events.roles & 1U << MW_EVENT_SPE || (*arch && !mw_arch_is_named(arch));
}

/* These first fields are the same in 32-bit files. */
bool mw_perf_code_is_foreign(int fd)
{
	Elf64_Ehdr header;

	return pread(fd, &header, sizeof(header), 0) == sizeof(header) &&
	       !memcmp(header.e_ident, ELFMAG, SELFMAG) && !mw_arch_decodes(header.e_machine);
}

static bool samples_memory(const struct mw_perf_contents *contents)
{
	mw_vec_for_each(pmu, &contents->features.pmus)
		if (mw_text_starts_with(pmu->name, "arm_spe") ||
		    mw_arch_pmu_samples_memory(pmu->name, contents->events.cpuid,
					       contents->features.lacks_precision))
			return true;
	return false;
}

const char *mw_perf_explain_no_samples(const struct mw_perf_contents *contents)
{
	if (samples_memory(contents))
		return NO_SAMPLES "; record with: " WITH_PERF;
	if (mw_perf_machine_is_foreign(contents))
		return NO_SAMPLES
			"; on a machine that can take them, as Arm's do with SPE, record with: " WITH_PERF;
	if (contents->features.pmus.count)
		return NO_SAMPLES ", and its machine has no PMU that takes them; use: " WITH_US;
	return NO_SAMPLES "; to do without them, use: " WITH_US;
}
