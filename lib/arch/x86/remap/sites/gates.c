// SPDX-License-Identifier: GPL-2.0-only
/* Decides which system calls get a gate, and finds the ways into each. */
#include <inttypes.h>
#include <sys/syscall.h>

#include "arch/x86/remap/sites/entries.h"
#include "arch/x86/remap/sites/indirect.h"
#include "arch/x86/remap/sites/numbers.h"
#include "arch/x86/remap/sites/suspects.h"

#define MAX_STEPS_BACK 16

/* Adds the registers that @view reads to @read. Returns false if it does more than set general registers, flags and the stack. */
static bool only_sets_values(const struct zydis_view *view, uint32_t *read)
{
	switch (view->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return true;
	case ZYDIS_MNEMONIC_XOR:
		return x86_clears_register(view);
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_TEST:
		break;
	default:
		return false;
	}
	for (unsigned int i = 0; i < view->instruction.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &view->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
			if (!x86_general_bit(operand->reg.value))
				return false;
			if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
				*read |= x86_general_bit(operand->reg.value);
		} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
			if (operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN &&
			    (operand->mem.base != ZYDIS_REGISTER_RSP || operand->mem.index ||
			     operand->mem.segment != ZYDIS_REGISTER_SS))
				return false;
			*read |= x86_general_bit(operand->mem.base) |
				 x86_general_bit(operand->mem.index);
		}
	}
	return true;
}

/* What the instructions up to the call set. Nothing before them may read that. */
struct effects {
	uint32_t registers;
	bool stack;
};

/* @later is about the instructions after @step, and gets its own too. */
static bool can_be_repeated(const struct mw_text *text, const struct x86_step *step,
			    struct effects *later)
{
	struct zydis_view view;
	uint32_t read = 0;

	if (later->stack || !x86_step_view(text, step, &view) ||
	    view.instruction.attributes & ZYDIS_ATTRIB_IS_RELATIVE ||
	    !only_sets_values(&view, &read))
		return false;
	later->registers |= x86_general_writes(&view);
	/* glibc's cancellable calls end in such a store, and a cancel is lost unless their gate can restart. */
	later->stack = view.operands->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		       view.operands->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	return !(later->registers & (read | x86_general_bit(ZYDIS_REGISTER_RSP)));
}

static void add_gate(struct mw_sites *sites, const struct x86_sweep *sweep,
		     const struct x86_step *step, int number)
{
	const struct mw_text *text = sweep->text;
	struct mw_site *site = mw_vec_push(&sites->list);
	bool is_repeatable = true;
	struct effects later = {};

	*site = (struct mw_site){ .address = text->start + step->at, .call = number };
	x86_add_way_in(site->ways_in, &site->nr_ways_in, text, step);
	/* The first step of a sweep is a join. */
	for (int i = 0; i < MAX_STEPS_BACK && !step->is_join; i++) {
		step--;
		if (!x86_step_is_straight(step) || step->is_cut || step->is_torn ||
		    step->is_padding)
			return;
		is_repeatable = is_repeatable && can_be_repeated(text, step, &later);
		if (is_repeatable)
			x86_add_way_in(site->ways_in, &site->nr_ways_in, text, step);
		else
			x86_add_way_in(site->last_resorts, &site->nr_last_resorts, text, step);
	}
}

static bool judge_call(const struct x86_suspect *suspect, const struct x86_step *step,
		       struct x86_system_call call, struct mw_sites *sites,
		       struct mw_refusal *refusal)
{
	const struct mw_text *text = suspect->sweep.text;

	if (step->kind == X86_STEP_OLD_SYSCALL && (suspect->stray || !step->is_reached))
		return x86_refuse_unclear_call(text, step->at, refusal);
	if (step->kind == X86_STEP_OLD_SYSCALL)
		return mw_refuse(refusal, MW_REMAP_CODE,
				 "%s makes a 32-bit system call at offset %#" PRIx64, text->path,
				 text->offset + step->at);
	if (step->kind != X86_STEP_SYSCALL || !call.needs_gate)
		return true;
	/* Where nothing is known to lead, only the loading of a number proves that this is no data. */
	if (step->is_torn || step->length != 2 ||
	    (call.number == MW_UNKNOWN_CALL && (suspect->stray || !step->is_reached)))
		return x86_refuse_unclear_call(text, step->at, refusal);
	add_gate(sites, &suspect->sweep, step, call.number);
	return true;
}

static bool judge(struct x86_suspect *suspect, struct mw_sites *sites, struct mw_refusal *refusal)
{
	struct x86_sweep *sweep = &suspect->sweep;
	struct x86_system_call *calls;
	bool is_fine = true;

	if (suspect->stray) {
		/* Any of these may start a function. */
		mw_vec_for_each(step, &sweep->steps)
			if (step != suspect->stray)
				x86_sweep_enter(sweep, step->at);
	} else if (sweep->has_indirect_jumps) {
		x86_enter_by_indirect_jumps(sweep);
	}
	x86_sweep_trace(sweep);
	calls = x86_find_numbers(sweep);
	/* glibc calls these in a loop, whose jump back would leave the gate only short ways in. */
	for (size_t i = 0; i < sweep->steps.count; i++)
		sweep->steps.items[i].never_returns =
			calls[i].number == SYS_exit || calls[i].number == SYS_exit_group;
	x86_sweep_drop_dead_code(sweep);
	for (size_t i = 0; is_fine && i < sweep->steps.count; i++)
		if (!suspect->stray || suspect->stray == &sweep->steps.items[i])
			is_fine = judge_call(suspect, &sweep->steps.items[i], calls[i], sites,
					     refusal);
	free(calls);
	return is_fine;
}

bool mw_arch_find_gates(const struct mw_text *text, struct mw_sites *sites,
			struct mw_refusal *refusal)
{
	MW_DECLARE_VEC(struct x86_sweep *) sweeps = {};
	struct x86_suspects suspects;
	bool is_fine = x86_find_suspects(&suspects, text, refusal);

	mw_vec_for_each(suspect, &suspects.list)
		*mw_vec_push(&sweeps) = &suspect->sweep;
	if (is_fine)
		x86_find_entries(text, sweeps.items, sweeps.count);
	mw_vec_for_each(suspect, &suspects.list)
		is_fine = is_fine && judge(suspect, sites, refusal);
	mw_vec_free(&sweeps);
	x86_suspects_uninit(&suspects);
	return is_fine;
}
