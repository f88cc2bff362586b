// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/remap/sites/sweep.h"

#define MAX_FUNCTION_SIZE (1 << 20)
#define MAX_TAIL_SIZE 256
/* Enough for a sweep that starts within an instruction to fall into step, and for all short jumps. */
#define MARGIN 256
#define LOCK_PREFIX 0xf0

static enum x86_step_kind kind_of_jump(const ZydisDecodedInstruction *instruction)
{
	if (instruction->raw.imm[0].is_relative)
		return X86_STEP_JUMP;
	if (instruction->raw.modrm.mod == 0 && instruction->raw.modrm.rm == 5)
		return X86_STEP_JUMP_BY_SLOT;
	if (instruction->raw.modrm.mod == 3 && !instruction->raw.modrm.rm &&
	    !instruction->raw.rex.B)
		return X86_STEP_JUMP_BY_RAX;
	return X86_STEP_JUMP_ANYWHERE;
}

static enum x86_step_kind kind_of(const ZydisDecodedInstruction *instruction)
{
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return X86_STEP_NOP;
	case ZYDIS_MNEMONIC_ENDBR64:
		return X86_STEP_LANDING_MARK;
	case ZYDIS_MNEMONIC_SYSCALL:
		return X86_STEP_SYSCALL;
	case ZYDIS_MNEMONIC_SYSENTER:
		return X86_STEP_OLD_SYSCALL;
	case ZYDIS_MNEMONIC_INT:
		return instruction->raw.imm[0].value.u == 0x80 ? X86_STEP_OLD_SYSCALL :
								 X86_STEP_CALL;
	case ZYDIS_MNEMONIC_CALL:
		return X86_STEP_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return kind_of_jump(instruction);
	case ZYDIS_MNEMONIC_XABORT:
	case ZYDIS_MNEMONIC_XEND:
		return X86_STEP_BRANCH;
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return X86_STEP_END;
	default:
		if (instruction->meta.category == ZYDIS_CATEGORY_RET)
			return X86_STEP_END;
		return instruction->raw.imm[0].is_relative ? X86_STEP_BRANCH : X86_STEP_PLAIN;
	}
}

static bool is_odd(const ZydisDecodedInstruction *instruction)
{
	if (instruction->opcode_map != ZYDIS_OPCODE_MAP_DEFAULT)
		return instruction->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED;
	switch (instruction->opcode) {
	case 0x00: /* Zeroes. */
		return !instruction->raw.modrm.mod && !instruction->raw.modrm.reg;
	case 0x6c ... 0x6f: /* Ports. */
	case 0xe4 ... 0xe7:
	case 0xec ... 0xef:
	case 0x8c: /* Segment registers. */
	case 0x8e:
	case 0x9e ... 0xa3: /* sahf, lahf, and moves by a 64-bit address. */
	case 0xc2: /* Returns but the plain one, and enter. */
	case 0xc8:
	case 0xca ... 0xcb:
	case 0xcf:
	case 0xd7: /* xlat, loope and loopne. */
	case 0xe0 ... 0xe1:
	case 0xf1: /* int1, cli and sti. */
	case 0xfa ... 0xfb:
		return true;
	case 0xcd:
		return instruction->raw.imm[0].value.u != 0x80;
	default:
		return false;
	}
}

struct x86_step x86_step_at(const struct mw_text *text, size_t at)
{
	struct x86_step step = { at, X86_NOWHERE, 1, X86_STEP_INVALID, .is_odd = true };
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, MODE, ZYDIS_STACK_WIDTH_64);
	if (at >= text->size ||
	    ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, text->bytes + at,
						      text->size - at, &instruction)))
		return step;
	step.length = instruction.length;
	step.kind = kind_of(&instruction);
	step.is_odd = is_odd(&instruction);
	if (instruction.raw.imm[0].is_relative)
		step.target = at + step.length + instruction.raw.imm[0].value.s;
	return step;
}

static const struct x86_step *extend(struct x86_sweep *sweep)
{
	struct x86_step *step = mw_vec_push(&sweep->steps);

	*step = x86_step_at(sweep->text, sweep->end);
	sweep->end += step->length;
	return step;
}

struct x86_step *x86_sweep_find(const struct x86_sweep *sweep, size_t at)
{
	size_t low = 0, high = sweep->steps.count;

	if (at < sweep->start || at >= sweep->end)
		return NULL;
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (sweep->steps.items[middle].at <= at)
			low = middle;
		else
			high = middle;
	}
	return &sweep->steps.items[low];
}

static void join(struct x86_sweep *sweep, size_t at, bool is_entry)
{
	struct x86_step *step = x86_sweep_find(sweep, at);

	if (!step)
		return;
	step->is_join = true;
	step->is_entry |= is_entry;
	if (at == step->at + 1 && sweep->text->bytes[step->at] == LOCK_PREFIX)
		step->is_cut = true;
	else if (at != step->at)
		step->is_torn = true;
}

void x86_sweep_enter(struct x86_sweep *sweep, size_t at)
{
	join(sweep, at, true);
}

static void link_steps(struct x86_sweep *sweep)
{
	x86_sweep_enter(sweep, sweep->start);
	mw_vec_for_each(step, &sweep->steps) {
		join(sweep, step->target, step->kind == X86_STEP_CALL);
		if (step->kind == X86_STEP_LANDING_MARK)
			x86_sweep_enter(sweep, step->at);
		sweep->has_indirect_jumps |= x86_step_jumps_indirectly(step);
	}
}

