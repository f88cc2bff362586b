// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/remap/sites/indirect.h"
#include "arch/x86/remap/sites/numbers.h"

#define MAX_STEPS_BACK 16
/* So many entries of tables are read for a function, and one more for each of its bytes. */
#define MIN_TABLE_ENTRIES 512

/**
 * struct tables - the tables of one function's switches
 * @have_read_relative: it has gone through all addresses that the function takes
 * @bases: the registers that got one at which there is a table
 */
struct tables {
	struct x86_sweep *sweep;
	size_t entries_left;
	bool have_read_relative;
	uint32_t bases;
};

/* All of them, for an instruction that control does not simply pass through. */
static uint32_t writes_of(const struct mw_text *text, const struct x86_step *step)
{
	struct zydis_view view;

	if (!x86_step_is_straight(step) || !x86_step_view(text, step, &view))
		return UINT32_MAX;
	return x86_general_writes(&view);
}

/* The last instruction before @step that changes one of @registers, if all paths pass it. */
static const struct x86_step *last_writer(const struct mw_text *text, const struct x86_step *step,
					  uint32_t registers, struct zydis_view *view)
{
	/* The first step of a sweep is a join. */
	for (int i = 0; i < MAX_STEPS_BACK && !step->is_join; i++)
		if (writes_of(text, --step) & registers)
			return x86_step_is_straight(step) && x86_step_view(text, step, view) ?
				       step :
				       NULL;
	return NULL;
}

/* As in longjmp(): it gives up the stack frame, and sets all registers that its caller counts on. */
static bool leaves_function(const struct mw_text *text, const struct x86_step *jump)
{
	uint32_t left = X86_CALLEE_SAVED | x86_general_bit(ZYDIS_REGISTER_RSP);

	for (int i = 0; left && i < MAX_STEPS_BACK && !jump->is_join; i++) {
		if (!x86_step_is_straight(--jump))
			break;
		left &= ~writes_of(text, jump);
	}
	return !left;
}

/*
 * Returns whether there is such a table. Its length is not known, so it goes on for as long as the entries
 * make sense: one too many only costs a way in.
 */
static bool read_table(struct tables *tables, uint64_t address, bool is_relative)
{
	struct x86_sweep *sweep = tables->sweep;
	const struct mw_text *text = sweep->text;
	size_t size = is_relative ? sizeof(int32_t) : sizeof(uint64_t);
	bool leads_here = false;

	for (uint64_t next = address; tables->entries_left; next += size) {
		const struct x86_step *step;
		uint64_t entry = 0;
		size_t at;

		tables->entries_left--;
		if (!mw_patient_read(text->patient, next, &entry, size))
			break;
		at = (is_relative ? address + (int32_t)entry : entry) - text->start;
		step = x86_sweep_find(sweep, at);
		if (at < text->data_before || at > text->size - text->data_after ||
		    (step && step->at != at))
			break;
		x86_sweep_enter(sweep, at);
		leads_here |= step != NULL;
	}
	return leads_here;
}

/* The address of a table may be loaded far from its jump, so all that the function takes are tried. */
static void read_relative_tables(struct tables *tables)
{
	const struct mw_text *text = tables->sweep->text;

	tables->have_read_relative = true;
	mw_vec_for_each(step, &tables->sweep->steps) {
		struct zydis_view view;

		if (x86_step_view(text, step, &view) &&
		    view.instruction.mnemonic == ZYDIS_MNEMONIC_LEA &&
		    view.operands[1].mem.base == ZYDIS_REGISTER_RIP &&
		    read_table(tables,
			       text->start + step->at + step->length +
				       view.operands[1].mem.disp.value,
			       true))
			tables->bases |= x86_general_bit(view.operands[0].reg.value);
	}
}

static uint32_t bit_of(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? x86_general_bit(operand->reg.value) :
							      0;
}

/* The bit of B in "movsxd A, [B + 4 * index]; add A, B; jmp A", or with the sum in B, or else 0. */
static uint32_t relative_table_base(const struct mw_text *text, const struct x86_step *jump,
				    uint32_t destination)
{
	struct zydis_view view;
	const struct x86_step *sum = last_writer(text, jump, destination, &view);
	const ZydisDecodedOperand *entry = &view.operands[1];
	uint32_t terms, base;

	if (!sum || view.instruction.mnemonic != ZYDIS_MNEMONIC_ADD)
		return 0;
	terms = bit_of(&view.operands[0]) | bit_of(&view.operands[1]);
	if (!last_writer(text, sum, terms, &view) ||
	    view.instruction.mnemonic != ZYDIS_MNEMONIC_MOVSXD ||
	    entry->type != ZYDIS_OPERAND_TYPE_MEMORY || entry->mem.scale != sizeof(int32_t) ||
	    entry->mem.disp.value)
		return 0;
	base = x86_general_bit(entry->mem.base);
	return (terms & ~bit_of(&view.operands[0])) == base ? base : 0;
}

static bool follow_switch(struct tables *tables, const struct x86_step *jump)
{
	const struct mw_text *text = tables->sweep->text;
	struct zydis_view view;
	const ZydisDecodedOperand *operand = &view.operands[0];
	uint32_t base;

	if (!text->patient || !x86_step_view(text, jump, &view))
		return false;
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return !operand->mem.base && operand->mem.scale == sizeof(uint64_t) &&
		       operand->mem.segment == ZYDIS_REGISTER_DS &&
		       read_table(tables, operand->mem.disp.value, false);
	base = relative_table_base(text, jump, bit_of(operand));
	if (base && !tables->have_read_relative)
		read_relative_tables(tables);
	return base & tables->bases;
}

/* A jump by rax leaves an address there, so it does not land where rax goes on to be the number of a call. */
static void enter_anywhere(struct x86_sweep *sweep, bool only_by_rax)
{
	uint32_t rax = x86_general_bit(ZYDIS_REGISTER_RAX);
	bool holds_number = false;

	for (size_t i = sweep->steps.count; i--;) {
		const struct x86_step *step = &sweep->steps.items[i];

		holds_number = step->kind == X86_STEP_SYSCALL ||
			       (holds_number && !(writes_of(sweep->text, step) & rax));
		if (!holds_number || !only_by_rax)
			x86_sweep_enter(sweep, step->at);
	}
}

void x86_enter_by_indirect_jumps(struct x86_sweep *sweep)
{
	struct tables tables = { sweep, MIN_TABLE_ENTRIES + (sweep->end - sweep->start) };
	bool any_is_open = false, only_by_rax = true;

	mw_vec_for_each(step, &sweep->steps) {
		if (!x86_step_jumps_indirectly(step) || leaves_function(sweep->text, step) ||
		    (follow_switch(&tables, step) && tables.entries_left))
			continue;
		any_is_open = true;
		only_by_rax &= step->kind == X86_STEP_JUMP_BY_RAX;
	}
	if (any_is_open)
		enter_anywhere(sweep, only_by_rax);
}
