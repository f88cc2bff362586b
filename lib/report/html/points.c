// SPDX-License-Identifier: GPL-2.0-only
/* The points of the time-address diagram: the samples, thinned, in columns. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/table.h"
#include "base/vec.h"
#include "recording/samples.h"
#include "report/html/private.h"

/* Beyond this many, every sample has the same chance of being drawn. */
#define EVEN_POINTS 80000
/* Then a thread's rare use of an object would vanish, so each such pair has a floor. */
#define PAIR_FLOOR 20
#define FLOOR_POINTS 15000
#define MAX_POINTS 100000
#define MAX_PAIRS 100000
#define MAX_NAME_BYTES 500000
/* A step up to here is shorter than the address, and exact as a JavaScript number. */
#define MAX_STEP (UINT64_C(1) << 40)

/* A thread, a use, or a pair of a thread and an object. A thread's @owner is its process, a use's its object. */
struct tally {
	int64_t id;
	uint64_t count;
	size_t index;
	int64_t owner;
};

struct tallies {
	struct mw_table by_id;
	MW_DECLARE_VEC(struct tally *) list;
};

struct point {
	uint64_t address;
	int64_t time;
	struct tally *thread;
	struct tally *use;
	bool write;
	bool by_probe;
};

struct picture {
	uint64_t nr_samples;
	struct tallies all_uses;
	struct tallies pairs;
	struct tallies threads;
	struct tallies uses;
	MW_DECLARE_VEC(struct point) points;
};

static struct tally *count_one(struct tallies *tallies, int64_t id)
{
	struct tally *tally = mw_table_get(&tallies->by_id, id);

	if (!tally) {
		tally = mw_zalloc(sizeof(*tally));
		tally->id = id;
		mw_table_set(&tallies->by_id, id, tally);
		*mw_vec_push(&tallies->list) = tally;
	}
	tally->count++;
	return tally;
}

static int busiest_first(const void *left, const void *right)
{
	const struct tally *a = *(struct tally *const *)left, *b = *(struct tally *const *)right;

	return mw_compare(b->count, a->count) ?: mw_compare(a->id, b->id);
}

static void rank(struct tallies *tallies)
{
	if (tallies->list.count)
		qsort(tallies->list.items, tallies->list.count, sizeof(struct tally *),
		      busiest_first);
	for (size_t i = 0; i < tallies->list.count; i++)
		tallies->list.items[i]->index = i;
}

static void tallies_uninit(struct tallies *tallies)
{
	mw_vec_for_each(tally, &tallies->list)
		free(*tally);
	mw_vec_free(&tallies->list);
	mw_table_free(&tallies->by_id);
}

/* Only what the tables count as samples. Hits come in bursts, so they would distort the picture. */
static bool next_point(struct mw_sample_reader *reader)
{
	while (mw_samples_next(reader)) {
		int64_t origin = mw_samples_value(reader, MW_COLUMN_ORIGIN);

		if (reader->charge.has_address &&
		    (origin == MW_ORIGIN_SAMPLE || origin == MW_ORIGIN_HARDWARE))
			return true;
	}
	return false;
}

static bool read_objects(struct picture *picture, sqlite3 *db)
{
	sqlite3_stmt *query = mw_sql_prepare(db, "SELECT id, object_id FROM uses");

	while (mw_sql_next(query))
		count_one(&picture->all_uses, sqlite3_column_int64(query, 0))->owner =
			sqlite3_column_int64(query, 1);
	return html_finish(query);
}

static int64_t pair_of(const struct picture *picture, const struct mw_sample_reader *reader)
{
	const struct tally *use = mw_table_get(&picture->all_uses.by_id, reader->charge.use);

	return (int64_t)mw_hash(mw_samples_value(reader, MW_COLUMN_THREAD), use ? use->owner : 0);
}

static int count_samples(struct picture *picture, sqlite3 *db, struct mw_error *error)
{
	struct mw_sample_reader reader;

	for (mw_samples_open(&reader, db); next_point(&reader); picture->nr_samples++)
		if (picture->pairs.list.count < MAX_PAIRS)
			count_one(&picture->pairs, pair_of(picture, &reader));
	return mw_samples_close(&reader, error);
}

/* By lot, since every nth sample would beat against the program's loops. */
static bool is_chosen(const struct picture *picture, uint64_t number, const struct tally *pair)
{
	uint64_t floor = min(PAIR_FLOOR, FLOOR_POINTS / (picture->pairs.list.count + 1));
	uint64_t lot = mw_hash(1, number);

	return picture->nr_samples <= MAX_POINTS || lot % picture->nr_samples < EVEN_POINTS ||
	       (pair && lot % pair->count < floor);
}

