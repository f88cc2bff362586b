// SPDX-License-Identifier: GPL-2.0-only
/* What a write is for: where its value comes from, and what becomes of the old one. */
#include "arch/x86/decode/habit.h"
#include "arch/x86/decode/view.h"
#include "base/hash.h"

#define LOOK_BACK 16
#define LOOK_AHEAD 8

enum source_kind {
	SOURCE_UNKNOWN,
	SOURCE_CONSTANT,
	SOURCE_COMPUTED,
};

struct source {
	enum source_kind kind;
	int64_t value;
};

static ZydisRegister whole(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ?
		       ZydisRegisterGetLargestEnclosing(MODE, operand->reg.value) :
		       ZYDIS_REGISTER_NONE;
}

/* A bit for each general register that the instruction uses in one of these ways. */
static uint32_t registers_of(const struct zydis_view *view, ZydisOperandActions actions)
{
	uint32_t registers = 0;

	for (unsigned int i = 0; i < view->instruction.operand_count; i++) {
		unsigned int number = whole(&view->operands[i]) - ZYDIS_REGISTER_RAX;

		if (number < MW_NR_REGISTERS && view->operands[i].actions & actions)
			registers |= 1U << number;
	}
	return registers;
}

static struct source constant(const ZydisDecodedOperand *immediate, unsigned int bits)
{
	return (struct source){ SOURCE_CONSTANT,
				(int64_t)(immediate->imm.value.u << (64 - bits)) >> (64 - bits) };
}

