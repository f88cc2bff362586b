/* SPDX-License-Identifier: GPL-2.0-only */
/* What a perf.data tells of its machine, its binaries and the names of its events. */
#ifndef MW_SOURCE_PERF_FILE_FEATURES_H
#define MW_SOURCE_PERF_FILE_FEATURES_H

#include "base/table.h"
#include "machine/topology.h"
#include "source/perf_file/events.h"

struct mw_perf_pmu {
	char name[32];
};

/**
 * struct mw_perf_features - all zeroes is empty
 * @topology: if the file names no CPUs, it has none and each counts as a core
 * @arch: as from `uname -m`, or empty
 * @pmus: all that the machine has, or none if the file does not tell
 * @lacks_precision: the file says that the cores' PMU takes no precise samples
 */
struct mw_perf_features {
	struct mw_topology topology;
	struct mw_table build_ids;
	char arch[32];
	MW_DECLARE_VEC(struct mw_perf_pmu) pmus;
	bool lacks_precision;
};

void mw_perf_features_uninit(struct mw_perf_features *features);

bool mw_perf_feature_is_used(uint64_t feature);

/* Both return false for malformed input, and keep what came before the fault. */
bool mw_perf_features_read(struct mw_perf_features *features, struct mw_perf_events *events,
			   uint64_t feature, struct mw_perf_bytes bytes);
bool mw_perf_features_read_build_ids(struct mw_perf_features *features, struct mw_perf_bytes bytes);

/* Notes the build id in a valid MMAP2 record that has PERF_RECORD_MISC_MMAP_BUILD_ID. */
void mw_perf_features_read_mapping(struct mw_perf_features *features,
				   const struct perf_event_header *header, const char *path);

/* The build id of the file that was mapped as @path, in lower-case hex, or NULL. */
const char *mw_perf_features_build_id(const struct mw_perf_features *features, const char *path);

#endif
