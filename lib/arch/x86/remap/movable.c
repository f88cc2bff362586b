// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/remap/movable.h"
#include "arch/x86/remap/sites/numbers.h"

#define MAX_ACCESS_SIZE 64

static uint32_t register_operands(const struct zydis_view *view)
{
	uint32_t registers = 0;

	for (unsigned int i = 0; i < view->instruction.operand_count; i++)
		if (view->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER)
			registers |= x86_general_bit(view->operands[i].reg.value);
	return registers;
}

/* A hypervisor or an enclave answers these, in any registers that it likes. */
static bool calls_outside(const ZydisDecodedInstruction *instruction)
{
	return instruction->meta.category == ZYDIS_CATEGORY_VTX ||
	       instruction->meta.category == ZYDIS_CATEGORY_SGX ||
	       instruction->meta.category == ZYDIS_CATEGORY_IO ||
	       instruction->mnemonic == ZYDIS_MNEMONIC_VMMCALL;
}

/* It would show its own address to the kernel or the program, or leave for an unknown one. */
static bool is_tied_to_its_place(const struct zydis_view *view)
{
	const ZydisDecodedInstruction *instruction = &view->instruction;

	if (instruction->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED || calls_outside(instruction) ||
	    instruction->mnemonic == ZYDIS_MNEMONIC_UD0 ||
	    instruction->mnemonic == ZYDIS_MNEMONIC_UD1 ||
	    instruction->mnemonic == ZYDIS_MNEMONIC_UD2 ||
	    instruction->meta.category == ZYDIS_CATEGORY_INTERRUPT ||
	    instruction->meta.isa_set == ZYDIS_ISA_SET_RTM)
		return true;
	for (unsigned int i = 0; i < instruction->operand_count; i++) {
		const ZydisDecodedOperand *operand = &view->operands[i];

		if ((operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		     ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_IP) ||
		    (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative) ||
		    (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		     operand->mem.base == ZYDIS_REGISTER_EIP))
			return true;
	}
	return false;
}

static bool find_flow(const struct zydis_view *view, struct x86_movable *step)
{
	const ZydisDecodedInstruction *instruction = &view->instruction;
	const ZydisDecodedOperand *first = view->operands;
	bool is_jump = instruction->mnemonic == ZYDIS_MNEMONIC_JMP;
	/* Those that count in rcx have other opcodes, and no long form. */
	bool is_branch = instruction->meta.category == ZYDIS_CATEGORY_COND_BR &&
			 (instruction->opcode >> 4 == 7 || instruction->opcode >> 4 == 8);

	if (!is_jump && !is_branch)
		return !is_tied_to_its_place(view);
	/* Intel and AMD disagree on what that prefix does to a jump. */
	if (instruction->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE ||
	    instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return false;
	if (first->type != ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		step->flow = X86_JUMPS_AWAY;
		return first->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		       first->mem.base == ZYDIS_REGISTER_RIP;
	}
	step->flow = is_jump ? X86_JUMPS : X86_BRANCHES;
	step->target = x86_end_of(step) + first->imm.value.s;
	step->condition = instruction->opcode % 16;
	return true;
}

static void find_flags(const ZydisDecodedInstruction *instruction, struct x86_movable *step)
{
	const ZydisAccessedFlags *flags = instruction->cpu_flags;

	if (!flags)
		return;
	step->flags_read = flags->tested & X86_STATUS_FLAGS;
	/* Shifts and string instructions, among others, may leave the flags alone. These never do. */
	if (instruction->meta.category == ZYDIS_CATEGORY_BINARY ||
	    instruction->meta.category == ZYDIS_CATEGORY_LOGICAL ||
	    instruction->meta.category == ZYDIS_CATEGORY_SEMAPHORE)
		step->flags_set = flags->modified | flags->set_0 | flags->set_1;
	/* Logic clears the flag that it leaves undefined, but AMD's multiplications keep theirs. */
	if (instruction->meta.category == ZYDIS_CATEGORY_LOGICAL)
		step->flags_set |= flags->undefined;
}

/* With a register for the number of the bit, these reach far beyond their operand. */
static bool takes_bit_string(const struct zydis_view *view)
{
	switch (view->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_BT:
	case ZYDIS_MNEMONIC_BTC:
	case ZYDIS_MNEMONIC_BTR:
	case ZYDIS_MNEMONIC_BTS:
		return view->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
	default:
		return false;
	}
}

/* A segment changes what addresses mean, and the kernel may emulate what reads their tables. */
static bool deals_with_segments(const struct zydis_view *view)
{
	for (unsigned int i = 0; i < view->instruction.operand_count; i++)
		if (view->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    ZydisRegisterGetClass(view->operands[i].reg.value) == ZYDIS_REGCLASS_SEGMENT)
			return true;
	return view->instruction.meta.category == ZYDIS_CATEGORY_SYSTEM;
}

/* NULL unless it has exactly one, which is all the memory that it uses. */
static const ZydisDecodedOperand *plain_memory_operand(const struct zydis_view *view)
{
	const ZydisDecodedOperand *found = NULL;

	for (unsigned int i = 0; i < view->instruction.operand_count; i++) {
		if (view->operands[i].type != ZYDIS_OPERAND_TYPE_MEMORY)
			continue;
		if (found)
			return NULL;
		found = &view->operands[i];
	}
	if (!found || found->visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT ||
	    found->mem.type != ZYDIS_MEMOP_TYPE_MEM || !x86_moves_data(view, found) ||
	    view->instruction.meta.category == ZYDIS_CATEGORY_MPX ||
	    found->mem.segment == ZYDIS_REGISTER_FS || found->mem.segment == ZYDIS_REGISTER_GS ||
	    view->instruction.address_width != 64 || !x86_fits_32(found->mem.disp.value) ||
	    !found->size || found->size > 8 * MAX_ACCESS_SIZE || takes_bit_string(view) ||
	    deals_with_segments(view))
		return NULL;
	return found;
}

/* Only these can be named beside ah and its like. */
static ZydisRegister scratch_beside(uint32_t used)
{
	for (ZydisRegister name = ZYDIS_REGISTER_RCX; name <= ZYDIS_REGISTER_RDI; name++)
		if (name != ZYDIS_REGISTER_RSP && !(used & x86_general_bit(name)))
			return name;
	return ZYDIS_REGISTER_NONE;
}

static void find_access(const struct zydis_view *view, struct x86_movable *step)
{
	const ZydisDecodedOperand *memory = plain_memory_operand(view);
	uint32_t used = register_operands(view);
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];

	/* A frame moves the stack pointer. */
	if (!memory ||
	    (used | x86_general_bit(memory->mem.base)) & x86_general_bit(ZYDIS_REGISTER_RSP))
		return;
	step->operand = memory - view->operands;
	step->is_relative = memory->mem.base == ZYDIS_REGISTER_RIP;
	step->base = step->is_relative ? ZYDIS_REGISTER_NONE : memory->mem.base;
	step->index = memory->mem.index;
	step->scratch = scratch_beside(used);
	step->form = (struct mw_access_form){
		memory->size / 8,
		memory->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
		step->index ? memory->mem.scale : 0,
		memory->mem.disp.value + (step->is_relative ? x86_end_of(step) : 0),
	};
	step->is_access = step->scratch && x86_readdress(step, x86_at(step->scratch, 0), bytes);
}

