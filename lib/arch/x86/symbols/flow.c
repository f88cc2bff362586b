// SPDX-License-Identifier: GPL-2.0-only
#include <Zydis/Zydis.h>

#include "symbols/dwarf/flow.h"
#include "arch/x86/registers.h"

#define MODE ZYDIS_MACHINE_MODE_LONG_64
#define POINTER_BITS 64
#define MAX_SHIFT 30

const unsigned int mw_elf_machine = EM_X86_64;
const uint8_t mw_stack_register = DWARF_RSP;
const uint8_t mw_result_register = DWARF_RAX;
const uint32_t mw_argument_registers = 1U << DWARF_RDI | 1U << DWARF_RSI | 1U << DWARF_RDX |
				       1U << DWARF_RCX | 1U << DWARF_R8 | 1U << DWARF_R9;
const uint8_t mw_arguments_in_order[] = { DWARF_RDI, DWARF_RSI, DWARF_RDX,
					  DWARF_RCX, DWARF_R8,	DWARF_R9 };

static uint8_t number_of(ZydisRegister name)
{
	static const uint8_t first_eight[] = {
		DWARF_RAX, DWARF_RCX, DWARF_RDX, DWARF_RBX,
		DWARF_RSP, DWARF_RBP, DWARF_RSI, DWARF_RDI,
	};
	unsigned int id = ZydisRegisterGetLargestEnclosing(MODE, name) - ZYDIS_REGISTER_RAX;

	if (id >= MW_NR_REGISTERS)
		return MW_NO_REGISTER;
	return id < ARRAY_SIZE(first_eight) ? first_eight[id] : id;
}

static uint8_t register_of(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand->reg.value) :
							      MW_NO_REGISTER;
}

static struct mw_sum plus(uint8_t base, int64_t displacement)
{
	return (struct mw_sum){ displacement, 0, base, MW_NO_REGISTER };
}

static struct mw_sum times(uint8_t index, int64_t scale)
{
	return (struct mw_sum){ 0, (int32_t)scale, MW_NO_REGISTER, index };
}

static struct mw_sum address_of(const struct mw_step *step, const ZydisDecodedOperand *operand)
{
	if (operand->mem.base == ZYDIS_REGISTER_RIP)
		return plus(MW_NO_REGISTER,
			    (int64_t)(step->address + step->length + operand->mem.disp.value));
	return (struct mw_sum){ operand->mem.disp.value, operand->mem.scale,
				number_of(operand->mem.base), number_of(operand->mem.index) };
}

static void note_operand(struct mw_step *step, const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative)
		step->target = step->address + step->length + operand->imm.value.u;
	if (register_of(operand) != MW_NO_REGISTER &&
	    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		step->written |= 1U << register_of(operand);

	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
	    operand->mem.type != ZYDIS_MEMOP_TYPE_MEM ||
	    operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN ||
	    operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
		return;
	step->operand = address_of(step, operand);
	step->operand_size = operand->size / 8;
	step->overwrites = !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ);
}

/* What a register comes to hold, if that is a sum of registers. */
static bool find_sum(ZydisMnemonic mnemonic, const ZydisDecodedOperand *operands,
		     struct mw_step *step)
{
	bool constant = operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	uint8_t self = step->result, other = register_of(&operands[1]);
	int64_t number = constant ? operands[1].imm.value.s : 0;

	switch (mnemonic) {
	case ZYDIS_MNEMONIC_LEA:
		step->value = address_of(step, &operands[1]);
		return true;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
		step->value = plus(other, number);
		return constant || other != MW_NO_REGISTER;
	case ZYDIS_MNEMONIC_ADD:
		step->value = (struct mw_sum){ number, 1, self, other };
		return constant || other != MW_NO_REGISTER;
	case ZYDIS_MNEMONIC_SUB:
		step->value = plus(self, -number);
		return constant;
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		step->value = plus(self, mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1);
		return true;
	case ZYDIS_MNEMONIC_SHL:
		step->value = times(self, 1 << ((uint64_t)number % MAX_SHIFT));
		return constant && (uint64_t)number < MAX_SHIFT;
	case ZYDIS_MNEMONIC_IMUL:
		step->value = times(other, operands[2].imm.value.s);
		return operands[2].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && other != MW_NO_REGISTER;
	default:
		return false;
	}
}

static enum mw_effect find_effect(const ZydisDecodedInstruction *instruction,
				  const ZydisDecodedOperand *operands, struct mw_step *step)
{
	bool wide = operands[0].size == POINTER_BITS;
	ZydisMnemonic mnemonic = instruction->mnemonic;

	step->result = register_of(&operands[0]);
	if (step->result != MW_NO_REGISTER && find_sum(mnemonic, operands, step))
		return wide ? MW_EFFECT_SUM : MW_EFFECT_NARROW_SUM;
	step->value = plus(register_of(&operands[1]), 0);
	if (!wide)
		return MW_EFFECT_NONE;

	if (step->result == MW_NO_REGISTER)
		return mnemonic == ZYDIS_MNEMONIC_MOV && step->operand_size &&
				       step->value.base != MW_NO_REGISTER ?
			       MW_EFFECT_STORE :
			       MW_EFFECT_NONE;
	if (instruction->meta.category == ZYDIS_CATEGORY_CMOV && !step->operand_size)
		return MW_EFFECT_CHOICE;
	if (mnemonic == ZYDIS_MNEMONIC_AND && step->value.base != MW_NO_REGISTER)
		return MW_EFFECT_MASK;
	if (mnemonic == ZYDIS_MNEMONIC_MOV && step->operand_size)
		return MW_EFFECT_LOAD;
	return mnemonic == ZYDIS_MNEMONIC_ADD && step->operand_size ? MW_EFFECT_ADD_LOADED :
								      MW_EFFECT_NONE;
}

static void note_control(const ZydisDecodedInstruction *instruction, struct mw_step *step)
{
	ZydisInstructionCategory category = instruction->meta.category;

	step->call = category == ZYDIS_CATEGORY_CALL;
	step->goes_on = category != ZYDIS_CATEGORY_UNCOND_BR && category != ZYDIS_CATEGORY_RET &&
			instruction->mnemonic != ZYDIS_MNEMONIC_UD2 &&
			instruction->mnemonic != ZYDIS_MNEMONIC_INT3;
	step->through_table = (step->call || category == ZYDIS_CATEGORY_UNCOND_BR) &&
			      step->operand_size && step->operand.base == MW_NO_REGISTER &&
			      step->operand.index == MW_NO_REGISTER;
	if (step->call)
		step->written = ~(DWARF_CALLEE_SAVED | 1U << DWARF_RSP);
	if (category == ZYDIS_CATEGORY_PUSH || category == ZYDIS_CATEGORY_POP) {
		step->stack_change = category == ZYDIS_CATEGORY_PUSH ? -8 : 8;
		step->written &= ~(1U << DWARF_RSP);
	}
}

bool mw_arch_step(const uint8_t *code, size_t size, uint64_t address, struct mw_step *step)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = {};
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, MODE, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, size, &instruction, operands)))
		return false;
	*step = (struct mw_step){ .address = address, .length = instruction.length };
	for (unsigned int i = 0; i < instruction.operand_count; i++)
		note_operand(step, &operands[i]);
	step->effect = find_effect(&instruction, operands, step);
	note_control(&instruction, step);
	return true;
}
