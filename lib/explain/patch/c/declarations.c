// SPDX-License-Identifier: GPL-2.0-only
/* Whether a name is declared where it stands, and which declaration a local name means. */
#include <ctype.h>

#include "explain/patch/c/syntax.h"

#define QUALIFIERS "const volatile restrict __restrict __restrict__"
#define SPECIFIERS \
	QUALIFIERS \
	" static extern typedef constexpr constinit inline mutable register thread_local _Thread_local __thread typename"
#define ATTRIBUTES "alignas _Alignas __attribute__ __declspec"
#define BUILT_IN "unsigned signed long short int char float double _Complex __int128"
#define NO_TYPE \
	"return delete goto else new case sizeof throw do using namespace co_return operator"

static bool is_in_capitals(const struct mw_token *token)
{
	for (unsigned int i = 0; i < token->length; i++)
		if (islower((unsigned char)token->text[i]))
			return false;
	return token->kind == MW_TOKEN_WORD;
}

/* A word in capitals is taken for a macro if another word, which is not @name, follows it. */
static const struct mw_token *past_specifiers(const struct mw_token *token,
					      const struct mw_token *name)
{
	for (;;) {
		const struct mw_token *next =
			mw_token_is(token + 1, "(") ? mw_token_skip(token + 1) : token + 1;

		if (mw_token_in(token, SPECIFIERS))
			token++;
		else if (mw_tokens_match(token, "[ ["))
			token = mw_token_skip(token);
		else if (mw_token_in(token, ATTRIBUTES) ||
			 (token < name && is_in_capitals(token) && next->kind == MW_TOKEN_WORD &&
			  next != name && !mw_token_in(next, QUALIFIERS)))
			token = next;
		else
			return token;
	}
}

static const struct mw_token *past_qualified_name(const struct mw_token *token)
{
	token += mw_token_is(token, "::");
	while (token->kind == MW_TOKEN_WORD) {
		token = mw_token_past_angles(token + 1) ?: token + 1;
		if (!mw_token_is(token, "::"))
			return token;
		token++;
	}
	return NULL;
}

static const struct mw_token *past_type(const struct mw_token *token)
{
	const struct mw_token *name, *body = c_record_body(token, &name);

	if (body)
		return body->partner + 1;
	if ((mw_token_in(token, "_Atomic decltype typeof __typeof__") ||
	     (is_in_capitals(token) && c_record_keyword(token->parent))) &&
	    mw_token_is(token + 1, "("))
		return mw_token_skip(token + 1);
	token += mw_token_is(token, "_Atomic");
	if (!mw_token_in(token, BUILT_IN))
		return past_qualified_name(token + mw_token_in(token, "struct class union enum"));
	while (mw_token_in(token, BUILT_IN " _Atomic"))
		token++;
	return token;
}

static const struct mw_token *take_stars(const struct mw_token *token,
					 struct c_declaration *declaration)
{
	declaration->nr_stars = 0;
	declaration->is_reference = false;
	for (; mw_token_in(token, "* & && " QUALIFIERS); token++) {
		declaration->nr_stars += mw_token_is(token, "*");
		declaration->is_reference |= mw_token_in(token, "& &&");
	}
	while (mw_tokens_match(token, "$ ::"))
		token += 2;
	return token;
}

static void take_end(struct c_declaration *declaration)
{
	const struct mw_token *token = declaration->name + 1;

	for (; mw_token_is(token, "["); token = mw_token_skip(token))
		declaration->nr_dimensions++;
	while (token->kind == MW_TOKEN_WORD)
		token = mw_token_is(token + 1, "(") ? mw_token_skip(token + 1) : token + 1;
	declaration->end = token;
}

bool c_declares(const struct mw_token *name, struct c_declaration *declaration)
{
	const struct mw_token *open = name->parent, *token;
	bool is_parameter;

	if (name->kind != MW_TOKEN_WORD || name->in_directive || c_is_member_initialiser(name) ||
	    (name[-1].kind != MW_TOKEN_WORD && !mw_token_in(name - 1, "* & && > , } ) ::")))
		return false;
	is_parameter = c_is_parameter_list(open);
	if (open && !is_parameter && !mw_token_is(open, "{") && !mw_token_is(open - 1, "for"))
		return false;
	token = is_parameter ? c_argument(open, c_argument_index(name)) : c_statement_start(name);
	if (!token)
		return false;
	*declaration = (struct c_declaration){ token, past_specifiers(token, name), .name = name };
	token = mw_token_in(declaration->type, NO_TYPE) ? NULL : past_type(declaration->type);
	if (!token || token > name)
		return false;
	declaration->type_end = token - 1;
	token = past_specifiers(token, name);
	if (is_in_capitals(token) && token + 1 == name)
		token++;
	while ((token = take_stars(token, declaration)) < name) {
		if (token->kind != MW_TOKEN_WORD || !mw_token_is(c_argument_end(token), ","))
			return false;
		token = c_argument_end(token) + 1;
		declaration->has_siblings = true;
	}
	if (token != name || mw_token_in(name, SPECIFIERS " " ATTRIBUTES))
		return false;
	take_end(declaration);
	if (is_parameter || mw_token_is(open, "("))
		return true;
	declaration->has_siblings |= mw_token_is(c_argument_end(name), ",");
	/* In a list of values, "a * b" would pass too. */
	return mw_token_is(mw_token_find(name, ";"), ";") &&
	       !(c_is_parameter_list(name + 1) && c_function_body(name + 1));
}

bool c_is_declared(const struct c_declaration *declaration, const char *words)
{
	return mw_token_find(declaration->start, words) < declaration->type;
}

const struct mw_token *c_scope_end(const struct mw_token *name)
{
	const struct mw_token *open = name->parent, *body;

	if (c_is_file_scope(open) || c_record_keyword(open))
		return NULL;
	if (!mw_token_is(open, "(") || !open->partner)
		return open->partner;
	body = c_function_body(open);
	return body ? body->partner : mw_token_find(open, ";");
}

const struct mw_token *c_local_declaration(const struct mw_token *use,
					   const struct mw_token *anchor)
{
	const struct mw_token *start;
	struct c_declaration declaration;

	if (use->in_directive || mw_token_in(use - 1, ". -> ::") || c_is_member_initialiser(use))
		return NULL;
	start = c_outermost(use);
	for (const struct mw_token *token = use; token >= start; token--)
		if (mw_tokens_equal(token, use) && c_declares(token, &declaration) &&
		    c_scope_end(token) && c_scope_end(token) >= use &&
		    !c_is_declared(&declaration, "extern") && !c_exclude_each_other(token, anchor))
			return token;
	return NULL;
}