bool x86_movable_at(const struct mw_text *text, uint64_t address, struct x86_movable *step)
{
	uint64_t offset = address - text->start;
	struct zydis_view view;

	if (offset >= text->size ||
	    !x86_view_bytes(text->bytes + offset, text->size - offset, &view))
		return false;
	*step = (struct x86_movable){ address, text->bytes + offset, view.instruction.length };
	if (!find_flow(&view, step))
		return false;
	step->pauses = view.instruction.mnemonic == ZYDIS_MNEMONIC_PAUSE;
	step->written = x86_general_writes(&view);
	find_flags(&view.instruction, step);
	find_access(&view, step);
	return true;
}

ZydisEncoderOperand x86_operand_of(const struct x86_movable *step)
{
	ZydisEncoderOperand operand = x86_at(step->base, (int64_t)step->form.displacement);

	operand.mem.index = step->index;
	operand.mem.scale = step->form.scale;
	return operand;
}

static bool is_same_operand(const ZydisDecodedOperand *a, const ZydisDecodedOperand *b)
{
	return a->type == b->type && a->size == b->size && a->actions == b->actions &&
	       (a->type != ZYDIS_OPERAND_TYPE_REGISTER || a->reg.value == b->reg.value) &&
	       (a->type != ZYDIS_OPERAND_TYPE_IMMEDIATE || a->imm.value.u == b->imm.value.u);
}

static bool is_same_but_for_address(const struct zydis_view *a, const struct zydis_view *b)
{
	const ZydisDecodedInstruction *first = &a->instruction, *second = &b->instruction;

	if (first->mnemonic != second->mnemonic || first->encoding != second->encoding ||
	    first->operand_count != second->operand_count ||
	    first->address_width != second->address_width ||
	    (first->attributes ^ second->attributes) & ZYDIS_ATTRIB_HAS_LOCK ||
	    first->avx.mask.mode != second->avx.mask.mode ||
	    first->avx.broadcast.mode != second->avx.broadcast.mode)
		return false;
	for (unsigned int i = 0; i < first->operand_count; i++)
		if (!is_same_operand(&a->operands[i], &b->operands[i]))
			return false;
	return true;
}

static bool has_address(const ZydisDecodedOperand *found, const ZydisEncoderOperand *wanted)
{
	return found->mem.base == wanted->mem.base && found->mem.index == wanted->mem.index &&
	       (!found->mem.index || found->mem.scale == wanted->mem.scale) &&
	       found->mem.disp.value == wanted->mem.displacement;
}

/* The encoder chooses among an instruction's forms, so its result is decoded again and compared. */
size_t x86_readdress(const struct x86_movable *step, ZydisEncoderOperand operand,
		     uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH])
{
	ZyanUSize length = ZYDIS_MAX_INSTRUCTION_LENGTH;
	struct zydis_view original, result;
	ZydisEncoderRequest request;

	if (!x86_view_bytes(step->bytes, step->length, &original) ||
	    ZYAN_FAILED(ZydisEncoderDecodedInstructionToEncoderRequest(
		    &original.instruction, original.operands,
		    original.instruction.operand_count_visible, &request)))
		return 0;
	operand.mem.size = request.operands[step->operand].mem.size;
	request.operands[step->operand] = operand;
	request.prefixes &= ~ZYDIS_ATTRIB_HAS_SEGMENT;
	if (ZYAN_FAILED(ZydisEncoderEncodeInstruction(&request, bytes, &length)) ||
	    !x86_view_bytes(bytes, length, &result) ||
	    !is_same_but_for_address(&original, &result) ||
	    !has_address(&result.operands[step->operand], &operand))
		return 0;
	return length;
}

bool mw_arch_access_form(const struct mw_text *text, uint64_t address, struct mw_access_form *form)
{
	struct x86_movable step;

	if (!x86_movable_at(text, address, &step) || !step.is_access)
		return false;
	*form = step.form;
	return true;
}

bool mw_arch_can_move(const struct mw_text *text, uint64_t address)
{
	struct x86_movable step;

	return x86_movable_at(text, address, &step);
}
