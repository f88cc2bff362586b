// SPDX-License-Identifier: GPL-2.0-only
#include "explain/patch/c/syntax.h"

/* A table's initialiser can be endless, and must not be walked again for each of its items. */
#define MAX_STATEMENT_TOKENS 2048
#define MAX_HEAD_TOKENS 128

static const struct mw_token *step_back(const struct mw_token *token)
{
	token--;
	return token->partner && token->partner < token ? token->partner : token;
}

static bool follows_label(const struct mw_token *token)
{
	return mw_token_is(token - 1, ":") &&
	       mw_token_in(token - 2, "public private protected default");
}

const struct mw_token *c_statement_start(const struct mw_token *token)
{
	for (int i = 0; i < MAX_STATEMENT_TOKENS; i++, token = step_back(token)) {
		const struct mw_token *before = token - 1;

		if (before->kind == MW_TOKEN_END || before == token->parent ||
		    mw_token_is(before, ";") || follows_label(token))
			break;
		if (mw_token_is(before, "}") && !mw_token_is(token, ",") &&
		    !c_record_keyword(before->partner))
			break;
	}
	return token;
}

bool c_is_file_scope(const struct mw_token *open)
{
	const struct mw_token *before;

	if (!mw_token_is(open, "{"))
		return !open;
	before = open - 1;
	while (mw_token_is(before - 1, "::") && before->kind == MW_TOKEN_WORD)
		before -= 2;
	return mw_token_is(before, "namespace") || mw_token_in(before - 1, "namespace extern");
}

const struct mw_token *c_outermost(const struct mw_token *token)
{
	while (!c_is_file_scope(token->parent))
		token = token->parent;
	return c_statement_start(token);
}

const struct mw_token *c_record_body(const struct mw_token *keyword, const struct mw_token **name)
{
	const struct mw_token *token = keyword + 1;

	*name = NULL;
	if (!mw_token_in(keyword, "struct class union") || mw_token_is(keyword - 1, "enum"))
		return NULL;
	while (token && token < keyword + MAX_HEAD_TOKENS && !mw_token_in(token, "{ :")) {
		if (mw_tokens_match(token, "$ (") && !*name) {
			token = mw_token_skip(token + 1);
		} else if (token->kind == MW_TOKEN_WORD) {
			*name = mw_token_is(token, "final") ? *name : token;
			token++;
		} else if (mw_token_in(token, ":: [")) {
			token = mw_token_skip(token);
		} else {
			token = mw_token_past_angles(token);
		}
	}
	if (mw_token_is(token, ":"))
		token = mw_token_find(token, "{ ;");
	return token && mw_token_is(token, "{") && token->partner ? token : NULL;
}

const struct mw_token *c_record_keyword(const struct mw_token *body)
{
	const struct mw_token *token = body, *name;

	for (int i = 0; mw_token_is(body, "{") && i < MAX_HEAD_TOKENS; i++) {
		if (token[-1].kind == MW_TOKEN_END || mw_token_in(token - 1, "; { } ("))
			break;
		token = step_back(token);
		if (c_record_body(token, &name) == body)
			return token;
	}
	return NULL;
}

static bool is_outside_functions(const struct mw_token *token)
{
	return c_is_file_scope(token->parent) || c_record_keyword(token->parent);
}

bool c_is_member_initialiser(const struct mw_token *name)
{
	const struct mw_token *token = name;

	if (!mw_token_in(name + 1, "( {") || !is_outside_functions(name))
		return false;
	while (mw_token_is(token - 1, ",") && mw_token_in(token - 2, ") }"))
		token = step_back(token - 1) - 1;
	return mw_token_is(token - 1, ":") && mw_token_in(token - 2, ") noexcept");
}

bool c_is_parameter_list(const struct mw_token *open)
{
	if (!mw_token_is(open, "(") || !open->partner || open->in_directive)
		return false;
	if (mw_token_is(open - 1, "]"))
		return mw_token_in(open->partner + 1, "{ -> mutable noexcept");
	return is_outside_functions(open) && !c_is_member_initialiser(open - 1) &&
	       !mw_token_is(open - 2, "=");
}

