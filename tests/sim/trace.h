/* SPDX-License-Identifier: GPL-2.0-only */
/* Counts what a stream's windows see, and can print each of them. */
#ifndef SIM_TRACE_H
#define SIM_TRACE_H

#include "stream/record.h"

/**
 * struct sim_sighting - what one window saw
 * @nr_handovers: hits that come from another CPU than the hit before
 * @first_at: with @last_at, the times of its hits
 * @lowest: of their addresses
 */
struct sim_sighting {
	unsigned int nr_hits;
	unsigned int nr_refills;
	unsigned int nr_handovers;
	unsigned int last_cpu;
	uint64_t first_at;
	uint64_t last_at;
	uint64_t lowest;
};

/**
 * struct sim_trace - all zeroes prints nothing
 * @verbosity: 1 prints each window, 2 its threads as well, and 3 its hits
 * @seen: by the window that is open, or was last
 */
struct sim_trace {
	int verbosity;
	uint64_t origin;
	struct sim_sighting seen;
};

void sim_trace_take(struct sim_trace *trace, const struct mw_record *record);

#endif
