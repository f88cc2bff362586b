/* SPDX-License-Identifier: GPL-2.0-only */
/* Which system call an instruction makes, from the constants that can reach it. */
#ifndef MW_ARCH_X86_REMAP_SITES_NUMBERS_H
#define MW_ARCH_X86_REMAP_SITES_NUMBERS_H

#include "arch/x86/remap/sites/sweep.h"

/* @number may be MW_UNKNOWN_CALL. */
struct x86_system_call {
	int number;
	bool needs_gate;
};

/* Gives an array for the caller to free, with an item for each step. Those of system calls are filled in. */
struct x86_system_call *x86_find_numbers(const struct x86_sweep *sweep);

/* rbx, rbp and r12 to r15, as bits like those below. */
#define X86_CALLEE_SAVED 0xf028U

/* One bit for each general register that the instruction may change, in the order of their encodings. */
uint32_t x86_general_writes(const struct zydis_view *view);
/* The bit of the general register that @name is part of, or 0. */
uint32_t x86_general_bit(ZydisRegister name);

#endif
