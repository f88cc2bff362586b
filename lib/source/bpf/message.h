/* SPDX-License-Identifier: GPL-2.0-only */
/* What the filter writes, turned into records of the stream. */
#ifndef MW_SOURCE_BPF_MESSAGE_H
#define MW_SOURCE_BPF_MESSAGE_H

#include "source/bpf/events.h"
#include "source/perf/record.h"

/**
 * struct mw_message - one event of the filter's, in a form that can wait in a queue
 * @record: unless @kind is MW_BPF_PRESENCE; its pointers are set by mw_message_record()
 * @text: a name or a path, which the message owns
 */
struct mw_message {
	enum mw_bpf_kind kind;
	struct mw_record record;
	struct mw_regs regs;
	struct mw_regs kernel_regs;
	char *text;
};

/* Describes the event through which the filter writes to a CPU's ring. */
void mw_message_ring_attr(struct perf_event_attr *attr);
/* @layout is that event's. Returns false if the record is no message. */
bool mw_message_parse(struct mw_message *message, struct mw_audience *audience,
		      const struct mw_perf_layout *layout, const struct perf_event_header *header);
/* The record points into @message. */
struct mw_record mw_message_record(const struct mw_message *message);

#endif
