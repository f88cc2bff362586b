/* SPDX-License-Identifier: GPL-2.0-only */
/* The layout of perf's records: the attributes that ask for it, and the parser that reads it. */
#ifndef MW_SOURCE_PERF_RECORD_H
#define MW_SOURCE_PERF_RECORD_H

#include "machine/perf.h"
#include "source/record.h"

/* Enough for the few library frames between an atomic operation and the program's own code. */
#define MW_STACK_COPY_SIZE 768

/* Each of these gives a disabled event that sees user mode only. */
void mw_perf_timer_attr(struct perf_event_attr *attr, uint64_t period_ns, bool with_stack);
/* @size is 0 for an execute breakpoint. */
void mw_perf_breakpoint_attr(struct perf_event_attr *attr, uint64_t address, unsigned int size);
void mw_perf_dummy_attr(struct perf_event_attr *attr);

/* 0 for a record that is too short to have a time. */
uint64_t mw_perf_record_time(const struct perf_event_header *header);

/*
 * @header is followed by the rest of its record. Returns false for a malformed one, and for kinds
 * that memwatch has no use for. The sample's origin is left to the caller, who knows the event.
 */
bool mw_perf_record_parse(const struct perf_event_header *header, struct mw_record *record);

#endif
