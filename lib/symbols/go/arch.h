/* SPDX-License-Identifier: GPL-2.0-only */
/* Go's calling convention, which lib/arch/ describes. Registers have their DWARF numbers. */
#ifndef MW_SYMBOLS_GO_ARCH_H
#define MW_SYMBOLS_GO_ARCH_H

#include "symbols/dwarf/flow.h"

/* A bit for each register: those that bring arguments, and those that survive a call. */
extern const uint32_t mw_go_argument_registers;
extern const uint32_t mw_go_kept_registers;
/* It points to the closure when a function starts. */
extern const uint8_t mw_go_closure_register;
/* The type of a relocation that adds the load address to a pointer. */
extern const unsigned int mw_relative_relocation;

/* Whether @code starts with an instruction that puts a fixed address into a register, and which. */
bool mw_arch_takes_address(const uint8_t *code, size_t size, uint64_t address, uint64_t *taken);
/* Replaces @regs with the caller's, given how far the stack has grown since the function's entry. */
bool mw_arch_leave_go_frame(uint64_t frame_size, const struct mw_stack_copy *stack,
			    struct mw_frame_regs *regs);

#endif
