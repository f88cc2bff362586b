/* SPDX-License-Identifier: GPL-2.0-only */
/* The programs of sharing_test.c, and what must be said of each. */
#ifndef MW_TESTS_UNIT_SHARING_SCENARIOS_H
#define MW_TESTS_UNIT_SHARING_SCENARIOS_H

#include <errno.h>

#include "base/util.h"
#include "finding/kind.h"

/**
 * struct use - one instruction of one thread
 * @cpu: also the thread's number
 * @stall: the percentage of its thread's samples
 * @gap_ns: between executions; 0 for back to back
 * @blind: it overwrites its base register
 * @queued: its samples are waits for the store buffer that it may have caused
 * @in_libc: it is in the C library, which reaches it from a pointer to the line's start
 * @hardware_every: so many periods lie between its hardware samples, which say HITM if it reads
 */
struct use {
	unsigned int cpu;
	unsigned int offset;
	unsigned int size;
	bool write;
	unsigned int stall;
	uint64_t gap_ns;
	bool atomic;
	bool blind;
	bool queued;
	bool in_libc;
	unsigned int hardware_every;
};

/**
 * struct scenario - a program, and what must be said of it
 * @turn_ns: threads 0 and 1 run by turns of this length
 * @siblings: CPUs 0 and 1 are one core
 * @slow_traps: they take far longer than was measured
 * @absent: one bit for each thread that has no CPU during windows, but for one in @present_one_in
 * @elsewhere: they have CPUs all the same, and only do not use the line
 * @present_from: if not 0, they are back for good after so many windows
 * @lag_ns: thread 1 gets its CPU this late in each window
 * @nr_bystanders: busy threads that never use the line
 * @max_windows: if not 0, the budget has one less than this
 * @window_every: if not 0, so many periods pass before each window
 * @thrifty: the budget never allows more than verdicts need
 * @thinning: the timer runs for one part in so many of the time
 * @one_instruction: all uses have the same ip
 * @nr_instructions: if not 0, each use is made by any one of so many
 * @swap_ns: if not 0, threads 0 and 1 exchange their work that often
 * @pairs: two lines count as one
 * @nr_lines: if not 0, the threads go round so many lines together, one in each @dwell_ns
 * @scatter: each access goes to a random one of the next so many lines, which lie @gap_lines apart
 * @kind: MW_NR_KINDS for nothing
 * @seconds: for which a hard case runs, if not 2
 * @undecided: there must be no verdict, and no clean bill either
 * @cost: the percentage of two CPUs, to within a fifth
 */
struct scenario {
	const char *name;
	struct use uses[9];
	uint64_t turn_ns;
	bool siblings;
	bool slow_traps;
	unsigned int absent;
	unsigned int present_one_in;
	bool elsewhere;
	unsigned int present_from;
	uint64_t lag_ns;
	unsigned int nr_bystanders;
	unsigned int max_windows;
	unsigned int window_every;
	bool thrifty;
	unsigned int thinning;
	bool one_instruction;
	unsigned int nr_instructions;
	uint64_t swap_ns;
	bool pairs;
	unsigned int nr_lines;
	uint64_t dwell_ns;
	unsigned int scatter;
	unsigned int gap_lines;
	int refusal;
	enum mw_kind kind;
	double cost;
	unsigned int seconds;
	bool undecided;
};

#define SILENT .kind = MW_NR_KINDS

