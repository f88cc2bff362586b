// SPDX-License-Identifier: GPL-2.0-only
/* Gaps between variables, in a COMMON block or by themselves. */
#include <inttypes.h>
#include <string.h>

#include "explain/sharing/fortran.h"
#include "explain/patch/fortran/fortran.h"

#define NO_EQUIVALENCE \
	"allocatable pointer target bind protected equivalence common parameter external codimension"

/* Whether the variables from @at on, up to the end of the block's list, are those of @block. */
static bool lists_members(const struct mw_token *at, const struct mw_type *block)
{
	mw_vec_for_each(member, &block->members) {
		if (!mw_token_is(at, member->name))
			return false;
		at = mw_token_is(at + 1, "(") ? mw_token_skip(at + 1) : at + 1;
		at += mw_token_is(at, ",");
	}
	return at->kind != MW_TOKEN_WORD;
}

/* Old programs reach a whole block through its first variable, as if that were a long array. */
static bool stays_in_bounds(struct fortran *program, const struct mw_token *variable,
			    const struct mw_member *member)
{
	fortran_for_each_mention(at, program, variable) {
		struct fortran_argument argument = fortran_argument_at(program, at);
		const struct fortran_scope *scope = fortran_scope_of(program, at);

		if (scope && scope->kind == FORTRAN_PROCEDURE && at->parent == scope->name + 1)
			continue;
		if (mw_token_is(fortran_statement(at), "equivalence") ||
		    (argument.call &&
		     (!argument.dummy.scope || (member->type->kind != MW_TYPE_ARRAY &&
						fortran_shape(program, argument.dummy)))))
			return mw_patch_refuse_at(program->patch, at,
						  "code may rely on what follows the variable");
	}
	return true;
}

static bool all_stay_in_bounds(struct fortran *program, const struct mw_type *block)
{
	mw_vec_for_each(member, &block->members)
		if (!stays_in_bounds(program, fortran_find_word(program, member->name), member))
			return false;
	return true;
}

bool fortran_find_common(struct fortran *program, const struct mw_type *block,
			 struct mw_tokens *lists)
{
	struct mw_patch *patch = program->patch;
	const char *name = mw_patch_last_name(patch, strchr(block->name, '/') ?: "");

	if (!*name)
		return mw_patch_refuse(patch, "the data is in the blank COMMON block");
	mw_vec_for_each(source, &program->sources.list) {
		mw_for_each_token(at, *source) {
			if (!mw_token_is(at, name) || !mw_token_is(at - 1, "/") ||
			    !mw_token_is(at + 1, "/"))
				continue;
			if (!fortran_spend(program,
					   fortran_statement_end(at) - fortran_statement(at)))
				return false;
			if (at->in_directive || mw_token_is(fortran_statement(at), "bind"))
				return mw_patch_refuse_at(
					patch, at,
					"other code may rely on the layout of the block");
			if (!mw_token_is(fortran_statement(at), "common"))
				continue;
			if (lists_members(at + 2, block))
				*mw_vec_push(&lists->list) = at + 2;
			else if (!fortran_is_conditional(at))
				return mw_patch_refuse_at(patch, at,
							  "the COMMON block has other variables");
		}
	}
	return lists->list.count ? all_stay_in_bounds(program, block) :
				   mw_patch_refuse(patch, "%s was not found", block->name);
}

static void pad_list(struct fortran *program, const struct layout *layout,
		     const struct mw_token *at)
{
	const struct mw_token *statement = fortran_statement(at);
	struct mw_patch *patch = program->patch;

	mw_vec_for_each(member, &layout->type->members) {
		const char *name = mw_patch_format(patch, "pad_%s", member->name);

		if (mw_fortran_follows_gap(layout, member)) {
			name = mw_patch_new_name(patch, name);
			fortran_add_statement(patch, statement, statement,
					      mw_patch_format(patch, "integer(1) :: %s(%u)", name,
							      patch->line_size));
			mw_patch_before(patch, at, "%s, ", name);
		}
		at = (mw_token_is(at + 1, "(") ? mw_token_skip(at + 1) : at + 1) + 1;
	}
}

bool fortran_pad_common(struct fortran *program, const struct layout *layout)
{
	struct mw_tokens lists = {};
	bool good = fortran_find_common(program, layout->type, &lists);

	mw_vec_for_each(list, &lists.list)
		if (good)
			pad_list(program, layout, *list);
	mw_vec_free(&lists.list);
	return good;
}

/* Threads that each have a copy of a variable cannot also share its storage with an array. */
static bool is_in_a_directive(const struct fortran *program, struct fortran_entity variable)
{
	mw_vec_for_each(source, &program->sources.list)
		if (fortran_directives_name(*source, variable.name, false))
			return true;
	return false;
}

bool fortran_isolate(struct fortran *program, struct fortran_entity variable,
		     const struct mw_type *type)
{
	const struct mw_token *obstacle = fortran_attribute(program, variable, NO_EQUIVALENCE);
	const struct mw_type *element = mw_fortran_element(type);
	struct mw_patch *patch = program->patch;
	const char *line;
	uint64_t margin;

	if (obstacle || element->kind != MW_TYPE_SCALAR || !element->size || !element->name ||
	    variable.scope->kind == FORTRAN_BLOCK || fortran_dummy_position(variable) >= 0 ||
	    is_in_a_directive(program, variable))
		return mw_patch_refuse_at(patch, obstacle ?: variable.name,
					  "an EQUIVALENCE cannot make room around the variable");
	line = mw_patch_new_name(patch,
				 mw_patch_format(patch, "%.*s_line", MW_TOKEN_TEXT(variable.name)));
	margin = mw_fortran_gap(element->size, patch->line_size);
	for (const struct mw_token *at = NULL;
	     (at = fortran_next_in_scope(program, variable, at));) {
		const struct mw_token *statement = fortran_statement(at);

		if (!fortran_is_declared_here(at) || mw_token_is(statement, "dimension"))
			continue;
		fortran_add_statement(patch, statement, statement,
				      mw_patch_format(patch, "%s :: %s(%" PRIu64 ")", element->name,
						      line,
						      2 * margin + type->size / element->size));
		fortran_add_statement(patch, statement, statement,
				      mw_patch_format(patch, "equivalence (%.*s, %s(%" PRIu64 "))",
						      MW_TOKEN_TEXT(at), line, margin + 1));
	}
	return true;
}
