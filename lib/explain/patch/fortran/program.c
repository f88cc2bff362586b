// SPDX-License-Identifier: GPL-2.0-only
/* Finds the files of a program, and the scopes in them. */
#include <string.h>

#include "base/text.h"
#include "explain/patch/fortran/fortran.h"

#define SOURCES ".f90 .F90 .f95 .F95 .f03 .F03 .f08 .F08 .f .F .for .FOR"
#define INCLUDES ".inc .INC .h .fh .fi .cmn .com"
#define FOLDER_DEPTH 3
#define MAX_STEPS (1 << 26)
/* The standard allows a statement 255 lines. One of this many tokens is a table of numbers. */
#define MAX_STATEMENT_TOKENS 8192
#define ENDED \
	"module submodule program subroutine function procedure type interface block blockdata"

bool fortran_spend(struct fortran *program, size_t nr_steps)
{
	program->nr_steps += nr_steps;
	return program->nr_steps <= MAX_STEPS;
}

static bool ends_scope(const struct mw_token *first)
{
	struct mw_token rest = *first;

	if (first->kind != MW_TOKEN_WORD || first->length < strlen("end") ||
	    strncasecmp(first->text, "end", strlen("end")) != 0 ||
	    fortran_statement_has(first, "= :"))
		return false;
	rest.text += strlen("end");
	rest.length -= strlen("end");
	if (rest.length)
		return mw_token_in(&rest, ENDED);
	return first + 1 == fortran_statement_end(first) || mw_token_in(first + 1, ENDED);
}

/* Fills in the kind and the name of @scope, if its first statement opens one. */
static bool opens_scope(struct fortran_scope *scope, const struct fortran_scope *parent)
{
	const struct mw_token *first = scope->first, *end = fortran_statement_end(first);
	const struct mw_token *word = fortran_statement_has(first, "subroutine function");
	const struct mw_token *colons = fortran_statement_has(first, "::");

	if (fortran_statement_has(first, "="))
		return false;
	if (word && !colons && word[1].kind == MW_TOKEN_WORD) {
		*scope = (struct fortran_scope){ FORTRAN_PROCEDURE, word + 1, first };
	} else if (mw_tokens_match(first, "module procedure $")) {
		*scope = (struct fortran_scope){ FORTRAN_PROCEDURE, first + 2, first };
		return parent && parent->kind != FORTRAN_INTERFACE;
	} else if (mw_token_in(first, "module submodule program")) {
		*scope = (struct fortran_scope){ mw_token_is(first, "program") ? FORTRAN_PROGRAM :
										 FORTRAN_MODULE,
						 end - 1, first };
	} else if (mw_token_is(first, "type") && !mw_token_is(first + 1, "(") &&
		   !mw_tokens_match(first + 1, "is (")) {
		*scope = (struct fortran_scope){ FORTRAN_TYPE, (colons ?: first) + 1, first };
	} else if (mw_token_in(first, "interface abstract")) {
		scope->kind = FORTRAN_INTERFACE;
	} else {
		scope->kind = FORTRAN_BLOCK;
		return mw_token_in(first, "block blockdata") || mw_tokens_match(first, "$ : block");
	}
	return true;
}

/* Fixed form ignores what follows column 72, where cards had their numbers. */
static bool has_card_number(const struct mw_token *last)
{
	int indentation;

	return mw_path_has_suffix(last->source->path, ".f .F .for .FOR") &&
	       last->text + last->length - mw_token_line_start(last, &indentation) == 80 &&
	       strchr("0123456789", last->text[last->length - 1]);
}

static void drop_scopes_from(struct fortran *program, size_t count)
{
	while (program->scopes.count > count)
		free(program->scopes.items[--program->scopes.count]);
}

/* A file that is not understood gets no scopes, and so stops a patch of anything that it names. */
static bool find_scopes(struct fortran *program, const struct mw_source *source)
{
	size_t count = program->scopes.count;
	struct fortran_scope *open = NULL;
	bool understood = true;

	for (const struct mw_token *at = source->first, *end; at->kind != MW_TOKEN_END;
	     at = end + (end->kind == MW_TOKEN_BREAK)) {
		struct fortran_scope scope = { .first = fortran_statement(at) };

		end = fortran_statement_end(at);
		if (end - at > MAX_STATEMENT_TOKENS)
			return mw_patch_refuse_at(program->patch, at, "a statement is too long");
		if (end == at)
			continue;
		understood &= !end->parent && (end - at > 64 || !has_card_number(end - 1));
		if (ends_scope(scope.first) && open) {
			open->last = scope.first;
			open = open->parent;
		} else if (!ends_scope(scope.first) && opens_scope(&scope, open)) {
			scope.parent = open;
			open = mw_memdup(&scope, sizeof(scope));
			*mw_vec_push(&program->scopes) = open;
		}
	}
	if (open || !understood)
		drop_scopes_from(program, count);
	return true;
}