static int choose_points(struct picture *picture, sqlite3 *db, struct mw_error *error)
{
	struct mw_sample_reader reader;

	mw_samples_open(&reader, db);
	for (uint64_t i = 0; picture->points.count < MAX_POINTS && next_point(&reader); i++)
		if (is_chosen(picture, i,
			      mw_table_get(&picture->pairs.by_id, pair_of(picture, &reader))))
			*mw_vec_push(&picture->points) = (struct point){
				.thread = count_one(&picture->threads,
						    mw_samples_value(&reader, MW_COLUMN_THREAD)),
				.use = count_one(&picture->uses, reader.charge.use),
				.address = reader.charge.address,
				.time = mw_samples_value(&reader, MW_COLUMN_TIME),
				.write = reader.charge.write,
				.by_probe = reader.charge.by_probe,
			};
	return mw_samples_close(&reader, error);
}

static void append_integer(struct json_object *list, int64_t value)
{
	json_object_array_add(list, json_object_new_int64(value));
}

/* Each is [process, pid, tid]. */
static bool describe_threads(struct json_object *list, struct tallies *threads, sqlite3 *db)
{
	sqlite3_stmt *query = mw_sql_prepare(
		db,
		"SELECT process_id, pid, tid FROM threads JOIN processes ON processes.id = process_id WHERE threads.id = ?");

	mw_vec_for_each(thread, &threads->list) {
		struct json_object *row = mw_must(json_object_new_array());

		mw_sql_bind(query, "i", (*thread)->id);
		mw_sql_next(query);
		(*thread)->owner = sqlite3_column_int64(query, 0);
		for (int column = 0; column < 3; column++)
			append_integer(row, sqlite3_column_int64(query, column));
		json_object_array_add(list, row);
	}
	return html_finish(query);
}

/* Named as in the profile, whose rows filter the points. If there are too many, the rarest go without. */
static bool describe_uses(struct json_object *list, const struct tallies *uses, sqlite3 *db)
{
	sqlite3_stmt *query = mw_sql_prepare(
		db,
		"SELECT coalesce(function, '[' || coalesce(module, 'unknown') || ']') AS function, module, file, line, coalesce(object_id, 0) AS object_id, label AS object, field FROM uses JOIN symbols ON symbols.id = symbol_id LEFT JOIN objects ON objects.id = object_id WHERE uses.id = ?");

	for (size_t i = 0, nr_bytes = 0; i < uses->list.count && nr_bytes < MAX_NAME_BYTES; i++) {
		struct json_object *json = mw_json_append_object(list);

		mw_sql_bind(query, "i", uses->list.items[i]->id);
		mw_sql_next(query);
		for (int column = 0; column < sqlite3_data_count(query); column++)
			if (!mw_sql_is_null(query, column))
				mw_json_put_defused(json, sqlite3_column_name(query, column),
						    mw_sql_text(query, column));
		nr_bytes += strlen(mw_json_line(json));
	}
	return html_finish(query);
}

static int by_address(const void *left, const void *right)
{
	const struct point *a = left, *b = right;

	return mw_compare(a->thread->owner, b->thread->owner) ?:
		       mw_compare(a->address, b->address)     ?:
								mw_compare(a->time, b->time);
}

/*
 * An address is a step up from the one before, or else text. A use is four times its index, plus 1 for a
 * write and 2 if a probe gave the address.
 */
static void describe_points(struct json_object *json, const struct picture *picture)
{
	struct json_object *addresses = mw_json_put_array(json, "address");
	struct json_object *times = mw_json_put_array(json, "microseconds");
	struct json_object *threads = mw_json_put_array(json, "thread");
	struct json_object *uses = mw_json_put_array(json, "use");
	uint64_t previous = 0;

	mw_vec_for_each(point, &picture->points) {
		char text[sizeof("0x") + 16];

		if (point->address >= previous && point->address - previous < MAX_STEP) {
			append_integer(addresses, (int64_t)(point->address - previous));
		} else {
			snprintf(text, sizeof(text), "0x%" PRIx64, point->address);
			mw_json_append_text(addresses, text);
		}
		previous = point->address;
		append_integer(times, point->time / (int64_t)NSEC_PER_USEC);
		append_integer(threads, (int64_t)point->thread->index);
		append_integer(uses, (int64_t)(point->use->index << 2 | point->by_probe << 1 |
					       point->write));
	}
}

int html_points(struct json_object *parent, sqlite3 *db, struct mw_error *error)
{
	struct json_object *json = mw_json_put_object(parent, "points");
	struct picture picture = {};
	int err = read_objects(&picture, db) ? 0 : mw_recording_fail(db, error);

	err = err ?: count_samples(&picture, db, error);
	err = err ?: choose_points(&picture, db, error);
	rank(&picture.threads);
	rank(&picture.uses);
	if (!err && !(describe_threads(mw_json_put_array(json, "threads"), &picture.threads, db) &&
		      describe_uses(mw_json_put_array(json, "uses"), &picture.uses, db)))
		err = mw_recording_fail(db, error);
	mw_vec_sort(&picture.points, by_address);
	mw_json_put_count(json, "samples", picture.nr_samples);
	describe_points(json, &picture);

	tallies_uninit(&picture.all_uses);
	tallies_uninit(&picture.pairs);
	tallies_uninit(&picture.threads);
	tallies_uninit(&picture.uses);
	mw_vec_free(&picture.points);
	return err;
}
