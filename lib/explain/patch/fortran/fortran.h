/* SPDX-License-Identifier: GPL-2.0-only */
/* What the parts of the Fortran patcher share. Fortran cannot align data, so every patch adds a gap. */
#ifndef MW_EXPLAIN_PATCH_FORTRAN_FORTRAN_H
#define MW_EXPLAIN_PATCH_FORTRAN_FORTRAN_H

#include "explain/patch/patch.h"

enum fortran_kind {
	FORTRAN_MODULE,
	FORTRAN_PROGRAM,
	FORTRAN_PROCEDURE,
	FORTRAN_TYPE,
	FORTRAN_INTERFACE,
	FORTRAN_BLOCK,
};

/* @first and @last start its first and its last statement. @name may be NULL. */
struct fortran_scope {
	enum fortran_kind kind;
	const struct mw_token *name;
	const struct mw_token *first;
	const struct mw_token *last;
	struct fortran_scope *parent;
};

/* The program's files. @nr_steps counts the work, which a source could otherwise make endless. */
struct fortran {
	struct mw_patch *patch;
	struct mw_sources sources;
	MW_DECLARE_VEC(struct fortran_scope *) scopes;
	size_t nr_steps;
};

/* A variable or a component. @scope declares it, and is NULL if nothing was found. */
struct fortran_entity {
	const struct fortran_scope *scope;
	const struct mw_token *name;
};

/* An item of a list in brackets. @end is the comma or bracket after it. */
struct fortran_item {
	const struct mw_token *first;
	const struct mw_token *end;
};

/* Through every token of the program that reads like the token @name. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare. */
#define fortran_for_each_mention(token, program, name)                                          \
	for (const struct mw_token *token = fortran_next_mention(program, name, NULL); (token); \
	     (token) = fortran_next_mention(program, name, token))
/* NOLINTEND(bugprone-macro-parentheses) */

/* statements.c */

const struct mw_token *fortran_statement(const struct mw_token *token);
/* The MW_TOKEN_BREAK or MW_TOKEN_END after the statement. */
const struct mw_token *fortran_statement_end(const struct mw_token *token);
/* The first of @words outside brackets in the statement of @token, or NULL. */
const struct mw_token *fortran_statement_has(const struct mw_token *token, const char *words);
/* Whether @token is a name that its statement declares, as opposed to uses. */
bool fortran_is_declared_here(const struct mw_token *token);
/* The bracket before the dimensions that the statement gives to the declared @name, or NULL. */
const struct mw_token *fortran_dimensions(const struct mw_token *name);
/* The items after @open. @first is NULL if there is none at @index. */
struct fortran_item fortran_item_at(const struct mw_token *open, size_t index);
size_t fortran_count_items(const struct mw_token *open);
/* The ":" or "::" of a range, or NULL. */
const struct mw_token *fortran_colon(struct fortran_item item);
bool fortran_items_same(struct fortran_item a, struct fortran_item b);
/* From @name to the first and the last token of something like "a(i)%name(j)%b". */
const struct mw_token *fortran_designator_start(const struct mw_token *name);
const struct mw_token *fortran_designator_end(const struct mw_token *name);
/* Adds @name unless a token that reads the same is there. */
void fortran_add_name(struct mw_tokens *names, const struct mw_token *name);
bool fortran_has_name(const struct mw_tokens *names, const struct mw_token *name);
/* Whether the preprocessor may leave @token out. */
bool fortran_is_conditional(const struct mw_token *token);
/* Whether a directive in @source has @name before a bracket or, without @subscripted, as other than shared. */
bool fortran_directives_name(const struct mw_source *source, const struct mw_token *name,
			     bool subscripted);

/* program.c */

/* Reads the program that the file at @path belongs to. Else it refuses. Call fortran_uninit() anyway. */
bool fortran_read(struct fortran *program, const char *path);
void fortran_uninit(struct fortran *program);
/* Whether @nr_steps more may be spent. Once they may not, lookups find nothing and no patch is made. */
bool fortran_spend(struct fortran *program, size_t nr_steps);
/* Any token that reads @word, or NULL. */
const struct mw_token *fortran_find_word(struct fortran *program, const char *word);
const struct mw_token *fortran_next_mention(struct fortran *program, const struct mw_token *name,
					    const struct mw_token *after);
/* The innermost one, or NULL. */
const struct fortran_scope *fortran_scope_of(struct fortran *program, const struct mw_token *token);
/* The only one of that @kind with that @name, or else the only one in the file of @name; or NULL. */
const struct fortran_scope *fortran_find_scope(struct fortran *program, enum fortran_kind kind,
					       const struct mw_token *name);
/* Whether another file of the program includes @source. */
bool fortran_is_included(const struct fortran *program, const struct mw_source *source);

