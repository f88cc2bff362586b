// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/rights.h"
#include "decode/arch.h"
#include "recording/stream/replay.h"
#include "recording/stream/wire.h"

/* Four times what the decoder remembers, so nothing that it asked for only once is forgotten while it matters. */
#define MAX_CODE_ANSWERS 65536
/* A sample has a few accesses, and a wait. The detectors ask a few questions about each. */
#define MAX_ANSWERS_A_SAMPLE (6 * (MW_MAX_ACCESSES + 1))
/* Far more mapped files than any target has at one time; it bounds the memory for their paths. */
#define MAX_IMAGES 262144

struct kept_code {
	struct mw_code_answer answer;
	uint8_t bytes[];
};

/**
 * struct replay - a recording that is being judged
 * @codes: the latest answer to each request. Other detectors than the recorded ones may ask at other times.
 * @answers: the blocks, nodes and pages for the next sample; their allocations are references
 * @health: as it is stored
 */
struct replay {
	struct mw_source source;
	sqlite3 *db;
	sqlite3_stmt *find_image;
	struct mw_wire wire;
	struct mw_table codes;
	struct mw_record answers[MAX_ANSWERS_A_SAMPLE];
	unsigned int nr_answers;
	bool has_setup;
	sqlite3_stmt *health;
	struct mw_calibration calibration;
	struct mw_dram_map dram_map;
};

#define replay_of(pointer) container_of(pointer, struct replay, source)

static void forget_codes(struct replay *replay)
{
	struct kept_code *kept;

	mw_table_for_each(kept, &replay->codes)
		free(kept);
	mw_table_free(&replay->codes);
}

static void keep_code(struct replay *replay, const struct mw_code_answer *answer)
{
	struct kept_code *kept = mw_zalloc(sizeof(*kept) + answer->code.size);

	if (replay->codes.count >= MAX_CODE_ANSWERS)
		forget_codes(replay);
	kept->answer = *answer;
	if (answer->code.size)
		kept->answer.code.bytes =
			memcpy(kept->bytes, answer->code.bytes, answer->code.size);
	free(mw_table_remove(&replay->codes, answer->request_id));
	mw_table_set(&replay->codes, answer->request_id, kept);
}

static int read_code(struct mw_source *source, const struct mw_code_request *request,
		     struct mw_code *code)
{
	const struct kept_code *kept =
		mw_table_get(&replay_of(source)->codes, mw_code_request_id(request));

	if (!kept)
		return -ENODATA;
	*code = kept->answer.code;
	return kept->answer.error;
}

static struct mw_allocation *find_block(struct mw_source *source, struct mw_process *process,
					const struct mw_access *access, enum mw_block_need need)
{
	struct replay *replay = replay_of(source);

	for (struct mw_record *each = replay->answers; each < replay->answers + replay->nr_answers;
	     each++) {
		struct mw_block_answer *answer = &each->block;

		if (each->type != MW_RECORD_BLOCK || answer->address != access->address ||
		    answer->need != need || (answer->allocation->names && answer->ip != access->ip))
			continue;
		/* A JVM may answer the same question differently the next time, so each answer serves once. */
		answer->ip = 0;
		return mw_allocation_get(answer->allocation);
	}
	return NULL;
}

static unsigned int find_node(struct mw_source *source, const struct mw_access *access)
{
	const struct replay *replay = replay_of(source);

	for (const struct mw_record *each = replay->answers;
	     each < replay->answers + replay->nr_answers; each++)
		if (each->type == MW_RECORD_NODE && each->node.address == access->address)
			return each->node.node;
	return MW_NO_NODE;
}

/* Each answer serves once, since the live source has declined any second question on the same sample. */
static bool find_page(struct mw_source *source, struct mw_process *process,
		      const struct mw_access *access, struct mw_page_answer *answer)
{
	struct replay *replay = replay_of(source);

	for (struct mw_record *each = replay->answers; each < replay->answers + replay->nr_answers;
	     each++) {
		if (each->type != MW_RECORD_PAGE || each->page.address != access->address)
			continue;
		*answer = each->page;
		each->type = MW_NR_RECORD_TYPES;
		return true;
	}
	return false;
}

