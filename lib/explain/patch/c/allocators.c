// SPDX-License-Identifier: GPL-2.0-only
/* Making one call of an allocator return whole cache lines. */
#include <string.h>

#include "explain/patch/c/program.h"

#define ALIGNING "aligned_alloc memalign posix_memalign"
#define PAGED "mmap valloc pvalloc shmat"
#define MAX_WRAPPERS 3

bool c_calls_allocator(const struct mw_token *name)
{
	char *text;
	bool is_named_so;

	if (!mw_tokens_match(name, "$ (") || !name[1].partner || c_is_parameter_list(name + 1))
		return false;
	text = mw_tokens_text(name, name);
	is_named_so = strcasestr(text, "alloc") && !strcasestr(text, "dealloc");
	free(text);
	return is_named_so || mw_token_in(name, ALIGNING " " PAGED " g_new g_new0 NEW");
}

const char *c_operand(struct c_program *program, const struct mw_token *first,
		      const struct mw_token *end, const char *operators)
{
	const char *text = mw_patch_take(program->patch, first, end - 1);

	return mw_token_find(first, operators) < end ?
		       mw_patch_format(program->patch, "(%s)", text) :
		       text;
}

static const char *rounded(struct c_program *program, const char *size)
{
	unsigned int line_size = program->patch->line_size;

	return mw_patch_format(program->patch, "(%s + %u) / %u * %u", size, line_size - 1,
			       line_size, line_size);
}

const char *c_whole_lines(struct c_program *program, const struct mw_token *first,
			  const struct mw_token *end)
{
	return rounded(program, c_operand(program, first, end, C_BELOW_SUMS));
}

/* After <stdlib.h>, which is needed wherever calloc() is, or else after the first header. */
static bool include_string_h(struct mw_patch *patch, const struct mw_source *source)
{
	const struct mw_token *after = NULL;
	const char *at;

	mw_for_each_token(token, source) {
		if (!mw_tokens_match(token, "# include"))
			continue;
		if (mw_tokens_match(token + 2, "< string . h") || mw_token_is(token + 3, "cstring"))
			return true;
		if (!after || mw_token_in(token + 3, "stdlib cstdlib"))
			after = token;
	}
	at = after ? strchr(after->text, '\n') : NULL;
	if (at)
		mw_patch_edit(patch, source, at + 1, at + 1, "#include <string.h>\n");
	return at;
}

/* What is assigned to, if the call is all that a statement of its own assigns. Else NULL. */
static const char *sole_target(struct mw_patch *patch, const struct mw_token *name)
{
	const struct mw_token *start = c_statement_start(name);
	const struct mw_token *equals = mw_token_find(start, "= ;"), *value = equals + 1;
	struct c_declaration declaration;

	if (!mw_token_is(name->parent, "{") || !mw_token_is(name[1].partner + 1, ";") ||
	    !mw_token_is(equals, "=") || mw_token_in(start, "else do case return") ||
	    name != (mw_token_is(value, "(") ? mw_token_skip(value) : value) ||
	    !c_is_pure(start, equals) || !c_is_pure(name + 2, name[1].partner))
		return NULL;
	if (c_declares(equals - 1, &declaration))
		return c_is_declared(&declaration, "static const") || !c_scope_end(equals - 1) ?
			       NULL :
			       mw_patch_quote(patch, equals - 1, equals - 1);
	return mw_patch_quote(patch, start, equals - 1);
}

static bool call_zeroing_helper(struct c_program *program, const struct mw_token *name)
{
	struct mw_patch *patch = program->patch;
	const char *helper = mw_patch_new_name(patch, "calloc_lines");
	const struct mw_token *first = name->source->first;

	if (name->in_directive)
		return false;
	while (!mw_token_is(first, "calloc"))
		first++;
	mw_patch_above(patch, c_outermost(first),
		       "static inline void *%s(size_t count, size_t size)\n{\n"
		       "\tsize_t bytes = %s;\n\tvoid *block = aligned_alloc(%u, bytes);\n\n"
		       "\treturn block ? memset(block, 0, bytes) : NULL;\n}\n",
		       helper, rounded(program, "count * size"), patch->line_size);
	mw_patch_replace(patch, c_expression_start(name), name, "%s", helper);
	return true;
}

