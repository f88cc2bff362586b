// SPDX-License-Identifier: GPL-2.0-only
/* Padding inside a derived type. */
#include <inttypes.h>
#include <string.h>

#include "explain/sharing/fortran.h"
#include "explain/patch/fortran/fortran.h"

#define BY_LAYOUT "transfer sizeof c_sizeof storage_size loc c_loc"
#define WHOLE_VALUES "print write read inquire namelist data equivalence common"

/* The types that hold the padded one, and their variables. Scopes are ignored, to err towards no patch. */
struct holders {
	struct mw_tokens types;
	struct mw_tokens variables;
};

/* @name is in a statement's "type(name)", "class(name)" or "extends(name)". */
static void note_holders(struct fortran *program, struct holders *holders,
			 const struct mw_token *name)
{
	const struct fortran_scope *scope = fortran_scope_of(program, name);
	const struct mw_token *end = fortran_statement_end(name);

	if (scope && scope->kind == FORTRAN_TYPE)
		fortran_add_name(&holders->types, scope->name);
	for (const struct mw_token *at = name; at < end; at++)
		if (fortran_spend(program, end - name + holders->variables.list.count) &&
		    fortran_is_declared_here(at))
			fortran_add_name(&holders->variables, at);
}

static bool has_only_keywords(const struct mw_token *open)
{
	for (const struct mw_token *at = open; open->partner && at + 1 < open->partner;
	     at = mw_token_find(at + 1, ","))
		if (!mw_tokens_match(at + 1, "$ ="))
			return false;
	return true;
}

static bool depends_on_layout(const struct mw_token *name)
{
	const struct mw_token *last = mw_token_skip(name + 1) - 1;
	const struct mw_token *callee = name->parent ? name->parent - 1 : NULL;

	if (!mw_token_is(name + 1, "("))
		last = name;
	if (mw_token_is(last + 1, "%") ||
	    (fortran_is_declared_here(name) && !mw_token_is(fortran_statement(name), "common")))
		return false;
	if (callee && callee->kind == MW_TOKEN_WORD && !mw_token_in(callee, WHOLE_VALUES))
		return mw_token_in(callee, BY_LAYOUT) || !strncasecmp(callee->text, "mpi_", 4);
	return fortran_statement_has(name, WHOLE_VALUES);
}

static bool find_holders(struct fortran *program, struct holders *holders, bool only_at_end,
			 bool *constructed)
{
	for (size_t i = 0; i < holders->types.list.count; i++) {
		const struct mw_token *type = holders->types.list.items[i];

		fortran_for_each_mention(at, program, type) {
			if (mw_token_in(at - 2, "type class extends") && mw_token_is(at - 1, "(") &&
			    !mw_token_is(fortran_statement(at), "implicit")) {
				note_holders(program, holders, at);
			} else if (mw_token_is(at - 1, "%")) {
				fortran_add_name(&holders->variables, at);
			} else if (mw_token_is(at + 1, "(") && constructed &&
				   (has_only_keywords(at + 1) || (only_at_end && !i))) {
				*constructed = true;
			} else if (mw_token_is(at + 1, "(") || mw_token_is(at - 1, "=>") ||
				   mw_token_is(fortran_statement(at), "implicit")) {
				return mw_patch_refuse_at(
					program->patch, at,
					"padding would upset the use of the type");
			}
		}
	}
	return true;
}

bool fortran_type_may_grow(struct fortran *program, const struct fortran_scope *type,
			   bool only_at_end, bool *constructed)
{
	const struct mw_token *shared = fortran_statement_has(type->first, "bind");
	struct holders holders = {};
	bool good;

	for (const struct mw_token *at = type->first; at < type->last; at++)
		if (mw_token_is(at, "sequence") && at[-1].kind == MW_TOKEN_BREAK)
			shared = at;
	if (shared)
		return mw_patch_refuse_at(program->patch, shared,
					  "other code may rely on the layout of the type");
	fortran_add_name(&holders.types, type->name);
	good = find_holders(program, &holders, only_at_end, constructed);
	mw_vec_for_each(variable, &holders.variables.list)
		fortran_for_each_mention(at, program, *variable)
			if (good && depends_on_layout(at))
				good = mw_patch_refuse_at(
					program->patch, at,
					"padding would show where the whole value is used");
	mw_vec_free(&holders.types.list);
	mw_vec_free(&holders.variables.list);
	return good;
}

