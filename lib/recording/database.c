// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/embed.h"
#include "base/text.h"
#include "recording/database.h"
#include "recording/vfs.h"

/* "mwrc" */
#define APPLICATION_ID 0x6d777263
#define BUSY_MS 5000

MW_EMBED(mw_recording_schema, "lib/recording/schema.sql");

bool mw_recording_claims(const struct mw_input *input)
{
	return mw_text_starts_with(input->head, "SQLite format 3");
}

int mw_recording_fail(sqlite3 *db, struct mw_error *error)
{
	int code = sqlite3_errcode(db);

	if (code == SQLITE_BUSY || code == SQLITE_READONLY || code == SQLITE_CANTOPEN ||
	    code == SQLITE_FULL)
		mw_fail(error, -EIO,
			"cannot read the recording: %s; copy it, with any -journal file, to where you can write",
			sqlite3_errmsg(db));
	else if (code == SQLITE_TOOBIG)
		mw_fail(error, -EFBIG, "the recording has a text of over %d MiB; record it again",
			MW_JSON_MAX_MIB);
	else
		mw_fail(error, -EIO,
			"the recording is cut short or damaged (%s); copy or record it again",
			sqlite3_errmsg(db));
	mw_text_defuse(error->text);
	return -EIO;
}

static sqlite3 *connect_to(const char *path, const char *vfs)
{
	/* SQLite gives a meaning of its own to names such as ":memory:" and "file:...". */
	char *plain = path ? mw_format("%s%s", *path == '/' ? "" : "./", path) : mw_strdup("");
	sqlite3 *db;

	/* Open it for writing if possible, since a killed recorder leaves a transaction to undo. */
	sqlite3_open_v2(
		plain, &db,
		SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (path ? 0 : SQLITE_OPEN_CREATE), vfs);
	free(plain);
	return mw_must(db);
}

/* In place of a table, a hostile view could run for ever, or a computed column fill the memory. */
static bool has_own_tables(sqlite3 *db)
{
	return !mw_sql_integer(
		db,
		"SELECT count(*) FROM sqlite_schema AS own WHERE lower(name) IN ('meta', 'cpus', 'processes', 'threads', 'symbols', 'objects', 'allocation_frames', 'uses', 'calls', 'samples', 'candidates', 'waits', 'contended', 'origins', 'levels', 'counters', 'stream', 'images') AND CASE rootpage WHEN 0 THEN 1 ELSE EXISTS (SELECT 1 FROM pragma_table_xinfo(own.name) WHERE hidden) END");
}

static int check(sqlite3 *db, const char *path, struct mw_error *error)
{
	struct stat status;
	int64_t version;

	if (sqlite3_exec(db, "SELECT count(*) FROM sqlite_schema", NULL, NULL, NULL))
		return mw_recording_fail(db, error);
	/* SQLite would not notice a cut within its last page, but read zeroes for the rest. */
	if (!stat(path, &status) && status.st_size % max(mw_sql_integer(db, "PRAGMA page_size"), 1))
		return mw_fail(error, -EIO, "the recording is cut short; copy it again");
	version = mw_sql_integer(db, "PRAGMA user_version");
	if (mw_sql_integer(db, "PRAGMA application_id") != APPLICATION_ID || version < 1 ||
	    !has_own_tables(db))
		return mw_fail(
			error, -EINVAL,
			"this SQLite file is not a memwatch recording; make one with --record");
	if (version > MW_RECORDING_VERSION)
		return mw_fail(error, -EINVAL,
			       "the recording has version %" PRId64
			       ", and this memwatch reads up to %d; upgrade it",
			       version, MW_RECORDING_VERSION);
	return 0;
}

sqlite3 *mw_recording_open(const char *path, struct mw_error *error)
{
	sqlite3 *db = connect_to(path, NULL);

	sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_limit(db, SQLITE_LIMIT_LENGTH, MW_JSON_MAX_MIB << 20);
	sqlite3_busy_timeout(db, BUSY_MS);
	if (!check(db, path, error))
		return db;
	sqlite3_close(db);
	return NULL;
}

