// SPDX-License-Identifier: GPL-2.0-only
/* A perf.data takes the place of the live sources. */
#include "engine/state.h"

/* A file tells of its events and its machine only by the time of its first sample. */
static void meet_first_sample(struct mw_engine *engine, const struct mw_record *record)
{
	engine->started_at = record->time;
	engine->sharing = mw_sharing_new(&engine->model, mw_perf_file_topology(engine->file),
					 engine->options.line_size);
	engine->file_counts_hitm = mw_perf_file_has_event(engine->file, MW_EVENT_LOCAL_HITM);
}

static void take_from_file(void *context, const struct mw_record *original)
{
	struct mw_engine *engine = context;
	struct mw_record record;

	if (original->type == MW_RECORD_SAMPLE) {
		if (!engine->sharing)
			meet_first_sample(engine, original);
		engine->stopped_at = max(engine->stopped_at, original->time);
		engine_take_hardware_sample(engine, original);
		return;
	}

	record = *original;
	if (record.type == MW_RECORD_MAP || record.type == MW_RECORD_NAME) {
		/* The kernel's own mappings. */
		if (record.pid <= 0)
			return;
		/* A process that was there before the recording has no birth in it. */
		if (!mw_model_process(&engine->model, record.pid))
			mw_model_start_thread(&engine->model, record.pid, record.pid, 0,
					      record.time);
	}
	if (record.type == MW_RECORD_MAP && record.map.inode && !record.map.build_id)
		record.map.build_id = mw_perf_file_build_id(engine->file, record.map.path);
	engine_take_record(engine, &record);
}

static void describe_sampler(struct mw_engine *engine)
{
	const struct mw_counts *counts = &engine->counts;

	if (!counts->nr_hardware)
		return;
	engine->sampler = mw_perf_file_has_event(engine->file, MW_EVENT_IBS) ? MW_SAMPLER_IBS :
									       MW_SAMPLER_PEBS;
	engine->knows_hitm =
		counts->nr_hitm || (engine->sampler == MW_SAMPLER_PEBS && counts->nr_loads);
}

struct mw_engine *mw_engine_replay(int fd, const char *name, unsigned int line_size,
				   struct mw_error *error)
{
	struct mw_perf_file *file = mw_perf_file_open(fd, error);
	struct mw_engine *engine;

	if (!file)
		return NULL;
	engine = mw_zalloc(sizeof(*engine));
	engine->file = file;
	engine->options.line_size = line_size;
	engine->name = mw_strdup(name);
	engine->transport = MW_TRANSPORT_FILE;
	engine->model.recorded = true;
	engine->decoder = mw_decoder_new(SIZE_MAX);

	mw_perf_file_read(file, &(struct mw_record_sink){ take_from_file, engine },
			  &engine->outcome);
	if (!engine->sharing)
		engine->sharing = mw_sharing_new(&engine->model, &engine->topology, line_size);
	describe_sampler(engine);
	return engine;
}
