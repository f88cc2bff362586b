/* SPDX-License-Identifier: GPL-2.0-only */
/* The struct that takes the place of an array's element. */
#ifndef MW_EXPLAIN_PATCH_C_WRAPPER_H
#define MW_EXPLAIN_PATCH_C_WRAPPER_H

#include "explain/patch/c/array.h"

/**
 * struct wrapping - one array's change
 * @element: the @length tokens of the elements' old type
 * @inherits: the wrapper derives from that type, so uses stay as they are; else it has a member "value"
 * @converts: a container, or an algorithm, needs conversions between the two
 * @is_padded: an allocator ignores alignment
 */
struct wrapping {
	struct c_array *array;
	struct mw_patch *patch;
	const struct mw_token *element;
	size_t length;
	const char *wrapper;
	bool inherits;
	bool converts;
	bool is_padded;
};

/* Whether the elements' type is one that only the class, function or template at @start knows. */
bool c_is_local_type(const struct wrapping *wrapping, const struct mw_token *start);
/* Above the first declaration, in a header if one is there. All others must see it. */
bool c_define_wrapper(struct wrapping *wrapping);

#endif
