// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/decode/instruction.h"
#include "arch/x86/decode/view.h"

unsigned int x86_length(const struct mw_code *code, size_t position)
{
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, MODE, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	if (position >= code->size ||
	    ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code->bytes + position,
						      code->size - position, &instruction)))
		return 0;
	return instruction.length;
}

uint8_t x86_sampled_register(ZydisRegister name)
{
	static const uint8_t first_eight[] = {
		X86_AX, X86_CX, X86_DX, X86_BX, X86_SP, X86_BP, X86_SI, X86_DI,
	};
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(MODE, name);

	if (name == ZYDIS_REGISTER_RIP || name == ZYDIS_REGISTER_EIP)
		return X86_IP;
	if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_RDI)
		return first_eight[whole - ZYDIS_REGISTER_RAX];
	if (whole >= ZYDIS_REGISTER_R8 && whole <= ZYDIS_REGISTER_R15)
		return X86_R8 + (whole - ZYDIS_REGISTER_R8);
	return X86_NO_REGISTER;
}

static uint32_t written_registers(const struct zydis_view *view)
{
	uint32_t written = 0;

	for (unsigned int i = 0; i < view->instruction.operand_count; i++) {
		const ZydisDecodedOperand *operand = &view->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			written |= 1U << x86_sampled_register(operand->reg.value);
	}
	return written & ~(1U << X86_NO_REGISTER | 1U << X86_IP);
}

static bool is_string(const ZydisDecodedInstruction *instruction)
{
	return instruction->meta.category == ZYDIS_CATEGORY_STRINGOP;
}

bool x86_moves_data(const struct zydis_view *view, const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
	    (operand->mem.type != ZYDIS_MEMOP_TYPE_MEM &&
	     operand->mem.type != ZYDIS_MEMOP_TYPE_VSIB))
		return false;
	/* A push, pop, call or return uses the thread's own stack, which nobody contends for. */
	if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
	    x86_sampled_register(operand->mem.base) == X86_SP)
		return false;

	switch (view->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
	case ZYDIS_MNEMONIC_CLFLUSH:
	case ZYDIS_MNEMONIC_CLFLUSHOPT:
	case ZYDIS_MNEMONIC_CLWB:
	case ZYDIS_MNEMONIC_CLDEMOTE:
	case ZYDIS_MNEMONIC_LEAVE:
		return false;
	default:
		return view->instruction.meta.category != ZYDIS_CATEGORY_PREFETCH &&
		       view->instruction.meta.category != ZYDIS_CATEGORY_PREFETCHWT1;
	}
}

static uint8_t bit_index_of(const struct zydis_view *view)
{
	if (view->instruction.mnemonic != ZYDIS_MNEMONIC_BT &&
	    view->instruction.mnemonic != ZYDIS_MNEMONIC_BTC &&
	    view->instruction.mnemonic != ZYDIS_MNEMONIC_BTR &&
	    view->instruction.mnemonic != ZYDIS_MNEMONIC_BTS)
		return X86_NO_REGISTER;
	if (view->operands[1].type != ZYDIS_OPERAND_TYPE_REGISTER)
		return X86_NO_REGISTER;
	return x86_sampled_register(view->operands[1].reg.value);
}

/* @end is where the instruction ends, relative to the landing's ip. */
static struct x86_operand describe(const struct zydis_view *view, const ZydisDecodedOperand *memory,
				   int end)
{
	struct x86_operand operand = {
		.displacement = memory->mem.disp.value,
		.size = max(memory->size / 8, 1),
		.base = x86_sampled_register(memory->mem.base),
		.index = x86_sampled_register(memory->mem.index),
		.scale = memory->mem.scale,
		.bit_index = bit_index_of(view),
		.write = memory->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
		.narrow = view->instruction.address_width == 32,
		.unrecoverable = memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB ||
				 memory->mem.segment == ZYDIS_REGISTER_FS ||
				 memory->mem.segment == ZYDIS_REGISTER_GS ||
				 view->instruction.mnemonic == ZYDIS_MNEMONIC_XLAT,
		.in_tls = memory->mem.segment == ZYDIS_REGISTER_FS,
	};

	if (operand.base == X86_IP)
		operand.displacement += end;
	/* A string instruction moves its pointers by a known step, so that can be undone. */
	operand.clobbered = !is_string(&view->instruction) &&
			    written_registers(view) & x86_address_registers(&operand);
	return operand;
}

static enum mw_update update_of(const ZydisDecodedInstruction *instruction)
{
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
	case ZYDIS_MNEMONIC_XADD:
		return MW_UPDATE_COUNTS;
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_OR:
	case ZYDIS_MNEMONIC_XOR:
	case ZYDIS_MNEMONIC_BTC:
	case ZYDIS_MNEMONIC_BTR:
	case ZYDIS_MNEMONIC_BTS:
		return MW_UPDATE_BITS;
	default:
		return MW_UPDATE_OTHER;
	}
}