/* A folder may hold several programs, or copies of one. The first @count scopes are known to be ours. */
static bool is_of_another_program(struct fortran *program, size_t count, size_t first_new)
{
	struct fortran_scope **scopes = program->scopes.items;

	for (size_t i = first_new; i < program->scopes.count && fortran_spend(program, count); i++)
		for (size_t ours = 0; !scopes[i]->parent && ours < count; ours++)
			if (!scopes[ours]->parent && scopes[ours]->kind == scopes[i]->kind &&
			    (scopes[i]->kind == FORTRAN_PROGRAM ||
			     mw_tokens_equal(scopes[i]->name, scopes[ours]->name)))
				return true;
	return false;
}

bool fortran_is_included(const struct fortran *program, const struct mw_source *source)
{
	const char *name = mw_path_name(source->path);
	size_t length = strlen(name);

	mw_vec_for_each(other, &program->sources.list)
		for (const char *at = (*other)->text; *other != source && (at = strstr(at, name));
		     at += length)
			if (at[length] && strchr("'\">", at[length]))
				return true;
	return false;
}

static bool add_file(struct fortran *program, const char *path, size_t nr_known_scopes)
{
	const struct mw_source *source = mw_patch_read(program->patch, path);
	size_t count = program->scopes.count;

	if (!source || !mw_sources_add(&program->sources, source))
		return source;
	if (!find_scopes(program, source))
		return false;
	if (is_of_another_program(program, nr_known_scopes, count)) {
		drop_scopes_from(program, count);
		program->sources.list.count--;
	}
	return true;
}

bool fortran_read(struct fortran *program, const char *path)
{
	struct mw_patch *patch = program->patch;
	struct mw_sources found = {};
	bool good = add_file(program, path, 0);
	size_t nr_known;

	mw_vec_for_each(access, &patch->finding->accesses)
		if (good && access->location.language == MW_LANGUAGE_FORTRAN &&
		    access->location.file && mw_path_has_suffix(access->location.file, SOURCES))
			good = add_file(program, access->location.file, 0);
	nr_known = program->scopes.count;
	good = good && mw_patch_list_sources(patch, mw_patch_top_folder(patch, path), FOLDER_DEPTH,
					     SOURCES " " INCLUDES, &found);
	mw_vec_for_each(source, &found.list)
		if (good && mw_path_has_suffix((*source)->path, SOURCES))
			good = add_file(program, (*source)->path, nr_known);
	mw_vec_for_each(source, &found.list)
		if (good && mw_path_has_suffix((*source)->path, INCLUDES) &&
		    fortran_spend(program, patch->nr_bytes_read / 256) &&
		    fortran_is_included(program, *source))
			good = add_file(program, (*source)->path, 0);
	mw_vec_free(&found.list);
	return good;
}

void fortran_uninit(struct fortran *program)
{
	drop_scopes_from(program, 0);
	mw_vec_free(&program->scopes);
	mw_vec_free(&program->sources.list);
}

const struct mw_token *fortran_find_word(struct fortran *program, const char *word)
{
	mw_vec_for_each(source, &program->sources.list)
		mw_for_each_token(at, *source)
			if (mw_token_is(at, word))
				return at;
	return NULL;
}

const struct mw_token *fortran_next_mention(struct fortran *program, const struct mw_token *name,
					    const struct mw_token *after)
{
	mw_vec_for_each(item, &program->sources.list) {
		const struct mw_source *source = *item;
		const struct mw_token *end = source->tokens.items + source->tokens.count;

		if (after && after->source != source)
			continue;
		for (const struct mw_token *at = after ? after + 1 : source->first;
		     at < end && fortran_spend(program, 1); at++)
			if (mw_tokens_equal(at, name))
				return at;
		after = NULL;
	}
	return NULL;
}

const struct fortran_scope *fortran_scope_of(struct fortran *program, const struct mw_token *token)
{
	if (token->in_directive || !fortran_spend(program, program->scopes.count))
		return NULL;
	for (size_t i = program->scopes.count; i--;) {
		const struct fortran_scope *scope = program->scopes.items[i];

		if (scope->first->source == token->source && scope->first <= token &&
		    token < fortran_statement_end(scope->last))
			return scope;
	}
	return NULL;
}

const struct fortran_scope *fortran_find_scope(struct fortran *program, enum fortran_kind kind,
					       const struct mw_token *name)
{
	const struct fortran_scope *any = NULL, *near = NULL;
	size_t count = 0, nr_near = 0;

	if (!fortran_spend(program, program->scopes.count))
		return NULL;
	mw_vec_for_each(item, &program->scopes) {
		const struct fortran_scope *scope = *item;

		if (scope->kind != kind || !mw_tokens_equal(scope->name, name) ||
		    (scope->parent && scope->parent->kind == FORTRAN_INTERFACE))
			continue;
		any = scope;
		count++;
		near = scope->first->source == name->source ? scope : near;
		nr_near += scope->first->source == name->source;
	}
	if (count == 1)
		return any;
	return nr_near == 1 ? near : NULL;
}
