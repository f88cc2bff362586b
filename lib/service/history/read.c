// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "report/json/json.h"
#include "service/history/history.h"

#define MAX_INTERVALS 25
#define MAX_RUNS 200
#define HOUR INT64_C(3600)
#define DAY (24 * HOUR)

/* @result is that of the first statement that failed. */
struct reader {
	sqlite3 *db;
	const struct mw_history_query *query;
	int64_t step;
	int result;
};

/* A statement can refer to since, until, the current run and the step as ?1 to ?4. */
static sqlite3_stmt *select_rows(struct reader *reader, const char *sql)
{
	const struct mw_history_query *query = reader->query;
	sqlite3_stmt *rows = mw_sql_prepare(reader->db, sql);

	if (rows)
		mw_sql_bind(rows, "iiii", query->since, query->until, query->run, reader->step);
	else
		reader->result = reader->result ?: sqlite3_errcode(reader->db);
	return rows;
}

/* Finalizes @rows after the last one. */
static bool next_row(struct reader *reader, sqlite3_stmt *rows)
{
	int result;

	if (mw_sql_next(rows))
		return true;
	result = sqlite3_finalize(rows);
	reader->result = reader->result ?: result;
	return false;
}

/* The columns from @first on, each under its name. */
static void put_columns(struct json_object *json, sqlite3_stmt *row, int first)
{
	for (int column = first; column < sqlite3_column_count(row); column++) {
		const char *key = sqlite3_column_name(row, column);
		int type = sqlite3_column_type(row, column);

		if (type == SQLITE_INTEGER)
			mw_json_put_count(json, key, sqlite3_column_int64(row, column));
		else if (type == SQLITE_FLOAT)
			mw_json_put_number(json, key, sqlite3_column_double(row, column));
		else
			mw_json_put_defused(json, key, mw_sql_text(row, column));
	}
}

static void put_rows(struct reader *reader, struct json_object *list, const char *sql)
{
	for (sqlite3_stmt *rows = select_rows(reader, sql); next_row(reader, rows);)
		put_columns(mw_json_append_object(list), rows, 0);
}

static void read_runs(struct reader *reader, struct json_object *answer)
{
	char *sql = mw_format(
		"SELECT run / 1000000000 AS started_at, iif(run = ?3, NULL, time) AS ended_at, CASE WHEN run = ?3 THEN 'running' WHEN stopped THEN 'stopped' ELSE 'killed' END AS state FROM (SELECT * FROM runs WHERE (time >= ?1 OR run = ?3) AND run / 1000000000 <= ?2 ORDER BY run DESC LIMIT %d) ORDER BY run",
		MAX_RUNS);

	put_rows(reader, mw_json_put_array(answer, "runs"), sql);
	free(sql);
}

/* Takes over @saved. Returns NULL if it cannot be read, since it then cannot be restricted. */
static struct json_object *restrict_finding(const struct reader *reader, struct json_object *saved)
{
	struct json_object *shown = NULL;
	struct mw_bulletin bulletin;
	struct mw_error why;

	if (!mw_bulletin_from_json(&bulletin, saved, &why))
		shown = reader->query->restrict_to_reader(&bulletin);
	mw_bulletin_uninit(&bulletin);
	json_object_put(saved);
	return shown;
}

/* Adds the finding in the row @rowid to @list, and returns the size of its JSON. */
static size_t read_finding(struct reader *reader, struct json_object *list, int64_t rowid)
{
	sqlite3_stmt *rows = select_rows(
		reader,
		"SELECT json, opened_at, iif(reason IS NULL AND run = ?3, NULL, time) AS resolved_at, iif(reason IS NULL AND run != ?3, 'missed', reason) AS reason FROM findings WHERE rowid = ?5");
	size_t size = 0;

	sqlite3_bind_int64(rows, 5, rowid);
	while (next_row(reader, rows)) {
		struct json_object *finding = mw_json_parse(mw_sql_text(rows, 0) ?: "");

		if (!finding)
			reader->result = SQLITE_CORRUPT;
		else if (reader->query->restrict_to_reader)
			finding = restrict_finding(reader, finding);
		if (!finding)
			continue;
		put_columns(finding, rows, 1);
		json_object_array_add(list, finding);
		size = strlen(mw_json_line(finding));
	}
	return size;
}

static bool is_listed(const char *word, const char *list)
{
	char *needle = mw_format(",%s,", word), *haystack = mw_format(",%s,", list);
	bool found = strstr(haystack, needle);

	free(needle);
	free(haystack);
	return found;
}

static bool is_of_jobs(struct reader *reader, int64_t rowid)
{
	sqlite3_stmt *rows = select_rows(reader, "SELECT json FROM findings WHERE rowid = ?5");
	bool found = false;

	sqlite3_bind_int64(rows, 5, rowid);
	while (next_row(reader, rows)) {
		struct json_object *finding = mw_json_parse(mw_sql_text(rows, 0) ?: "");
		const char *job = mw_json_text(finding, "slurm_job");

		if (!finding)
			reader->result = SQLITE_CORRUPT;
		found = job && is_listed(job, reader->query->jobs);
		json_object_put(finding);
	}
	return found;
}