sqlite3 *mw_recording_create(const char *path, struct mw_error *error)
{
	char *script = mw_format(
		"PRAGMA synchronous = OFF; BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d; %s COMMIT",
		APPLICATION_ID, MW_RECORDING_VERSION, mw_recording_schema);
	sqlite3 *db = connect_to(path, path ? mw_recording_vfs() : NULL);

	if (sqlite3_exec(db, script, NULL, NULL, NULL)) {
		mw_fail(error, -EIO, "%s", sqlite3_errmsg(db));
		sqlite3_close(db);
		db = NULL;
	}
	free(script);
	return db;
}

void mw_inserts_init(struct mw_inserts *inserts, sqlite3 *db)
{
	static const char *const sql[MW_NR_ROWS] = {
		[MW_ROWS_META] = "REPLACE INTO meta VALUES (?, ?)",
		[MW_ROWS_CPUS] = "INSERT INTO cpus VALUES (?, ?, ?, ?)",
		[MW_ROWS_PROCESSES] = "INSERT INTO processes VALUES (?, ?, ?)",
		[MW_ROWS_THREADS] = "INSERT INTO threads VALUES (?, ?, ?)",
		[MW_ROWS_SYMBOLS] = "INSERT INTO symbols VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		[MW_ROWS_OBJECTS] = "INSERT INTO objects VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		[MW_ROWS_ALLOCATION_FRAMES] = "INSERT INTO allocation_frames VALUES (?, ?, ?)",
		[MW_ROWS_USES] = "INSERT INTO uses VALUES (?, ?, ?, ?)",
		[MW_ROWS_CALLS] = "INSERT INTO calls VALUES (?, ?, ?)",
		[MW_ROWS_CANDIDATES] = "INSERT INTO candidates VALUES (?, ?, ?, ?)",
		[MW_ROWS_WAITS] = "REPLACE INTO waits VALUES (?, ?, ?)",
		[MW_ROWS_CONTENDED] = "REPLACE INTO contended VALUES (?, ?)",
		[MW_ROWS_COUNTERS] = "INSERT INTO counters VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
	};

	for (enum mw_rows table = 0; table < MW_NR_ROWS; table++)
		inserts->into[table] = mw_sql_prepare(db, sql[table]);
}

void mw_inserts_uninit(struct mw_inserts *inserts)
{
	for (enum mw_rows table = 0; table < MW_NR_ROWS; table++)
		sqlite3_finalize(inserts->into[table]);
}

void mw_insert(struct mw_inserts *inserts, enum mw_rows table, const char *types, ...)
{
	va_list args;

	if (inserts->failed)
		return;
	va_start(args, types);
	mw_sql_vbind(inserts->into[table], types, args);
	va_end(args);
	inserts->failed = !mw_sql_run(inserts->into[table]);
}

bool mw_recording_is_complete(sqlite3 *db)
{
	return mw_sql_integer(db, "SELECT value FROM meta WHERE key = 'complete'");
}

bool mw_recording_is_of_one_cpu(sqlite3 *db)
{
	return mw_sql_integer(
		       db,
		       "SELECT count(*) FROM (SELECT DISTINCT cpu FROM samples WHERE cpu NOT NULL LIMIT 2)") ==
	       1;
}

struct json_object *mw_recording_json(sqlite3 *db, const char *key)
{
	sqlite3_stmt *query = mw_sql_prepare(db, "SELECT value FROM meta WHERE key = ?");
	struct json_object *json;

	mw_sql_bind(query, "t", key);
	json = mw_sql_next(query) ? mw_json_parse(mw_sql_text(query, 0) ?: "") : NULL;
	sqlite3_finalize(query);
	mw_json_defuse(json);
	return json;
}

struct json_object *mw_recording_report(sqlite3 *db, struct mw_error *error)
{
	struct json_object *report = mw_recording_json(db, "report");
	struct json_object *warnings = mw_json_member(report, "warnings", json_type_array);

	if (!report && sqlite3_errcode(db))
		mw_recording_fail(db, error);
	else if (!report)
		mw_fail(error, -EINVAL, "the recording has no report in it; record it again");
	else if (warnings && !mw_recording_is_complete(db))
		mw_json_append_text(
			warnings,
			"the recording was not finished, so this is as of its last second");
	return report;
}