static const char *padding(struct mw_patch *patch, const char *name, bool constructed)
{
	return mw_patch_format(patch, "integer(1) :: %s(%u)%s", mw_patch_new_name(patch, name),
			       patch->line_size, constructed ? " = 0" : "");
}

static bool pad_before(struct fortran *program, const struct fortran_scope *type,
		       const struct mw_member *member, bool constructed)
{
	struct mw_patch *patch = program->patch;
	const char *name = mw_patch_format(patch, "pad_%s", member->name);
	uint64_t size = mw_fortran_element(member->type)->size;
	bool found = false;

	for (const struct mw_token *at = type->first; at < type->last; at++) {
		const struct mw_token *statement;

		if (!mw_token_is(at, member->name) || !fortran_is_declared_here(at))
			continue;
		statement = fortran_statement(at);
		found = true;
		if (!mw_token_is(at - 1, ","))
			fortran_add_statement(patch, statement, statement,
					      padding(patch, name, constructed));
		else if (size && !fortran_statement_has(at, "allocatable pointer") &&
			 (!constructed || mw_token_in(statement, "integer real")))
			mw_patch_before(
				patch, at, "%s(%" PRIu64 ")%s, ", mw_patch_new_name(patch, name),
				mw_fortran_gap(size, patch->line_size), constructed ? " = 0" : "");
		else
			return mw_patch_refuse_at(patch, at,
						  "no padding fits into the declaration");
	}
	return found || mw_patch_refuse_changed(patch, type->first->source);
}

static const struct fortran_scope *find_type(struct fortran *program, const struct mw_type *type)
{
	const struct fortran_scope *found = NULL;
	size_t count = 0;

	mw_vec_for_each(item, &program->scopes) {
		const struct fortran_scope *scope = *item;

		if (scope->kind != FORTRAN_TYPE || !mw_token_is(scope->name, type->tag))
			continue;
		if (scope->first->line == type->declared.line &&
		    !strcmp(basename(scope->first->source->path), basename(type->declared.file)))
			return scope;
		/* In a file that uses the type's module, gfortran gives the line of the USE. */
		found = scope;
		count++;
	}
	return count == 1 ? found : NULL;
}

/* The statement that ends the components, and the first of them, which may be the same. */
static const struct mw_token *find_components(const struct fortran_scope *type,
					      const struct mw_token **first)
{
	const struct mw_token *at = fortran_statement_end(type->first) + 1;

	at += mw_token_is(at, "private") ? 2 : 0;
	*first = at;
	while (at < type->last && !mw_token_is(at, "contains"))
		at = fortran_statement_end(at) + 1;
	return min(at, type->last);
}

bool fortran_pad_type(struct fortran *program, const struct mw_type *type,
		      const struct layout *layout, bool front)
{
	const struct fortran_scope *scope = find_type(program, type);
	struct mw_patch *patch = program->patch;
	const struct mw_token *first, *end;
	bool constructed = false;

	if (!scope)
		return mw_patch_refuse(patch, "the one definition of %s was not found",
				       type->name ?: "the type");
	if (!fortran_type_may_grow(program, scope, !layout && !front, &constructed))
		return false;
	if (layout) {
		mw_vec_for_each(member, &type->members)
			if (mw_fortran_follows_gap(layout, member) &&
			    !pad_before(program, scope, member, constructed))
				return false;
		return true;
	}
	end = find_components(scope, &first);
	if (front && first < end)
		fortran_add_statement(patch, first, first,
				      padding(patch, "pad_front", constructed));
	fortran_add_statement(patch, end, min(first, end), padding(patch, "pad", constructed));
	return true;
}
