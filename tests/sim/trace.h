/* SPDX-License-Identifier: GPL-2.0-only */
/* Counts what a stream's windows saw, and can print each of them. */
#ifndef SIM_TRACE_H
#define SIM_TRACE_H

#include "stream/record.h"

/**
 * struct sim_trace - what has been seen so far
 * @verbosity: 1 prints each window, 2 its threads as well, and 3 its hits
 * @nr_hits: with @nr_refills and @nr_handovers, of the open window
 * @nr_handovers: hits that come from another CPU than the hit before
 */
struct sim_trace {
	int verbosity;
	uint64_t origin;
	unsigned int last_cpu;
	unsigned int nr_hits;
	unsigned int nr_refills;
	unsigned int nr_handovers;
};

void sim_trace_take(struct sim_trace *trace, const struct mw_record *record);

#endif
