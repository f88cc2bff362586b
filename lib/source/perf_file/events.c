// SPDX-License-Identifier: GPL-2.0-only
#include "stream/data_src.h"
#include "source/perf_file/events.h"
#include "source/perf_file/role.h"

#define MAX_ID_RANGES 65536
/* perf numbers the events that it makes of a trace from the trace's own id plus this. */
#define MADE_UP_ID_OFFSET 1000000000
#define MAX_MADE_UP_EVENTS 16

/* The fields before the id in a sample, and after it in other records. Each is one word. */
#define BEFORE_SAMPLE_ID (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define AFTER_TRAILER_ID (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)

void mw_perf_events_uninit(struct mw_perf_events *events)
{
	mw_vec_free(&events->list);
	mw_vec_free(&events->ids);
}

/* perf sees to it that all events have their ids in the same place. */
static void locate_ids(struct mw_perf_events *events, const struct mw_perf_layout *layout)
{
	uint64_t type = layout->sample_type;

	if (type & PERF_SAMPLE_IDENTIFIER) {
		events->sample_id_at = 1;
		events->trailer_id_at = 1;
	} else if (type & PERF_SAMPLE_ID) {
		events->sample_id_at = 1 + __builtin_popcountll(type & BEFORE_SAMPLE_ID);
		events->trailer_id_at = 1 + __builtin_popcountll(type & AFTER_TRAILER_ID);
	}
	if (!layout->sample_id_all)
		events->trailer_id_at = 0;
}

static bool samples_look_alike(const struct mw_perf_layout *a, const struct mw_perf_layout *b)
{
	return a->sample_type == b->sample_type && a->regs_user == b->regs_user &&
	       a->branch_sample_type == b->branch_sample_type &&
	       (!(a->sample_type & PERF_SAMPLE_READ) || a->read_format == b->read_format);
}

bool mw_perf_events_add(struct mw_perf_events *events, const void *attr, size_t size)
{
	struct mw_perf_event *event;

	if (events->list.count == MW_PERF_MAX_EVENTS)
		return false;
	event = mw_vec_push(&events->list);
	memcpy(&event->attr, attr, min(size, sizeof(event->attr)));
	event->layout = mw_perf_layout_of(&event->attr, MW_EVENT_OTHER);
	if (events->list.count == 1) {
		locate_ids(events, &event->layout);
		events->stray = *event;
	} else if (!samples_look_alike(&event->layout, &events->stray.layout)) {
		events->mixed_layouts = true;
	}
	return true;
}

bool mw_perf_events_add_ids(struct mw_perf_events *events, struct mw_perf_bytes ids)
{
	size_t event = events->list.count - 1;

	while (ids.left >= sizeof(uint64_t)) {
		struct mw_perf_id_range *range =
			events->ids.count ? &events->ids.items[events->ids.count - 1] : NULL;
		uint64_t id = mw_perf_take_u64(&ids);

		events->list.items[event].first_id = events->list.items[event].first_id ?: id;
		if (range && range->event == event && id && range->last == id - 1) {
			range->last = id;
			continue;
		}
		if (events->ids.count == MAX_ID_RANGES)
			return false;
		*mw_vec_push(&events->ids) = (struct mw_perf_id_range){ id, id, event };
		events->ids_sorted = false;
	}
	return true;
}

static int compare_ranges(const void *a, const void *b)
{
	return mw_compare(((const struct mw_perf_id_range *)a)->first,
			  ((const struct mw_perf_id_range *)b)->first);
}

struct mw_perf_event *mw_perf_events_find(struct mw_perf_events *events, uint64_t id)
{
	const struct mw_perf_id_range *range = events->ids.items;

	if (!events->ids.count)
		return NULL;
	if (!events->ids_sorted) {
		mw_vec_sort(&events->ids, compare_ranges);
		events->ids_sorted = true;
	}
	for (size_t count = events->ids.count; count > 1; count -= count / 2)
		range += range[count / 2].first <= id ? count / 2 : 0;
	return range->first <= id && id <= range->last ? &events->list.items[range->event] : NULL;
}

/*
 * An event that perf has made of Arm SPE's trace looks like one that counts cycles, and in a pipe it has
 * no name. But its id leads to the trace's event, and no other trace gives data sources in this way.
 */