static int by_opening(const void *a, const void *b)
{
	return mw_compare(mw_json_count(*(struct json_object *const *)a, "opened_at"),
			  mw_json_count(*(struct json_object *const *)b, "opened_at"));
}

static void read_findings(struct reader *reader, struct json_object *answer)
{
	const struct mw_history_query *query = reader->query;
	struct json_object *list = mw_json_put_array(answer, "findings");
	sqlite3_stmt *rows = select_rows(
		reader,
		"SELECT rowid, pid, start_time, uid, gid FROM findings WHERE time >= ?1 AND opened_at <= ?2 ORDER BY time_share DESC");
	size_t size = 0, nr_omitted = 0;

	while (next_row(reader, rows)) {
		if (!query->admits(query->context, sqlite3_column_int(rows, 1),
				   sqlite3_column_int64(rows, 2), sqlite3_column_int64(rows, 3),
				   sqlite3_column_int64(rows, 4)))
			continue;
		if (query->jobs && !is_of_jobs(reader, sqlite3_column_int64(rows, 0)))
			continue;
		if (size > MW_HISTORY_MAX_ANSWER ||
		    json_object_array_length(list) == MW_HISTORY_MAX_FINDINGS)
			nr_omitted++;
		else
			size += read_finding(reader, list, sqlite3_column_int64(rows, 0));
	}
	json_object_array_sort(list, by_opening);
	mw_json_put_count(answer, "findings_omitted", nr_omitted);
}

/* A row counts if any of its minute lies in the period. */
#define IN_PERIOD "time BETWEEN ?1 - ?1 % 60 AND ?2"

static int64_t choose_step(struct reader *reader)
{
	static const int64_t steps[] = { 60,	   5 * 60,    15 * 60, 30 * 60, HOUR,	3 * HOUR,
					 6 * HOUR, 12 * HOUR, DAY,     2 * DAY, 7 * DAY };
	sqlite3_stmt *rows =
		select_rows(reader, "SELECT max(time) - min(time) FROM counters WHERE " IN_PERIOD);
	int64_t span = 0, step = 0;

	while (next_row(reader, rows))
		span = sqlite3_column_int64(rows, 0);
	for (size_t i = 0; !step || span / step >= MAX_INTERVALS; i++)
		step = i < ARRAY_SIZE(steps) ? steps[i] : 2 * step;
	return step;
}

/* The mean of a column, weighted by time, over the rows in which it was measured. */
#define MEAN(column) "sum(" column " * seconds) / sum(iif(" column " IS NULL, 0, seconds))"

static void read_sockets(struct reader *reader, struct json_object *answer)
{
	char *sql = mw_format(
		"SELECT time - time %% ?4, socket, sum(seconds) AS seconds, CAST(round(%s) AS INTEGER) AS read_bytes_per_second, CAST(round(%s) AS INTEGER) AS write_bytes_per_second, %s AS utilisation, %s AS row_conflict_ratio FROM sockets WHERE %s GROUP BY 1, 2",
		MEAN("read_bytes_per_second"), MEAN("write_bytes_per_second"), MEAN("utilisation"),
		MEAN("row_conflict_ratio"), IN_PERIOD);
	sqlite3_stmt *rows = select_rows(reader, sql);

	free(sql);
	mw_json_for_each(interval, answer, "counters")
		mw_json_put_array(interval, "sockets");
	while (next_row(reader, rows))
		mw_json_for_each(interval, answer, "counters")
			if (mw_json_count(interval, "time") ==
			    (uint64_t)sqlite3_column_int64(rows, 0))
				put_columns(mw_json_append_object(mw_json_member(
						    interval, "sockets", json_type_array)),
					    rows, 1);
}

static void read_counters(struct reader *reader, struct json_object *answer)
{
	reader->step = choose_step(reader);
	mw_json_put_count(answer, "interval_seconds", reader->step);
	put_rows(
		reader, mw_json_put_array(answer, "counters"),
		"SELECT time - time % ?4 AS time, sum(seconds) AS seconds, sum(watched_seconds) AS watched_seconds, sum(samples) AS samples, sum(samples_lost) AS samples_lost, sum(breakpoint_hits) AS breakpoint_hits, max(findings) AS findings FROM counters WHERE " IN_PERIOD
		" GROUP BY 1");
	read_sockets(reader, answer);
}

int mw_history_read(sqlite3 *db, const struct mw_history_query *query, struct json_object *answer,
		    struct mw_error *error)
{
	struct reader reader = { db, query };

	mw_json_put_count(answer, "schema", MW_JSON_SCHEMA);
	mw_json_put_count(answer, "since", query->since);
	mw_json_put_count(answer, "until", query->until);
	mw_json_put_text(answer, "jobs", query->jobs);
	read_runs(&reader, answer);
	read_findings(&reader, answer);
	read_counters(&reader, answer);
	put_rows(&reader, mw_json_put_array(answer, "losses"),
		 "SELECT cause, time AS until FROM losses WHERE time >= ?1");
	return reader.result ? mw_history_fail(db, reader.result, error) : 0;
}