static struct source trace_source(const struct mw_code *code, const ZydisDecodedOperand *operand,
				  const size_t *earlier, unsigned int nr_earlier)
{
	ZydisRegister wanted = whole(operand);
	struct zydis_view view;

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return constant(operand, operand->size);
	for (unsigned int i = 0; wanted && i < min(nr_earlier, LOOK_BACK); i++) {
		const ZydisDecodedOperand *to = &view.operands[0], *from = &view.operands[1];

		if (!x86_view(code, earlier[i], &view))
			break;
		if (!view.instruction.operand_count_visible || whole(to) != wanted ||
		    !(to->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (view.instruction.mnemonic == ZYDIS_MNEMONIC_XOR && whole(from) == wanted)
			return (struct source){ SOURCE_CONSTANT };
		if (view.instruction.mnemonic != ZYDIS_MNEMONIC_MOV)
			return (struct source){ SOURCE_COMPUTED };
		if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return constant(from, to->size);
		wanted = whole(from);
	}
	return (struct source){ SOURCE_UNKNOWN };
}

static bool masks(const struct zydis_view *view)
{
	ZydisMnemonic mnemonic = view->instruction.mnemonic;

	return (mnemonic == ZYDIS_MNEMONIC_TEST || mnemonic == ZYDIS_MNEMONIC_AND ||
		mnemonic == ZYDIS_MNEMONIC_BT) &&
	       view->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
}

static bool computes_from(const struct zydis_view *view, uint32_t carriers)
{
	unsigned int base = ZydisRegisterGetLargestEnclosing(MODE, view->operands[1].mem.base) -
			    ZYDIS_REGISTER_RAX;

	if (view->instruction.mnemonic == ZYDIS_MNEMONIC_LEA)
		return base < MW_NR_REGISTERS && carriers >> base & 1;
	return registers_of(view, ZYDIS_OPERAND_ACTION_MASK_READ) & carriers;
}

/* Where the old value is: in the registers @carriers, and perhaps @in_flags. */
struct trail {
	size_t position;
	uint32_t carriers;
	bool in_flags;
	unsigned int nr_steps;
};

/* Follows the old value along all branches, to the decisions that rest on it. */
static enum mw_scrutiny trace_result(const struct mw_code *code, struct trail trail)
{
	enum mw_scrutiny check = MW_CHECKS_NOTHING;
	struct zydis_view view;

	while (trail.nr_steps++ < LOOK_AHEAD && (trail.carriers || trail.in_flags) &&
	       x86_view(code, trail.position, &view)) {
		const ZydisAccessedFlags *flags = view.instruction.cpu_flags;
		ZydisInstructionCategory category = view.instruction.meta.category;
		uint32_t written = registers_of(&view, ZYDIS_OPERAND_ACTION_MASK_WRITE);
		bool reads = computes_from(&view, trail.carriers);

		if (reads && masks(&view))
			return MW_CHECKS_BITS;
		if (trail.in_flags && flags->tested)
			check = max(check, MW_CHECKS_VALUE);
		trail.carriers = reads ? trail.carriers | written : trail.carriers & ~written;
		trail.in_flags = flags->modified ? reads : trail.in_flags;
		trail.position += view.instruction.length;
		if (category != ZYDIS_CATEGORY_CALL && view.instruction.raw.imm[0].is_relative) {
			struct trail branch = trail;
			enum mw_scrutiny there;

			branch.position += view.instruction.raw.imm[0].value.s;
			there = trace_result(code, branch);
			check = max(check, there);
		}
		if (category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_RET ||
		    category == ZYDIS_CATEGORY_UNCOND_BR)
			break;
	}
	return check;
}

static enum mw_gesture gesture_of_swap(const struct zydis_view *view, struct source source,
				       enum mw_scrutiny check)
{
	bool is_constant = source.kind == SOURCE_CONSTANT;

	if (is_constant && (!source.value || (source.value == 1 && !check)))
		return MW_GESTURE_RESETS;
	/* A constant may have been set up out of sight, but what is as wide as a pointer likely is one. */
	if (is_constant || (source.kind == SOURCE_UNKNOWN && view->operands[0].size < 64))
		return check ? MW_GESTURE_CLAIMS : MW_GESTURE_NONE;
	return view->instruction.mnemonic == ZYDIS_MNEMONIC_CMPXCHG ? MW_GESTURE_REVISES :
								      MW_GESTURE_NONE;
}

static enum mw_gesture gesture_of(const struct zydis_view *view, struct source source,
				  enum mw_scrutiny check)
{
	bool is_negative = source.kind == SOURCE_CONSTANT && source.value < 0;

	switch (view->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		return source.kind == SOURCE_CONSTANT && (uint64_t)source.value <= 1 ?
			       MW_GESTURE_RESETS :
			       MW_GESTURE_NONE;
	case ZYDIS_MNEMONIC_XCHG:
	case ZYDIS_MNEMONIC_CMPXCHG:
		return gesture_of_swap(view, source, check);
	case ZYDIS_MNEMONIC_BTS:
		return check ? MW_GESTURE_CLAIMS : MW_GESTURE_NONE;
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_BTR:
		return MW_GESTURE_RESETS;
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_XADD:
		return is_negative ? MW_GESTURE_COUNTS_DOWN : MW_GESTURE_COUNTS_UP;
	case ZYDIS_MNEMONIC_DEC:
	case ZYDIS_MNEMONIC_SUB:
		return is_negative ? MW_GESTURE_COUNTS_UP : MW_GESTURE_COUNTS_DOWN;
	default:
		return MW_GESTURE_NONE;
	}
}

static uint16_t constant_of(ZydisMnemonic mnemonic, struct source source)
{
	if (mnemonic == ZYDIS_MNEMONIC_XCHG)
		mnemonic = ZYDIS_MNEMONIC_MOV;
	if (source.kind != SOURCE_CONSTANT ||
	    (mnemonic != ZYDIS_MNEMONIC_MOV && mnemonic != ZYDIS_MNEMONIC_OR &&
	     mnemonic != ZYDIS_MNEMONIC_AND && mnemonic != ZYDIS_MNEMONIC_BTS))
		return 0;
	return (uint16_t)(mw_hash(mnemonic, source.value) | 1);
}

void x86_study_habit(const struct mw_code *code, struct x86_instruction *instruction,
		     const size_t *earlier, unsigned int nr_earlier)
{
	size_t position = code->at + instruction->start;
	struct source source = {};
	struct zydis_view view;

	if (instruction->nr_operands != 1 || !instruction->operands[0].write ||
	    !x86_view(code, position, &view))
		return;
	if (view.instruction.operand_count_visible > 1)
		source = trace_source(
			code, &view.operands[view.operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY],
			earlier, nr_earlier);
	instruction->constant = constant_of(view.instruction.mnemonic, source);
	if (!instruction->atomic && view.instruction.mnemonic != ZYDIS_MNEMONIC_MOV)
		return;
	if (instruction->atomic)
		instruction->check = trace_result(
			code, (struct trail){ position + view.instruction.length,
					      registers_of(&view, ZYDIS_OPERAND_ACTION_MASK_WRITE),
					      view.instruction.cpu_flags->modified });
	instruction->gesture = gesture_of(&view, source, instruction->check);
}
