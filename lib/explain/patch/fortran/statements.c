// SPDX-License-Identifier: GPL-2.0-only
/* Reading within one statement. */
#include <ctype.h>
#include <string.h>

#include "explain/patch/fortran/fortran.h"

#define MAX_CLAUSE_BYTES 1024
#define DECLARERS                                                                       \
	"integer real double doubleprecision complex logical character byte dimension " \
	"allocatable common"

static bool is_break(const struct mw_token *token)
{
	return token->kind == MW_TOKEN_BREAK || token->kind == MW_TOKEN_END;
}

const struct mw_token *fortran_statement(const struct mw_token *token)
{
	while (!is_break(token - 1))
		token--;
	/* It may have a label. */
	return token + (token->kind == MW_TOKEN_NUMBER && !is_break(token + 1));
}

const struct mw_token *fortran_statement_end(const struct mw_token *token)
{
	while (!is_break(token))
		token++;
	return token;
}

const struct mw_token *fortran_statement_has(const struct mw_token *token, const char *words)
{
	for (token = fortran_statement(token); !is_break(token); token++)
		if (!token->parent && mw_token_in(token, words))
			return token;
	return NULL;
}

bool fortran_is_declared_here(const struct mw_token *token)
{
	const struct mw_token *first = fortran_statement(token), *colons;

	if (token->parent || token->kind != MW_TOKEN_WORD || token == first ||
	    !(mw_token_in(first, DECLARERS) ||
	      (mw_token_in(first, "type class") && mw_token_is(first + 1, "("))))
		return false;
	colons = fortran_statement_has(token, "::");
	if (colons)
		return token > colons && mw_token_in(token - 1, ", ::");
	/* Fortran reserves no words, so this may be an assignment, or the name of a COMMON block. */
	return !fortran_statement_has(token, "= function") &&
	       !(mw_token_is(token - 1, "/") && mw_token_is(token + 1, "/"));
}

const struct mw_token *fortran_dimensions(const struct mw_token *name)
{
	const struct mw_token *attribute = fortran_statement_has(name, "dimension");

	if (mw_token_is(name + 1, "("))
		return name + 1;
	return attribute && mw_token_is(attribute + 1, "(") ? attribute + 1 : NULL;
}

struct fortran_item fortran_item_at(const struct mw_token *open, size_t index)
{
	struct fortran_item item = { .end = open };

	do {
		if (!open->partner || item.end >= open->partner)
			return (struct fortran_item){};
		item.first = item.end + 1;
		item.end = mw_token_find(item.first, ",");
	} while (index--);
	return item.first < item.end ? item : (struct fortran_item){};
}

size_t fortran_count_items(const struct mw_token *open)
{
	size_t count = 0;

	for (const struct mw_token *at = open; open->partner && at + 1 < open->partner; count++)
		at = mw_token_find(at + 1, ",");
	return count;
}

const struct mw_token *fortran_colon(struct fortran_item item)
{
	for (const struct mw_token *at = item.first; at && at < item.end; at = mw_token_skip(at))
		if (mw_token_in(at, ": ::"))
			return at;
	return NULL;
}

bool fortran_items_same(struct fortran_item a, struct fortran_item b)
{
	return a.first && b.first && a.end - a.first == b.end - b.first &&
	       mw_tokens_same(a.first, b.first, a.end - a.first);
}

const struct mw_token *fortran_designator_start(const struct mw_token *name)
{
	while (mw_token_is(name - 1, "%")) {
		name -= 2;
		if (mw_token_is(name, ")") && name->partner)
			name = name->partner - 1;
	}
	return name;
}

const struct mw_token *fortran_designator_end(const struct mw_token *name)
{
	for (;;) {
		if (mw_token_is(name + 1, "(") && name[1].partner)
			name = name[1].partner;
		else if (mw_tokens_match(name + 1, "% $"))
			name += 2;
		else
			return name;
	}
}

bool fortran_has_name(const struct mw_tokens *names, const struct mw_token *name)
{
	mw_vec_for_each(known, &names->list)
		if (mw_tokens_equal(*known, name))
			return true;
	return false;
}

void fortran_add_name(struct mw_tokens *names, const struct mw_token *name)
{
	if (!fortran_has_name(names, name))
		*mw_vec_push(&names->list) = name;
}

bool fortran_is_conditional(const struct mw_token *token)
{
	const struct mw_source *source = token->source;
	int depth = 0;

	for (const struct mw_token *at = source->directives;
	     at + 1 < source->tokens.items + source->tokens.count && at->line <= token->line; at++)
		if (mw_token_is(at, "#"))
			depth += mw_token_in(at + 1, "if ifdef ifndef") -
				 mw_token_is(at + 1, "endif");
	return depth > 0;
}

static bool is_word_byte(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/* Whether the name @at is in the brackets of a SHARED clause. */
static bool is_only_shared(const char *text, const char *at)
{
	const char *end = memrchr(at - min(at - text, MAX_CLAUSE_BYTES), '(',
				  min(at - text, MAX_CLAUSE_BYTES));
	size_t length = strlen("shared");

	while (end && end > text && end[-1] == ' ')
		end--;
	return end && (size_t)(end - text) > length && !strncasecmp(end - length, "shared", length);
}

bool fortran_directives_name(const struct mw_source *source, const struct mw_token *name,
			     bool subscripted)
{
	for (const char *at = source->text; (at = strchr(at, '$'));) {
		bool is_directive = !strncasecmp(at, "$omp", 4) || !strncasecmp(at, "$acc", 4);

		for (at++; is_directive && *at && *at != '\n'; at++) {
			const char *after;

			if (is_word_byte(at[-1]) || strncasecmp(at, name->text, name->length) != 0)
				continue;
			after = at + name->length;
			if (!is_word_byte(*after) &&
			    (subscripted ? after[strspn(after, " \t")] == '(' :
					   !is_only_shared(source->text, at)))
				return true;
		}
	}
	return false;
}
