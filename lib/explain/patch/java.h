/* SPDX-License-Identifier: GPL-2.0-only */
/* What the parts of Java's patcher ask of each other. A declaration is known by the token of its name. */
#ifndef MW_EXPLAIN_PATCH_JAVA_H
#define MW_EXPLAIN_PATCH_JAVA_H

#include "explain/advice/java.h"
#include "explain/patch/patch.h"

/* java_syntax.c */

/*
 * Counts one step of work on @token's file, and returns whether there is time for more. Searches nest, so
 * an odd file could take hours. A loop that searches ends once this is false, and its result is then void.
 */
bool java_step(const struct mw_token *token);
/* Refuses the patch if any search was cut short. */
bool java_searches_ended(struct mw_patch *patch);

/* If @name is being declared as a variable, a field or a parameter, the last token of its type. */
const struct mw_token *java_type_before(const struct mw_token *name);
/* The first token of the type that ends at @last, and of the statement or member that holds @token. */
const struct mw_token *java_type_start(const struct mw_token *last);
const struct mw_token *java_statement_start(const struct mw_token *token);
/* The name of the class whose @body this brace opens; NULL for a block or an anonymous class. */
const struct mw_token *java_class_of(const struct mw_token *body);
bool java_is_field(const struct mw_token *declaration);
bool java_has_modifier(const struct mw_token *declaration, const char *modifier);
/* The field of that @name, if the file has one only; failing that, the one in the class @tag. Or NULL. */
const struct mw_token *java_find_field(const struct mw_source *source, const char *tag,
				       const char *name);
/* What the name at @use stands for, or NULL if that is not sure. */
const struct mw_token *java_declaration_of(const struct mw_token *use);
/* The start of an expression such as "a.b[i].c" that ends at @last. */
const struct mw_token *java_operand_start(const struct mw_token *last);
/* The @index-th item in the brackets at @open, or NULL. Sets @end to the token after it. */
const struct mw_token *java_item_at(const struct mw_token *open, unsigned int index,
				    const struct mw_token **end);
unsigned int java_place_in_list(const struct mw_token *token);
bool java_declares_method(const struct mw_token *name);
/* The only method or constructor of that name in the file, or NULL. */
const struct mw_token *java_method_named(const struct mw_token *name);

/* java_arrays.c: moves element i of @access's array to i * @stride + @margin. @holder may be NULL. */
bool java_spread_array(struct mw_patch *patch, const struct mw_finding_access *access,
		       const struct mw_token *holder, unsigned int stride, unsigned int margin);

#endif
