/* SPDX-License-Identifier: GPL-2.0-only */
/* A window is a short time during which breakpoints are armed. Windows never overlap. */
#ifndef MW_STREAM_WINDOW_H
#define MW_STREAM_WINDOW_H

#include "process/model.h"
#include "port/decode.h"

#define MW_WINDOW_MAX_THREADS 16
#define MW_WINDOW_QUOTA 16
#define MW_WINDOW_MAX_QUOTA 64
/* Long enough for every quota to run out on a line that matters. */
#define MW_SHORT_WINDOW_NS (2 * NSEC_PER_MSEC)

/* Recordings store these numbers. */
enum mw_window_kind {
	/* Data breakpoints on a line that stalls. */
	MW_WINDOW_LINE,
	/* Data breakpoints on one of many lines that an instruction stalls on. */
	MW_WINDOW_SWEEP,
	/* Execute breakpoints. */
	MW_WINDOW_PROBE,
	/* Execute breakpoints with a long quota, which show how instructions go through memory. */
	MW_WINDOW_BURST,
};

/* @size is 0 for an execute breakpoint. */
struct mw_breakpoint {
	uint64_t address;
	unsigned int size;
};

/**
 * struct mw_window_thread - one thread's part in a window
 * @own_stack: hits carry no copy of the stack. If that is watched, making one would set off the breakpoints again inside the
 *	       kernel's handler, and the thread would seem to crawl.
 * @absent_ns: at the window's end, for how much of it the thread had no CPU
 * @waited_ns: and how much of that it spent waiting for one, rather than asleep
 */
struct mw_window_thread {
	pid_t pid;
	pid_t tid;
	bool own_stack;
	unsigned int nr_breakpoints;
	struct mw_breakpoint breakpoints[MW_NR_BREAKPOINTS];
	uint64_t absent_ns;
	uint64_t waited_ns;
};

/**
 * struct mw_window - what was watched
 * @line: the watched line, unless the breakpoints are on code
 * @line_size: 64, or 128 for a pair of lines
 * @site: for a sweep, the instruction that @line is an example for
 * @ahead: for a sweep, the instruction has not reached @line yet, and will pass it only once
 * @quota: each breakpoint of each thread switches itself off after this many hits
 * @duration_ns: how long it is meant to stay open
 * @refill_ns: if it is not 0, the quotas are filled up again at about this interval, once two threads have had hits
 * @trap_ns: what a hit costs its thread on this machine
 * @refusal: the errno that kept it from opening, or 0
 */
struct mw_window {
	enum mw_window_kind kind;
	struct mw_place line;
	unsigned int line_size;
	uint64_t site;
	bool ahead;
	unsigned int quota;
	uint64_t duration_ns;
	uint64_t refill_ns;
	uint64_t trap_ns;
	uint64_t begin;
	uint64_t end;
	int refusal;
	unsigned int nr_threads;
	struct mw_window_thread threads[MW_WINDOW_MAX_THREADS];
};

static inline bool mw_window_is_on_code(const struct mw_window *window)
{
	return window->kind == MW_WINDOW_PROBE || window->kind == MW_WINDOW_BURST;
}

#endif
