// SPDX-License-Identifier: GPL-2.0-only
/* Records go to the process model, and through the decoder to the detectors. */
#include "base/clock.h"
#include "engine/state.h"
#include "process/procfs.h"

static void count_sample(struct mw_counts *counts, enum mw_decoding decoding,
			 const struct mw_accesses *accesses)
{
	counts->nr_samples++;
	counts->by_decoding[decoding]++;
	if (decoding != MW_DECODED_ACCESS && decoding != MW_DECODED_NEEDS_PROBE)
		return;
	if (accesses->items[0].write)
		counts->nr_stores++;
	else
		counts->nr_loads++;
}

static void take_sample(struct mw_engine *engine, struct mw_record record)
{
	bool timed = record.sample.role == MW_EVENT_TIMER;
	enum mw_decoding decoding = MW_DECODED_UNREADABLE;
	struct mw_accesses accesses;
	struct mw_process *process;

	/* The module may be sampling a child of ours that has yet to exec. */
	if (timed && engine->awaiting_exec)
		return;

	if (timed) {
		record.sample.period = mw_boosts_weigh(&engine->boosts, &record);
		engine->sampled_ns += record.sample.period;
		process = mw_model_sample(&engine->model, record.pid, record.tid, record.time,
					  record.sample.period);
	} else {
		engine->counts.nr_hits++;
		process = mw_model_process(&engine->model, record.pid);
	}
	/* The slow samples, which carry no stack, are paid for in advance. */
	if (!timed || record.sample.stack)
		mw_budget_spend(&engine->budget,
				timed ? engine->budget.sample_ns : engine->trap_ns);

	accesses.count = 0;
	if (process)
		decoding = mw_decode(engine->decoder, process, &record, &accesses);
	if (timed)
		count_sample(&engine->counts, decoding, &accesses);
	if (timed && process && record.sample.regs)
		mw_model_thread(&engine->model, record.tid)->sp = accesses.blank.frame.sp;
	for (unsigned int i = 0; i < accesses.count; i++)
		mw_sharing_access(engine->sharing, process, &accesses.items[i]);
}

static void take_name(struct mw_engine *engine, const struct mw_record *record)
{
	if (record->pid != record->tid)
		return;
	mw_model_rename(&engine->model, record->pid, record->name);
	if (record->pid == engine->pid && !engine->file) {
		free(engine->name);
		engine->name = mw_strdup(record->name);
	}
}

void engine_take_record(void *context, const struct mw_record *record)
{
	struct mw_engine *engine = context;

	switch (record->type) {
	case MW_RECORD_SAMPLE:
		if (record->sample.role >= MW_EVENT_LOADS)
			engine_take_hardware_sample(engine, record);
		else
			take_sample(engine, *record);
		break;
	case MW_RECORD_MAP:
		mw_model_map(&engine->model, record->pid, &record->map);
		break;
	case MW_RECORD_THREAD_START:
		mw_model_start_thread(&engine->model, record->pid, record->tid, record->parent_pid,
				      record->time);
		break;
	case MW_RECORD_THREAD_END:
		mw_model_end_thread(&engine->model, record->tid);
		break;
	case MW_RECORD_EXEC:
		engine->awaiting_exec = false;
		mw_model_exec(&engine->model, record->pid, record->time);
		take_name(engine, record);
		break;
	case MW_RECORD_NAME:
		take_name(engine, record);
		break;
	case MW_RECORD_LOSS:
		engine->counts.nr_lost += record->nr_lost;
		engine->records_missing = true;
		break;
	}
}

bool engine_drain(struct mw_engine *engine)
{
	bool filling = mw_ring_set_drain(&engine->rings, mw_now(),
					 &(struct mw_record_sink){ engine_take_record, engine });

	/* A loss is reported only with the next record, and after an exit there is none. */
	engine->records_missing |= filling;
	return filling;
}

void engine_read_clocks(struct mw_engine *engine)
{
	const struct mw_process *process;

	mw_table_for_each(process, &engine->model.processes)
		engine->clocked_ns += mw_model_cpu_clock(&engine->model, process->pid,
							 mw_cpu_clock_of(process->pid));
	engine->clocks_read_at = mw_now();
}
