// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>

#include "base/version.h"
#include "recording/catalog.h"
#include "recording/recorder.h"
#include "recording/stream/writer.h"

#define PATIENCE_MS 60000
#define MAX_WAITING 65536
#define MAX_WAITING_CHUNKS 16
#define MAX_STACKS 1024
/* Samples are inserted this many to a statement, which halves the cost. */
#define BATCH 32

/* The columns of the table of samples. */
enum column {
	TIME,
	THREAD,
	CPU,
	USE,
	CALLER,
	ORIGIN,
	WRITE,
	ADDRESS,
	WEIGHT,
	PERIOD,
	LATENCY,
	LEVEL,
	TLB_MISS,
	LOCKED,
	HITM,
	NR_COLUMNS,
};

/* @known has a bit for each value that is not NULL. */
struct sample_row {
	int64_t values[NR_COLUMNS];
	unsigned int known;
};

/* A statement for one row or for a batch, and the rows that it has last been given. */
struct sample_insert {
	sqlite3_stmt *statement;
	struct sample_row bound[BATCH];
};

/* The stack of the waiting sample @row. @example holds a reference to its process. */
struct stack {
	size_t row;
	struct mw_accessor example;
};

/* @address is 0 if it is unknown. */
struct candidate_row {
	int64_t sample;
	int64_t use;
	int64_t write;
	uint64_t address;
};

struct counter_row {
	uint64_t time;
	uint64_t duration_ns;
	struct mw_channel_counts channel;
};

/**
 * struct mw_recorder - what waits to be written, and where to
 * @nr_samples: written or waiting, which is the rowid of the latest
 * @origin: the stream's time at which the recording begins; @has_origin once that is known
 * @described: the rows about the machine have been written
 */
struct mw_recorder {
	struct mw_observer observer;
	bool with_stream;
	struct mw_stream_writer stream;
	sqlite3 *db;
	struct sample_insert insert_one;
	struct sample_insert insert_batch;
	struct catalog catalog;
	MW_DECLARE_VEC(struct sample_row) samples;
	MW_DECLARE_VEC(struct stack) stacks;
	MW_DECLARE_VEC(struct candidate_row) candidates;
	MW_DECLARE_VEC(struct counter_row) counters;
	int64_t nr_samples;
	uint64_t origin;
	bool has_origin;
	bool described;
	struct mw_error failure;
};

static void set(struct sample_row *row, enum column column, bool known, int64_t value)
{
	row->values[column] = value;
	row->known |= (unsigned int)known << column;
}

static sqlite3_stmt *prepare_insert(sqlite3 *db, unsigned int nr_rows)
{
	sqlite3_str *text = sqlite3_str_new(db);
	sqlite3_stmt *statement;
	char *sql;

	sqlite3_str_appendall(text, "INSERT INTO samples VALUES (?");
	for (unsigned int i = 1; i < nr_rows * NR_COLUMNS; i++)
		sqlite3_str_appendall(text, i % NR_COLUMNS ? ",?" : "),(?");
	sqlite3_str_appendall(text, ")");
	sql = mw_must(sqlite3_str_finish(text));
	statement = mw_sql_prepare(db, sql);
	sqlite3_free(sql);
	return statement;
}

/* A statement keeps its values, and many columns hardly change, so only those that differ are bound. */
static bool insert_samples(struct sample_insert *insert, const struct sample_row *rows,
			   size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct sample_row *row = &rows[i], *old = &insert->bound[i];

		for (int column = 0; column < NR_COLUMNS; column++) {
			bool known = row->known >> column & 1, was_known = old->known >> column & 1;
			int parameter = (int)i * NR_COLUMNS + column + 1;

			if (known && (!was_known || row->values[column] != old->values[column]))
				sqlite3_bind_int64(insert->statement, parameter,
						   row->values[column]);
			else if (!known && was_known)
				sqlite3_bind_null(insert->statement, parameter);
		}
	}
	memcpy(insert->bound, rows, count * sizeof(*rows));
	return mw_sql_run(insert->statement);
}

