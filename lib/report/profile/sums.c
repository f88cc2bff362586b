// SPDX-License-Identifier: GPL-2.0-only
/* The one pass over the samples, which adds each to its row in every view. */
#include "base/hash.h"
#include "recording/samples.h"
#include "report/profile/private.h"

static bool is_load(const struct profile_sample *sample)
{
	return sample->origin == MW_ORIGIN_HARDWARE && !sample->write;
}

static void add_load(struct profile_loads *loads, double period, double latency)
{
	loads->nr_samples++;
	loads->accesses += period;
	loads->timed += latency ? period : 0;
	loads->cycles += period * latency;
}

static void add_hardware(struct profile_sums *sums, const struct profile_sample *sample)
{
	enum mw_level level = sample->level;
	bool remote = level == MW_LEVEL_REMOTE_DRAM || level == MW_LEVEL_REMOTE_CACHE ||
		      level == MW_LEVEL_CXL;
	double period = sample->period ?: 1;

	sums->nr_hardware++;
	if (remote || level == MW_LEVEL_LOCAL_DRAM || level == MW_LEVEL_PMEM)
		sums->misses[remote][sample->write] += period;
	sums->tlb_misses += sample->tlb == MW_TLB_MISS ? period : 0;
	sums->hitm += sample->hitm ? period : 0;
	if (sample->write)
		return;
	add_load(&sums->loads, period, sample->latency);
	add_load(&sums->levels[level], period, sample->latency);
}

static void add(struct profile_sums *sums, const struct profile_sample *sample)
{
	switch (sample->origin) {
	case MW_ORIGIN_SAMPLE:
		sums->nr_timer++;
		sums->time_ns += sample->weight;
		break;
	case MW_ORIGIN_HARDWARE:
		add_hardware(sums, sample);
		break;
	case MW_ORIGIN_SNOOP:
		sums->nr_snoops++;
		sums->snoops += sample->period;
		break;
	default:
		sums->nr_hits++;
	}
}

static uint64_t hash_stack(const struct mw_profile *profile, const struct profile_sample *sample)
{
	const struct profile_function *callers[PROFILE_MAX_DEPTH];
	size_t depth = profile_callers(&profile->names, sample->call, callers);
	uint64_t key = mw_hash(0, sample->use->function->id);

	for (size_t i = 0; i < depth; i++)
		key = mw_hash(key, callers[i]->id);
	return key;
}

static void add_to_view(struct mw_profile *profile, enum mw_view view, uint64_t key,
			const struct profile_sample *sample)
{
	struct mw_table *rows = &profile->views[view].by_key;
	struct profile_row *row;

	if (!(profile->query->views >> view & 1))
		return;
	row = mw_table_get(rows, key);
	if (!row && rows->count == PROFILE_MAX_ROWS) {
		profile->views[view].full = true;
		return;
	}
	if (!row) {
		row = mw_zalloc(sizeof(*row));
		*row = (struct profile_row){ key, *sample->use, sample->thread, sample->call,
					     sample->level };
		mw_table_set(rows, key, row);
	}
	add(&row->sums, sample);
}

static void weigh(struct profile_heaviest *heaviest, const struct profile_function *function,
		  double weight)
{
	if (weight > heaviest->weight)
		*heaviest = (struct profile_heaviest){ function, weight };
}

