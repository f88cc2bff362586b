/* SPDX-License-Identifier: GPL-2.0-only */
/* Running totals that tell how much of a process, or of a whole target, could be examined. */
#ifndef MW_PROCESS_TOTALS_H
#define MW_PROCESS_TOTALS_H

#include <sys/types.h>

#include "base/util.h"

/**
 * struct mw_turns - whether threads that share memory ran side by side, or took turns on one core
 * @last_tid: the thread of the latest sample, which ran on @last_core
 * @nr_changes: samples whose thread is not that of the sample before, while both threads live
 * @nr_apart: those of them that are also from another core
 * @bound: the process has several threads, and may use only one core
 */
struct mw_turns {
	pid_t last_tid;
	unsigned int last_core;
	uint64_t nr_samples;
	uint64_t nr_changes;
	uint64_t nr_apart;
	bool bound;
};

/* CPU time by mode. Most kernels count it by their ticks, so only the ratio is of use. */
struct mw_modes {
	uint64_t user_ns;
	uint64_t kernel_ns;
};

/**
 * struct mw_sample_totals - the evidence behind a verdict of "no problem"
 * @nr_samples: of the timer or, in a file, of memory accesses
 * @nr_unreadable: those of them whose code could not be decoded
 * @nr_loads: that the hardware sampled
 * @cpu_ns: user and kernel time, by the kernel's clocks
 * @examined_ns: the time that the samples stand for, except for @addressless_ns
 * @addressless_ns: the time of samples whose data address could not be worked out
 */
struct mw_sample_totals {
	uint64_t nr_samples;
	uint64_t nr_unreadable;
	uint64_t nr_loads;
	uint64_t cpu_ns;
	uint64_t examined_ns;
	uint64_t addressless_ns;
};

/* @last_lives tells whether the thread of the previous sample is still there. */
static inline void mw_turns_add(struct mw_turns *turns, pid_t tid, unsigned int core,
				bool last_lives)
{
	bool changed = tid != turns->last_tid && last_lives;

	turns->nr_samples++;
	turns->nr_changes += changed;
	turns->nr_apart += changed && core != turns->last_core;
	turns->last_tid = tid;
	turns->last_core = core;
}

/*
 * All of the samples, if several threads were busy but kept to one core, and otherwise 0. Such threads
 * cannot contend for a line here, however badly they would on two cores.
 */
static inline uint64_t mw_turns_confined(const struct mw_turns *turns)
{
	/* A finding costs at least 1% of the time. A thread that busy causes more changes. */
	bool several_are_busy =
		turns->nr_changes >= 3 && 100 * turns->nr_changes >= turns->nr_samples;

	/* The scheduler moves threads now and then even if they never run side by side. */
	bool ran_apart = 10 * turns->nr_apart > turns->nr_changes;

	/* A runtime such as Go's runs all its tasks on one thread when it is given one core. */
	return (several_are_busy || turns->bound) && !ran_apart ? turns->nr_samples : 0;
}

#endif
