// SPDX-License-Identifier: GPL-2.0-only
/* Comparing tokens, and moving among them. */
#include <string.h>

#include "explain/patch/source.h"

#define MAX_ANGLED_TOKENS 128

static bool reads(const struct mw_token *token, const char *text, size_t length)
{
	if (!token || token->kind == MW_TOKEN_END || token->length != length)
		return false;
	return token->source->language == MW_LANGUAGE_FORTRAN ?
		       !strncasecmp(token->text, text, length) :
		       !memcmp(token->text, text, length);
}

bool mw_token_is(const struct mw_token *token, const char *text)
{
	return text && reads(token, text, strlen(text));
}

bool mw_tokens_equal(const struct mw_token *a, const struct mw_token *b)
{
	return b && reads(a, b->text, b->length);
}

bool mw_token_in(const struct mw_token *token, const char *choices)
{
	for (size_t length; choices && *choices; choices += length + (choices[length] == ' ')) {
		length = strcspn(choices, " ");
		if (reads(token, choices, length))
			return true;
	}
	return false;
}

bool mw_tokens_match(const struct mw_token *token, const char *sequence)
{
	if (!token || !sequence)
		return false;
	for (size_t length; *sequence; sequence += length + (sequence[length] == ' '), token++) {
		length = strcspn(sequence, " ");
		if (*sequence == '$' ? token->kind != MW_TOKEN_WORD :
				       !reads(token, sequence, length))
			return false;
	}
	return true;
}

const struct mw_token *mw_token_skip(const struct mw_token *token)
{
	if (token->kind == MW_TOKEN_END)
		return token;
	return (token->partner && token->partner > token ? token->partner : token) + 1;
}

const struct mw_token *mw_token_find(const struct mw_token *token, const char *choices)
{
	while (token->kind != MW_TOKEN_END && !mw_token_in(token, choices) &&
	       !(token->partner && token->partner < token))
		token = mw_token_skip(token);
	return token;
}

const struct mw_token *mw_source_line(const struct mw_source *source, unsigned int line)
{
	const struct mw_token *token = source->first;

	while (token->kind != MW_TOKEN_END && token->line < line)
		token++;
	return token;
}

const struct mw_token *mw_source_find(const struct mw_source *source, unsigned int line,
				      const char *text)
{
	for (const struct mw_token *token = mw_source_line(source, line);
	     token->kind != MW_TOKEN_END && token->line == line; token++)
		if (mw_token_is(token, text))
			return token;
	return NULL;
}

char *mw_tokens_text(const struct mw_token *first, const struct mw_token *last)
{
	return mw_must(strndup(first->text, max(last->text + last->length - first->text, 0)));
}

const char *mw_token_line_start(const struct mw_token *token, int *indentation)
{
	const char *text = token->source->text;
	const char *newline = memrchr(text, '\n', token->text - text);
	const char *start = newline ? newline + 1 : text;

	*indentation = (int)strspn(start, " \t");
	return start;
}

bool mw_tokens_same(const struct mw_token *a, const struct mw_token *b, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!mw_tokens_equal(a + i, b + i))
			return false;
	return true;
}

bool mw_tokens_add(struct mw_tokens *tokens, const struct mw_token *token)
{
	mw_vec_for_each(known, &tokens->list)
		if (*known == token)
			return false;
	*mw_vec_push(&tokens->list) = token;
	return true;
}

const struct mw_token *mw_token_past_angles(const struct mw_token *token)
{
	size_t depth = 0;

	if (!mw_token_is(token, "<"))
		return NULL;
	for (int i = 0; i < MAX_ANGLED_TOKENS; i++, token = mw_token_skip(token)) {
		if (mw_token_in(token, "; { } ) ] || ?"))
			break;
		depth += mw_token_is(token, "<") - mw_token_is(token, ">");
		if (!depth)
			return token + 1;
	}
	return NULL;
}