static bool align_calloc(struct c_program *program, const struct mw_token *name, bool is_whole)
{
	struct mw_patch *patch = program->patch;
	const struct mw_token *count = name + 2, *each = c_argument(name + 1, 1);
	const struct mw_token *close = name[1].partner;
	const char *target = sole_target(patch, name), *size;
	bool needs_cast = c_is_cxx(program) || strstr(name->source->text, "volatile");

	if (!each || !include_string_h(patch, name->source))
		return false;
	if (!target)
		return call_zeroing_helper(program, name);
	size = c_operand(program, each, close, "/ % " C_BELOW_PRODUCTS);
	if (!mw_tokens_match(count, "1 ,"))
		size = mw_patch_format(patch, "%s * %s",
				       c_operand(program, count, each - 1, C_BELOW_PRODUCTS), size);
	mw_patch_replace(patch, name, close, "aligned_alloc(%u, %s)", patch->line_size,
			 is_whole ? size : rounded(program, size));
	mw_patch_line_after(patch, close + 1, "if (%s) memset(%s%s, 0, %s);", target,
			    needs_cast ? "(void *)" : "", target, size);
	return true;
}

/* The number that @token is, or that a macro of its file makes it; 0 if unknown. */
static unsigned long value_of(const struct mw_token *token)
{
	mw_for_each_token(other, token->source)
		if (mw_tokens_match(other, "# define") && mw_tokens_equal(other + 2, token))
			return strtoul(other[3].text, NULL, 0);
	return token->kind == MW_TOKEN_NUMBER ? strtoul(token->text, NULL, 0) : 0;
}

/* The argument that asks for less than a line; NULL if it is a name, which then stands for enough. */
static const struct mw_token *weak_alignment(const struct mw_patch *patch,
					     const struct mw_token *name)
{
	const struct mw_token *align = c_argument(name + 1, mw_token_is(name, "posix_memalign"));

	return align && (mw_token_is(align, "sizeof") ||
			 (value_of(align) && value_of(align) < patch->line_size)) ?
		       align :
		       NULL;
}

static bool returns_lines(struct c_program *program, const struct mw_token *name, int depth);

/* A function that adds to an address hands out parts of its blocks, or puts a header first. */
static bool body_returns_lines(struct c_program *program, const struct mw_token *body, int depth)
{
	bool found = false;

	for (const struct mw_token *token = body; token < body->partner; token++) {
		if (mw_token_is(token, "+=") ||
		    (mw_token_is(token, "return") && mw_token_find(token, "+ & ;")->text[0] != ';'))
			return false;
		if (!c_calls_allocator(token))
			continue;
		if (!returns_lines(program, token, depth + 1))
			return false;
		found = true;
	}
	return found;
}

static bool returns_lines(struct c_program *program, const struct mw_token *name, int depth)
{
	struct mw_tokens mentions = {};
	const struct mw_token *body = NULL;

	if (mw_token_in(name, ALIGNING))
		return !weak_alignment(program->patch, name);
	if (mw_token_in(name, PAGED " malloc calloc realloc") || depth == MAX_WRAPPERS)
		return mw_token_in(name, PAGED);
	c_find_function(program, name, &mentions);
	mw_vec_for_each(mention, &mentions.list)
		if (!body && c_is_parameter_list(*mention + 1))
			body = c_function_body(*mention + 1);
	mw_vec_free(&mentions.list);
	return body && body_returns_lines(program, body, depth);
}

bool c_align_call(struct c_program *program, const struct mw_token *name, bool is_whole)
{
	struct mw_patch *patch = program->patch;
	const struct mw_token *size = name + 2, *close = name[1].partner, *weak;

	if (mw_token_in(name - 1, ". ->") || size >= close)
		return false;
	is_whole &= mw_token_find(size, C_BELOW_PRODUCTS) == close;
	if (mw_token_is(name, "calloc"))
		return align_calloc(program, name, is_whole);
	if (mw_token_is(name, "malloc")) {
		mw_patch_replace(patch, name, name + 1, "aligned_alloc(%u, ", patch->line_size);
		if (!is_whole)
			mw_patch_replace(patch, size, close - 1, "%s",
					 c_whole_lines(program, size, close));
		return true;
	}
	weak = mw_token_in(name, ALIGNING) ? weak_alignment(patch, name) : NULL;
	if (weak)
		mw_patch_replace(patch, weak, c_argument_end(weak) - 1, "%u", patch->line_size);
	return weak || returns_lines(program, name, 0);
}
