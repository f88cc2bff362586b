/* SPDX-License-Identifier: GPL-2.0-only */
/* Running totals that tell how much of a process, or of a whole target, could be examined. */
#ifndef MW_PROCESS_TOTALS_H
#define MW_PROCESS_TOTALS_H

#include <sys/types.h>

#include "base/util.h"

/* Samples within one slot of this length count as simultaneous. It is well under a time slice. */
#define MW_SLOT_NS NSEC_PER_MSEC
/* With less of their time spent together, busy threads have had too little chance to contend. */
#define MW_MIN_TOGETHERNESS 0.25

/* One sample, as far as it shows who ran when. @thinning is as in struct mw_sample. */
struct mw_turn {
	pid_t tid;
	unsigned int cpu;
	unsigned int core;
	uint64_t time;
	uint64_t period_ns;
	unsigned int thinning;
};

/**
 * struct mw_turns - whether threads that share memory ran side by side, or took turns
 * @last: the latest sample
 * @nr_changes: samples whose thread is not that of the sample before, while both threads live
 * @nr_apart: those of them that are also from another core
 * @bound: the process has several threads, and may use only one core
 * @nr_confined: all of the samples, if several threads were busy but kept to one core or hardly ever ran at
 *		 once, and otherwise 0. They cannot contend here, however badly they would on two idle cores.
 * @sampled_ns: the time that the samples stand for, which they gave within @span_ns
 * @changes_ns: the part of @sampled_ns that @nr_changes stand for
 * @company_ns: the same, times the number of other threads that ran meanwhile, estimated from the samples
 *		that share a slot
 * @expected_pairs: how many of those there would be if each change were between threads that run at once
 * @in_slot: how many running threads the samples of the latest slot stand for; @last_in_slot on its last CPU
 */
struct mw_turns {
	struct mw_turn last;
	uint64_t nr_samples;
	uint64_t nr_changes;
	uint64_t nr_apart;
	bool bound;
	uint64_t nr_confined;
	double sampled_ns;
	double span_ns;
	double changes_ns;
	double company_ns;
	double expected_pairs;
	double in_slot;
	double last_in_slot;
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
 * @unshared_ns: the part of @examined_ns at memory that no other thread can be writing to
 * @kernel_spin_ns: the time of the samples in the kernel's spin loops
 * @modes: what the kernel's ticks have found
 */
struct mw_sample_totals {
	uint64_t nr_samples;
	uint64_t nr_unreadable;
	uint64_t nr_loads;
	uint64_t cpu_ns;
	uint64_t examined_ns;
	uint64_t addressless_ns;
	uint64_t unshared_ns;
	uint64_t kernel_spin_ns;
	struct mw_modes modes;
};

/* @last_lives tells whether the thread of the previous sample is still there. */
void mw_turns_add(struct mw_turns *turns, const struct mw_turn *turn, bool last_lives);
void mw_turns_bind(struct mw_turns *turns, bool bound);
/* Halves the weight of all that has been seen. */
void mw_turns_age(struct mw_turns *turns);
/* The mean number of threads that ran at once, as a running one sees it. */
double mw_turns_parallelism(const struct mw_turns *turns);
/* The share of their time for which busy threads ran together. It is 1 unless the samples show less. */
double mw_turns_togetherness(const struct mw_turns *turns);

#endif
