/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Runs a route on paper. Each register starts with an arbitrary number, and each load gives one. Only the
 * arithmetic of addresses is really done, so two addresses come out close only if the code makes them so.
 */
#ifndef MW_ARCH_X86_DECODE_DRY_RUN_H
#define MW_ARCH_X86_DECODE_DRY_RUN_H

#include "arch/x86/decode/routes.h"
#include "stream/loop.h"

/* The first begins in mid-loop, and it takes two more to see whether steps are even. */
#define X86_NR_PASSES 3
#define X86_MAX_USES 96
#define X86_MAX_TESTS 16

/**
 * struct x86_use - an access to memory
 * @base: the value of its base register
 * @is_dependent: its address depends on what was loaded from an element of the route's first instruction
 * @is_steered: its address depends on what was loaded from an array that the route reads in order
 * @bypasses: it is a non-temporal store
 */
struct x86_use {
	uint64_t address;
	uint64_t base;
	uint64_t loaded;
	uint16_t position;
	uint16_t size;
	bool reads;
	bool writes;
	bool is_dependent;
	bool is_steered;
	bool bypasses;
};

/**
 * struct x86_dry_run - what a route did, in each of its passes if it closes, and else in one
 * @uses: the same in each pass; the first is that of the route's first instruction
 * @tests: for each conditional jump, the difference or result that it goes by; there may be more than fit
 * @written: the registers that it changes, as one bit for each enum x86_register
 * @decides: with @prefetches, as in struct mw_loop
 * @nr_calls: that it stepped over, of which some were given the element if that @escapes
 * @has_inner_loop: it passed through another loop
 */
struct x86_dry_run {
	struct x86_use uses[X86_NR_PASSES][X86_MAX_USES];
	unsigned int nr_uses;
	uint64_t tests[X86_NR_PASSES][X86_MAX_TESTS];
	unsigned int nr_tests;
	unsigned int nr_passes;
	uint32_t written;
	unsigned int nr_calls;
	bool decides;
	bool prefetches;
	bool escapes;
	bool has_inner_loop;
};

void x86_dry_run(const struct mw_code *code, const struct x86_route *route,
		 struct x86_dry_run *run);
/* What an enum x86_register holds at the start. */
uint64_t x86_starting_value(uint8_t reg);

/* From one pass to the next; 0 if the route does not close. */
static inline uint64_t x86_step_of(const struct x86_dry_run *run, unsigned int use)
{
	return run->uses[2][use].address - run->uses[1][use].address;
}

static inline bool x86_are_near(uint64_t a, uint64_t b)
{
	return a - b + MW_TOUCH_REACH < UINT64_C(2) * MW_TOUCH_REACH;
}

#endif
