// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <sys/stat.h>

#include "explain/sharing/gain.h"
#include "recording/stream/writer.h"
#include "symbols/binary.h"

/* The fastest level that still finds the repeats between one stack or stretch of code and the next. */
#define COMPRESSION_LEVEL (-1)

static void close_chunk(struct mw_stream_writer *writer)
{
	struct mw_wire *wire = &writer->wire;
	size_t room = ZSTD_compressBound(wire->at);
	struct mw_chunk chunk;

	if (!wire->at)
		return;
	if (!writer->compressor) {
		writer->compressor = mw_must(ZSTD_createCCtx());
		ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel,
				       COMPRESSION_LEVEL);
		ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
	}
	chunk.bytes = mw_must(malloc(room));
	chunk.size = ZSTD_compress2(writer->compressor, chunk.bytes, room, wire->bytes, wire->at);
	/* With that much room, only a lack of memory can make it fail. */
	mw_must(ZSTD_isError(chunk.size) ? NULL : chunk.bytes);
	*mw_vec_push(&writer->chunks) = chunk;
	wire->at = wire->time = 0;
}

/*
 * Registers and stacks hold whatever the program works on, such as keys, and recordings get passed around.
 * Decoding and naming need only addresses, so a word is kept only if it points into the process's memory.
 */
static uint64_t scrub(const struct mw_process *process, const struct mw_stack_copy *stack,
		      uint64_t word)
{
	/* A new thread's stack may not be among the known mappings yet. */
	if (word - stack->base < stack->size)
		return word;
	return word && process && mw_space_find(&process->space, word) ? word : 0;
}

static void scrub_stack(const struct mw_process *process, uint8_t *copy,
			const struct mw_stack_copy *stack)
{
	uint64_t word;

	for (size_t at = 0; at + sizeof(word) <= stack->size; at += sizeof(word)) {
		memcpy(&word, stack->bytes + at, sizeof(word));
		word = scrub(process, stack, word);
		memcpy(copy + at, &word, sizeof(word));
	}
}

/* Of a value that a hit has stored or searches for, a replay needs to know only whether the same window has seen it before. */
static uint64_t pseudonym_of(struct mw_stream_writer *writer, uint64_t value)
{
	size_t index = 0;

	while (index < writer->stored.count && writer->stored.items[index] != value)
		index++;
	if (index == writer->stored.count)
		*mw_vec_push(&writer->stored) = value;
	return index + 1;
}

static void add_sample(struct mw_stream_writer *writer, const struct mw_grounds *grounds,
		       struct mw_record record)
{
	const struct mw_process *process = mw_model_process(&grounds->source->model, record.pid);
	struct mw_sample *sample = &record.sample;
	bool was_decoded =
		process && (process->study != MW_STUDY_NOTHING || sample->role != MW_EVENT_TIMER);
	uint32_t used =
		sample->kernel ? MW_PLACE_REGISTERS : mw_decoder_used_registers(grounds->decoder);
	struct mw_stack_copy seen = {};
	struct mw_frame_regs frame;
	uint8_t *stack = NULL;
	struct mw_regs regs;

	if (!was_decoded || !sample->regs) {
		sample->regs = NULL;
		sample->stack_size = 0;
	} else {
		regs = *sample->regs;
		mw_arch_frame_regs(&regs, &frame);
		seen = (struct mw_stack_copy){ frame.sp, sample->stack_size, sample->stack };
		for (size_t i = 0; i < ARRAY_SIZE(regs.value); i++)
			regs.value[i] = used >> i & 1 ? regs.value[i] :
							scrub(process, &seen, regs.value[i]);
		mw_for_each_bit(i, mw_decoder_stored_registers(grounds->decoder) & ~used)
			if (!regs.value[i] && sample->role != MW_EVENT_TIMER)
				regs.value[i] = pseudonym_of(writer, sample->regs->value[i]);
		sample->regs = &regs;
	}
	if (sample->stack_size) {
		stack = mw_zalloc(sample->stack_size);
		scrub_stack(process, stack, &seen);
	}
	sample->stack = stack;
	mw_wire_record(&writer->wire, &record);
	free(stack);
}

static void add_block(struct mw_wire *wire, const struct mw_process *process,
		      struct mw_record record)
{
	const struct mw_allocation *block = record.block.allocation;
	const struct mw_stack_copy seen = { block->regs.sp, block->stack_size, block->stack };
	struct mw_allocation *copy = mw_zalloc(sizeof(*block) + block->stack_size);

