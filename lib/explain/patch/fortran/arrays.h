/* SPDX-License-Identifier: GPL-2.0-only */
/* The state of one change to an array, which may spread to the dummy arguments that it is passed as. */
#ifndef MW_EXPLAIN_PATCH_FORTRAN_ARRAYS_H
#define MW_EXPLAIN_PATCH_FORTRAN_ARRAYS_H

#include "explain/patch/fortran/fortran.h"

/* @sees_section: a dummy that is given only the used part, and so stays as it is. */
struct target {
	struct fortran_entity entity;
	bool sees_section;
};

/**
 * struct reshaping - the change, and from @shapes on, what is known of the target in hand
 * @rank: before the change
 * @padding: in elements
 * @index: of the old dimension that gets it
 * @shapes: the brackets before the bounds in its declarations and ALLOCATE statements
 * @allocated_elsewhere: @shapes may not be all
 */
struct reshaping {
	struct fortran *program;
	enum fortran_change change;
	size_t rank;
	uint64_t padding;
	size_t index;
	MW_DECLARE_VEC(struct target) targets;

	struct mw_tokens shapes;
	bool allocatable;
	bool allocated_elsewhere;
	bool has_lower_bounds;
};

enum passing {
	PASS_UNSAFE,
	/* The use is to be rewritten, so that it means the same elements. */
	PASS_SAME_ELEMENTS,
	/* The whole array is passed to a dummy that changes with it. */
	PASS_RESHAPED,
};

/* passing.c */

void reshaping_add(struct reshaping *job, struct fortran_entity entity, bool sees_section);
/* What to do about the use at @name, in case it is an argument. It may add targets. */
enum passing reshaping_pass(struct reshaping *job, const struct target *target,
			    const struct mw_token *name);
/* Whether @name is an element of @array in a #define, whose every use only reads or sets that element. */
bool reshaping_may_edit_macro(struct reshaping *job, struct fortran_entity array,
			      const struct mw_token *name);

#endif