/* names.c */

/* What @name means inside @scope. */
struct fortran_entity fortran_look_up(struct fortran *program, const struct fortran_scope *scope,
				      const struct mw_token *name);
/* What @name means where it stands. After a "%", that is the only component of this name. */
struct fortran_entity fortran_resolve(struct fortran *program, const struct mw_token *name);
struct fortran_entity fortran_component(struct fortran *program, const struct mw_token *name);
/* The next place after @after, which is NULL at first, where the entity's own scope names it. */
const struct mw_token *fortran_next_in_scope(struct fortran *program, struct fortran_entity entity,
					     const struct mw_token *after);
/* The word among @attributes that it is given, by its declaration or by a statement; or NULL. */
const struct mw_token *fortran_attribute(struct fortran *program, struct fortran_entity entity,
					 const char *attributes);
/* The bracket before its first declared dimensions; NULL for a scalar. */
const struct mw_token *fortran_shape(struct fortran *program, struct fortran_entity entity);
/* Its position among the dummy arguments of its procedure, or -1. */
int fortran_dummy_position(struct fortran_entity entity);
/* Whether @item is a constant that has the same value at @elsewhere. */
bool fortran_is_same_constant(struct fortran *program, struct fortran_item item,
			      const struct mw_token *elsewhere);
/* False if the expression may be an array, other than the array @but, which may be NULL. */
bool fortran_is_scalar(struct fortran *program, struct fortran_item item,
		       const struct mw_token *but);
bool fortran_is_intrinsic(struct fortran *program, const struct mw_token *name);

/* calls.c */

/**
 * struct fortran_argument - what becomes of a variable where it is used
 * @call: the bracket of a call that is given the variable itself; NULL if only its value is used
 * @dummy: what it is called there; it has no scope if the procedure's source is unknown
 */
struct fortran_argument {
	const struct mw_token *call;
	struct fortran_entity dummy;
};

struct fortran_argument fortran_argument_at(struct fortran *program, const struct mw_token *name);
/* What the call at the bracket @call passes for @dummy. */
struct fortran_item fortran_actual(const struct mw_token *call, struct fortran_entity dummy);
/* Adds what each call passes for @dummy. False unless those are all whole variables. */
bool fortran_find_actuals(struct fortran *program, struct fortran_entity dummy,
			  struct mw_tokens *actuals);
/* Whether a dimension of the dummy of @argument is known to be @dimension, which is the actual's. */
bool fortran_same_extent(struct fortran *program, struct fortran_argument argument, size_t index,
			 struct fortran_item dimension);

/* records.c */

/* Whether nothing depends on the components' places. Sets @constructed if padding needs a default. */
bool fortran_type_may_grow(struct fortran *program, const struct fortran_scope *type,
			   bool only_at_end, bool *constructed);
/* Parts the fields of the patch's layout. With @layout NULL, it pads the end, and @front if set. */
bool fortran_pad_type(struct fortran *program, const struct mw_type *type,
		      const struct layout *layout, bool front);

/* variables.c */

/* Adds the first variable of each statement that lists @block. False unless its layout may change. */
bool fortran_find_common(struct fortran *program, const struct mw_type *block,
			 struct mw_tokens *lists);
bool fortran_pad_common(struct fortran *program, const struct layout *layout);
/* Puts a variable of @type into the middle of an unused array. */
bool fortran_isolate(struct fortran *program, struct fortran_entity variable,
		     const struct mw_type *type);

/* arrays.c */

enum fortran_change {
	/* a(n, t) becomes a(n + 8, t). */
	FORTRAN_LENGTHEN,
	/* a(t) becomes a(8, t), of which a(1, :) is used. */
	FORTRAN_ADD_DIMENSION,
	/* a(t, n) becomes a(n + 8, t). */
	FORTRAN_SWAP,
};

/* @block is the COMMON block that it is in, or NULL. FORTRAN_LENGTHEN is for the dimension @padded_index. */
struct fortran_array {
	struct fortran_entity entity;
	size_t rank;
	uint64_t element_size;
	const struct mw_type *block;
	size_t padded_index;
};

bool fortran_change_array(struct fortran *program, const struct fortran_array *array,
			  enum fortran_change change);

/* threads.c: a bit for each subscript of @array that some use fills with the number of a thread. */
unsigned int fortran_thread_subscripts(struct fortran *program, const struct fortran_array *array);

/* lines.c */

/* Puts @text on a line of its own before @statement, with the indentation and letter case of @like. */
void fortran_add_statement(struct mw_patch *patch, const struct mw_token *statement,
			   const struct mw_token *like, const char *text);
/* Continues the lines that the edits would make too long. Else it refuses. */
bool fortran_wrap_lines(struct mw_patch *patch);

#endif
