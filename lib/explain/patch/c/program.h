/* SPDX-License-Identifier: GPL-2.0-only */
/* What the parts of the patcher for C and C++ share. Whatever gives false has refused the patch. */
#ifndef MW_EXPLAIN_PATCH_C_PROGRAM_H
#define MW_EXPLAIN_PATCH_C_PROGRAM_H

#include "explain/patch/c/syntax.h"
#include "explain/patch/patch.h"

/**
 * struct c_program - the files that a change may reach
 * @anchor: a token that is known to have been compiled
 * @files: all of the project's, once @is_listed; they have no tokens until they are read
 */
struct c_program {
	struct mw_patch *patch;
	const struct mw_token *anchor;
	struct mw_sources files;
	bool is_listed;
};

static inline bool c_is_cxx(const struct c_program *program)
{
	return program->patch->language == MW_LANGUAGE_CXX;
}

/* program.c */

bool c_is_header(const struct mw_source *source);
/* Adds @source, and the files that include it and have @word in them. */
bool c_files_seeing(struct c_program *program, const struct mw_source *source, const char *word,
		    struct mw_sources *files);
/* All tokens that mean the variable or field which @name declares. Fields are told apart by name alone. */
bool c_find_mentions(struct c_program *program, const struct mw_token *name,
		     struct mw_tokens *mentions);
/* The same for the function that @name declares or calls. */
bool c_find_function(struct c_program *program, const struct mw_token *name,
		     struct mw_tokens *mentions);
/* The name in the declaration of the variable or field that @use means, or NULL. */
const struct mw_token *c_declaration_of(struct c_program *program, const struct mw_token *use);
/* The first token on the line that allocated the object of @access, or NULL. */
const struct mw_token *c_allocation_site(struct c_program *program,
					 const struct mw_finding_access *access);

/* allocators.c; these do not refuse. */

/* Whether @name calls a function that is known, or named, to allocate. */
bool c_calls_allocator(const struct mw_token *name);
/* Makes the call start its block on a line, and end it on one unless it @is_whole already. False if it cannot. */
bool c_align_call(struct c_program *program, const struct mw_token *name, bool is_whole);
/* The expression from @first up to @end, rounded up to whole lines. */
const char *c_whole_lines(struct c_program *program, const struct mw_token *first,
			  const struct mw_token *end);
/* As mw_patch_take(), but in brackets if the expression has one of @operators outside any. */
const char *c_operand(struct c_program *program, const struct mw_token *first,
		      const struct mw_token *end, const char *operators);
#define C_BELOW_SUMS "? < > & | ^ == && ||"
#define C_BELOW_PRODUCTS "+ - " C_BELOW_SUMS

/* records.c */

/* What goes before a declaration in @source to start it on a line. */
const char *c_alignment(const struct c_program *program, const struct mw_source *source);
bool c_align_declaration(struct c_program *program, const struct mw_token *name);
/* Starts a line at each of @members of the record @type. */
bool c_part_members(struct c_program *program, const struct mw_type *type,
		    const struct mw_members *members);
/* Gives each object of the record @type whole lines. */
bool c_part_objects(struct c_program *program, const struct mw_type *type);

#endif
