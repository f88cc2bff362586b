// SPDX-License-Identifier: GPL-2.0-only
/* Finds a local variable, in any frame, that holds the accessed byte or points into its object. */
#include "symbols/dwarf/identify/inquiry.h"

/* Only this much of a local struct is searched for pointers. */
#define MAX_SEARCHED_BYTES 128

static bool read_word(const struct mw_stack_copy *stack, const struct mw_local *local,
		      uint64_t place, uint64_t *value)
{
	*value = place;
	return !local->in_memory || mw_stack_read(stack, place, value);
}

/* A pointer says nothing of what lies past its one object, unless an allocation starts there. */
static void try_pointer(const struct mw_use *use, struct mw_datum *best, struct mw_datum *pointee,
			uint64_t value)
{
	uint64_t distance = use->address - value;

	if ((distance < pointee->type->size ||
	     (value == use->allocation_start && mw_use_allocation_fits(use, pointee->type))) &&
	    mw_datum_advance(pointee, (int64_t)distance))
		mw_datum_offer(use, best, pointee);
}

static void try_local(const struct mw_use *use, struct mw_datum *best,
		      const struct mw_activation *frame, const struct mw_local *local)
{
	uint64_t place = frame->regs.value[local->base] + local->displacement, value;
	uint64_t reach = local->in_memory ? min(local->size, MAX_SEARCHED_BYTES) : MW_POINTER_SIZE;
	struct mw_datum datum = mw_local_datum(local), pointee;

	if (local->in_memory && use->address - place < local->size) {
		datum.offset += use->address - place;
		if (mw_local_is_object(local, &datum))
			mw_datum_offer(use, best, &datum);
		return;
	}
	for (uint64_t at = 0; at < reach; at += MW_POINTER_SIZE, datum.offset += MW_POINTER_SIZE)
		if (read_word(use->stack, local, place + at, &value) && value <= use->address &&
		    mw_datum_follow(mw_dwarf_of(frame->symbols), &datum, &pointee))
			try_pointer(use, best, &pointee, value);
}

void mw_identify_by_values(const struct mw_use *use, struct mw_datum *best)
{
	const struct mw_activations *frames = use->frames;

	/* A suspect whose address is not known yet has 0, and every null pointer would seem to lead there. */
	if (!use->address)
		return;
	for (const struct mw_activation *frame = frames->items;
	     frame < frames->items + frames->count; frame++) {
		struct mw_dwarf *dwarf = mw_dwarf_of(frame->symbols);
		uint64_t address;

		if (!dwarf || !mw_file_code_address(&dwarf->file, frame->offset, &address))
			continue;
		mw_vec_for_each(local, &mw_locals_at(&dwarf->variables, address)->list)
			if (frame->regs.known >> local->base & 1)
				try_local(use, best, frame, local);
	}
}