static const struct scenario scenarios[] = {
	{ "neighbours", { { 0, 0, 8, true, 90 }, { 1, 8, 8, true, 90 } }, .cost = 90 },
	{ "far ends", { { 0, 0, 1, true, 50 }, { 1, 63, 1, true, 50 } }, .cost = 50 },
	{ "a lesser line is no sweep", { { 0, 0, 8, true, 6 }, { 1, 8, 8, true, 6 } }, .cost = 6 },
	{ "slow traps",
	  { { 0, 0, 8, true, 90 }, { 1, 8, 8, true, 90 } },
	  .slow_traps = true,
	  .cost = 90 },
	{ "quiet writer", { { 0, 0, 8, false, 60 }, { 1, 40, 8, true, 0 } }, .cost = 30 },
	{ "blind narrow reader",
	  { { 0, 4, 2, false, 60, .blind = true }, { 1, 6, 2, true, 0 } },
	  .cost = 30 },
	{ "occasional monitor",
	  { { 0, 0, 8, true, 90 }, { 1, 8, 8, true, 90 }, { 2, 0, 8, false, 0, NSEC_PER_MSEC } },
	  .cost = 90 },
	{ "slow writer bounds the cost",
	  { { 0, 0, 8, true, 98 }, { 1, 8, 8, true, 0, 10 * NSEC_PER_USEC } },
	  .cost = 1.2 },
	{ "one counter",
	  { { 0, 8, 8, true, 90 }, { 1, 8, 8, true, 90 } },
	  .kind = MW_TRUE_SHARING,
	  90 },
	{ "overlapping widths",
	  { { 0, 8, 8, true, 90 }, { 1, 12, 4, false, 90 } },
	  .kind = MW_TRUE_SHARING,
	  90 },
	{ "counter with a cheap neighbour",
	  { { 0, 0, 8, true, 95 }, { 1, 0, 8, true, 95 }, { 1, 16, 8, false, 2 } },
	  .kind = MW_TRUE_SHARING,
	  96 },
	{ "counter with a costly neighbour",
	  { { 0, 0, 8, true, 60 }, { 1, 0, 8, true, 60 }, { 1, 16, 8, false, 30 } },
	  .kind = MW_MIXED_SHARING,
	  75 },
	{ "lock with its data",
	  { { 0, 0, 4, true, 50, .atomic = true },
	    { 1, 0, 4, true, 50, .atomic = true },
	    { 0, 8, 8, true, 30 },
	    { 1, 8, 8, true, 30 } },
	  .kind = MW_TRUE_SHARING,
	  80 },
	{ "two counters",
	  { { 0, 0, 8, true, 40, .atomic = true },
	    { 1, 0, 8, true, 40, .atomic = true },
	    { 0, 8, 8, true, 40, .atomic = true },
	    { 1, 8, 8, true, 40, .atomic = true } },
	  .kind = MW_MIXED_SHARING,
	  80 },
	{ "two counters whose stalls the timer misses",
	  { { 0, 0, 4, true, 0, .atomic = true },
	    { 1, 0, 4, true, 0, .atomic = true },
	    { 0, 4, 4, true, 0, .atomic = true },
	    { 1, 4, 4, true, 0, .atomic = true },
	    { 1, 4, 4, false, 80 } },
	  .kind = MW_MIXED_SHARING,
	  40 },
	{ "head and tail",
	  { { 0, 0, 8, true, 5 },
	    { 1, 0, 8, false, 40 },
	    { 1, 8, 8, true, 5 },
	    { 0, 8, 8, false, 40 } },
	  .kind = MW_MIXED_SHARING,
	  45 },
	{ "readers", { { 0, 0, 8, false, 90 }, { 1, 8, 8, false, 90 } }, SILENT },
	{ "padded", { { 0, 0, 8, true, 90 }, { 1, 64, 8, true, 90 } }, SILENT },
	{ "padded by half a pair",
	  { { 0, 0, 8, true, 90 }, { 1, 64, 8, true, 90 } },
	  .pairs = true,
	  .cost = 90 },
	{ "quiet writer at the end of a pair",
	  { { 0, 0, 8, false, 60 }, { 1, 127, 1, true, 0 } },
	  .pairs = true,
	  .cost = 30 },
	{ "one counter in a pair",
	  { { 0, 72, 8, true, 90 }, { 1, 72, 8, true, 90 } },
	  .pairs = true,
	  .kind = MW_TRUE_SHARING,
	  90 },
	{ "padded by a pair",
	  { { 0, 0, 8, true, 90 }, { 1, 128, 8, true, 90 } },
	  .pairs = true,
	  SILENT },
	{ "rare reader", { { 0, 0, 8, true, 98 }, { 1, 8, 8, false, 0, NSEC_PER_MSEC } }, SILENT },
	{ "SMT siblings",
	  { { 0, 0, 8, true, 90 }, { 1, 8, 8, true, 90 } },
	  .siblings = true,
	  SILENT },
	{ "turns",
	  { { 0, 0, 8, true, 90 }, { 1, 8, 8, true, 90 } },
	  .turn_ns = 700 * NSEC_PER_USEC,
	  SILENT },
	{ "busy machine", { { 0, 0, 8, true, 90 }, { 1, 8, 8, true, 90 } }, .absent = 2, SILENT },
	{ "refused",
	  { { 0, 0, 8, true, 90 }, { 1, 8, 8, true, 90 } },
	  .refusal = -ENOSPC,
	  .cost = 90 },
	{ "refused, one counter",
	  { { 0, 8, 8, true, 90 }, { 1, 8, 8, true, 90 } },
	  .refusal = -ENOSPC,
	  .kind = MW_TRUE_SHARING,
	  90 },
	{ "refused, turns",
	  { { 0, 0, 8, true, 90 }, { 1, 8, 8, true, 90 } },
	  .refusal = -ENOSPC,
	  .turn_ns = 3 * NSEC_PER_MSEC,
	  SILENT },
};