static void forget_answers(struct replay *replay)
{
	while (replay->nr_answers)
		if (replay->answers[--replay->nr_answers].type == MW_RECORD_BLOCK)
			mw_allocation_put(replay->answers[replay->nr_answers].block.allocation);
}

/* What the file at the mapping's path must have today for names to come from it; NULL if it is the same file. */
static const char *build_id_for(const struct replay *replay, const struct mw_map_event *map)
{
	sqlite3_stmt *row = replay->find_image;
	struct stat status;

	mw_sql_bind(row, "i", map->image_id);
	if (!mw_sql_next(row))
		return MW_NO_SUCH_BUILD_ID;
	if (!mw_sql_is_null(row, 0))
		return mw_sql_text(row, 0);
	return !stat(map->path, &status) && status.st_size == sqlite3_column_int64(row, 1) &&
			       status.st_mtime == sqlite3_column_int64(row, 2) ?
		       NULL :
		       MW_NO_SUCH_BUILD_ID;
}

/* Returns false for a record that no source would send at this point. */
static bool take(struct replay *replay, struct mw_record *record)
{
	switch (record->type) {
	case MW_RECORD_CODE:
		keep_code(replay, &record->code);
		return true;
	case MW_RECORD_BLOCK:
	case MW_RECORD_NODE:
	case MW_RECORD_PAGE:
		if (replay->nr_answers == MAX_ANSWERS_A_SAMPLE)
			return false;
		if (record->type == MW_RECORD_BLOCK)
			mw_allocation_get(record->block.allocation);
		replay->answers[replay->nr_answers++] = *record;
		return true;
	case MW_RECORD_SAMPLE:
	case MW_RECORD_ROUND:
		if (!replay->has_setup)
			return false;
		break;
	case MW_RECORD_SETUP:
		if (replay->has_setup)
			return false;
		replay->has_setup = true;
		break;
	case MW_RECORD_MAP:
		if (replay->source.model.images.count > MAX_IMAGES)
			return false;
		record->map.build_id =
			record->map.image_id ? build_id_for(replay, &record->map) : NULL;
		break;
	case MW_NR_RECORD_TYPES:
		return true;
	default:
		break;
	}
	mw_source_deliver(&replay->source, record);
	forget_answers(replay);
	return true;
}

static bool read_chunk(struct replay *replay, sqlite3_stmt *row)
{
	const void *chunk = sqlite3_column_blob(row, 1);
	struct mw_wire *wire = &replay->wire;

	wire->at = wire->time = 0;
	wire->end = ZSTD_decompress(wire->bytes, MW_MAX_CHUNK_SIZE, chunk,
				    sqlite3_column_bytes(row, 1));
	if (!chunk || ZSTD_isError(wire->end))
		return false;
	while (wire->at < wire->end) {
		struct mw_record record = {};

		mw_wire_record(wire, &record);
		if (wire->failed || !take(replay, &record))
			return false;
	}
	return true;
}

static bool load_health(const struct replay *replay, struct mw_health *health)
{
	struct mw_wire wire = { true, (uint8_t *)sqlite3_column_blob(replay->health, 0) };

	wire.end = sqlite3_column_bytes(replay->health, 0);
	mw_wire_health(&wire, health);
	return wire.end && !wire.failed;
}

static int read_all(struct mw_source *source, struct mw_error *error)
{
	struct replay *replay = replay_of(source);
	sqlite3_stmt *chunks =
		mw_sql_prepare(replay->db, "SELECT id, records FROM stream ORDER BY id");
	struct mw_health health = {};
	bool is_whole = mw_sql_next(replay->health) && load_health(replay, &health);
	int result = SQLITE_DONE, err = 0;

	mw_health_uninit(&health);
	for (int64_t id = 1; is_whole && (result = sqlite3_step(chunks)) == SQLITE_ROW; id++)
		is_whole = sqlite3_column_int64(chunks, 0) == id && read_chunk(replay, chunks);
	if (result != SQLITE_ROW && result != SQLITE_DONE)
		err = mw_recording_fail(replay->db, error);
	else if (!is_whole || !replay->has_setup)
		err = mw_fail(
			error, -EIO,
			"the recording's stream is damaged; copy or record it again, or leave out --rejudge");
	sqlite3_finalize(chunks);
	return err;
}