static bool write_samples(struct mw_recorder *recorder)
{
	const struct sample_row *rows = recorder->samples.items;
	bool written;

	catalog_write(&recorder->catalog);
	mw_vec_for_each(stack, &recorder->stacks) {
		uint32_t caller = catalog_write_callers(&recorder->catalog, &stack->example);

		set(&recorder->samples.items[stack->row], CALLER, caller, caller);
	}
	written = !recorder->catalog.inserts.failed;
	for (size_t done = 0, count; written && done < recorder->samples.count; done += count) {
		count = recorder->samples.count - done >= BATCH ? BATCH : 1;
		written = insert_samples(count == BATCH ? &recorder->insert_batch :
							  &recorder->insert_one,
					 rows + done, count);
	}
	return written;
}

static bool write_candidates(struct mw_recorder *recorder)
{
	mw_vec_for_each(row, &recorder->candidates)
		mw_insert(&recorder->catalog.inserts, MW_ROWS_CANDIDATES, "iiin", row->sample,
			  row->use, row->write, row->address);
	return !recorder->catalog.inserts.failed;
}

static bool write_counters(struct mw_recorder *recorder)
{
	mw_vec_for_each(row, &recorder->counters) {
		const double *counts = row->channel.counts;

		mw_insert(&recorder->catalog.inserts, MW_ROWS_COUNTERS, "iiitffff", row->time,
			  row->duration_ns, (int64_t)row->channel.socket, row->channel.name,
			  round(counts[MW_DRAM_READ]), round(counts[MW_DRAM_WRITE]),
			  round(counts[MW_DRAM_ACTIVATE]), round(counts[MW_DRAM_PRECHARGE]));
	}
	return !recorder->catalog.inserts.failed;
}

static bool write_meta(struct mw_recorder *recorder, const char *key, const char *value)
{
	mw_insert(&recorder->catalog.inserts, MW_ROWS_META, "tt", key, value);
	return !recorder->catalog.inserts.failed;
}

static bool write_verdict(struct mw_recorder *recorder, const struct mw_grounds *grounds,
			  const char *report)
{
	if (sqlite3_exec(recorder->db, "DELETE FROM contended", NULL, NULL, NULL))
		return false;
	catalog_write_contended(&recorder->catalog, grounds->sharing);
	return write_meta(recorder, "report", report);
}

static void write_cpus(struct mw_recorder *recorder, const struct mw_topology *topology)
{
	for (unsigned int cpu = 0; cpu < topology->nr_cpu_ids; cpu++) {
		struct mw_cpu_place place = mw_place_of(topology, cpu);
		double node =
			place.node == MW_NO_NODE ? NAN : (double)topology->nodes[place.node].id;

		if (topology->core_of[cpu] != MW_CPU_OFFLINE)
			mw_insert(&recorder->catalog.inserts, MW_ROWS_CPUS, "iiif", (int64_t)cpu,
				  (int64_t)topology->core_of[cpu], (int64_t)place.socket, node);
	}
}

static void write_options(struct mw_recorder *recorder, const struct mw_judge_options *options)
{
	struct json_object *json = mw_json_new();

	mw_json_put_count(json, "line_size", options->line_size);
	for (size_t i = 0; i < MW_NR_LOCALITIES; i++)
		json_object_object_add(json, mw_locality_names[i],
				       json_object_new_double(options->dram_latency[i]));
	if (options->dram_map && options->dram_map->regions.count)
		mw_json_put(json, "dram_map", mw_dram_map_to_json(options->dram_map));
	write_meta(recorder, "judged_with", mw_json_line(json));
	json_object_put(json);
}

static bool write_machine(struct mw_recorder *recorder, const struct mw_grounds *grounds)
{
	const struct mw_calibration *calibration = mw_calibration_of(grounds);
	struct json_object *json = calibration ? mw_calibration_to_json(calibration) : NULL;
	const struct mw_topology *topology = grounds->setup.topology;

	write_cpus(recorder, topology);
	write_options(recorder, &grounds->options);
	write_meta(recorder, "memwatch", MW_VERSION);
	write_meta(recorder, "model", *topology->model ? topology->model : NULL);
	write_meta(recorder, "calibration", json ? mw_json_line(json) : NULL);
	json_object_put(json);
	return !recorder->catalog.inserts.failed &&
	       !sqlite3_exec(recorder->db,
			     "INSERT INTO meta VALUES ('started_at', unixepoch()), ('complete', 0)",
			     NULL, NULL, NULL);
}

