/* SPDX-License-Identifier: GPL-2.0-only */
/* An access: what the judge makes of a sample or a hit, and what every detector reads. */
#ifndef MW_STREAM_ACCESS_H
#define MW_STREAM_ACCESS_H

#include <sys/types.h>

#include "base/line.h"
#include "process/allocation.h"
#include "stream/data_src.h"

#define MW_CPU_UNKNOWN UINT32_MAX

enum mw_origin {
	/* Stands for a period of its thread's time. */
	MW_ORIGIN_SAMPLE,
	/* A data breakpoint: tells who and which bytes, never cost. */
	MW_ORIGIN_WATCH,
	/* An execute breakpoint: tells which addresses an instruction uses, never cost. */
	MW_ORIGIN_PROBE,
	/* PEBS or IBS: the exact access, and whether another core had modified its line. */
	MW_ORIGIN_HARDWARE,
};

enum mw_precision {
	MW_ADDRESS_EXACT,
	/* The registers do not tell, but a probe of the instruction would. */
	MW_ADDRESS_NEEDS_PROBE,
	/* Somewhere in the watched bytes; narrower breakpoints would tell. */
	MW_ADDRESS_IN_CELL,
};

/* What became of a timer sample when its code was decoded. */
enum mw_decoding {
	MW_DECODED_ACCESS,
	MW_DECODED_NO_ACCESS,
	/* The instruction is known, and a probe can supply its address. */
	MW_DECODED_NEEDS_PROBE,
	/* The address is unknown, but any thread that contends for it has to use a plain pointer. */
	MW_DECODED_THREAD_LOCAL,
	/* Such as a gather or scatter. */
	MW_DECODED_UNRECOVERABLE,
	/* More than one instruction could have come just before. */
	MW_DECODED_AMBIGUOUS,
	MW_DECODED_UNREADABLE,
	MW_NR_DECODINGS,
};

/* What a write does to the old value. */
enum mw_update {
	MW_UPDATE_OTHER,
	MW_UPDATE_COUNTS,
	MW_UPDATE_BITS,
};

/* What a write is for, going by its instruction and those around it. Recordings store these numbers. */
enum mw_gesture {
	MW_GESTURE_NONE,
	/* It atomically puts a constant there, and looks at what was there before. */
	MW_GESTURE_CLAIMS,
	/* It swaps in a value that it has made from the old one. */
	MW_GESTURE_REVISES,
	/* It adds atomically, and is not known to subtract. */
	MW_GESTURE_COUNTS_UP,
	MW_GESTURE_COUNTS_DOWN,
	/* It stores a zero or clears bits; or it stores a one, and does not look. */
	MW_GESTURE_RESETS,
	MW_NR_GESTURES,
};

/* What the code does with the value that an atomic write gives back. Recordings store these numbers. */
enum mw_scrutiny {
	MW_CHECKS_NOTHING,
	MW_CHECKS_VALUE,
	MW_CHECKS_BITS,
};

/* An enum mw_gesture and an enum mw_scrutiny. */
struct mw_habit {
	uint8_t gesture;
	uint8_t check;
};

/* About as many instructions as a core gets past one that waits. */
#define MW_OVERLAP_STEPS 128

#define MW_MAX_KERNEL_CALLS 48

/* Where the calls that led into a kernel function return to, innermost first, as in stream/kernel.h. */
struct mw_kernel_calls {
	const uint64_t *positions;
	unsigned int count;
};

/**
 * struct mw_access - one use of memory
 * @period_ns: the time that a sample stands for, from its latency if it is hardware's; 0 for a hit
 * @ip: of the accessing instruction
 * @task: stands for the goroutine, which may move from thread to thread; 0 in other code
 * @cell: the address of the data breakpoint that was hit
 * @source: and @latency, in cycles: what hardware says of a sampled load or store
 * @home: the node that holds its page, or MW_NO_NODE
 * @size: 0 if the instruction could not be decoded
 * @thinning: if above 1, the timer that took it runs for one part in so many of the time
 * @hitm: set by one event only, so that no transfer counts twice
 * @modified: the sample proves that another core wrote the line, whether or not it counts as @hitm
 * @overlap: for a hit, the cycles that the next MW_OVERLAP_STEPS instructions can run without it; 0 if unknown
 * @stored: for a hit that writes, a number that is the same whenever it leaves the same value there; 0 if unknown
 * @field_offset: how far @address lies past a plain pointer that the code holds, else 0
 * @write: true for a read-modify-write too
 * @checks_nil: Go reads an object's first byte only to see that the pointer to it is not nil
 * @queued: the thread waited for its store buffer, and this store may be what held that up
 * @overrun: the thread stood one quick instruction past this load, and may have waited for it
 * @duplicate: another access stands for the same time or load, so this one must not add to a total
 * @pauses: the thread stood right after an instruction that only a spinning loop has
 * @unmasks: it had just turned interrupts on, so the time was spent anywhere since they went off
 * @in_kernel: @ip and @address are as in stream/kernel.h, and @frame is where the thread entered the kernel
 * @allocation: that holds @address, if one is known; borrowed for the call that delivers the access
 * @thread: its name, or NULL; borrowed likewise, as are the @kernel_calls
 * @frame: where the thread stood, for finding the instruction's callers in @stack
 * @stack: may be empty; borrowed likewise
 */
struct mw_access {
	uint64_t time;
	uint64_t period_ns;
	uint64_t ip;
	uint64_t address;
	uint64_t cell;
	uint64_t task;
	pid_t pid;
	pid_t tid;
	unsigned int cpu;
	enum mw_origin origin;
	enum mw_precision precision;
	enum mw_update update;
	struct mw_data_src source;
	uint32_t latency;
	uint8_t home;
	uint16_t size;
	uint16_t thinning;
	uint16_t overlap;
	uint64_t stored;
	uint8_t field_offset;
	bool write;
	bool atomic;
	bool checks_nil;
	bool queued;
	bool overrun;
	bool hitm;
	bool modified;
	bool stack_relative;
	bool duplicate;
	bool pauses;
	bool unmasks;
	bool in_kernel;
	struct mw_habit habit;
	struct mw_allocation *allocation;
	const char *thread;
	struct mw_kernel_calls kernel_calls;
	struct mw_frame_regs frame;
	struct mw_stack_copy stack;
};

/* What one goroutine does on two threads is not done at the same time. */
static inline bool mw_same_task(uint64_t a, uint64_t b)
{
	return a && a == b;
}

#define MW_MAX_EARLIER_STORES 8

/* The stores that an instruction may be waiting for, by their addresses in the code. */
struct mw_earlier_stores {
	uint64_t ips[MW_MAX_EARLIER_STORES];
	unsigned int count;
};

#endif