static void describe(struct mw_source *source, const struct mw_counts *counts,
		     struct mw_health *health)
{
	load_health(replay_of(source), health);
	if (!health->ending && !mw_recording_is_complete(replay_of(source)->db))
		health->ending = mw_strdup("the recording was not finished");
}

static void close_replay(struct mw_source *source)
{
	struct replay *replay = replay_of(source);

	forget_answers(replay);
	forget_codes(replay);
	mw_model_uninit(&source->model);
	mw_wire_uninit(&replay->wire);
	free(replay->wire.bytes);
	mw_dram_map_uninit(&replay->dram_map);
	sqlite3_finalize(replay->find_image);
	sqlite3_finalize(replay->health);
	free(replay);
}

static int load_options(struct replay *replay, struct mw_judge_options *options,
			struct mw_error *error)
{
	struct json_object *judged = mw_recording_json(replay->db, "judged_with");
	struct json_object *calibration = mw_recording_json(replay->db, "calibration");
	struct json_object *dram_map = mw_json_object(judged, "dram_map");
	int err = 0;

	options->line_size = mw_json_count(judged, "line_size") == 2 * (uint64_t)MW_LINE_SIZE ?
				     2 * MW_LINE_SIZE :
				     MW_LINE_SIZE;
	for (size_t i = 0; i < MW_NR_LOCALITIES; i++)
		options->dram_latency[i] =
			options->dram_latency[i] ?:
				fmax(mw_json_number(judged, mw_locality_names[i]), 0);
	if (!options->calibration_is_chosen) {
		err = calibration ?
			      mw_calibration_from_json(&replay->calibration, calibration, error) :
			      0;
		options->calibration = calibration ? &replay->calibration : NULL;
		options->calibration_is_chosen = true;
	}
	if (!err && dram_map && !options->dram_map) {
		err = mw_dram_map_from_json(&replay->dram_map, dram_map, error);
		options->dram_map = &replay->dram_map;
	}
	json_object_put(judged);
	json_object_put(calibration);
	return err;
}

struct mw_source *mw_replay_open(sqlite3 *db, struct mw_judge_options *options,
				 struct mw_error *error)
{
	static const struct mw_source_ops ops = { .read = read_all,
						  .read_code = read_code,
						  .find_block = find_block,
						  .find_node = find_node,
						  .find_page = find_page,
						  .health = describe,
						  .close = close_replay };
	struct replay *replay;
	struct stat status;

	if (!mw_sql_integer(db, "SELECT count(*) FROM stream")) {
		mw_fail(error, -ENODATA,
			"this recording holds no stream of records to judge again; record it anew, or leave out --rejudge to see its saved findings");
		return NULL;
	}
	replay = mw_zalloc(sizeof(*replay));
	replay->source.ops = &ops;
	replay->source.model.recorded = true;
	replay->source.model.recorded_by =
		stat(sqlite3_db_filename(db, "main"), &status) ? MW_NOBODY : status.st_uid;
	replay->db = db;
	replay->find_image =
		mw_sql_prepare(db, "SELECT build_id, size, modified_at FROM images WHERE id = ?");
	replay->health = mw_sql_prepare(db, "SELECT value FROM meta WHERE key = 'health'");
	replay->wire.is_reading = true;
	replay->wire.bytes = mw_must(malloc(MW_MAX_CHUNK_SIZE));
	if (!load_options(replay, options, error))
		return &replay->source;
	close_replay(&replay->source);
	return NULL;
}