/* Each thread has its own instruction, so each is convicted for half of the @cost. */
static const struct scenario sweeps[] = {
	{ "halves",
	  { { 0, 0, 32, true, 90 }, { 1, 32, 32, true, 90 } },
	  .nr_lines = 300,
	  .cost = 90 },
	{ "adjacent fields",
	  { { 0, 0, 8, true, 90 }, { 1, 8, 8, true, 90 } },
	  .nr_lines = 300,
	  .dwell_ns = 6 * NSEC_PER_USEC,
	  .cost = 90 },
	{ "same elements",
	  { { 0, 8, 8, true, 90 }, { 1, 8, 8, true, 90 } },
	  .nr_lines = 300,
	  .kind = MW_TRUE_SHARING,
	  90 },
	{ "readers", { { 0, 0, 8, false, 90 }, { 1, 8, 8, false, 90 } }, .nr_lines = 300, SILENT },
};

#define UNDECIDED SILENT, .undecided = true
#define NEIGHBOURS                        \
	{                                 \
		{ 0, 0, 8, true, 90 },    \
		{                         \
			1, 8, 8, true, 90 \
		}                         \
	}
#define HALVES                              \
	{                                   \
		{ 0, 0, 32, true, 90 },     \
		{                           \
			1, 32, 32, true, 90 \
		}                           \
	}
#define QUIET_WRITER                      \
	{                                 \
		{ 0, 0, 8, false, 60 },   \
		{                         \
			1, 40, 8, true, 0 \
		}                         \
	}
#define NO_BUDGET .max_windows = 1
#define SAMPLED .hardware_every = 1

