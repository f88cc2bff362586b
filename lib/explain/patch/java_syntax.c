// SPDX-License-Identifier: GPL-2.0-only
/* As much of Java's grammar as it takes to find declarations, and the names that refer to them. */
#include <string.h>

#include "explain/patch/java.h"

#define NO_TYPES \
	"return new throw else case instanceof assert yield do break continue package import extends implements throws class interface enum record"
#define MAX_STEPS (1 << 24)
#define MAX_TYPE_TOKENS 128

bool java_step(const struct mw_token *token)
{
	return ++((struct mw_source *)token->source)->nr_steps <= MAX_STEPS;
}

bool java_searches_ended(struct mw_patch *patch)
{
	mw_vec_for_each(source, &patch->sources)
		if ((*source)->nr_steps > MAX_STEPS)
			return mw_patch_refuse(patch, "there is too much source to look through");
	return true;
}

/* The "<" that the ">" at @close ends, if all between them can be the arguments of a type. */
static const struct mw_token *opening_angle(const struct mw_token *close)
{
	unsigned int depth = 0;

	for (const struct mw_token *token = close;
	     close - token < MAX_TYPE_TOKENS &&
	     (token->kind == MW_TOKEN_WORD || mw_token_in(token, "< > , . ? [ ]"));
	     token--) {
		java_step(token);
		depth += mw_token_is(token, ">");
		if (mw_token_is(token, "<") && !--depth)
			return token;
	}
	return NULL;
}

static bool ends_type(const struct mw_token *token)
{
	if (mw_token_is(token, "]"))
		return mw_token_is(token - 1, "[");
	if (mw_token_is(token, ">"))
		return opening_angle(token);
	return token->kind == MW_TOKEN_WORD && !mw_token_in(token, NO_TYPES);
}

static bool is_first_declarator(const struct mw_token *name)
{
	return name->kind == MW_TOKEN_WORD && mw_token_in(name + 1, "= ; , ) : [") &&
	       ends_type(name - 1);
}

const struct mw_token *java_statement_start(const struct mw_token *token)
{
	const struct mw_token *parent = token->parent;

	/* An initialiser may end in a brace too, and the statement goes on after that. */
	while (token[-1].kind != MW_TOKEN_END && token - 1 != parent &&
	       !mw_token_is(token - 1, ";") &&
	       (!mw_token_is(token - 1, "}") || mw_token_in(token, ", ;"))) {
		java_step(token);
		token = token[-1].partner && token[-1].partner < token ? token[-1].partner :
									 token - 1;
	}
	return token;
}

const struct mw_token *java_type_before(const struct mw_token *name)
{
	if (is_first_declarator(name))
		return name - 1;
	if (name->kind != MW_TOKEN_WORD || !mw_token_is(name - 1, ",") ||
	    !mw_token_in(name + 1, "= ; , [") || !mw_token_is(name->parent, "{"))
		return NULL;
	for (const struct mw_token *first = java_statement_start(name); first < name;
	     first = mw_token_skip(first))
		if (is_first_declarator(first))
			return first - 1;
	return NULL;
}

const struct mw_token *java_type_start(const struct mw_token *last)
{
	while (mw_token_is(last, "]") && mw_token_is(last - 1, "[")) {
		java_step(last);
		last -= 2;
	}
	if (mw_token_is(last, ">") && opening_angle(last))
		last = opening_angle(last) - 1;
	while (mw_token_is(last - 1, ".") && last[-2].kind == MW_TOKEN_WORD) {
		java_step(last);
		last -= 2;
	}
	return last;
}

const struct mw_token *java_class_of(const struct mw_token *body)
{
	if (!mw_token_is(body, "{"))
		return NULL;
	for (const struct mw_token *token = java_statement_start(body); token < body;
	     token = mw_token_skip(token))
		if (mw_token_in(token, "class enum interface record") &&
		    !mw_token_is(token - 1, ".") && token[1].kind == MW_TOKEN_WORD)
			return token + 1;
	return NULL;
}

bool java_is_field(const struct mw_token *declaration)
{
	return java_class_of(declaration->parent);
}

bool java_has_modifier(const struct mw_token *declaration, const char *modifier)
{
	for (const struct mw_token *token = java_statement_start(declaration); token < declaration;
	     token++)
		if (mw_token_is(token, modifier))
			return true;
	return false;
}

const struct mw_token *java_find_field(const struct mw_source *source, const char *tag,
				       const char *name)
{
	const struct mw_token *any = NULL, *in_class = NULL;
	unsigned int count = 0, nr_in_class = 0;

	mw_for_each_token(token, source) {
		if (!java_step(token))
			return NULL;
		if (!mw_token_is(token, name) || !java_type_before(token) || !java_is_field(token))
			continue;
		any = token;
		count++;
		if (mw_token_is(java_class_of(token->parent), tag)) {
			in_class = token;
			nr_in_class++;
		}
	}
	return count == 1 ? any : nr_in_class == 1 ? in_class : NULL;
}

