/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What memwatch needs of an instruction set, which each folder of lib/arch/ implements. A landing
 * is the analysed code around an ip at which a thread was interrupted.
 */
#ifndef MW_DECODE_ARCH_H
#define MW_DECODE_ARCH_H

#include "port/decode.h"
#include "stream/inquiry.h"
#include "stream/loop.h"

/* The bytes on each side of an ip that are analysed, and those that must match for reuse. */
#define MW_CODE_REACH 1024
#define MW_CODE_NEARBY 48

/* The most accesses that one sample or hit yields. */
#define MW_MAX_ACCESSES 3

/**
 * struct mw_accesses - what one sample or hit yields
 * @blank: each access starts as a copy of this
 * @used_registers: a bit for each that went into an address
 * @stored_registers: and for one whose value a hit has stored
 * @wait_ip: the instruction, if it is one that waits for earlier stores to finish; otherwise 0
 */
struct mw_accesses {
	struct mw_access blank;
	uint32_t used_registers;
	uint32_t stored_registers;
	uint64_t wait_ip;
	unsigned int count;
	struct mw_access items[MW_MAX_ACCESSES];
};

/**
 * struct mw_store_search - what may have run shortly before an instruction, nearest first
 * @stores: outside the stack frame; these and the @callees are relative to the instruction
 * @reaches_caller: the search got to the function's entry, and found no loop around the instruction
 */
struct mw_store_search {
	int32_t stores[MW_MAX_EARLIER_STORES];
	unsigned int nr_stores;
	int64_t callees[2];
	unsigned int nr_callees;
	bool reaches_caller;
};

void mw_arch_frame_regs(const struct mw_regs *regs, struct mw_frame_regs *frame);
void mw_arch_unwinding_regs(uint64_t ip, uint64_t sp, uint64_t fp, struct mw_frame_regs *frame);

#define MW_NR_KNOWN_ARGUMENTS 3
/* Whether a thread that left these registers behind is in a system call, and not in a fault or an interrupt. */
bool mw_arch_system_call(const struct mw_regs *regs, uint64_t arguments[MW_NR_KNOWN_ARGUMENTS]);

/* Works out all that does not depend on registers or load address, so that it can be cached. */
void mw_arch_analyse(const struct mw_code *code, struct mw_landing *landing);

/* The address of the goroutine that runs there, or 0. */
uint64_t mw_arch_task(const struct mw_landing *landing, const struct mw_frame_regs *frame);

/* A timer interrupt lands after the instruction that stalled. */
enum mw_decoding mw_arch_decode_stall(const struct mw_landing *landing, const struct mw_regs *regs,
				      struct mw_accesses *accesses);

/* An execute breakpoint stops before its instruction. */
void mw_arch_decode_probe(const struct mw_landing *landing, const struct mw_regs *regs,
			  struct mw_accesses *accesses);

/* A data breakpoint stops after its instruction. Yields nothing if that was a jump or a call. */
void mw_arch_decode_hit(const struct mw_landing *landing, const struct mw_regs *regs,
			unsigned int cell_size, struct mw_accesses *accesses);

/* A hardware sample names its own instruction. Adds what only the code tells: width and writing. */
void mw_arch_decode_precise(const struct mw_landing *landing, struct mw_access *access);

/* Follows the flow of control backwards, as far as an instruction that has waited for all stores itself. */
void mw_arch_search_before(const struct mw_code *code, bool is_return_address,
			   struct mw_store_search *search);
/* Reads a function forwards from its entry. */
void mw_arch_search_callee(const struct mw_code *code, struct mw_store_search *search);
/* As in struct mw_access, for the instruction that begins @start bytes from the ip of @code. */
unsigned int mw_arch_overlap(const struct mw_code *code, int start);
/* Likewise. */
void mw_arch_study_loop(const struct mw_code *code, int start, struct mw_loop *loop);
bool mw_arch_follows_call(const struct mw_landing *landing);

/* The word on top of the stack, which is the return address if the hit was on a call. */
uint64_t mw_arch_return_address(const struct mw_stack_copy *stack);
/* Given the landing at that address, yields the access if the call went through memory. */
void mw_arch_decode_call_hit(const struct mw_landing *landing, uint64_t return_address,
			     struct mw_accesses *accesses);

#endif
