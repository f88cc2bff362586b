/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the stream says of threads in the kernel. Findings and recordings get passed around, and the kernel's
 * addresses help to attack it. So a source gives code by its position, as in symbols/kernel/identity.h, and
 * numbers the lines of data in the order that it meets them.
 */
#ifndef MW_STREAM_KERNEL_H
#define MW_STREAM_KERNEL_H

#include "base/hash.h"
#include "stream/access.h"
#include "symbols/kernel/identity.h"

/**
 * struct mw_kernel_stall - what the instruction did at which a timer sample found the kernel
 * @decoding: an enum mw_decoding
 * @update: an enum mw_update
 * @pauses: as in struct mw_access
 */
struct mw_kernel_stall {
	uint8_t decoding;
	uint8_t size;
	uint8_t update;
	bool write;
	bool atomic;
	bool pauses;
	struct mw_habit habit;
};

/* Recordings store these numbers. */
enum mw_futex_op {
	MW_FUTEX_NONE,
	MW_FUTEX_WAIT,
	MW_FUTEX_WAKE,
};

/**
 * struct mw_futex - a system call whose arguments are those of a futex call
 * @op: an enum mw_futex_op
 * @value: mw_futex_hash() of the value that the word has while the thread waits
 */
struct mw_futex {
	uint64_t word;
	uint8_t op;
	uint8_t value;
};

/* Too short to give the program's data away, and 0 only for a zero. */
static inline uint8_t mw_futex_hash(uint32_t value)
{
	return value ? 1 + mw_hash(0, value) % UINT8_MAX : 0;
}

/* Recordings store these numbers. */
enum mw_posture {
	/* It takes the right to trace the thread. */
	MW_POSTURE_UNKNOWN,
	MW_POSTURE_AWAKE,
	MW_POSTURE_ASLEEP,
};

/**
 * struct mw_glance - how a thread was found at one moment
 * @awake_ns: for how long it has had or wanted a CPU since its birth
 * @futex: that it sleeps in, if any
 */
struct mw_glance {
	uint64_t awake_ns;
	enum mw_posture posture;
	struct mw_futex futex;
};

/* Only root's reading of a perf.data leaves the addresses of the kernel's data as they are. */
static inline bool mw_is_kernel_address(uint64_t address)
{
	return (int64_t)address < 0;
}

#endif
