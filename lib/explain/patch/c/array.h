/* SPDX-License-Identifier: GPL-2.0-only */
/* An array, with all the pointers, references and parameters that stand for it, and all of their uses. */
#ifndef MW_EXPLAIN_PATCH_C_ARRAY_H
#define MW_EXPLAIN_PATCH_C_ARRAY_H

#include "explain/patch/c/program.h"

/* Uses that no layout matters to, such as free() or a test for NULL, are left out. */
enum c_use_kind {
	/* @at is the "[", or the "(" of at(). */
	C_SUBSCRIPT,
	/* "array + offset"; @at is the sign. */
	C_OFFSET,
	C_SIZEOF,
	/* @at starts the value, or is the bracket of a constructor, of resize() or the like. */
	C_ALLOCATION,
	/* By memset(); @at starts the size. */
	C_CLEARING,
	/* "for (x : array)"; @at is the "(". */
	C_LOOP,
	/* @at is the method's name. */
	C_METHOD,
};

struct c_use {
	enum c_use_kind kind;
	const struct mw_token *name;
	const struct mw_token *at;
};

struct c_array {
	struct c_program *program;
	struct mw_tokens variables;
	MW_DECLARE_VEC(struct c_declaration) declarations;
	MW_DECLARE_VEC(struct c_use) uses;
};

/* array.c */

/* From any mention of one of its names. It needs c_array_uninit() even if it refuses. */
bool c_array_init(struct c_array *array, struct c_program *program, const struct mw_token *name);
void c_array_uninit(struct c_array *array);
bool c_refuse_use(const struct c_array *array, const struct mw_token *token);
/* Whether @open is followed by a function and then its arguments, as in std::thread(work, id). */
bool c_starts_thread(const struct mw_token *open);
/* Adds the name of one parameter, from each declaration of the function that @callee names. */
bool c_find_parameters(struct c_program *program, const struct mw_token *callee, unsigned int index,
		       struct mw_tokens *names);

/* addresses.c */

/* The array into which the pointer @name was made to point; failing that @name, which may be NULL. */
const struct mw_token *c_array_behind(struct c_program *program, const struct mw_token *name);
/* Whether the address from @first up to @end may serve to reach other elements. */
bool c_reaches_neighbours(struct c_program *program, const struct mw_token *first,
			  const struct mw_token *end);

/* slots.c: wraps each element in a struct that fills a line. */
bool c_wrap_elements(struct c_array *array);

/* rows.c */

/* Leaves a gap after each thread's row. */
bool c_lengthen_rows(struct c_array *array);
/* Turns [bin][thread] into [thread][bin], and leaves such gaps. */
bool c_transpose(struct c_array *array);
/* For a table whose rows are blocks of their own: puts the columns a line apart. */
bool c_spread_columns(struct c_array *array);
/* Leaves a gap after the elements of a vector, or of an array from new. */
bool c_lengthen_block(struct c_array *array);

#endif
