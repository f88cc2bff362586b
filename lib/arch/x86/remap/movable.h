/* SPDX-License-Identifier: GPL-2.0-only */
/* One instruction of a program, as its translation sees it. */
#ifndef MW_ARCH_X86_REMAP_MOVABLE_H
#define MW_ARCH_X86_REMAP_MOVABLE_H

#include "arch/x86/remap/assembler.h"

#define X86_STATUS_FLAGS                                                             \
	(ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | \
	 ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF)

enum x86_flow {
	X86_FALLS_THROUGH,
	X86_JUMPS,
	X86_BRANCHES,
	/* Through a fixed place in memory, as in a PLT. */
	X86_JUMPS_AWAY,
};

/**
 * struct x86_movable - an instruction that can be run elsewhere
 * @target: with @condition, of a jump or a branch
 * @flags_set: those that it always overwrites
 * @written: the general registers that it may change, as bits by their numbers in the encoding
 * @is_access: it can be redirected; all that follows is about that
 * @operand: the index of its memory operand
 * @base: with @index, ZYDIS_REGISTER_NONE if the address has none, or @is_relative to the instruction
 * @scratch: a register that it uses for nothing but perhaps its address, and that is not rax
 */
struct x86_movable {
	uint64_t address;
	const uint8_t *bytes;
	unsigned int length;
	enum x86_flow flow;
	uint64_t target;
	unsigned int condition;
	bool pauses;
	uint32_t flags_read;
	uint32_t flags_set;
	uint32_t written;

	bool is_access;
	struct mw_access_form form;
	unsigned int operand;
	bool is_relative;
	ZydisRegister base;
	ZydisRegister index;
	ZydisRegister scratch;
};

/* False if there is no such instruction at @address, as for a call, a return or a system call. */
bool x86_movable_at(const struct mw_text *text, uint64_t address, struct x86_movable *step);

static inline uint64_t x86_end_of(const struct x86_movable *step)
{
	return step->address + step->length;
}

static inline bool x86_has_fixed_address(const struct x86_movable *step)
{
	return !step->base && !step->index;
}

/* For one of the 64-bit registers. */
static inline unsigned int x86_number_of(ZydisRegister name)
{
	return name - ZYDIS_REGISTER_RAX;
}

/* Its memory operand as it is, unless that is relative. */
ZydisEncoderOperand x86_operand_of(const struct x86_movable *step);
/*
 * Encodes an access with the address of @operand in the place of its own. Gives the length, or 0 if the
 * result would not be the same instruction otherwise.
 */
size_t x86_readdress(const struct x86_movable *step, ZydisEncoderOperand operand,
		     uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH]);

#endif
