/* SPDX-License-Identifier: GPL-2.0-only */
/* What Fortran's advice has in common with its patches. */
#ifndef MW_EXPLAIN_SHARING_FORTRAN_H
#define MW_EXPLAIN_SHARING_FORTRAN_H

#include "explain/sharing/layout.h"

/**
 * struct mw_fortran_array - an array that holds an access
 * @name: has @length bytes, and no NUL after them
 * @fixed: the nested types of all its dimensions, or NULL if some bounds are set at run time
 */
struct mw_fortran_array {
	const char *name;
	int length;
	bool is_component;
	unsigned int rank;
	const struct mw_type *element;
	const struct mw_type *fixed;
};

/* The array in which @a and @b use different elements, or else the outermost around @a. False if none. */
bool mw_fortran_array_of(const struct mw_finding_access *a, const struct mw_finding_access *b,
			 struct mw_fortran_array *array);
/* For an array with constant bounds, the type of one element; for any other, @type. */
const struct mw_type *mw_fortran_element(const struct mw_type *type);
bool mw_fortran_is_derived(const struct mw_type *type);
bool mw_fortran_is_common(const struct mw_type *type);
/* Whether padding goes before @member. None is moved, since constructors and I/O go by their order. */
bool mw_fortran_follows_gap(const struct layout *layout, const struct mw_member *member);
/* How many unused elements of @size bytes keep two used ones on different lines. */
uint64_t mw_fortran_gap(uint64_t size, unsigned int line_size);
/* The extent of a new leading dimension that does so, of which one element is used. */
uint64_t mw_fortran_leading_extent(uint64_t size, unsigned int line_size);

#endif
