/* SPDX-License-Identifier: GPL-2.0-only */
/* A source file as tokens, without its comments. Its text is untrusted, and need not be UTF-8. */
#ifndef MW_EXPLAIN_PATCH_SOURCE_H
#define MW_EXPLAIN_PATCH_SOURCE_H

#include "symbols/type.h"

/* So many tokens of the kind MW_TOKEN_END lie before the first token and after the last. */
#define MW_TOKEN_MARGIN 16

enum mw_token_kind {
	MW_TOKEN_END,
	MW_TOKEN_WORD,
	MW_TOKEN_NUMBER,
	/* A string or a character, with its quotes. */
	MW_TOKEN_LITERAL,
	/* Such as "(", "->", "::" or "+=". Shifts are two signs, since ">>" may close two templates. */
	MW_TOKEN_SIGN,
	/* Only in Fortran: the end of a statement, which is a semicolon or a line that is not continued. */
	MW_TOKEN_BREAK,
};

/**
 * struct mw_token - lies in an array, so its neighbours are token[-1] and token[1]
 * @text: points into the source's text, and so does not end after @length
 * @partner: of a bracket, "(", "[" or "{", the other one; NULL if it has none
 * @parent: the innermost opening bracket around it, or NULL
 * @in_directive: it is part of a line for the preprocessor
 */
struct mw_token {
	enum mw_token_kind kind;
	unsigned int length;
	unsigned int line;
	bool in_directive;
	const char *text;
	const struct mw_token *partner;
	const struct mw_token *parent;
	const struct mw_source *source;
};

/**
 * struct mw_source - one file
 * @path: absolute, as the target sees it
 * @text: has no NUL but the one after its @size bytes
 * @tokens: the code; after it each line for the preprocessor, with an MW_TOKEN_END before its "#"
 * @first: the first token of the code; NULL in a file that is only listed
 * @directives: where those lines start
 * @unpaired: the first bracket that has no partner, or NULL
 * @nr_steps: the work done on it so far, for a patcher that limits that
 */
struct mw_source {
	char *path;
	char *text;
	size_t size;
	uint64_t modified_ns;
	enum mw_language language;
	MW_DECLARE_VEC(struct mw_token) tokens;
	const struct mw_token *first;
	const struct mw_token *directives;
	const struct mw_token *unpaired;
	size_t nr_steps;
};

struct mw_tokens {
	MW_DECLARE_VEC(const struct mw_token *) list;
};

/* Takes over @path and @text. Fortran is read as free form, unless the name ends in .f or .for. */
struct mw_source *mw_source_new(char *path, char *text, enum mw_language language);
/* For a source that has its path, text and language, but no tokens yet. */
void mw_source_lex(struct mw_source *source);
void mw_source_free(struct mw_source *source);

/* Through the code and then the directives. The ends between those are among the tokens. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare. */
#define mw_for_each_token(token, source)                                                  \
	for (const struct mw_token *token = (source)->first;                              \
	     (token) < (source)->tokens.items + (source)->tokens.count - MW_TOKEN_MARGIN; \
	     (token)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* These take NULL for a token or a text, and then give false. In Fortran they ignore case. */
bool mw_token_is(const struct mw_token *token, const char *text);
bool mw_tokens_equal(const struct mw_token *a, const struct mw_token *b);
/* @choices are parted by spaces, as in "struct class union". */
bool mw_token_in(const struct mw_token *token, const char *choices);
/* Whether these tokens start at @token, as in "= make ( [ ]". "$" stands for any word. */
bool mw_tokens_match(const struct mw_token *token, const char *sequence);

/* Whether the @count tokens from @a read like those from @b. */
bool mw_tokens_same(const struct mw_token *a, const struct mw_token *b, size_t count);
/* Adds @token unless it is there. Returns whether it was new. */
bool mw_tokens_add(struct mw_tokens *tokens, const struct mw_token *token);

/* If @token is the "<" of a template's arguments, the token after their ">"; else NULL. */
const struct mw_token *mw_token_past_angles(const struct mw_token *token);
/* The next token, or for an opening bracket the one after its partner. An end stays where it is. */
const struct mw_token *mw_token_skip(const struct mw_token *token);
/* The first of @choices from @token on, outside brackets; else the bracket that closes, or the end. */
const struct mw_token *mw_token_find(const struct mw_token *token, const char *choices);
/* The first token of the code on @line or after it; the end if there is none. */
const struct mw_token *mw_source_line(const struct mw_source *source, unsigned int line);
/* The first token on @line that reads @text, or NULL. That is how a declaration is checked. */
const struct mw_token *mw_source_find(const struct mw_source *source, unsigned int line,
				      const char *text);

/* The source from @first to @last, inclusive, for the caller to free. */
char *mw_tokens_text(const struct mw_token *first, const struct mw_token *last);
/* The start of the line of @token in the text, and how many blanks follow there. */
const char *mw_token_line_start(const struct mw_token *token, int *indentation);

/* For printf()'s "%.*s". */
#define MW_TOKEN_TEXT(token) MW_ARGUMENTS((int)(token)->length, (token)->text)
#define MW_ARGUMENTS(...) __VA_ARGS__

#endif