/* The last declaration of @use's name right inside the bracket @scope, before @end. */
static const struct mw_token *declared_in(const struct mw_token *scope, const struct mw_token *end,
					  const struct mw_token *use)
{
	const struct mw_token *found = NULL;

	for (const struct mw_token *token = scope + 1;
	     token < end && token->kind != MW_TOKEN_END && java_step(token);
	     token = mw_token_skip(token))
		if (mw_tokens_equal(token, use) && java_type_before(token))
			found = token;
	return found;
}

/* Among the parameters of a method or lambda, or the variables of a loop, whose body holds @inner. */
static const struct mw_token *declared_in_head(const struct mw_token *inner,
					       const struct mw_token *use)
{
	const struct mw_token *found = NULL;

	for (const struct mw_token *token = java_statement_start(inner); token < inner;
	     token = mw_token_skip(token))
		if (mw_token_is(token, "(") && token->partner)
			found = declared_in(token, token->partner, use) ?: found;
	return found;
}

static const struct mw_token *only_field(const struct mw_token *use)
{
	char *name = mw_tokens_text(use, use);
	const struct mw_token *field = java_find_field(use->source, NULL, name);

	free(name);
	return field;
}

/* A lambda's parameter may have no type, and so not look declared. It would hide a field. */
static bool may_be_lambda_parameter(const struct mw_token *use)
{
	mw_for_each_token(token, use->source)
		if (!java_step(token) ||
		    (mw_tokens_equal(token, use) && !java_type_before(token) &&
		     (mw_token_is(token + 1, "->") ||
		      (mw_token_is(token->parent, "(") && token->parent->partner &&
		       mw_token_is(token->parent->partner + 1, "->")))))
			return true;
	return false;
}

const struct mw_token *java_declaration_of(const struct mw_token *use)
{
	bool is_of_this = mw_tokens_match(use - 2, "this .");

	if (java_type_before(use))
		return use;
	if (mw_token_is(use - 1, ".") && !is_of_this)
		return only_field(use);
	for (const struct mw_token *inner = use; inner->parent && java_step(inner);
	     inner = inner->parent) {
		const struct mw_token *scope = inner->parent, *found;
		bool is_class = java_class_of(scope);

		if (is_of_this && !is_class)
			continue;
		found = is_of_this ? NULL : declared_in_head(inner, use);
		if (found)
			return found;
		found = declared_in(scope, is_class && scope->partner ? scope->partner : inner,
				    use);
		if (found)
			return is_class && !is_of_this && may_be_lambda_parameter(use) ? NULL :
											 found;
	}
	return NULL;
}

const struct mw_token *java_operand_start(const struct mw_token *last)
{
	for (;;) {
		java_step(last);
		while (mw_token_in(last, ") ]") && last->partner &&
		       (last->partner[-1].kind == MW_TOKEN_WORD ||
			mw_token_is(last->partner - 1, "]")))
			last = last->partner - 1;
		if (last->kind != MW_TOKEN_WORD)
			return NULL;
		if (!mw_token_is(last - 1, "."))
			return mw_token_is(last - 1, "new") || mw_token_in(last, NO_TYPES) ? NULL :
											     last;
		last -= 2;
	}
}

const struct mw_token *java_item_at(const struct mw_token *open, unsigned int index,
				    const struct mw_token **end)
{
	const struct mw_token *first = open + 1;

	for (; *end = mw_token_find(first, ","), index; index--) {
		if (!mw_token_is(*end, ","))
			return NULL;
		first = *end + 1;
	}
	return first < *end ? first : NULL;
}

unsigned int java_place_in_list(const struct mw_token *token)
{
	unsigned int index = 0;

	for (const struct mw_token *each = token->parent + 1; each < token && java_step(each);
	     each = mw_token_skip(each))
		index += mw_token_is(each, ",");
	return index;
}

bool java_declares_method(const struct mw_token *name)
{
	return mw_token_is(name + 1, "(") && name[1].partner &&
	       mw_token_in(name[1].partner + 1, "{ throws") && !mw_token_is(name - 1, "new") &&
	       java_class_of(name->parent);
}

const struct mw_token *java_method_named(const struct mw_token *name)
{
	const struct mw_token *found = NULL;

	mw_for_each_token(token, name->source) {
		if (!java_step(token))
			return NULL;
		if (!mw_tokens_equal(token, name) || !java_declares_method(token))
			continue;
		if (found)
			return NULL;
		found = token;
	}
	return found;
}
