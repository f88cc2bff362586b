// SPDX-License-Identifier: GPL-2.0-only
/* One step up an x86-64 stack, from call frame information and a copy of the stack's top. */
#include <dwarf.h>
#include <stdlib.h>

#include "process/symbols_private.h"

/* DWARF's register numbers in the System V ABI. */
enum {
	DWARF_RBP = 6,
	DWARF_RSP = 7,
};

/* dwarf_frame_register() builds simple rules in an array this long. */
#define SIMPLE_RULE_OPS 3

struct unwind_state {
	Dwarf_Frame *rules;
	const struct mw_stack_copy *stack;
	const struct mw_frame_regs *regs;
	uint64_t cfa;
};

static bool read_stack(const struct mw_stack_copy *stack, uint64_t address, uint64_t *value)
{
	if (address < stack->base || stack->size < sizeof(*value) ||
	    address - stack->base > stack->size - sizeof(*value))
		return false;
	memcpy(value, stack->bytes + (address - stack->base), sizeof(*value));
	return true;
}

static bool add_to_register(const struct mw_frame_regs *regs, uint64_t number, uint64_t offset,
			    uint64_t *value)
{
	if (number != DWARF_RBP && number != DWARF_RSP)
		return false;
	*value = (number == DWARF_RBP ? regs->bp : regs->sp) + offset;
	return true;
}

/* Ordinary, realigned and signal frames all get by with one value in place of DWARF's stack. */
static bool apply(const struct unwind_state *state, const Dwarf_Op *op, uint64_t *value)
{
	switch (op->atom) {
	case DW_OP_call_frame_cfa:
		*value = state->cfa;
		return true;
	case DW_OP_plus_uconst:
		*value += op->number;
		return true;
	case DW_OP_bregx:
		return add_to_register(state->regs, op->number, op->number2, value);
	case DW_OP_breg0 ... DW_OP_breg31:
		return add_to_register(state->regs, op->atom - DW_OP_breg0, op->number, value);
	case DW_OP_deref:
		return read_stack(state->stack, *value, value);
	default:
		return false;
	}
}

static bool evaluate(const struct unwind_state *state, const Dwarf_Op *ops, size_t count,
		     uint64_t *value)
{
	*value = 0;
	for (size_t i = 0; i < count; i++)
		if (!apply(state, &ops[i], value))
			return false;
	return count > 0;
}

static bool find_cfa(struct unwind_state *state)
{
	Dwarf_Op *ops;
	size_t count;

	/* A caller's frame lies above, and insisting on that keeps a walk from looping. */
	return !dwarf_frame_cfa(state->rules, &ops, &count) &&
	       evaluate(state, ops, count, &state->cfa) && state->cfa > state->regs->sp;
}

static bool find_return_address(const struct unwind_state *state, uint64_t *ip)
{
	int number = dwarf_frame_info(state->rules, NULL, NULL, NULL);
	Dwarf_Op simple[SIMPLE_RULE_OPS], *ops;
	uint64_t slot;
	size_t count;

	return number >= 0 && !dwarf_frame_register(state->rules, number, simple, &ops, &count) &&
	       evaluate(state, ops, count, &slot) && read_stack(state->stack, slot, ip) && *ip;
}

static bool find_frame_pointer(const struct unwind_state *state, uint64_t *bp)
{
	Dwarf_Op simple[SIMPLE_RULE_OPS], *ops;
	uint64_t slot;
	size_t count;

	*bp = state->regs->bp;
	if (dwarf_frame_register(state->rules, DWARF_RBP, simple, &ops, &count))
		return false;
	if (!count)
		return true;
	if (!evaluate(state, ops, count, &slot))
		return false;

	/* In an epilogue, the rule still names the slot that rbp was just popped from. */
	return read_stack(state->stack, slot, bp) || slot < state->regs->sp;
}

bool mw_symbols_unwind(struct mw_symbols *symbols, uint64_t offset,
		       const struct mw_stack_copy *stack, struct mw_frame_regs *regs)
{
	struct unwind_state state = { .stack = stack, .regs = regs };
	uint64_t ip, bp;
	bool found;

	if (symbols->machine != EM_X86_64)
		return false;
	state.rules = mw_symbols_frame_rules(symbols, offset);
	found = state.rules && find_cfa(&state) && find_return_address(&state, &ip) &&
		find_frame_pointer(&state, &bp);
	free(state.rules);
	if (found)
		*regs = (struct mw_frame_regs){ .ip = ip, .sp = state.cfa, .bp = bp };
	return found;
}
