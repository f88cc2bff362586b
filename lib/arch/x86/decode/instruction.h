/* SPDX-License-Identifier: GPL-2.0-only */
/* Decodes one instruction, with Zydis. */
#ifndef MW_ARCH_X86_DECODE_INSTRUCTION_H
#define MW_ARCH_X86_DECODE_INSTRUCTION_H

#include "decode/arch.h"

#define X86_MAX_LENGTH 15

/**
 * struct x86_decoded - an instruction, with its part in the flow of control
 * @condition: the condition code of a conditional jump, else X86_ALWAYS
 * @leaves: control never falls through to the instruction after it
 * @fuses: the CPU retires it together with a conditional jump that follows
 * @quick: it works on registers alone, in a few cycles
 * @drains: it waits until all earlier stores are done
 * @pauses: it tells the CPU that the thread spins
 * @unmasks: it may turn interrupts on
 * @calls_directly: it calls the function that lies @distance bytes from its own end
 * @written: the registers that it changes, as one bit for each enum x86_register
 */
struct x86_decoded {
	struct x86_instruction memory;
	unsigned int length;
	uint8_t condition;
	bool leaves;
	bool fuses;
	bool quick;
	bool drains;
	bool pauses;
	bool unmasks;
	bool calls_directly;
	int32_t distance;
	uint32_t written;
};

static inline uint32_t x86_address_registers(const struct x86_operand *operand)
{
	return 1U << operand->base | 1U << operand->index;
}

/* 0 if there is no valid instruction at @position. */
unsigned int x86_length(const struct mw_code *code, size_t position);
bool x86_decode(const struct mw_code *code, size_t position, struct x86_decoded *decoded);

#endif