static void forget_waiting(struct mw_recorder *recorder)
{
	catalog_forget_unwritten(&recorder->catalog);
	mw_vec_for_each(stack, &recorder->stacks) {
		mw_process_put(stack->example.process);
		mw_example_uninit(&stack->example);
	}
	recorder->samples.count = recorder->stacks.count = recorder->counters.count = 0;
	recorder->candidates.count = 0;
}

/* Someone may be reading the file. Then the transaction stays open until the next write. */
static bool commit(sqlite3 *db, bool complete)
{
	int result;

	sqlite3_busy_timeout(db, complete ? PATIENCE_MS : 0);
	result = sqlite3_exec(db, "COMMIT", NULL, NULL, NULL);
	return !result || (result == SQLITE_BUSY && !complete);
}

void mw_recorder_write(struct mw_recorder *recorder, const struct mw_grounds *grounds,
		       const char *report, bool complete)
{
	sqlite3 *db = recorder->db;

	if (!db || mw_recorder_failure(recorder))
		return;
	if ((sqlite3_get_autocommit(db) && sqlite3_exec(db, "BEGIN IMMEDIATE", NULL, NULL, NULL)) ||
	    (!recorder->described && !write_machine(recorder, grounds)) ||
	    !write_samples(recorder) || !write_candidates(recorder) || !write_counters(recorder) ||
	    (recorder->with_stream && !mw_stream_write(&recorder->stream, grounds, db)) ||
	    (report && !write_verdict(recorder, grounds, report)) ||
	    (complete && sqlite3_exec(db, "UPDATE meta SET value = 1 WHERE key = 'complete'", NULL,
				      NULL, NULL)) ||
	    !commit(db, complete)) {
		mw_fail(&recorder->failure, -EIO, "%s",
			sqlite3_system_errno(db) ? strerror(sqlite3_system_errno(db)) :
						   sqlite3_errmsg(db));
		sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
	}
	recorder->described = true;
	forget_waiting(recorder);
}

static uint64_t time_of(struct mw_recorder *recorder, uint64_t time, uint64_t duration_ns)
{
	if (!recorder->has_origin)
		recorder->origin = time - duration_ns;
	recorder->has_origin = true;
	return mw_since(time, recorder->origin);
}

static void describe_hardware(struct sample_row *row, const struct mw_sample *sample,
			      const struct mw_access *access)
{
	const struct mw_data_src *source = &access->source;

	if (sample->role == MW_EVENT_LOCAL_HITM || sample->role == MW_EVENT_REMOTE_HITM)
		set(row, ORIGIN, true, MW_ORIGIN_SNOOP);
	set(row, WRITE, true, source->op == MW_OP_STORE);
	set(row, PERIOD, sample->period, (int64_t)sample->period);
	set(row, LATENCY, access->latency, access->latency);
	set(row, LEVEL, source->level, source->level);
	set(row, TLB_MISS, source->tlb, source->tlb == MW_TLB_MISS);
	set(row, LOCKED, sample->role != MW_EVENT_SPE, source->locked);
	set(row, HITM, true, source->hitm);
}

static void take_access(struct mw_observer *observer, struct mw_grounds *grounds,
			struct mw_process *process, const struct mw_sample *sample,
			const struct mw_access *access, bool with_data)
{
	struct mw_recorder *recorder = container_of(observer, struct mw_recorder, observer);
	struct sample_row *row;

	if (mw_recorder_failure(recorder))
		return;
	if (access->origin == MW_ORIGIN_SAMPLE && access->stack.size &&
	    recorder->stacks.count < MAX_STACKS) {
		struct stack *stack = mw_vec_push(&recorder->stacks);

		stack->row = recorder->samples.count;
		mw_example_init(&stack->example, mw_process_get(process), access);
	}
	row = mw_vec_push(&recorder->samples);
	recorder->nr_samples++;
	set(row, TIME, true, (int64_t)time_of(recorder, access->time, 0));
	set(row, THREAD, true, catalog_thread(&recorder->catalog, process, access->tid));
	set(row, CPU, access->cpu != MW_CPU_UNKNOWN, access->cpu);
	set(row, USE, true, catalog_use(&recorder->catalog, grounds, process, access, with_data));
	set(row, ORIGIN, true, access->origin);
	set(row, WRITE, with_data, access->write);
	set(row, ADDRESS, with_data && access->precision != MW_ADDRESS_NEEDS_PROBE,
	    (int64_t)access->address);
	set(row, WEIGHT, true, (int64_t)access->period_ns);
	if (access->origin == MW_ORIGIN_HARDWARE)
		describe_hardware(row, sample, access);
}

