/* SPDX-License-Identifier: GPL-2.0-only */
/* The one parser of perf's records, for live rings and for files. */
#ifndef MW_SOURCE_PERF_RECORD_H
#define MW_SOURCE_PERF_RECORD_H

#include "machine/counters/perf.h"
#include "stream/record.h"

/* What an event's records look like, and what its samples mean. */
struct mw_perf_layout {
	enum mw_event_role role;
	uint64_t sample_type;
	uint64_t read_format;
	uint64_t branch_sample_type;
	uint64_t regs_user;
	uint64_t regs_intr;
	bool sample_id_all;
};

struct mw_perf_layout mw_perf_layout_of(const struct perf_event_attr *attr,
					enum mw_event_role role);

/* 0 for a record that has no time. */
uint64_t mw_perf_record_time(const struct mw_perf_layout *layout,
			     const struct perf_event_header *header);

/*
 * @header is aligned to 8 bytes, and followed by the rest of its record. Returns false for a
 * malformed one, and for kinds that memwatch has no use for.
 */
bool mw_perf_record_parse(const struct mw_perf_layout *layout,
			  const struct perf_event_header *header, struct mw_record *record);

#endif
