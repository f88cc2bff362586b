/* SPDX-License-Identifier: GPL-2.0-only */
/* As much of C and C++ as can be told from tokens alone. Macros are not expanded. */
#ifndef MW_EXPLAIN_PATCH_C_SYNTAX_H
#define MW_EXPLAIN_PATCH_C_SYNTAX_H

#include "explain/patch/source.h"

/**
 * struct c_declaration - of one name
 * @start: of the statement, or of the parameter
 * @type: up to @type_end, inclusive; it leaves out "static", "const" and attributes
 * @end: follows the declarator: "=", ",", ";", ":" or a bracket
 * @has_siblings: the statement declares other names too
 */
struct c_declaration {
	const struct mw_token *start;
	const struct mw_token *type;
	const struct mw_token *type_end;
	const struct mw_token *name;
	const struct mw_token *end;
	unsigned int nr_stars;
	unsigned int nr_dimensions;
	bool is_reference;
	bool has_siblings;
};

/* syntax.c */

const struct mw_token *c_statement_start(const struct mw_token *token);
/* The start of the function or declaration, outside all others, that holds @token. */
const struct mw_token *c_outermost(const struct mw_token *token);
/* Whether @open, which may be NULL, leaves its contents at the level of the file, as a namespace does. */
bool c_is_file_scope(const struct mw_token *open);
/* The "{" of the struct, class or union that @keyword defines, or NULL. @name is NULL if it has none. */
const struct mw_token *c_record_body(const struct mw_token *keyword, const struct mw_token **name);
/* The other way round. @body may be any token, or NULL. */
const struct mw_token *c_record_keyword(const struct mw_token *body);

bool c_is_parameter_list(const struct mw_token *open);
/* The "{" after a list of parameters, or NULL for a prototype. */
const struct mw_token *c_function_body(const struct mw_token *open);
/* Whether @name is a member in a constructor's list, as in ": count(0)". */
bool c_is_member_initialiser(const struct mw_token *name);

/* The comma, semicolon or closing bracket after the expression that starts at @first. */
const struct mw_token *c_argument_end(const struct mw_token *first);
/* The first token of an argument, or NULL if there are too few. */
const struct mw_token *c_argument(const struct mw_token *open, unsigned int index);
/* Of the argument that holds @token, in the brackets right around it. */
unsigned int c_argument_index(const struct mw_token *token);
/* For "c" in "a.b[i]->c", the "a". */
const struct mw_token *c_expression_start(const struct mw_token *name);
/* The "sizeof" whose operand starts with or holds @token, or NULL. */
const struct mw_token *c_sizeof_around(const struct mw_token *token);
/* Whether the tokens from @first up to @end can be evaluated twice, or in another order. */
bool c_is_pure(const struct mw_token *first, const struct mw_token *end);
/* Whether a line for the preprocessor lies between them, so that a build may have one and not the other. */
bool c_has_directive_between(const struct mw_token *first, const struct mw_token *last);
/* Whether they lie in different branches of one #if. */
bool c_exclude_each_other(const struct mw_token *a, const struct mw_token *b);

/* declarations.c */

bool c_declares(const struct mw_token *name, struct c_declaration *declaration);
/* Whether one of @words, such as "static", comes before the type. */
bool c_is_declared(const struct c_declaration *declaration, const char *words);
/* The last token in the scope of a local variable or parameter; NULL for any other declaration. */
const struct mw_token *c_scope_end(const struct mw_token *name);
/* The local variable or parameter that @use means, in the branches of #if that hold @anchor; or NULL. */
const struct mw_token *c_local_declaration(const struct mw_token *use,
					   const struct mw_token *anchor);

#endif