static void take_candidate(struct mw_observer *observer, struct mw_grounds *grounds,
			   struct mw_process *process, const struct mw_access *access)
{
	struct mw_recorder *recorder = container_of(observer, struct mw_recorder, observer);

	if (mw_recorder_failure(recorder))
		return;
	*mw_vec_push(&recorder->candidates) = (struct candidate_row){
		.sample = recorder->nr_samples,
		.use = catalog_use(&recorder->catalog, grounds, process, access, true),
		.write = access->write,
		.address = access->precision == MW_ADDRESS_NEEDS_PROBE ? 0 : access->address,
	};
}

static void take_reading(struct mw_recorder *recorder, const struct mw_reading *reading,
			 const struct mw_channels *channels)
{
	for (size_t i = 0; i < channels->list.count; i++) {
		const struct mw_channel_record *record = &channels->list.items[i];
		struct counter_row *row;

		if (!record->populated || !record->latest.ns)
			continue;
		row = mw_vec_push(&recorder->counters);
		*row = (struct counter_row){ time_of(recorder, reading->time, reading->duration_ns),
					     reading->duration_ns, reading->channels.items[i] };
		/* A count that the detector rejected is stored as unknown. */
		for (size_t command = 0; command < MW_NR_DRAM_COMMANDS; command++)
			if (row->channel.counts[command] != record->latest.counts[command])
				row->channel.counts[command] = NAN;
	}
}

static void take_record(struct mw_observer *observer, struct mw_grounds *grounds,
			const struct mw_record *record)
{
	struct mw_recorder *recorder = container_of(observer, struct mw_recorder, observer);

	if (mw_recorder_failure(recorder))
		return;
	if (recorder->with_stream)
		mw_stream_add(&recorder->stream, grounds, record);
	if (record->type == MW_RECORD_READING)
		take_reading(recorder, record->reading, grounds->channels);
	if (record->type == MW_RECORD_SAMPLE &&
	    (recorder->samples.count >= MAX_WAITING ||
	     recorder->stream.chunks.count >= MAX_WAITING_CHUNKS))
		mw_recorder_write(recorder, grounds, NULL, false);
}

struct mw_recorder *mw_recorder_new(bool with_stream)
{
	struct mw_recorder *recorder = mw_zalloc(sizeof(*recorder));

	recorder->observer = (struct mw_observer){ take_record, take_access, take_candidate };
	recorder->with_stream = with_stream;
	return recorder;
}

void mw_recorder_free(struct mw_recorder *recorder)
{
	if (!recorder)
		return;
	forget_waiting(recorder);
	mw_stream_writer_uninit(&recorder->stream);
	catalog_uninit(&recorder->catalog);
	sqlite3_finalize(recorder->insert_one.statement);
	sqlite3_finalize(recorder->insert_batch.statement);
	mw_vec_free(&recorder->samples);
	mw_vec_free(&recorder->stacks);
	mw_vec_free(&recorder->candidates);
	mw_vec_free(&recorder->counters);
	free(recorder);
}

struct mw_observer *mw_recorder_observer(struct mw_recorder *recorder)
{
	return &recorder->observer;
}

void mw_recorder_start(struct mw_recorder *recorder, sqlite3 *db)
{
	recorder->db = db;
	recorder->insert_one.statement = prepare_insert(db, 1);
	recorder->insert_batch.statement = prepare_insert(db, BATCH);
	mw_inserts_init(&recorder->catalog.inserts, db);
}

const char *mw_recorder_failure(const struct mw_recorder *recorder)
{
	return *recorder->failure.text ? recorder->failure.text : NULL;
}
