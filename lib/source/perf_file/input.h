/* SPDX-License-Identifier: GPL-2.0-only */
/* Cuts a file or a pipe into records: decompressed, aligned, and without trace payloads or simpleperf's own. */
#ifndef MW_SOURCE_PERF_FILE_INPUT_H
#define MW_SOURCE_PERF_FILE_INPUT_H

#include "source/input.h"
#include "source/perf_file/format.h"

#define MW_PERF_UNTIL_EOF UINT64_MAX

struct mw_perf_input;

struct mw_perf_input *mw_perf_input_open(const struct mw_input *from);
void mw_perf_input_close(struct mw_perf_input *input);

/* The size of the file, or MW_PERF_UNTIL_EOF for a pipe. */
uint64_t mw_perf_input_size(const struct mw_perf_input *input);

/*
 * For the header, before records are read. Returns how many bytes there were, or a negative errno:
 * -ESPIPE for what lies too far into a pipe.
 */
ssize_t mw_perf_input_peek(struct mw_perf_input *input, uint64_t offset, void *data, size_t size);

/* Sets the range of the file that holds the records. */
void mw_perf_input_start(struct mw_perf_input *input, uint64_t start, uint64_t end);

/* The next record, valid until the next call. NULL at the end, and from the first damage on. */
const struct perf_event_header *mw_perf_input_next(struct mw_perf_input *input);

/* Declares the last record damaged. @what completes "the file is corrupt at byte N: ". */
void mw_perf_input_reject(struct mw_perf_input *input, const char *what);

/* The damage at which reading stopped, or NULL. */
const struct mw_error *mw_perf_input_damage(const struct mw_perf_input *input);

#endif
