/* SPDX-License-Identifier: GPL-2.0-only */
/* A recording: one SQLite file, as in schema.sql. What it holds is untrusted. */
#ifndef MW_RECORDING_DATABASE_H
#define MW_RECORDING_DATABASE_H

#include "base/json.h"
#include "base/sql.h"
#include "source/input.h"

#define MW_RECORDING_VERSION 1

/* An id in the table of origins. The ids before it are the values of enum mw_origin. */
#define MW_ORIGIN_SNOOP 4

/* As in the table contended. Time that several instructions could answer for goes to the highest. */
enum mw_blame {
	MW_BLAME_NONE,
	MW_BLAME_UNDECIDED,
	MW_BLAME_CONFIRMED,
};

/* The tables that are filled a row at a time. */
enum mw_rows {
	MW_ROWS_META,
	MW_ROWS_CPUS,
	MW_ROWS_PROCESSES,
	MW_ROWS_THREADS,
	MW_ROWS_SYMBOLS,
	MW_ROWS_OBJECTS,
	MW_ROWS_ALLOCATION_FRAMES,
	MW_ROWS_USES,
	MW_ROWS_CALLS,
	MW_ROWS_CANDIDATES,
	MW_ROWS_WAITS,
	MW_ROWS_CONTENDED,
	MW_ROWS_COUNTERS,
	MW_NR_ROWS,
};

/* Once an insert has @failed, no more run: SQLite may have ended the transaction. */
struct mw_inserts {
	sqlite3_stmt *into[MW_NR_ROWS];
	bool failed;
};

void mw_inserts_init(struct mw_inserts *inserts, sqlite3 *db);
void mw_inserts_uninit(struct mw_inserts *inserts);
/* @types and the values are as for mw_sql_bind(). */
void mw_insert(struct mw_inserts *inserts, enum mw_rows table, const char *types, ...);

bool mw_recording_claims(const struct mw_input *input);

/* Both give NULL on failure. Close it with sqlite3_close(). */
sqlite3 *mw_recording_open(const char *path, struct mw_error *error);
/* Creates the tables in the empty file at @path or, if that is NULL, in a temporary file. */
sqlite3 *mw_recording_create(const char *path, struct mw_error *error);

/* The saved report, with its text made safe to print. The caller frees it. NULL on failure. */
struct json_object *mw_recording_report(sqlite3 *db, struct mw_error *error);
/* The same for another row of the table meta. NULL if there is none, or it is no JSON. */
struct json_object *mw_recording_json(sqlite3 *db, const char *key);
bool mw_recording_is_complete(sqlite3 *db);
/* Whether all samples are from one CPU. False if they do not name their CPUs. */
bool mw_recording_is_of_one_cpu(sqlite3 *db);
/* Says what is wrong after a statement has failed, and returns -EIO. */
int mw_recording_fail(sqlite3 *db, struct mw_error *error);

#endif
