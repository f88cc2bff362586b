/* SPDX-License-Identifier: GPL-2.0-only */
/* What the machine code around an instruction tells of how it uses memory. */
#ifndef MW_STREAM_LOOP_H
#define MW_STREAM_LOOP_H

#include "port/decode.h"

#define MW_MAX_TOUCHES 48
/* Accesses this close to each other are taken to be to one array, or one element. */
#define MW_TOUCH_REACH 2048

/* Bytes that the code uses, from the address of the instruction's own access. */
struct mw_touch {
	int16_t offset;
	uint16_t size;
};

enum mw_stepping {
	MW_STEPS_UNKNOWN,
	MW_STEPS_BY_CONSTANT,
	/* By the same amount each time, which only a register holds. */
	MW_STEPS_EVENLY,
	MW_STEPS_UNEVENLY,
};

/* A number that the registers tell, at the loop's own instruction: the sum of each times its factor, and a constant. */
struct mw_register_sum {
	int8_t factors[sizeof(struct mw_regs) / sizeof(uint64_t)];
	int64_t constant;
};

/**
 * struct mw_companion - another array that a loop goes through in order; all zeroes if there is none
 * @start: of an instruction that uses it, from that of the loop's own
 * @has_address: the registers tell about where it is being used, by @address
 */
struct mw_companion {
	int16_t start;
	bool is_written;
	bool is_read;
	bool has_address;
	struct mw_register_sum address;
};

/**
 * struct mw_loop - the innermost loop around an instruction
 * @length: the instructions in its shortest pass; 0 if the code at hand shows no loop
 * @first: with @last, where the code of that pass begins and ends, from the instruction
 * @step: if it steps by a constant, the bytes from one pass's address to the next's
 * @counter_step: if it ends only when a counter gets @to_go further, what each pass adds to that; else 0
 * @unrolling: how many evenly spaced elements one pass covers
 * @nr_abreast: its accesses that take the same steps, one of them at a @gap from the instruction's. They
 *		may be elements of one column too, but only the registers can tell.
 * @nr_lookups: the elements in a pass that are at no constant step from the last pass's
 * @nr_reading: the arrays that it reads in order; the instruction's own counts too
 * @nr_filling: those that it writes in order, through the cache, and does not read
 * @is_read: with @is_written, what the code does to the instruction's element
 * @chases: the next address depends on what is loaded from this element
 * @is_steered: it @chases, but an array that it reads in order picks each link, as an automaton's input does
 * @follows_array: the address is a pointer, from an array that the loop reads in order
 * @any_follows_array: that holds for it, or for a loop around it
 * @has_cursors: it updates a word of some other table, as it would the end of one of many buckets
 * @decides: a conditional jump waits for what is loaded from the element
 * @is_long: a pass takes more than @length, since it has calls or loops in it
 * @hides_touches: such a call or loop may use more of the element than the @touches
 * @bypasses: it has non-temporal stores
 * @is_string: the instruction is a loop by itself, which copies, fills or scans
 * @steady_registers: if it @chases, a bit for each that only a new chain can change
 */
struct mw_loop {
	unsigned int length;
	int first;
	int last;
	enum mw_stepping stepping;
	int64_t step;
	uint64_t counter_step;
	struct mw_register_sum to_go;
	unsigned int unrolling;
	unsigned int nr_abreast;
	struct mw_register_sum gap;
	unsigned int nr_lookups;
	unsigned int nr_reading;
	unsigned int nr_filling;
	bool is_read;
	bool is_written;
	bool chases;
	bool is_steered;
	bool follows_array;
	bool any_follows_array;
	bool has_cursors;
	bool decides;
	bool prefetches;
	bool is_long;
	bool hides_touches;
	bool bypasses;
	bool is_string;
	uint32_t steady_registers;
	struct mw_companion companion;
	unsigned int nr_touches;
	struct mw_touch touches[MW_MAX_TOUCHES];
};

#endif
