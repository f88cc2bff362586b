/* SPDX-License-Identifier: GPL-2.0-only */
/* The three ways to name the data of an access (see docs/names.md), and what they share. */
#ifndef MW_SYMBOLS_DWARF_IDENTIFY_INQUIRY_H
#define MW_SYMBOLS_DWARF_IDENTIFY_INQUIRY_H

#include "symbols/dwarf/parts.h"

#define MW_POINTER_SIZE 8

/* Each replaces @best if it finds a better name. */
void mw_identify_by_code(const struct mw_use *use, struct mw_datum *best);
void mw_identify_by_values(const struct mw_use *use, struct mw_datum *best);
void mw_identify_by_allocation(const struct mw_use *use, struct mw_datum *best);

/* Replaces @best with @datum if that suits the access, and says more. */
void mw_datum_offer(const struct mw_use *use, struct mw_datum *best, const struct mw_datum *datum);
/* What the pointer at @pointer leads to, at offset 0. False if that is no pointer, or has no type. */
bool mw_datum_follow(struct mw_dwarf *dwarf, const struct mw_datum *pointer,
		     struct mw_datum *pointee);
/* Moves @datum on by @distance, perhaps to another element. False if that leaves the variable. */
bool mw_datum_advance(struct mw_datum *datum, int64_t distance);
/* lower_bounds.c: how far before an array its element with subscripts of 0 would lie. */
uint64_t mw_lower_bounds_bias(const struct mw_type *array);
/*
 * Code reaches @datum plus @distance plus some index. If that is in a Fortran array, this makes
 * @distance lead into it. False if it could be in either of two components.
 */
bool mw_undo_lower_bounds(const struct mw_datum *datum, int64_t *distance);

/* Whether the allocation is one object of @type, or an array of them. */
bool mw_use_allocation_fits(const struct mw_use *use, const struct mw_type *type);

static inline struct mw_datum mw_local_datum(const struct mw_local *local)
{
	return (struct mw_datum){ local->type,
				  local->offset,
				  local->name,
				  .is_variable = true,
				  .is_dummy = local->is_dummy,
				  .declared = local->declared };
}

/*
 * Whether a local that lies at the accessed address names the object. Away from the stack, a scalar
 * there is only a copy that the compiler knows to be equal.
 */
static inline bool mw_local_is_object(const struct mw_local *local, struct mw_datum *datum)
{
	datum->is_variable = local->on_stack;
	return local->on_stack || local->type->kind == MW_TYPE_RECORD;
}

#endif
