/* SPDX-License-Identifier: GPL-2.0-only */
/* What perf adds to the kernel's records: tools/perf/Documentation/perf.data-file-format.txt. */
#ifndef MW_SOURCE_PERF_FILE_FORMAT_H
#define MW_SOURCE_PERF_FILE_FORMAT_H

#include "source/perf/bytes.h"

#define MW_PERF_MAGIC "PERFILE2"
#define MW_PERF_MAGIC_SIZE 8

struct mw_perf_section {
	uint64_t offset;
	uint64_t size;
};

/*
 * The pipe form ends after @size. Each @attr_size bytes of @attrs are an attr and then the section
 * of its ids. A section for each bit of @features follows @data.
 */
struct mw_perf_header {
	char magic[MW_PERF_MAGIC_SIZE];
	uint64_t size;
	uint64_t attr_size;
	struct mw_perf_section attrs;
	struct mw_perf_section data;
	struct mw_perf_section event_types;
	uint64_t features[4];
};

#define MW_PERF_PIPE_HEADER_SIZE offsetof(struct mw_perf_header, attr_size)

enum mw_perf_record_type {
	MW_PERF_RECORD_ATTR = 64,
	MW_PERF_RECORD_TRACING_DATA = 66,
	MW_PERF_RECORD_BUILD_ID = 67,
	MW_PERF_RECORD_FINISHED_ROUND = 68,
	MW_PERF_RECORD_AUXTRACE_INFO = 70,
	MW_PERF_RECORD_AUXTRACE = 71,
	MW_PERF_RECORD_EVENT_UPDATE = 78,
	MW_PERF_RECORD_FEATURE = 80,
	MW_PERF_RECORD_COMPRESSED = 81,
	MW_PERF_RECORD_COMPRESSED2 = 83,
	/* Leaves room for types to come. */
	MW_PERF_RECORD_LAST = 127,
	/* Android's simpleperf has types of its own. Any that is in neither range is damage. */
	MW_PERF_RECORD_FIRST_SIMPLEPERF = 32768,
	MW_PERF_RECORD_LAST_SIMPLEPERF = 65535,
};

enum mw_perf_feature {
	MW_PERF_FEATURE_BUILD_ID = 2,
	MW_PERF_FEATURE_ARCH = 6,
	MW_PERF_FEATURE_CPU_DESC = 8,
	MW_PERF_FEATURE_CPUID = 9,
	MW_PERF_FEATURE_EVENT_DESC = 12,
	MW_PERF_FEATURE_CPU_TOPOLOGY = 13,
	MW_PERF_FEATURE_NUMA_TOPOLOGY = 14,
	MW_PERF_FEATURE_PMU_MAPPINGS = 16,
	MW_PERF_FEATURE_DIR_FORMAT = 24,
	MW_PERF_FEATURE_CPU_PMU_CAPS = 28,
};

#define MW_PERF_UPDATE_NAME 2
#define MW_PERF_AUXTRACE_ARM_SPE 4
#define MW_PERF_MISC_BUILD_ID_SIZE (1 << 15)
#define MW_PERF_MISC_LOST_TO_FILTER (1 << 15)

#endif
