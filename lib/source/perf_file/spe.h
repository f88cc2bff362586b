/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Arm's Statistical Profiling Extension writes packets, which only perf decodes. This is about the
 * samples that `perf inject --itrace` makes of them: tools/perf/util/arm-spe.c.
 */
#ifndef MW_SOURCE_PERF_FILE_SPE_H
#define MW_SOURCE_PERF_FILE_SPE_H

#include "source/perf_file/events.h"
#include "source/source.h"

/**
 * struct mw_perf_spe - all zeroes is a file without any
 * @is_raw: the file still has the packets
 * @last: the last sample, which was of the event with @last_id
 * @nr_traced: loads that missed the first cache, and tell whether another core served them
 * @nr_untraced: those that do not tell
 * @nr_threadless: loads that another core served, and for which perf knows no thread
 */
struct mw_perf_spe {
	bool is_raw;
	struct mw_record last;
	uint64_t last_id;
	uint64_t nr_traced;
	uint64_t nr_untraced;
	uint64_t nr_threadless;
};

/* Takes a sample with the role MW_EVENT_SPE. False if it only repeats the one before. */
bool mw_perf_spe_take(struct mw_perf_spe *spe, const struct mw_perf_event *event,
		      const struct mw_record *record);

/* Fails with the command that converts a raw file. @path is NULL if it has none. */
int mw_perf_spe_refuse_raw(const char *path, struct mw_error *error);

/* Says what these samples can show, and what they cannot. */
void mw_perf_spe_describe(const struct mw_perf_spe *spe, const struct mw_perf_events *events,
			  const struct mw_counts *counts, struct mw_health *health);

#endif
