// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "arch/x86/remap/sites/numbers.h"
#include "arch/x86/remap/sites/suspects.h"
#include "repair/remap/gated.h"

#define PAIR_SIZE 2
/* Outside of the functions, so many bytes without an odd instruction are taken for code. */
#define CONVINCING_SIZE 96
/* How far before a system call its number is looked for there. */
#define MAX_SETUP_SIZE 48
/* These bound time and memory, and are far above what real libraries need. */
#define MAX_STRAY_PAIRS 16384
#define MAX_STEPS (1 << 21)

/* The first place from @at on that has the bytes of syscall, sysenter or int 0x80, or X86_NOWHERE. */
static size_t next_pair(const struct mw_text *text, size_t at)
{
	for (size_t end = text->size - text->data_after; at + PAIR_SIZE <= end; at++) {
		uint16_t pair;

		memcpy(&pair, text->bytes + at, sizeof(pair));
		if (pair == 0x050f || pair == 0x340f || pair == 0x80cd)
			return at;
	}
	return X86_NOWHERE;
}

static bool is_system_call(const struct x86_step *step)
{
	return step->kind == X86_STEP_SYSCALL || step->kind == X86_STEP_OLD_SYSCALL;
}

static bool is_call_at(const struct x86_step *step, size_t pair)
{
	return is_system_call(step) && step->at + step->length == pair + PAIR_SIZE;
}

bool x86_refuse_unclear_call(const struct mw_text *text, size_t at, struct mw_refusal *refusal)
{
	return mw_refuse(refusal, MW_REMAP_CODE,
			 "%s may make a system call at offset %#" PRIx64
			 ", in code that its unwind tables do not describe",
			 text->path, text->offset + at);
}

static bool loads_number(const struct mw_text *text, const struct x86_step *step, bool or_copies)
{
	const ZydisDecodedOperand *to, *from;
	struct zydis_view view;

	if (!x86_step_view(text, step, &view) || view.instruction.mnemonic != ZYDIS_MNEMONIC_MOV)
		return false;
	to = &view.operands[0];
	from = &view.operands[1];
	if (to->type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    (to->reg.value != ZYDIS_REGISTER_EAX && to->reg.value != ZYDIS_REGISTER_RAX))
		return false;
	if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return from->imm.value.u < MW_NR_CALLS;
	return or_copies && from->type == ZYDIS_OPERAND_TYPE_REGISTER;
}

/* Whether some row of instructions loads a call's number, and runs straight to @pair. */
static bool is_set_up(const struct mw_text *text, size_t start, size_t pair)
{
	bool is_syscall = x86_step_at(text, pair).kind == X86_STEP_SYSCALL;

	for (size_t at = max(start, mw_since(pair, MAX_SETUP_SIZE)); at < pair; at++) {
		struct x86_step step = x86_step_at(text, at);

		if (!loads_number(text, &step, is_syscall))
			continue;
		while (step.at < pair && !step.is_odd && x86_step_falls_through(&step))
			step = x86_step_at(text, step.at + step.length);
		if (step.at == pair)
			return true;
	}
	return false;
}

/* Whether nothing is odd before @step, back to the start of the sweep or for long enough. */
static bool follows_code(const struct x86_sweep *sweep, const struct x86_step *step)
{
	size_t at = step->at;

	while (step > sweep->steps.items && at - step->at < CONVINCING_SIZE)
		if ((--step)->is_odd)
			return false;
	return true;
}

/* Code that has no unwind tables cannot be told from data for sure, so a hint of either kind will do. */
static bool take_stray(struct x86_suspects *suspects, const struct mw_text *text, size_t pair,
		       struct mw_refusal *refusal)
{
	struct x86_suspect suspect;
	bool is_clear;

	x86_sweep_around(&suspect.sweep, text, pair);
	suspect.stray = x86_sweep_find(&suspect.sweep, pair);
	if (follows_code(&suspect.sweep, suspect.stray)) {
		if (is_call_at(suspect.stray, pair)) {
			*mw_vec_push(&suspects->list) = suspect;
			return true;
		}
		is_clear = !suspect.stray->is_torn;
	} else {
		is_clear = !is_set_up(text, suspect.sweep.start, pair);
	}
	x86_sweep_uninit(&suspect.sweep);
	return is_clear || x86_refuse_unclear_call(text, pair, refusal);
}

/* Moves @pair past those that @function accounts for. */
static bool take_function(struct x86_suspects *suspects, const struct mw_text *text,
			  const struct mw_range *function, size_t *pair, struct mw_refusal *refusal)
{
	struct x86_suspect suspect = {};
	bool has_call = false;

	if (!x86_sweep_function(&suspect.sweep, text, function))
		return true;
	for (; *pair < suspect.sweep.end; *pair = next_pair(text, *pair + 1)) {
		const struct x86_step *step = x86_sweep_find(&suspect.sweep, *pair);

		if (step->is_torn) {
			x86_sweep_uninit(&suspect.sweep);
			return x86_refuse_unclear_call(text, *pair, refusal);
		}
		has_call |= is_call_at(step, *pair);
	}
	if (has_call)
		*mw_vec_push(&suspects->list) = suspect;
	else
		x86_sweep_uninit(&suspect.sweep);
	return true;
}

bool x86_find_suspects(struct x86_suspects *suspects, const struct mw_text *text,
		       struct mw_refusal *refusal)
{
	size_t pair = next_pair(text, text->data_before);
	size_t nr_tried = 0, nr_strays = 0, nr_counted = 0, nr_steps = 0;

	*suspects = (struct x86_suspects){};
	while (pair != X86_NOWHERE) {
		size_t count = mw_text_functions_up_to(text, text->start + pair);

		if (count > nr_tried) {
			nr_tried = count;
			if (!take_function(suspects, text, &text->functions.items[count - 1], &pair,
					   refusal))
				return false;
		} else {
			if (!take_stray(suspects, text, pair, refusal))
				return false;
			pair = next_pair(text, pair + 1);
			nr_strays++;
		}
		if (nr_counted < suspects->list.count)
			nr_steps += suspects->list.items[nr_counted++].sweep.steps.count;
		if (nr_strays > MAX_STRAY_PAIRS || nr_steps > MAX_STEPS)
			return mw_refuse(refusal, MW_REMAP_CODE,
					 "%s has too much that looks like system calls",
					 text->path);
	}
	return true;
}

void x86_suspects_uninit(struct x86_suspects *suspects)
{
	mw_vec_for_each(suspect, &suspects->list)
		x86_sweep_uninit(&suspect->sweep);
	mw_vec_free(&suspects->list);
}
