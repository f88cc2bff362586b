// SPDX-License-Identifier: GPL-2.0-only
/* The functions, objects and threads that samples refer to, and which of them pass the filters. */
#include <errno.h>
#include <fnmatch.h>

#include "base/hash.h"
#include "base/text.h"
#include "report/profile/private.h"

/* Twice the most that the recorder writes. */
#define MAX_NAMES (1 << 21)

struct reader {
	struct profile_names *names;
	const struct mw_profile_query *query;
	struct mw_table symbols;
	sqlite3_stmt *row;
};

int profile_fail_damaged(struct mw_error *error, const char *table)
{
	return mw_fail(
		error, -EIO,
		"the recording is cut short or damaged (a bad row of %s); copy or record it again",
		table);
}

/* Equality is tried first, since a name such as "operator[]" does not match itself as a pattern. */
static bool matches(const char *pattern, const char *text)
{
	return !pattern || (text && (mw_text_equal(pattern, text) || !fnmatch(pattern, text, 0)));
}

static int64_t integer_at(const struct reader *reader, int column)
{
	return sqlite3_column_int64(reader->row, column);
}

static const char *text_at(const struct reader *reader, int column)
{
	char *text = mw_text_copy(mw_sql_text(reader->row, column));

	*mw_vec_push(&reader->names->texts) = text;
	return text;
}

/* NULL if @key is taken. */
static void *add(struct mw_table *table, uint64_t key, size_t size)
{
	void *item = mw_table_get(table, key) ? NULL : mw_zalloc(size);

	if (item)
		mw_table_set(table, key, item);
	return item;
}

/* A symbol is one instruction. Those with the same names make up one function. */
static bool take_symbol(struct reader *reader)
{
	struct mw_table *functions = &reader->names->functions;
	struct profile_function *function;
	uint64_t key = 0;

	for (int column = 1; column <= 3; column++)
		key = mw_hash_text(mw_hash(key, column), mw_sql_text(reader->row, column) ?: "");
	function = add(functions, key, sizeof(*function));
	if (function) {
		function->id = integer_at(reader, 0);
		function->name = text_at(reader, 1);
		function->module = text_at(reader, 2);
		function->file = text_at(reader, 3);
		function->is_own = mw_text_starts_with(function->module ?: "", "libmemwatch-");
		function->selected = matches(reader->query->function, function->name);
	}
	mw_table_set(&reader->symbols, integer_at(reader, 0), mw_table_get(functions, key));
	return true;
}

static bool take_object(struct reader *reader)
{
	struct profile_object *object =
		add(&reader->names->objects, integer_at(reader, 0), sizeof(*object));
	const char *pattern = reader->query->object;

	if (!object)
		return false;
	*object = (struct profile_object){
		.id = integer_at(reader, 0),
		.label = text_at(reader, 1),
		.storage = text_at(reader, 2),
		.type = text_at(reader, 3),
		.has_size = !mw_sql_is_null(reader->row, 4),
		.size = integer_at(reader, 4),
		.allocated_at = text_at(reader, 5),
		.pid = integer_at(reader, 6),
	};
	object->shared = mw_text_equal(object->storage, "shared");
	object->selected = matches(pattern, object->label) || matches(pattern, object->type) ||
			   matches(pattern, object->allocated_at);
	return object->label;
}

static bool take_thread(struct reader *reader)
{
	struct profile_thread *thread =
		add(&reader->names->threads, integer_at(reader, 0), sizeof(*thread));

	if (!thread)
		return false;
	*thread = (struct profile_thread){
		.id = integer_at(reader, 0),
		.selected = !reader->query->tid || reader->query->tid == integer_at(reader, 1),
		.tid = integer_at(reader, 1),
		.pid = integer_at(reader, 2),
		.process = text_at(reader, 3),
		.process_id = integer_at(reader, 4),
	};
	return true;
}

static bool take_use(struct reader *reader)
{
	struct profile_use *use = add(&reader->names->uses, integer_at(reader, 0), sizeof(*use));

	if (!use)
		return false;
	use->function = mw_table_get(&reader->symbols, integer_at(reader, 1));
	use->object = mw_table_get(&reader->names->objects, integer_at(reader, 2));
	return use->function && use->object;
}

static bool take_call(struct reader *reader)
{
	struct profile_call *call =
		add(&reader->names->calls, integer_at(reader, 0), sizeof(*call));

	if (!call)
		return false;
	call->function = mw_table_get(&reader->symbols, integer_at(reader, 1));
	call->caller = integer_at(reader, 2);
	return call->function;
}

static const struct {
	const char *name;
	bool (*take)(struct reader *reader);
	const char *sql;
} tables[] = {
	{ "symbols", take_symbol,
	  "SELECT id, coalesce(function, '[' || coalesce(module, 'unknown') || ']'), module, file FROM symbols ORDER BY id" },
	{ "objects", take_object,
	  "SELECT objects.id, label, storage, type, size, allocated_at, pid FROM objects JOIN processes ON processes.id = process_id UNION ALL SELECT 0, '[no object]', NULL, NULL, NULL, NULL, NULL" },
	{ "threads", take_thread,
	  "SELECT threads.id, tid, pid, name, process_id FROM threads JOIN processes ON processes.id = process_id" },
	{ "uses", take_use, "SELECT id, symbol_id, object_id FROM uses" },
	{ "calls", take_call, "SELECT id, symbol_id, caller_id FROM calls" },
};

int profile_read_names(struct profile_names *names, sqlite3 *db,
		       const struct mw_profile_query *query, struct mw_error *error)
{
	struct reader reader = { names, query };
	size_t count = 0;
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(tables); i++) {
		int result;

		reader.row = mw_sql_prepare(db, tables[i].sql);
		do
			result = sqlite3_step(reader.row);
		while (result == SQLITE_ROW && count++ < MAX_NAMES && tables[i].take(&reader));
		if (count > MAX_NAMES)
			err = mw_fail(
				error, -E2BIG,
				"the recording has more than %d names; record fewer processes",
				MAX_NAMES);
		else if (result == SQLITE_ROW)
			err = profile_fail_damaged(error, tables[i].name);
		else if (result != SQLITE_DONE)
			err = mw_recording_fail(db, error);
		sqlite3_finalize(reader.row);
	}
	mw_table_free(&reader.symbols);
	return err;
}

void profile_free_table(struct mw_table *table)
{
	void *value;

	mw_table_for_each(value, table)
		free(value);
	mw_table_free(table);
}

size_t profile_callers(const struct profile_names *names, const struct profile_call *call,
		       const struct profile_function *callers[PROFILE_MAX_DEPTH])
{
	size_t depth = 0;

	for (; call && depth < PROFILE_MAX_DEPTH; call = mw_table_get(&names->calls, call->caller))
		callers[depth++] = call->function;
	return depth;
}

void profile_names_uninit(struct profile_names *names)
{
	mw_vec_for_each(text, &names->texts)
		free(*text);
	mw_vec_free(&names->texts);
	profile_free_table(&names->functions);
	profile_free_table(&names->objects);
	profile_free_table(&names->threads);
	profile_free_table(&names->uses);
	profile_free_table(&names->calls);
}
