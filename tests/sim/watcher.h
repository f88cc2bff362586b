/* SPDX-License-Identifier: GPL-2.0-only */
/* What the engine is to a real machine: it puts the simulated one behind the real funnel and judge. */
#ifndef SIM_WATCHER_H
#define SIM_WATCHER_H

#include "engine/funnel.h"
#include "machine.h"
#include "trace.h"

/**
 * struct sim_watcher - one session of watching
 * @window: the open one, or NULL; its breakpoints were switched on at @started_at
 * @own_ns: the watcher's CPU time
 * @clocked_ns: the program's, as of @clocked_at
 * @found_ns: how long the judge took to have a sharing finding, or 0
 */
struct sim_watcher {
	struct sim_machine machine;
	struct mw_topology topology;
	struct mw_source source;
	struct mw_instruments instruments;
	struct mw_budget budget;
	struct mw_judge *judge;
	struct mw_funnel funnel;
	struct sim_trace trace;
	const struct mw_window *window;
	uint64_t started_at;
	MW_DECLARE_VEC(struct sim_thread *) boosted;
	uint64_t own_ns;
	uint64_t clocked_ns;
	uint64_t clocked_at;
	uint64_t reviewed_at;
	uint64_t found_ns;
};

extern const struct mw_instrument_ops sim_instrument_ops;

/* Watches @program from start to end, within @budget, which is a share of its CPU time. */
struct sim_watcher *sim_watch(const struct sim_program *program, double budget, int verbosity);
void sim_watcher_free(struct sim_watcher *watcher);

/* The machine goes on while the watcher uses @ns of CPU time. */
void sim_work(struct sim_watcher *watcher, uint64_t ns);
/* It wakes a little later, and takes a CPU. */
void sim_sleep_until(struct sim_watcher *watcher, uint64_t time);
void sim_read_clock(struct sim_watcher *watcher);

#endif
