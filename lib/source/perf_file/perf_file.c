// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>

#include "base/compat.h"
#include "source/perf_file/perf_file.h"
#include "source/perf_file/order.h"

struct mw_perf_file *mw_perf_file_open(const struct mw_input *from, struct mw_error *error)
{
	struct mw_perf_file *file = mw_zalloc(sizeof(*file));

	file->input = mw_perf_input_open(from);
	if (mw_perf_header_read(file->input, &file->contents, error)) {
		mw_perf_file_close(file);
		return NULL;
	}
	mw_perf_events_settle(&file->contents.events);
	return file;
}

void mw_perf_file_close(struct mw_perf_file *file)
{
	if (!file)
		return;
	mw_perf_features_uninit(&file->contents.features);
	mw_perf_events_uninit(&file->contents.events);
	mw_perf_input_close(file->input);
	free(file);
}

/* Returns whether @record is a loss that nothing else in the file tells of. */
static bool count_loss(struct mw_perf_file *file, const struct mw_perf_event *event,
		       const struct perf_event_header *header, const struct mw_record *record)
{
	if (header->type == PERF_RECORD_LOST) {
		file->nr_lost_in_rings += record->nr_lost;
		return true;
	}
	/* The user asked for these to be dropped. */
	if (header->misc & MW_PERF_MISC_LOST_TO_FILTER)
		return false;
	if (record->time || !(event->layout.read_format & PERF_FORMAT_LOST))
		return true;
	file->nr_lost_in_summaries += record->nr_lost;
	return false;
}

/* The kernel reports a loss with the next record that fits, so only a summary has the last one. */
static void add_final_loss(struct mw_perf_file *file)
{
	struct mw_record record = {
		.type = MW_RECORD_LOSS,
		.nr_lost = mw_since(file->nr_lost_in_summaries, file->nr_lost_in_rings),
	};

	if (record.nr_lost)
		mw_perf_order_add(file->order, &record);
}

/* perf makes up a FORK for each thread that already ran. Older versions only omit its time. */
static bool is_made_up_fork(const struct mw_perf_event *event,
			    const struct perf_event_header *header, const struct mw_record *record)
{
	return header->misc & PERF_RECORD_MISC_FORK_EXEC ||
	       (!record->time && event->layout.sample_id_all &&
		event->layout.sample_type & PERF_SAMPLE_TIME);
}

static bool take_kernel_record(struct mw_perf_file *file, const struct perf_event_header *header)
{
	struct mw_record record;
	const struct mw_perf_event *event =
		mw_perf_events_parse(&file->contents.events, header, &record);

	if (!event)
		return false;
	if (record.type == MW_RECORD_LOSS && !count_loss(file, event, header, &record))
		return true;
	if (record.type == MW_RECORD_SAMPLE && record.sample.role == MW_EVENT_SPE &&
	    !mw_perf_spe_take(&file->spe, event, &record))
		return true;
	if (record.type == MW_RECORD_THREAD_START && is_made_up_fork(event, header, &record))
		record.parent_pid = 0;
	if (header->type == PERF_RECORD_MMAP2 && header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		mw_perf_features_read_mapping(&file->contents.features, header, record.map.path);
	mw_perf_order_add(file->order, &record);
	return true;
}

static bool take_attr(struct mw_perf_events *events, struct mw_perf_bytes body)
{
	struct mw_perf_bytes fields = body;
	const void *attr;
	uint32_t size;

	mw_perf_take(&fields, offsetof(struct perf_event_attr, size));
	size = mw_perf_take_u32(&fields) ?: PERF_ATTR_SIZE_VER0;
	attr = mw_perf_take(&body, size);
	return attr && size >= PERF_ATTR_SIZE_VER0 && mw_perf_events_add(events, attr, size) &&
	       mw_perf_events_add_ids(events, body);
}

static bool take_event_update(struct mw_perf_events *events, struct mw_perf_bytes body)
{
	uint64_t kind = mw_perf_take_u64(&body);
	struct mw_perf_event *event = mw_perf_events_find(events, mw_perf_take_u64(&body));

	if (event && kind == MW_PERF_UPDATE_NAME)
		snprintf(event->name, sizeof(event->name), "%s",
			 mw_perf_take_text(&body, body.left));
	return !body.overrun;
}

static bool take_feature(struct mw_perf_contents *contents, struct mw_perf_bytes body)
{
	uint64_t feature = mw_perf_take_u64(&body);

	return !body.overrun &&
	       mw_perf_features_read(&contents->features, &contents->events, feature, body);
}

static bool take_trace_info(struct mw_perf_spe *spe, struct mw_perf_bytes body)
{
	spe->is_raw |= mw_perf_take_u32(&body) == MW_PERF_AUXTRACE_ARM_SPE;
	return !body.overrun;
}

/* Returns false for a malformed record. */
static bool take_record(struct mw_perf_file *file, const struct perf_event_header *header)
{
	struct mw_perf_contents *contents = &file->contents;

	switch (header->type) {
	case PERF_RECORD_SAMPLE:
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
	case PERF_RECORD_COMM:
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		return take_kernel_record(file, header);
	case MW_PERF_RECORD_FINISHED_ROUND:
		mw_perf_order_end_round(file->order);
		return true;
	case MW_PERF_RECORD_ATTR:
		return take_attr(&contents->events, mw_perf_body(header));
	case MW_PERF_RECORD_EVENT_UPDATE:
		return take_event_update(&contents->events, mw_perf_body(header));
	case MW_PERF_RECORD_FEATURE:
		return take_feature(contents, mw_perf_body(header));
	case MW_PERF_RECORD_AUXTRACE_INFO:
		return take_trace_info(&file->spe, mw_perf_body(header));
	case MW_PERF_RECORD_BUILD_ID:
		return mw_perf_features_read_build_ids(
			&contents->features,
			(struct mw_perf_bytes){ (const uint8_t *)header, header->size });
	default:
		return true;
	}
}

void mw_perf_file_read(struct mw_perf_file *file, const struct mw_record_sink *sink,
		       struct mw_perf_file_outcome *outcome)
{
	const struct perf_event_header *header;
	const struct mw_error *damage;

	file->order = mw_perf_order_start(sink);
	while ((header = mw_perf_input_next(file->input)))
		if (!take_record(file, header))
			mw_perf_input_reject(file->input, "the record there is malformed");
	mw_perf_events_settle(&file->contents.events);
	add_final_loss(file);
	outcome->nr_late = mw_perf_order_finish(file->order);
	file->order = NULL;

	damage = mw_perf_input_damage(file->input) ?: &file->contents.flaw;
	outcome->damaged = *damage->text;
	outcome->damage = *damage;
}
