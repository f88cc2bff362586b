/* SPDX-License-Identifier: GPL-2.0-only */
/* A typed, growing array. All zeroes is an empty one. */
#ifndef MW_BASE_VEC_H
#define MW_BASE_VEC_H

#include "base/alloc.h"

#define MW_DECLARE_VEC(type)     \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

void *mw_vec_reserve(void *items, size_t *capacity, size_t count, size_t item_size);

/* Appends a zeroed item and gives its address, which holds until the array next grows. */
#define mw_vec_push(vec)                                                                    \
	({                                                                                  \
		(vec)->items = mw_vec_reserve((vec)->items, &(vec)->capacity, (vec)->count, \
					      sizeof(*(vec)->items));                       \
		&(vec)->items[(vec)->count++];                                              \
	})

/* The last item takes the place of the removed one. */
#define mw_vec_remove(vec, index) ((vec)->items[index] = (vec)->items[--(vec)->count])

#define mw_vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

#define mw_vec_free(vec) \
	(free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* Not const, even if the array is. */
#define mw_item_pointer(vec) __typeof__(__typeof__(*(vec)->items) *)

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare. */
#define mw_vec_for_each(item, vec)                     \
	for (mw_item_pointer(vec) item = (vec)->items; \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