/* A call at a function's end does not return, and data may follow it. */
static bool runs_on(const struct x86_sweep *sweep)
{
	for (size_t i = sweep->steps.count; i--;) {
		const struct x86_step *step = &sweep->steps.items[i];

		if (step->kind != X86_STEP_NOP)
			return x86_step_falls_through(step) && step->kind != X86_STEP_CALL &&
			       step->kind != X86_STEP_SYSCALL;
	}
	return false;
}

/* glibc's clone() ends its unwind entry before the system call, since the child has another stack. */
static void add_tail(struct x86_sweep *sweep, size_t limit)
{
	if (!runs_on(sweep))
		return;
	while (sweep->end < limit) {
		struct x86_step step = x86_step_at(sweep->text, sweep->end);

		if (step.is_odd || step.length > limit - sweep->end)
			return;
		extend(sweep);
		if (!x86_step_falls_through(&step) || step.kind == X86_STEP_CALL)
			return;
	}
}

bool x86_sweep_function(struct x86_sweep *sweep, const struct mw_text *text,
			const struct mw_range *function)
{
	size_t start = function->start - text->start, end = function->end - text->start;
	size_t limit = text->size - text->data_after;
	bool is_valid = end - start <= MAX_FUNCTION_SIZE;

	*sweep = (struct x86_sweep){ text, start, start };
	while (is_valid && sweep->end < end)
		is_valid = extend(sweep)->kind != X86_STEP_INVALID;
	if (!is_valid || sweep->end != end) {
		x86_sweep_uninit(sweep);
		return false;
	}
	if (function + 1 < text->functions.items + text->functions.count)
		limit = function[1].start - text->start;
	add_tail(sweep, min(limit, end + MAX_TAIL_SIZE));
	link_steps(sweep);
	return true;
}

void x86_sweep_around(struct x86_sweep *sweep, const struct mw_text *text, size_t at)
{
	size_t count = mw_text_functions_up_to(text, text->start + at);
	size_t start = min(text->data_before, at), end = text->size;

	if (count) {
		const struct mw_range *last = &text->functions.items[count - 1];

		start = (last->end <= text->start + at ? last->end : last->start) - text->start;
	}
	if (count < text->functions.count)
		end = text->functions.items[count].start - text->start;
	start = max(start, mw_since(at, MARGIN));
	*sweep = (struct x86_sweep){ text, start, start };
	while (sweep->end < min(end, at + MARGIN))
		extend(sweep);
	link_steps(sweep);
}

void x86_sweep_uninit(struct x86_sweep *sweep)
{
	mw_vec_free(&sweep->steps);
	sweep->end = sweep->start;
}

/* Spreads @marks, one for each step, to all that the marked ones lead to. */
static void spread(const struct x86_sweep *sweep, bool *marks)
{
	const struct x86_step *steps = sweep->steps.items;
	MW_DECLARE_VEC(const struct x86_step *) pending = {};

	for (size_t i = 0; i < sweep->steps.count; i++)
		if (marks[i])
			*mw_vec_push(&pending) = &steps[i];
	while (pending.count) {
		const struct x86_step *step = pending.items[--pending.count];
		const struct x86_step *next[2] = { x86_sweep_find(sweep, step->target) };

		if (x86_step_falls_through(step) && !step->never_returns)
			next[1] = x86_sweep_find(sweep, step->at + step->length);
		for (size_t i = 0; i < ARRAY_SIZE(next); i++) {
			if (next[i] && !marks[next[i] - steps]) {
				marks[next[i] - steps] = true;
				*mw_vec_push(&pending) = next[i];
			}
		}
	}
	mw_vec_free(&pending);
}

void x86_sweep_trace(struct x86_sweep *sweep)
{
	struct x86_step *steps = sweep->steps.items;
	bool *is_reached = mw_zalloc(sweep->steps.count);

	for (size_t i = 0; i < sweep->steps.count; i++)
		is_reached[i] = steps[i].is_entry;
	spread(sweep, is_reached);
	for (size_t i = 0; i < sweep->steps.count; i++) {
		steps[i].is_reached = is_reached[i];
		steps[i].is_padding =
			i && steps[i].kind == X86_STEP_NOP && !steps[i].is_join &&
			(steps[i - 1].is_padding || !x86_step_falls_through(&steps[i - 1]));
	}
	free(is_reached);
}

void x86_sweep_drop_dead_code(struct x86_sweep *sweep)
{
	struct x86_step *steps = sweep->steps.items;
	bool *is_live = mw_zalloc(sweep->steps.count);

	/* What was not reached before is reached in some unknown way. */
	for (size_t i = 0; i < sweep->steps.count; i++)
		is_live[i] = steps[i].is_entry || (!steps[i].is_reached && !steps[i].is_padding);
	spread(sweep, is_live);
	for (size_t i = 0; i < sweep->steps.count; i++) {
		steps[i].is_join = steps[i].is_entry;
		if (!is_live[i]) {
			steps[i].kind = X86_STEP_END;
			steps[i].target = X86_NOWHERE;
		}
	}
	mw_vec_for_each(step, &sweep->steps)
		join(sweep, step->target, false);
	free(is_live);
}

void x86_add_way_in(struct mw_way_in ways[MW_MAX_WAYS_IN], unsigned int *count,
		    const struct mw_text *text, const struct x86_step *step)
{
	if (*count == MW_MAX_WAYS_IN) {
		for (unsigned int i = 0; i < MW_MAX_WAYS_IN; i++)
			if (ways[i].length >= X86_LONG_JUMP_SIZE)
				return;
		if (step->length < X86_LONG_JUMP_SIZE)
			return;
		(*count)--;
	}
	ways[(*count)++] = (struct mw_way_in){ text->start + step->at, step->length };
}
