/* SPDX-License-Identifier: GPL-2.0-only */
/* All that the funnel knows of the machine that it watches. Tests put a simulated one behind this. */
#ifndef MW_SOURCE_INSTRUMENTS_H
#define MW_SOURCE_INSTRUMENTS_H

#include "source/source.h"

#define MW_MAX_BOOSTS 16

struct mw_instruments;

/**
 * struct mw_instrument_ops - how the funnel works a source that can be asked for closer looks
 * @now: the stream's clock
 * @own_ns: the CPU time that the watcher has used so far
 * @drain: delivers all records so far, and returns true if more are coming fast
 * @tend: does the source's upkeep, which includes mw_funnel_earn(). Returns the CPU time that it has paid
 *	  for by itself.
 * @may_arm: whether this window may be tried now. It may be left out.
 * @arm: sets @window up, but does not start it. Threads that are gone or that refuse are taken out of it.
 *	 Returns the last refusal as a negative errno, or 0. @window stays in place until @disarm.
 * @start: switches the breakpoints on. The watcher goes to sleep right after this, and after @refill.
 * @refill: gives each breakpoint its whole quota again
 * @disarm: sets the window's end and its threads' absences, delivers the last hits, and frees all
 * @boost: samples these threads every @period_ns as well, with their stacks
 * @end_boost: delivers the last of those samples
 */
struct mw_instrument_ops {
	uint64_t (*now)(struct mw_instruments *instruments);
	uint64_t (*own_ns)(struct mw_instruments *instruments);
	bool (*drain)(struct mw_instruments *instruments);
	uint64_t (*tend)(struct mw_instruments *instruments, uint64_t now);
	bool (*may_arm)(struct mw_instruments *instruments, const struct mw_window *window);
	int (*arm)(struct mw_instruments *instruments, struct mw_window *window);
	void (*start)(struct mw_instruments *instruments);
	void (*refill)(struct mw_instruments *instruments);
	void (*disarm)(struct mw_instruments *instruments, struct mw_window *window);
	void (*boost)(struct mw_instruments *instruments, const pid_t *tids, unsigned int count,
		      uint64_t period_ns);
	void (*end_boost)(struct mw_instruments *instruments);
};

/**
 * struct mw_instruments - the breakpoints and faster timers of a source
 * @trap_ns: what a hit costs its thread
 * @refusal: why this machine or user allows no breakpoints at all, or 0
 * @switching: the share of its time that context switches cost a thread while it is watched closely
 * @unsampled_ns: as in struct mw_allowance
 * @are_dear: they may not be used for routine checks
 * @are_resting: they may be used only for first looks
 */
struct mw_instruments {
	const struct mw_instrument_ops *ops;
	struct mw_source *source;
	unsigned int nr_cpus;
	uint64_t trap_ns;
	int refusal;
	double switching;
	uint64_t unsampled_ns;
	bool are_dear;
	bool are_resting;
};

#endif