static uint64_t find_spe_period(struct mw_perf_events *events, const struct mw_perf_event *event)
{
	if (event->attr.type != PERF_TYPE_HARDWARE || event->attr.precise_ip ||
	    !(event->attr.sample_type & PERF_SAMPLE_DATA_SRC) ||
	    event->first_id < MADE_UP_ID_OFFSET)
		return 0;
	for (uint64_t i = 0; i < MAX_MADE_UP_EVENTS; i++) {
		const struct mw_perf_event *trace =
			mw_perf_events_find(events, event->first_id - MADE_UP_ID_OFFSET - i);

		if (trace && trace->attr.type >= PERF_TYPE_MAX)
			return max(trace->attr.sample_period, 1);
	}
	return 0;
}

void mw_perf_events_settle(struct mw_perf_events *events)
{
	for (; events->nr_settled < events->list.count; events->nr_settled++) {
		struct mw_perf_event *event = &events->list.items[events->nr_settled];
		struct mw_perf_meaning meaning =
			mw_arch_event_meaning(&(struct mw_perf_event_facts){
				&event->attr, event->name, event->pmu, events->cpuid });

		event->spe_period = find_spe_period(events, event);
		if (event->spe_period)
			meaning = (struct mw_perf_meaning){ MW_EVENT_SPE };
		event->layout.role = meaning.role;
		event->by_sample = meaning.by_sample;
		events->roles |= 1U << meaning.role;
		if (meaning.by_sample || meaning.role != MW_EVENT_OTHER)
			events->stray.by_sample = true;
	}
}

/* The record's event id, or 0 if it has none, as in the records that perf makes up. */
static uint64_t id_of(const struct mw_perf_events *events, const struct perf_event_header *header)
{
	size_t nr_words = header->size / sizeof(uint64_t);
	size_t at = header->type == PERF_RECORD_SAMPLE ? events->sample_id_at :
							 nr_words - events->trailer_id_at;

	return at && at < nr_words ? ((const uint64_t *)header)[at] : 0;
}

static const struct mw_perf_event *event_of(struct mw_perf_events *events,
					    const struct perf_event_header *header)
{
	const struct mw_perf_event *event;

	if (events->list.count <= 1)
		return events->list.items;
	event = mw_perf_events_find(events, id_of(events, header));
	if (event)
		return event;
	if (header->type != PERF_RECORD_SAMPLE)
		return events->list.items;
	return events->mixed_layouts ? NULL : &events->stray;
}

static enum mw_event_role role_by_data_src(const struct mw_sample *sample)
{
	struct mw_data_src source = mw_data_src_decode(sample->data_src);
	union perf_mem_data_src raw = { .val = sample->data_src };
	/* A miss decodes to no level, yet it is a measurement. */
	bool measured = source.level != MW_LEVEL_UNKNOWN || raw.mem_lvl & PERF_MEM_LVL_MISS ||
			raw.mem_snoop & ~PERF_MEM_SNOOP_NA || raw.mem_snoopx;

	if (source.op == MW_OP_NONE || (!measured && sample->role == MW_EVENT_OTHER))
		return sample->role;
	return source.op == MW_OP_STORE ? MW_EVENT_STORES : MW_EVENT_LOADS;
}

const struct mw_perf_event *mw_perf_events_parse(struct mw_perf_events *events,
						 const struct perf_event_header *header,
						 struct mw_record *record)
{
	const struct mw_perf_event *event = event_of(events, header);
	struct mw_sample *sample = &record->sample;

	if (header->type == PERF_RECORD_SAMPLE && events->nr_settled < events->list.count)
		mw_perf_events_settle(events);
	if (!event || !mw_perf_record_parse(&event->layout, header, record))
		return NULL;
	if (record->type != MW_RECORD_SAMPLE)
		return event;

	if (!(event->layout.sample_type & PERF_SAMPLE_PERIOD) && !event->attr.freq)
		sample->period = event->attr.sample_period;
	/* perf gives these the period 1, or in newer versions 0. */
	sample->period = event->spe_period ?: sample->period;
	if (event->by_sample) {
		sample->role = role_by_data_src(sample);
		events->roles |= 1U << sample->role;
	}
	return event;
}
