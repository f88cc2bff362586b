/* SPDX-License-Identifier: GPL-2.0-only */
/* The machine that a perf.data is from, beside the one that reads it. lib/arch/ supplies the mw_arch_ part. */
#ifndef MW_SOURCE_PERF_FILE_MACHINE_H
#define MW_SOURCE_PERF_FILE_MACHINE_H

#include "source/perf_file/header.h"

/* Whether it is known to have another instruction set than ours. */
bool mw_perf_machine_is_foreign(const struct mw_perf_contents *contents);
/* Whether the open file is a program for another instruction set. */
bool mw_perf_code_is_foreign(int fd);
/* For a file without memory samples: says so, and how to get them on its machine. */
const char *mw_perf_explain_no_samples(const struct mw_perf_contents *contents);

/* Whether `uname -m` calls our architecture so. */
bool mw_arch_is_named(const char *arch);
bool mw_arch_decodes(unsigned int elf_machine);
/* @cpuid and @lacks_precision are as in struct mw_perf_events and struct mw_perf_features. */
bool mw_arch_pmu_samples_memory(const char *pmu, const char *cpuid, bool lacks_precision);

#endif
