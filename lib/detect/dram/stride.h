/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An instruction's stride, from samples. Those lie many accesses apart, but each distance is a
 * multiple of the stride, save where the loop began anew in between.
 */
#ifndef MW_DETECT_DRAM_STRIDE_H
#define MW_DETECT_DRAM_STRIDE_H

#include "stream/access.h"

#define MW_NR_STEPS 64

/**
 * struct mw_steps - the latest distances between one thread's accesses; all zeroes has seen none
 * @tid: the thread that is followed, whose last access was at @address
 * @nr_passed: accesses of other threads since then
 * @counted: the samples come every so many accesses, and not by the clock
 * @nr_forward: of the @count steps, those that went to a higher address
 * @nr_at_page_start: and the sampled ones that ended there
 */
struct mw_steps {
	pid_t tid;
	unsigned int nr_passed;
	bool counted;
	uint64_t address;
	uint64_t count;
	uint64_t nr_forward;
	uint64_t nr_at_page_start;
	uint64_t lengths[MW_NR_STEPS];
};

void mw_steps_add(struct mw_steps *steps, const struct mw_access *access);
/* 0 unless the steps show one that skips whole cache lines. */
uint64_t mw_steps_stride(const struct mw_steps *steps);

/* The longest stride that @a and @b are multiples of. */
uint64_t mw_common_stride(uint64_t a, uint64_t b);

#endif
