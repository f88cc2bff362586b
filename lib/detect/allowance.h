/* SPDX-License-Identifier: GPL-2.0-only */
/* What the engine tells a detector when it offers a closer look. No verdict may depend on it. */
#ifndef MW_DETECT_ALLOWANCE_H
#define MW_DETECT_ALLOWANCE_H

#include "process/model.h"

/* Which windows the budget allows. Each includes those before it. */
enum mw_means {
	/* The budget is spent. It lends only for a costly suspect of which little is known. */
	MW_MEANS_FIRST_LOOKS,
	MW_MEANS_VERDICTS,
	/* To make sure of a verdict and its cost. */
	MW_MEANS_REFINING,
	/* To check on what is known. */
	MW_MEANS_ROUTINE,
};

/**
 * struct mw_allowance - what a detector may ask for @now
 * @unsampled_ns: while timers are switched off at times, how much longer a busy thread may go unsampled
 * @longest_ns: a window whose threads run for longer would cost too much in context switches; 0 for no limit
 * @covers: whether anything may be spent on a process; NULL allows it for all
 */
struct mw_allowance {
	uint64_t now;
	enum mw_means means;
	uint64_t unsampled_ns;
	bool (*covers)(struct mw_process *process);
	uint64_t longest_ns;
	bool is_scan;
};

/* For a detector that lists the threads that it asks for, each once. */
static inline bool mw_has_tid(const pid_t *tids, unsigned int count, pid_t tid)
{
	for (unsigned int i = 0; i < count; i++)
		if (tids[i] == tid)
			return true;
	return false;
}

/* Two CPUs on different cores, the latest first, from which a process has contended at @time. */
struct mw_rivals {
	pid_t pid;
	unsigned int cpus[2];
	unsigned int count;
	uint64_t time;
};

#endif
