/* SPDX-License-Identifier: GPL-2.0-only */
/* The events of a perf.data, and which of them each record belongs to. */
#ifndef MW_SOURCE_PERF_FILE_EVENTS_H
#define MW_SOURCE_PERF_FILE_EVENTS_H

#include "base/vec.h"
#include "source/perf_file/format.h"
#include "source/perf/record.h"

#define MW_PERF_MAX_EVENTS 4096

/**
 * struct mw_perf_event - one event
 * @by_sample: a sample's data_src may overrule the role in @layout
 * @first_id: or 0 if it has none
 * @spe_period: if perf has made it of Arm SPE's trace, how many operations a sample stands for; otherwise 0
 */
struct mw_perf_event {
	struct perf_event_attr attr;
	char name[128];
	char pmu[32];
	struct mw_perf_layout layout;
	bool by_sample;
	uint64_t first_id;
	uint64_t spe_period;
};

/* An event has an id for each CPU and thread, and the kernel hands them out in sequence. */
struct mw_perf_id_range {
	uint64_t first;
	uint64_t last;
	size_t event;
};

/**
 * struct mw_perf_events - all zeroes is empty
 * @nr_settled: how many events have their role, which is decided at the first sample after them
 * @roles: a bit for each role that an event or a sample has had
 * @mixed_layouts: a sample cannot be parsed without knowing its event
 * @sample_id_at: where a sample's id is, in words from its header; 0 if it has none
 * @trailer_id_at: where another record's id is, in words before its end; 0 if it has none
 * @stray: stands in for the event of a sample that cannot be traced to one
 */
struct mw_perf_events {
	MW_DECLARE_VEC(struct mw_perf_event) list;
	MW_DECLARE_VEC(struct mw_perf_id_range) ids;
	bool ids_sorted;
	size_t nr_settled;
	unsigned int roles;
	bool mixed_layouts;
	unsigned int sample_id_at;
	unsigned int trailer_id_at;
	struct mw_perf_event stray;
	char cpuid[64];
};

void mw_perf_events_uninit(struct mw_perf_events *events);

/* @attr may be shorter or longer than ours. Both return false when their table is full. */
bool mw_perf_events_add(struct mw_perf_events *events, const void *attr, size_t size);
/* Gives these ids to the event that was added last. */
bool mw_perf_events_add_ids(struct mw_perf_events *events, struct mw_perf_bytes ids);

/* NULL if no event has @id. Valid until an event is added. */
struct mw_perf_event *mw_perf_events_find(struct mw_perf_events *events, uint64_t id);

/* Decides the roles of the events that have none yet. */
void mw_perf_events_settle(struct mw_perf_events *events);

/* Parses one of the kernel's records, and returns its event. NULL if it is malformed. */
const struct mw_perf_event *mw_perf_events_parse(struct mw_perf_events *events,
						 const struct perf_event_header *header,
						 struct mw_record *record);

#endif