static void describe_memory(const struct zydis_view *view, struct x86_instruction *memory)
{
	const ZydisDecodedInstruction *instruction = &view->instruction;
	bool only_stores = false;

	for (unsigned int i = 0; i < instruction->operand_count; i++) {
		const ZydisDecodedOperand *operand = &view->operands[i];

		if (!x86_moves_data(view, operand) ||
		    memory->nr_operands == ARRAY_SIZE(memory->operands))
			continue;
		memory->operands[memory->nr_operands++] =
			describe(view, operand, memory->start + instruction->length);
		only_stores = !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ);
	}

	memory->atomic = memory->nr_operands && (instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK ||
						 instruction->mnemonic == ZYDIS_MNEMONIC_XCHG);
	memory->update = update_of(instruction);
	if (only_stores && instruction->mnemonic == ZYDIS_MNEMONIC_MOV &&
	    view->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER)
		memory->source = (x86_sampled_register(view->operands[1].reg.value) + 1) %
				 (X86_NO_REGISTER + 1);
	memory->tests_al = instruction->mnemonic == ZYDIS_MNEMONIC_TEST &&
			   view->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
			   view->operands[1].reg.value == ZYDIS_REGISTER_AL;
	memory->string = is_string(instruction);
	memory->repeated = memory->string &&
			   instruction->attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE |
						      ZYDIS_ATTRIB_HAS_REPNE);
	memory->call = instruction->meta.category == ZYDIS_CATEGORY_CALL;
	memory->waits_for_stores = (only_stores && !memory->string) || memory->atomic ||
				   instruction->mnemonic == ZYDIS_MNEMONIC_PUSH ||
				   instruction->mnemonic == ZYDIS_MNEMONIC_MFENCE;
}

static uint8_t condition_of(const ZydisDecodedInstruction *instruction)
{
	uint8_t row = instruction->opcode & 0xf0;

	/* Zydis counts loop and jrcxz as conditional branches too, but they test rcx. */
	if (instruction->meta.category == ZYDIS_CATEGORY_COND_BR && (row == 0x70 || row == 0x80))
		return instruction->opcode & 0x0f;
	return X86_ALWAYS;
}

/* Zeroes pad the space between functions, and would read as an addition to memory. */
static bool is_padding(const ZydisDecodedInstruction *instruction)
{
	return instruction->length == 2 && !instruction->opcode &&
	       instruction->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && !instruction->raw.modrm.mod &&
	       !instruction->raw.modrm.reg && !instruction->raw.modrm.rm;
}

static bool leaves(const ZydisDecodedInstruction *instruction)
{
	return is_padding(instruction) || instruction->meta.category == ZYDIS_CATEGORY_UNCOND_BR ||
	       instruction->meta.category == ZYDIS_CATEGORY_RET ||
	       instruction->mnemonic == ZYDIS_MNEMONIC_UD2 ||
	       instruction->mnemonic == ZYDIS_MNEMONIC_INT3;
}

static bool fuses(const struct zydis_view *view)
{
	switch (view->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_TEST:
		return true;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_AND:
		return view->operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER;
	default:
		return false;
	}
}

static bool is_quick(const ZydisDecodedInstruction *instruction)
{
	static const ZydisMnemonic quick[] = {
		ZYDIS_MNEMONIC_MOV,    ZYDIS_MNEMONIC_MOVZX,  ZYDIS_MNEMONIC_MOVSX,
		ZYDIS_MNEMONIC_MOVSXD, ZYDIS_MNEMONIC_LEA,    ZYDIS_MNEMONIC_CMP,
		ZYDIS_MNEMONIC_TEST,   ZYDIS_MNEMONIC_SHL,    ZYDIS_MNEMONIC_SHR,
		ZYDIS_MNEMONIC_SAR,    ZYDIS_MNEMONIC_ADDSS,  ZYDIS_MNEMONIC_ADDSD,
		ZYDIS_MNEMONIC_VADDSS, ZYDIS_MNEMONIC_VADDSD,
	};

	for (size_t i = 0; i < ARRAY_SIZE(quick); i++)
		if (instruction->mnemonic == quick[i])
			return true;
	return update_of(instruction) != MW_UPDATE_OTHER;
}

bool x86_decode(const struct mw_code *code, size_t position, struct x86_decoded *decoded)
{
	struct zydis_view view;

	if (!x86_view(code, position, &view))
		return false;

	*decoded = (struct x86_decoded){
		.memory.start = (int16_t)(position - code->at),
		.length = view.instruction.length,
		.condition = condition_of(&view.instruction),
		.leaves = leaves(&view.instruction),
		.fuses = fuses(&view),
		.pauses = view.instruction.mnemonic == ZYDIS_MNEMONIC_PAUSE,
		.unmasks = view.instruction.mnemonic == ZYDIS_MNEMONIC_STI ||
			   view.instruction.mnemonic == ZYDIS_MNEMONIC_POPFQ,
		.written = written_registers(&view),
	};
	describe_memory(&view, &decoded->memory);
	decoded->drains =
		decoded->memory.atomic || view.instruction.mnemonic == ZYDIS_MNEMONIC_MFENCE;
	decoded->calls_directly = decoded->memory.call && view.instruction.raw.imm[0].is_relative;
	decoded->distance = (int32_t)view.instruction.raw.imm[0].value.s;
	decoded->quick = !decoded->memory.nr_operands && is_quick(&view.instruction);
	return true;
}
