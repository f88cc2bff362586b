/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads a recording's samples, each charged to the instruction and object that the detectors charged. */
#ifndef MW_RECORDING_SAMPLES_H
#define MW_RECORDING_SAMPLES_H

#include "base/table.h"
#include "recording/database.h"

/* The columns of mw_sample_reader.row that charging leaves as they were recorded. */
enum mw_sample_column {
	MW_COLUMN_TIME,
	MW_COLUMN_THREAD,
	MW_COLUMN_CALLER,
	MW_COLUMN_ORIGIN,
	MW_COLUMN_WEIGHT,
	MW_COLUMN_PERIOD,
	MW_COLUMN_LATENCY,
	MW_COLUMN_LEVEL,
	MW_COLUMN_TLB_MISS,
	MW_COLUMN_HITM,
	MW_NR_SAMPLE_COLUMNS,
};

/**
 * struct mw_charge - the access that a sample's time belongs to
 * @use: an id in the table of uses
 * @is_earlier: the thread stood at a later instruction, where it waited for this one
 * @by_probe: the sample had no address, so @use and any @address are those of a probe's hit
 */
struct mw_charge {
	int64_t use;
	uint64_t address;
	bool has_data;
	bool has_address;
	bool write;
	bool is_earlier;
	bool by_probe;
};

/* Only @row and @charge, which describe the present sample, are for the caller. */
struct mw_sample_reader {
	sqlite3_stmt *row;
	struct mw_charge charge;

	sqlite3 *db;
	sqlite3_stmt *candidate;
	bool has_candidate;
	sqlite3_stmt *instruction;
	struct mw_table instructions;
	struct mw_table waits;
	struct mw_table trails;
	bool has_trails;
	bool failed;
};

void mw_samples_open(struct mw_sample_reader *reader, sqlite3 *db);
bool mw_samples_next(struct mw_sample_reader *reader);
/* Gives an error if any of the reading has failed. */
int mw_samples_close(struct mw_sample_reader *reader, struct mw_error *error);

static inline int64_t mw_samples_value(const struct mw_sample_reader *reader,
				       enum mw_sample_column column)
{
	return sqlite3_column_int64(reader->row, (int)column);
}

#endif
