/* SPDX-License-Identifier: GPL-2.0-only */
/* perf.data, in file or pipe form, as a stream of records in time order and in bounded memory. */
#ifndef MW_SOURCE_PERF_FILE_PERF_FILE_H
#define MW_SOURCE_PERF_FILE_PERF_FILE_H

#include "source/perf_file/header.h"
#include "source/perf_file/spe.h"

/**
 * struct mw_perf_file - a perf.data that is being read
 * @contents: the pipe form gives these as records, so they are complete only from the first sample on
 * @order: exists only while mw_perf_file_read() runs
 * @nr_lost_in_rings: what the kernel's LOST records add up to
 * @nr_lost_in_summaries: the same losses, as perf counts them again when it exits
 */
struct mw_perf_file {
	struct mw_perf_input *input;
	struct mw_perf_contents contents;
	struct mw_perf_spe spe;
	struct mw_perf_order *order;
	uint64_t nr_lost_in_rings;
	uint64_t nr_lost_in_summaries;
};

/**
 * struct mw_perf_file_outcome - how far reading got
 * @nr_late: records that were too far out of order to be sorted in, and were delivered late
 * @damaged: the file is cut or corrupt; @damage says where, and all before it was delivered
 */
struct mw_perf_file_outcome {
	uint64_t nr_late;
	bool damaged;
	struct mw_error damage;
};

/* Reads the header. The descriptor stays the caller's. NULL for a foreign file. */
struct mw_perf_file *mw_perf_file_open(const struct mw_input *from, struct mw_error *error);
/* Takes NULL too. */
void mw_perf_file_close(struct mw_perf_file *file);

void mw_perf_file_read(struct mw_perf_file *file, const struct mw_record_sink *sink,
		       struct mw_perf_file_outcome *outcome);

#endif