static void take(struct mw_profile *profile, const struct profile_sample *sample)
{
	const struct profile_function *function = sample->use->function;
	const struct profile_object *object = sample->use->object;

	add(&profile->total, sample);
	if (sample->origin == MW_ORIGIN_SAMPLE) {
		weigh(&profile->longest, function, sample->weight);
		profile->own_ns += function->is_own ? sample->weight : 0;
	}
	if (is_load(sample))
		weigh(&profile->slowest, function, (sample->period ?: 1) * sample->latency);
	if (sample->call)
		add(&profile->with_stack, sample);
	if (sample->origin >= MW_ORIGIN_HARDWARE)
		profile->lacks_period |= !sample->period;
	if (sample->origin == MW_ORIGIN_HARDWARE) {
		profile->knows_tlb |= sample->tlb != MW_TLB_UNKNOWN;
		profile->knows_store_levels |= sample->write && sample->level > MW_LEVEL_L1;
	}
	if (profile->query->views >> MW_VIEW_COMMUNICATION & 1)
		profile_traffic_add(&profile->traffic, sample);
	if (!function->selected || !object->selected || !sample->thread->selected)
		return;

	add(&profile->selected, sample);
	add_to_view(profile, MW_VIEW_FUNCTION, function->id, sample);
	add_to_view(profile, MW_VIEW_OBJECT, object->id, sample);
	add_to_view(profile, MW_VIEW_THREAD, sample->thread->id, sample);
	add_to_view(profile, MW_VIEW_USE,
		    mw_hash(mw_hash(mw_hash(0, function->id), object->id), sample->thread->id),
		    sample);
	if (is_load(sample))
		add_to_view(profile, MW_VIEW_LEVEL, sample->level, sample);
	if (sample->call)
		add_to_view(profile, MW_VIEW_CALLER, hash_stack(profile, sample), sample);
}

/* A sample that waited in a callee, such as an unlock, is charged to a function that is on its stack. */
static const struct profile_call *callers_of(const struct profile_names *names,
					     const struct profile_sample *sample)
{
	const struct profile_call *call = sample->call;

	for (size_t depth = 0; call && depth < PROFILE_MAX_DEPTH; depth++) {
		const struct profile_call *outer = mw_table_get(&names->calls, call->caller);

		if (call->function == sample->use->function)
			return outer;
		call = outer;
	}
	return sample->call;
}

static bool parse(const struct profile_names *names, const struct mw_sample_reader *reader,
		  struct profile_sample *sample)
{
	enum mw_tlb tlb =
		mw_sql_is_null(reader->row, MW_COLUMN_TLB_MISS) ? MW_TLB_UNKNOWN : MW_TLB_HIT;
	const struct mw_charge *charge = &reader->charge;
	int64_t values[MW_NR_SAMPLE_COLUMNS], caller, level;

	for (enum mw_sample_column column = 0; column < MW_NR_SAMPLE_COLUMNS; column++) {
		values[column] = mw_samples_value(reader, column);
		if (values[column] < 0 && column != MW_COLUMN_PERIOD && column != MW_COLUMN_WEIGHT)
			return false;
	}
	caller = values[MW_COLUMN_CALLER];
	level = values[MW_COLUMN_LEVEL];
	*sample = (struct profile_sample){
		.time = values[MW_COLUMN_TIME],
		.thread = mw_table_get(&names->threads, values[MW_COLUMN_THREAD]),
		.use = mw_table_get(&names->uses, charge->use),
		.call = caller ? mw_table_get(&names->calls, caller) : NULL,
		.origin = values[MW_COLUMN_ORIGIN],
		.write = charge->write,
		.address = charge->address,
		.weight = (double)(uint64_t)values[MW_COLUMN_WEIGHT],
		.period = (double)(uint64_t)values[MW_COLUMN_PERIOD],
		.latency = (double)values[MW_COLUMN_LATENCY],
		.level = level < MW_NR_LEVELS ? level : MW_LEVEL_UNKNOWN,
		.tlb = values[MW_COLUMN_TLB_MISS] ? MW_TLB_MISS : tlb,
		.hitm = values[MW_COLUMN_HITM],
	};
	if (!sample->thread || !sample->use || (caller && !sample->call) ||
	    values[MW_COLUMN_ORIGIN] > MW_ORIGIN_SNOOP)
		return false;
	if (charge->is_earlier)
		sample->call = callers_of(names, sample);
	return true;
}

int profile_read_samples(struct mw_profile *profile, sqlite3 *db, struct mw_error *error)
{
	struct mw_sample_reader reader;
	struct profile_sample sample;
	bool sound = true;

	mw_samples_open(&reader, db);
	while (sound && mw_samples_next(&reader)) {
		sound = parse(&profile->names, &reader, &sample);
		if (sound)
			take(profile, &sample);
	}
	return mw_samples_close(&reader, error) ?:
		       (sound ? 0 : profile_fail_damaged(error, "samples"));
}