	*copy = *block;
	for (size_t i = 0; i < ARRAY_SIZE(copy->regs.value); i++)
		copy->regs.value[i] = scrub(process, &seen, copy->regs.value[i]);
	scrub_stack(process, copy->stack, &seen);
	record.block.allocation = copy;
	mw_wire_record(wire, &record);
	free(copy);
}

/* Windows name a file's code and shared memory by the id of its image, so a replay must use the same. */
static void add_map(struct mw_wire *wire, const struct mw_process *process, struct mw_record record)
{
	const struct mw_mapping *mapping =
		process ? mw_space_find(&process->space, record.map.start) : NULL;

	record.map.image_id = mapping && mapping->image ? mapping->image->id : 0;
	if (strlen(record.map.path) > MW_MAX_STORED_PATH)
		record.map.path = "[a file with a very long path]";
	if (mapping)
		mw_wire_record(wire, &record);
}

void mw_stream_add(struct mw_stream_writer *writer, const struct mw_grounds *grounds,
		   const struct mw_record *record)
{
	const struct mw_model *model = &grounds->source->model;
	struct mw_record copy = *record;

	if (record->type == MW_RECORD_WINDOW_BEGIN)
		writer->stored.count = 0;
	if (record->type == MW_RECORD_SAMPLE && !mw_sample_is_hardware(&record->sample))
		add_sample(writer, grounds, copy);
	else if (record->type == MW_RECORD_BLOCK)
		add_block(&writer->wire, mw_model_process(model, record->pid), copy);
	else if (record->type == MW_RECORD_MAP)
		add_map(&writer->wire, mw_model_process(model, record->pid), copy);
	else
		mw_wire_record(&writer->wire, &copy);
	if (writer->wire.at >= MW_CHUNK_SIZE)
		close_chunk(writer);
}

static bool write_blob(sqlite3 *db, const char *sql, const void *bytes, size_t size)
{
	sqlite3_stmt *insert = mw_sql_prepare(db, sql);
	bool written = insert && !sqlite3_bind_blob64(insert, 1, bytes, size, SQLITE_STATIC) &&
		       mw_sql_run(insert);

	sqlite3_finalize(insert);
	return written;
}

/* Of each file that names have come from, what tells it from a later build at the same path. */
static bool write_images(struct mw_stream_writer *writer, const struct mw_model *model, sqlite3 *db)
{
	sqlite3_stmt *insert = mw_sql_prepare(db, "INSERT INTO images VALUES (?, ?, ?, ?)");
	struct mw_image *image;
	bool written = true;
	struct stat status;

	mw_table_for_each(image, &model->images) {
		if (!written || !image->binaries.count ||
		    mw_table_get(&writer->images, image->id) || fstat(image->fd, &status))
			continue;
		mw_table_set(&writer->images, image->id, writer);
		mw_sql_bind(insert, "itii", image->id, mw_binary_build_id(image->binaries.items[0]),
			    (int64_t)status.st_size, (int64_t)status.st_mtime);
		written = mw_sql_run(insert);
	}
	sqlite3_finalize(insert);
	return written;
}

static bool write_health(const struct mw_grounds *grounds, sqlite3 *db)
{
	const struct mw_line_cost *costs = mw_line_costs_of(mw_calibration_of(grounds));
	struct mw_health health = mw_ask_health(grounds);
	struct mw_wire wire = {};
	bool written;

	if (costs)
		memcpy(health.line_costs, costs, sizeof(health.line_costs));
	mw_wire_health(&wire, &health);
	written = write_blob(db, "REPLACE INTO meta VALUES ('health', ?)", wire.bytes, wire.at);
	free(wire.bytes);
	mw_health_uninit(&health);
	return written;
}

static void forget_chunks(struct mw_stream_writer *writer)
{
	while (writer->chunks.count)
		free(writer->chunks.items[--writer->chunks.count].bytes);
}

bool mw_stream_write(struct mw_stream_writer *writer, const struct mw_grounds *grounds, sqlite3 *db)
{
	bool written = true;

	close_chunk(writer);
	mw_vec_for_each(chunk, &writer->chunks)
		written = written && write_blob(db, "INSERT INTO stream (records) VALUES (?)",
						chunk->bytes, chunk->size);
	forget_chunks(writer);
	return written && write_images(writer, &grounds->source->model, db) &&
	       write_health(grounds, db);
}

void mw_stream_writer_uninit(struct mw_stream_writer *writer)
{
	forget_chunks(writer);
	mw_vec_free(&writer->chunks);
	mw_table_free(&writer->images);
	mw_vec_free(&writer->stored);
	ZSTD_freeCCtx(writer->compressor);
	mw_wire_uninit(&writer->wire);
	free(writer->wire.bytes);
}