/* Each of these needs one of the detector's special cases, and gets a wrong verdict without it. */
static const struct scenario hard_cases[] = {
	{ "one thread uses up its quota before the other starts", QUIET_WRITER,
	  .lag_ns = 150 * NSEC_PER_USEC },
	{ "rivals seldom run at once", NEIGHBOURS, .absent = 2, .present_one_in = 30 },
	{ "a quiet writer misses windows", QUIET_WRITER, .absent = 2, .present_one_in = 4,
	  .thrifty = true },
	{ "a brief visitor", QUIET_WRITER, .absent = 2, .present_one_in = 10, .elsewhere = true,
	  SILENT },
	{ "both sleep through most windows", QUIET_WRITER, .absent = 3, .present_one_in = 10 },
	{ "two users among many threads", NEIGHBOURS, .nr_bystanders = 300 },
	{ "a line with a byte that is seldom used",
	  { { 0, 0, 8, true, 90 }, { 1, 8, 8, true, 90 }, { 0, 16, 48, false, 1, NSEC_PER_SEC } } },
	{ "a slow wide writer",
	  { { 0, 0, 8, true, 98 }, { 1, 32, 32, true, 0, 25 * NSEC_PER_USEC } },
	  .cost = 2 },
	{ "probes could take every window",
	  { { 0, 0, 8, false, 60, .blind = true }, { 1, 8, 8, true, 50 } },
	  .window_every = 1000,
	  .seconds = 30 },
	{ "few windows for several lines", NEIGHBOURS, .scatter = 4, .max_windows = 8 },
	{ "too many narrow cells to verify",
	  { { 0, 0, 1, false, 20, .blind = true },
	    { 0, 8, 1, false, 20, .blind = true },
	    { 0, 16, 1, false, 20, .blind = true },
	    { 0, 24, 1, false, 20, .blind = true },
	    { 1, 32, 1, true, 80, .blind = true } },
	  .pairs = true,
	  .thrifty = true },
	{ "a sweep that starts on a busy machine",
	  { { 0, 0, 32, false, 90 }, { 1, 32, 32, true, 0 } },
	  .nr_lines = 300,
	  .dwell_ns = 6 * NSEC_PER_USEC,
	  .absent = 3,
	  .present_from = 6 },
	{ "a rare store near one that waits",
	  { { 0, 0, 8, true, 80, 50 * NSEC_PER_USEC, .blind = true, .queued = true },
	    { 1, 8, 8, false, 10 } },
	  SILENT },
	{ "a store near one that waits, without breakpoints",
	  { { 0, 0, 1, true, 90, .queued = true }, { 1, 0, 1, true, 90, .queued = true } },
	  .refusal = -ENOSPC,
	  UNDECIDED },
	{ "a message",
	  { { 0, 0, 8, true, 5 },
	    { 1, 0, 8, false, 40 },
	    { 0, 8, 8, true, 5 },
	    { 1, 8, 8, false, 40 } },
	  .kind = MW_TRUE_SHARING },
	{ "two counters of one object of the C library",
	  { { 0, 0, 4, true, 40, .in_libc = true },
	    { 1, 0, 4, true, 40, .in_libc = true },
	    { 0, 4, 4, true, 40, .in_libc = true },
	    { 1, 4, 4, true, 40, .in_libc = true } },
	  .kind = MW_TRUE_SHARING },
	{ "two counters in one word, of which the timer misses one",
	  { { 0, 0, 4, true, 80, .atomic = true },
	    { 1, 0, 4, true, 80, .atomic = true },
	    { 0, 4, 4, true, 0, .atomic = true },
	    { 1, 4, 4, true, 0, .atomic = true } },
	  .kind = MW_MIXED_SHARING },
	{ "two counters in two words, of which the timer misses both",
	  { { 0, 0, 8, true, 0, .atomic = true },
	    { 1, 0, 8, true, 0, .atomic = true },
	    { 0, 8, 8, true, 0, .atomic = true },
	    { 1, 8, 8, true, 0, .atomic = true },
	    { 1, 8, 8, false, 80 } },
	  .kind = MW_MIXED_SHARING },
	{ "both threads fill a block from end to end",
	  { { 0, 0, 8, true, 20 },
	    { 0, 8, 8, true, 20 },
	    { 0, 16, 8, true, 20 },
	    { 0, 24, 8, true, 20 },
	    { 1, 0, 8, true, 20 },
	    { 1, 8, 8, true, 20 },
	    { 1, 16, 8, true, 20 },
	    { 1, 24, 8, true, 20 } },
	  .kind = MW_TRUE_SHARING },
	{ "slots that change threads within most windows", NEIGHBOURS,
	  .swap_ns = 3 * NSEC_PER_MSEC },
	{ "turns under a paced timer", NEIGHBOURS, .refusal = -ENOSPC,
	  .turn_ns = 700 * NSEC_PER_USEC, .thinning = 50, .seconds = 500, UNDECIDED },

	{ "one pass in uneven steps", HALVES, .nr_lines = 1000000, .scatter = 7,
	  .window_every = 250, .seconds = 10 },
	{ "one pass with narrow blind loads",
	  { { 0, 0, 2, false, 90, .blind = true }, { 1, 2, 2, true, 0 } },
	  .nr_lines = 1000000 },
	{ "few lines far apart", HALVES, .scatter = 1000, .gap_lines = 63 },
	{ "a sweep with a monitor",
	  { { 0, 0, 32, true, 90 },
	    { 1, 32, 32, true, 90 },
	    { 2, 0, 32, false, 0, 100 * NSEC_PER_USEC } },
	  .nr_lines = 300,
	  .dwell_ns = 100 * NSEC_PER_USEC },

	{ "HITM loads alone", { { 0, 0, 8, SAMPLED }, { 1, 8, 8, SAMPLED } }, NO_BUDGET },
	{ "HITM loads of the same bytes",
	  { { 0, 0, 8, SAMPLED }, { 1, 0, 8, SAMPLED } },
	  NO_BUDGET,
	  UNDECIDED },
	{ "HITM loads, and a rare one of the whole line",
	  { { 0, 0, 8, SAMPLED }, { 1, 8, 8, SAMPLED }, { 2, 0, 64, .hardware_every = 1500 } },
	  NO_BUDGET },
	{ "HITM loads of a sweep",
	  { { 0, 0, 8, SAMPLED }, { 1, 8, 8, SAMPLED } },
	  .nr_lines = 149,
	  NO_BUDGET,
	  .cost = 25 },

	{ "a quiet writer may be among unwatched readers",
	  { { 0, 0, 8, false, 90 }, { 1, 8, 8, false, 90 } },
	  NO_BUDGET,
	  UNDECIDED },
	{ "lesser lines on a busy machine", NEIGHBOURS, .scatter = 40, .absent = 2,
	  .max_windows = 100, UNDECIDED },
	{ "lesser lines that were never watched",
	  { { 0, 0, 8, true, 90 }, { 1, 8, 8, true, 2 } },
	  .scatter = 40,
	  NO_BUDGET,
	  UNDECIDED },
	{ "one pass that every window misses", HALVES, .nr_lines = 1000000, .absent = 3,
	  .one_instruction = true, UNDECIDED },
	{ "too few specimens",
	  { { 0, 0, 32, false, 90 }, { 1, 32, 32, true, 0 } },
	  .nr_lines = 300,
	  .max_windows = 4,
	  UNDECIDED },
};

#endif