const struct mw_token *c_function_body(const struct mw_token *open)
{
	const struct mw_token *token = mw_token_find(open, "{ ;");

	while (mw_token_is(token, "{") && c_is_member_initialiser(token - 1))
		token = mw_token_find(mw_token_skip(token), "{ ;");
	return mw_token_is(token, "{") && token->partner ? token : NULL;
}

const struct mw_token *c_argument_end(const struct mw_token *first)
{
	const struct mw_token *token = mw_token_find(first, ", ; <");

	while (mw_token_is(token, "<"))
		token = mw_token_find(mw_token_past_angles(token) ?: token + 1, ", ; <");
	return token;
}

const struct mw_token *c_argument(const struct mw_token *open, unsigned int index)
{
	const struct mw_token *token = open;

	for (; index && token->kind != MW_TOKEN_END && token != open->partner; index--)
		token = c_argument_end(token + 1);
	return open->partner && token + 1 < open->partner ? token + 1 : NULL;
}

unsigned int c_argument_index(const struct mw_token *token)
{
	unsigned int index = 0;

	for (const struct mw_token *end = c_argument_end(token->parent + 1);
	     end < token && end->kind != MW_TOKEN_END; end = c_argument_end(end + 1))
		index++;
	return index;
}

const struct mw_token *c_expression_start(const struct mw_token *name)
{
	const struct mw_token *token = name;

	while (mw_token_in(token - 1, ". -> ::")) {
		token--;
		while (mw_token_in(token - 1, ") ]") && token[-1].partner)
			token = step_back(token);
		if (token[-1].kind == MW_TOKEN_WORD && !mw_token_in(token - 1, "return else"))
			token--;
	}
	return token;
}

const struct mw_token *c_sizeof_around(const struct mw_token *token)
{
	const struct mw_token *first = c_expression_start(token);

	while (mw_token_is(first - 1, "*"))
		first--;
	if (mw_token_is(first - 1, "sizeof"))
		return first - 1;
	return mw_token_is(token->parent, "(") && mw_token_is(token->parent - 1, "sizeof") ?
		       token->parent - 1 :
		       NULL;
}

bool c_is_pure(const struct mw_token *first, const struct mw_token *end)
{
	for (const struct mw_token *token = first; token < end; token++)
		if (mw_token_in(token, "++ -- = += -=") ||
		    (mw_tokens_match(token, "$ (") &&
		     !mw_token_in(token, "sizeof size omp_get_thread_num omp_get_max_threads")))
			return false;
	return true;
}

bool c_has_directive_between(const struct mw_token *first, const struct mw_token *last)
{
	const struct mw_source *source = first->source;

	for (const struct mw_token *token = source->directives;
	     token < source->tokens.items + source->tokens.count; token++)
		if (token->in_directive && token->line > first->line && token->line < last->line)
			return true;
	return false;
}

bool c_exclude_each_other(const struct mw_token *a, const struct mw_token *b)
{
	const struct mw_source *source = a->source;
	unsigned int first = min(a->line, b->line), last = max(a->line, b->line), depth = 0;
	bool excluded = false;

	if (source != b->source)
		return false;
	for (const struct mw_token *token = source->directives;
	     token < source->tokens.items + source->tokens.count; token++) {
		if (token->line <= first || token->line >= last || token[-1].kind != MW_TOKEN_END ||
		    !mw_token_is(token, "#"))
			continue;
		if (mw_token_in(token + 1, "if ifdef ifndef"))
			depth++;
		else if (mw_token_is(token + 1, "endif") && depth)
			depth--;
		else if (mw_token_in(token + 1, "else elif endif") && !depth)
			excluded = !mw_token_is(token + 1, "endif");
	}
	return excluded;
}
