/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How one instruction moves pointers about, and how to step up a stack. lib/arch/ implements it.
 * Registers have their DWARF numbers.
 */
#ifndef MW_SYMBOLS_DWARF_FLOW_H
#define MW_SYMBOLS_DWARF_FLOW_H

#include <elfutils/libdw.h>
#include <string.h>

#include "symbols/symbols.h"

/* As a base, it makes the displacement a link-time address. */
#define MW_NO_REGISTER MW_NR_REGISTERS

/* @base + @index * @scale + @displacement, of the registers before the instruction. */
struct mw_sum {
	int64_t displacement;
	int32_t scale;
	uint8_t base;
	uint8_t index;
};

enum mw_effect {
	MW_EFFECT_NONE,
	/* @result = @value */
	MW_EFFECT_SUM,
	/* The same, but too narrow for a pointer. */
	MW_EFFECT_NARROW_SUM,
	/* @result = @value, or stays. */
	MW_EFFECT_CHOICE,
	/* @result &= @value, which the kernel does to a pointer so that a wrong guess of the CPU finds NULL. */
	MW_EFFECT_MASK,
	/* @result = the pointer at @operand */
	MW_EFFECT_LOAD,
	/* @result += the word at @operand */
	MW_EFFECT_ADD_LOADED,
	/* The pointer at @operand = @value */
	MW_EFFECT_STORE,
};

/**
 * struct mw_step - one instruction
 * @target: of a direct jump or call, else 0
 * @jumped_from: the first direct jump in the function that leads here; @next_jump links the others
 * @written: the registers that it changes, as bits; for a call, those that the callee may
 * @stack_change: what it adds to the stack pointer, which is then not in @written
 * @operand: the address of its memory operand, if it has one that is @operand_size long
 * @overwrites: it stores to that without reading it
 * @goes_on: the next instruction can run next
 * @through_table: a jump or call through a pointer at a fixed address, as to another library
 */
struct mw_step {
	uint64_t address;
	uint64_t target;
	const struct mw_step *jumped_from;
	const struct mw_step *next_jump;
	uint32_t written;
	int32_t stack_change;
	struct mw_sum operand;
	struct mw_sum value;
	enum mw_effect effect;
	uint16_t operand_size;
	uint8_t result;
	uint8_t length;
	bool overwrites;
	bool goes_on;
	bool call;
	bool through_table;
};

/* The e_machine of the files that these functions understand. */
extern const unsigned int mw_elf_machine;
extern const uint8_t mw_stack_register;
extern const uint8_t mw_result_register;
/* A bit for each register. */
extern const uint32_t mw_argument_registers;
#define MW_NR_ARGUMENT_REGISTERS 6
extern const uint8_t mw_arguments_in_order[MW_NR_ARGUMENT_REGISTERS];

/* False if @code does not start with an instruction. */
bool mw_arch_step(const uint8_t *code, size_t size, uint64_t address, struct mw_step *step);
/* Replaces @regs with the caller's. False, leaving them alone, if that takes more than @stack holds. */
bool mw_arch_unwind(Dwarf_Frame *rules, const struct mw_stack_copy *stack,
		    struct mw_frame_regs *regs);

static inline bool mw_stack_read(const struct mw_stack_copy *stack, uint64_t address,
				 uint64_t *value)
{
	if (stack->size < sizeof(*value) || address < stack->base ||
	    address - stack->base > stack->size - sizeof(*value))
		return false;
	memcpy(value, stack->bytes + (address - stack->base), sizeof(*value));
	return true;
}

#endif
