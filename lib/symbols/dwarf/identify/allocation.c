// SPDX-License-Identifier: GPL-2.0-only
/* An allocation has the type of the variable that its address is first given to. */
#include "symbols/dwarf/die.h"
#include "symbols/dwarf/identify/inquiry.h"

#define MAX_STEPS 32

/* Where the block's address is: in the @registers whose bits are set, and at @slot if @stored. */
struct holders {
	uint32_t registers;
	struct mw_sum slot;
	bool stored;
};

static bool try_pointer(const struct mw_use *use, struct mw_datum *best, struct mw_dwarf *dwarf,
			const struct mw_datum *pointer)
{
	struct mw_datum datum;

	if (!mw_datum_follow(dwarf, pointer, &datum) || datum.type->size == 1)
		return false;
	datum.in_array = datum.open_rank ||
			 (use->allocation_size > datum.type->size && !datum.type->open_ended);
	if (mw_use_allocation_fits(use, datum.type) &&
	    mw_datum_advance(&datum, (int64_t)(use->address - use->allocation_start)))
		mw_datum_offer(use, best, &datum);
	return true;
}

static bool holds(const struct holders *holders, const struct mw_local *local)
{
	if (!local->in_memory)
		return holders->registers >> local->base & 1 && !local->displacement;
	return holders->stored && local->base == holders->slot.base &&
	       local->displacement == holders->slot.displacement;
}

/* Fortran's ALLOCATE stores straight into a component, with no variable in between. */
static bool holds_in_component(struct mw_dwarf *dwarf, const struct holders *holders,
			       const struct mw_local *local, struct mw_datum *datum)
{
	int64_t distance = holders->slot.displacement - local->displacement;

	return holders->stored && local->type->language == MW_LANGUAGE_FORTRAN &&
	       local->base == holders->slot.base && holders->slot.index == MW_NO_REGISTER &&
	       (local->in_memory || mw_datum_follow(dwarf, datum, datum)) &&
	       (uint64_t)distance < (local->in_memory ? local->size : datum->type->size) &&
	       mw_datum_advance(datum, distance);
}

static bool is_copy(const struct holders *holders, const struct mw_sum *value)
{
	return holders->registers >> value->base & 1 && value->index == MW_NO_REGISTER &&
	       !value->displacement;
}

static void take_step(struct holders *holders, const struct mw_step *step)
{
	bool copy = is_copy(holders, &step->value);

	holders->registers &= ~step->written;
	if (copy && step->effect == MW_EFFECT_SUM)
		holders->registers |= 1U << step->result;
	holders->stored = copy && step->effect == MW_EFFECT_STORE;
	holders->slot = step->operand;
}

/* True if the function gives the address a type. */
static bool follow_result(const struct mw_use *use, struct mw_datum *best, struct mw_dwarf *dwarf,
			  uint64_t call)
{
	const struct mw_function *function = mw_function_at(&dwarf->code, call);
	struct holders holders = { 1U << mw_result_register };
	const struct mw_step *step = mw_function_step(function, call);
	struct mw_datum datum;
	bool typed = false;

	for (unsigned int i = 0; step && i < MAX_STEPS; i++) {
		step = mw_function_step(function, step->goes_on ? step->address + step->length :
								  step->target);
		if (!step)
			break;
		mw_vec_for_each(local, &mw_locals_at(&dwarf->variables, step->address)->list) {
			datum = mw_local_datum(local);
			typed |= (holds(&holders, local) ||
				  holds_in_component(dwarf, &holders, local, &datum)) &&
				 try_pointer(use, best, dwarf, &datum);
		}
		take_step(&holders, step);
		if (holders.stored && holders.slot.base == MW_NO_REGISTER &&
		    mw_global_at(&dwarf->variables, holders.slot.displacement, call, &datum))
			typed |= try_pointer(use, best, dwarf, &datum);
	}
	return typed;
}

static bool is_wrapper(struct mw_dwarf *dwarf, uint64_t address)
{
	Dwarf_Die function;

	return mw_units_function(&dwarf->units, address, &function) && mw_die_is_wrapper(&function);
}

void mw_identify_by_allocation(const struct mw_use *use, struct mw_datum *best)
{
	const struct mw_activations *frames = use->allocation_frames;

	for (unsigned int i = 0; i < frames->count; i++) {
		struct mw_dwarf *dwarf = mw_dwarf_of(frames->items[i].symbols);
		uint64_t call;

		if (!dwarf || !mw_file_code_address(&dwarf->file, frames->items[i].offset, &call))
			return;
		/* A runtime's function, such as operator new, only passes the block on to its caller. */
		if (dwarf->file.symbols.is_runtime)
			continue;
		if (follow_result(use, best, dwarf, call) || !is_wrapper(dwarf, call))
			return;
	}
}
