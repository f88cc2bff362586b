// SPDX-License-Identifier: GPL-2.0-only
/* Cuts a source file into tokens. The languages differ only in their comments and literals. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "explain/patch/source.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_RAW_DELIMITER 16
/* In Fortran's fixed form, any mark in this column continues the line before. */
#define CONTINUATION_COLUMN 5

/* @continued: a Fortran line has ended in "&". */
struct lexer {
	struct mw_source *source;
	const char *at;
	unsigned int line;
	bool starts_line;
	bool in_directive;
	bool fixed_form;
	bool continued;
	MW_DECLARE_VEC(struct mw_token) directives;
};

static bool is_word(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '$' || c & 0x80;
}

static const char *past(const char *at, const char *closing)
{
	const char *found = strstr(at, closing);

	return found ? found + strlen(closing) : at + strlen(at);
}

static const char *past_nested_comment(const char *at)
{
	size_t depth = 0;

	do {
		bool opens = mw_text_starts_with(at, "/*"), closes = mw_text_starts_with(at, "*/");

		depth += opens - closes;
		at += 1 + (opens || closes);
	} while (depth && *at);
	return at;
}

/* Gives @lexer->at itself if no comment starts there. */
static const char *past_comment(const struct lexer *lexer)
{
	enum mw_language language = lexer->source->language;
	const char *at = lexer->at;
	bool in_first_column = at == lexer->source->text || at[-1] == '\n';

	/* With OpenMP, what follows "!$ " is code. */
	if (language == MW_LANGUAGE_FORTRAN && lexer->starts_line &&
	    (*at == '!' || (lexer->fixed_form && in_first_column && strchr("cC*", *at))) &&
	    at[1] == '$' && (at[2] == ' ' || at[2] == '\t' || at[2] == '&'))
		return at + 2;
	if (language == MW_LANGUAGE_FORTRAN)
		return *at == '!' || (lexer->fixed_form && in_first_column && strchr("cC*", *at)) ?
			       strchrnul(at, '\n') :
			       at;
	if (mw_text_starts_with(at, "//"))
		return strchrnul(at, '\n');
	if (!mw_text_starts_with(at, "/*"))
		return at;
	return language == MW_LANGUAGE_RUST ? past_nested_comment(at) : past(at + 2, "*/");
}

/* C++'s R"x(...)x" and Rust's r#"..."#, where @at follows the letters. NULL if it is neither. */
static const char *past_raw_string(enum mw_language language, const char *word, const char *at)
{
	bool is_rust = language == MW_LANGUAGE_RUST;
	const char *end;
	size_t length;
	char *closing;

	if (at - word > 3 ||
	    !(is_rust ? at[-1] == 'r' : language == MW_LANGUAGE_CXX && at[-1] == 'R' && *at == '"'))
		return NULL;
	/* The search has to be short, or a file that has no end of a delimiter would take quadratic time. */
	for (length = 0; is_rust ? at[length] == '#' : !strchr("(\n ", at[length + 1]); length++)
		if (length == MAX_RAW_DELIMITER)
			return NULL;
	if (is_rust && at[length] != '"')
		return NULL;
	closing = is_rust ? mw_format("\"%.*s", (int)length, at) :
			    mw_format(")%.*s\"", (int)length, at + 1);
	end = past(at + length + 1, closing);
	free(closing);
	return end;
}

/* The length of the columns before the code, if @line continues the one before in fixed form; else 0. */
static size_t continuation_length(const char *line)
{
	size_t sentinel = *line && strchr("!cC*", *line) && line[1] == '$' ? 2 : 0;

	if (*line == '\t')
		return line[1] >= '1' && line[1] <= '9' ? 2 : 0;
	return sentinel + strspn(line + sentinel, " ") == CONTINUATION_COLUMN &&
			       !strchr("0\t\r\n", line[CONTINUATION_COLUMN]) ?
		       CONTINUATION_COLUMN + 1 :
		       0;
}

/* A Fortran string goes on after a line that ends in "&", or before a line that continues it. */
static bool continues_string(const char *newline)
{
	const char *last = newline - 1;

	while (*last == ' ' || *last == '\r')
		last--;
	return *last == '&' || continuation_length(newline + 1);
}

/* NULL if no literal starts at @at. */
static const char *past_literal(enum mw_language language, const char *at)
{
	char quote = *at;

	if (language == MW_LANGUAGE_GO && quote == '`')
		return past(at + 1, "`");
	if (language == MW_LANGUAGE_JAVA && mw_text_starts_with(at, "\"\"\""))
		return past(at + 3, "\"\"\"");
	if (quote != '"' && quote != '\'')
		return NULL;
	/* A lifetime, such as 'a, has no closing quote. */
	if (language == MW_LANGUAGE_RUST && quote == '\'' &&
	    (isalpha((uint8_t)at[1]) || at[1] == '_') && at[2] != '\'')
		return NULL;
	for (at++; *at && *at != quote &&
		   (*at != '\n' || language == MW_LANGUAGE_RUST ||
		    (language == MW_LANGUAGE_FORTRAN && continues_string(at)));
	     at++)
		if (*at == '\\' && at[1] && language != MW_LANGUAGE_FORTRAN)
			at += at[1] == '\r' && at[2] ? 2 : 1;
	return at + (*at == quote);
}

static const char *past_sign(const char *at)
{
	static const char pairs[] = "->::==!=<=>=&&||++--+=-=*=/=%=&=|=^=:==>..##";

	for (const char *pair = pairs; *pair; pair += 2)
		if (at[0] == pair[0] && at[1] == pair[1])
			return at + 2;
	return at + 1;
}

static const char *past_token(enum mw_language language, const char *start,
			      enum mw_token_kind *kind)
{
	const char *at = past_literal(language, start), *raw;

	*kind = MW_TOKEN_LITERAL;
	if (at)
		return at;
	at = start;
	if (isdigit((unsigned char)*at)) {
		*kind = MW_TOKEN_NUMBER;
		while (is_word(*at) || ((*at == '.' || *at == '\'') && isdigit((uint8_t)at[1])))
			at++;
		return at;
	}
	if (!is_word(*at)) {
		*kind = language == MW_LANGUAGE_FORTRAN && *at == ';' ? MW_TOKEN_BREAK :
									MW_TOKEN_SIGN;
		return past_sign(at);
	}
	while (is_word(*at))
		at++;
	raw = past_raw_string(language, start, at);
	*kind = raw ? MW_TOKEN_LITERAL : MW_TOKEN_WORD;
	return raw ?: at;
}

static void push(struct lexer *lexer, enum mw_token_kind kind, size_t length)
{
	struct mw_token *token = lexer->in_directive ? mw_vec_push(&lexer->directives) :
						       mw_vec_push(&lexer->source->tokens);

	*token = (struct mw_token){ kind,	 length,
				    lexer->line, lexer->in_directive,
				    lexer->at,	 .source = lexer->source };
}

static void push_margin(struct lexer *lexer)
{
	for (int i = 0; i < MW_TOKEN_MARGIN; i++)
		push(lexer, MW_TOKEN_END, 0);
}

static void move_to(struct lexer *lexer, const char *end)
{
	for (; lexer->at < end; lexer->at++)
		lexer->line += *lexer->at == '\n';
}

static void end_line(struct lexer *lexer)
{
	const struct mw_source *source = lexer->source;
	enum mw_token_kind last = source->tokens.items[source->tokens.count - 1].kind;
	const char *next = lexer->at + 1;

	if (lexer->fixed_form && continuation_length(next)) {
		next += continuation_length(next);
		/* A comment or a blank line in between seemed to end the statement. */
		lexer->source->tokens.count -= last == MW_TOKEN_BREAK;
	} else if (source->language == MW_LANGUAGE_FORTRAN && !lexer->in_directive &&
		   !lexer->continued && last != MW_TOKEN_BREAK && last != MW_TOKEN_END) {
		push(lexer, MW_TOKEN_BREAK, 0);
	}
	lexer->in_directive = false;
	lexer->starts_line = true;
	move_to(lexer, next);
}

static void take_token(struct lexer *lexer)
{
	enum mw_language language = lexer->source->language;
	enum mw_token_kind kind;
	const char *end = past_token(language, lexer->at, &kind);

	if (lexer->starts_line && *lexer->at == '#' && language != MW_LANGUAGE_RUST) {
		lexer->in_directive = true;
		push(lexer, MW_TOKEN_END, 0);
	}
	lexer->starts_line = false;
	lexer->continued = language == MW_LANGUAGE_FORTRAN && *lexer->at == '&';
	if (!lexer->continued)
		push(lexer, kind, end - lexer->at);
	move_to(lexer, end);
}

static void take_all(struct lexer *lexer)
{
	while (*lexer->at) {
		const char *at = lexer->at, *end = past_comment(lexer);

		if (end > at)
			move_to(lexer, end);
		else if (*at == '\n')
			end_line(lexer);
		else if (mw_text_starts_with(at, "\\\n") || mw_text_starts_with(at, "\\\r\n"))
			move_to(lexer, past(at, "\n"));
		else if (isspace((unsigned char)*at))
			lexer->at++;
		else
			take_token(lexer);
	}
	lexer->in_directive = false;
}

/* Where the branches of an #if each open a bracket, some are left without a partner. */
static void pair_brackets(struct mw_source *source)
{
	static const char openers[] = "([{", closers[] = ")]}";
	struct mw_token *open = NULL;

	mw_vec_for_each(token, &source->tokens) {
		const char *closer =
			token->kind == MW_TOKEN_SIGN ? strchr(closers, *token->text) : NULL;

		if (token->kind == MW_TOKEN_END)
			open = NULL;
		if (closer && open && *open->text == openers[closer - closers]) {
			open->partner = token;
			token->partner = open;
			open = (struct mw_token *)open->parent;
		}
		token->parent = open;
		if (token->kind == MW_TOKEN_SIGN && strchr(openers, *token->text))
			open = token;
	}
	mw_vec_for_each(token, &source->tokens)
		if (!source->unpaired && token->kind == MW_TOKEN_SIGN && !token->partner &&
		    strchr("([{)]}", *token->text))
			source->unpaired = token;
}

void mw_source_lex(struct mw_source *source)
{
	struct lexer lexer = { source, source->text, 1, true };
	const char *suffix = strrchr(source->path, '.') ?: "";
	size_t nr_before_directives;

	lexer.fixed_form = source->language == MW_LANGUAGE_FORTRAN &&
			   (!strcasecmp(suffix, ".f") || !strcasecmp(suffix, ".for"));
	if (mw_text_starts_with(lexer.at, BYTE_ORDER_MARK))
		lexer.at += strlen(BYTE_ORDER_MARK);
	push_margin(&lexer);
	take_all(&lexer);
	push_margin(&lexer);
	nr_before_directives = source->tokens.count;
	mw_vec_for_each(token, &lexer.directives)
		*mw_vec_push(&source->tokens) = *token;
	mw_vec_free(&lexer.directives);
	push_margin(&lexer);
	source->first = source->tokens.items + MW_TOKEN_MARGIN;
	source->directives = source->tokens.items + nr_before_directives;
	pair_brackets(source);
}

struct mw_source *mw_source_new(char *path, char *text, enum mw_language language)
{
	struct mw_source *source = mw_zalloc(sizeof(*source));

	*source = (struct mw_source){ path, text, strlen(text), .language = language };
	mw_source_lex(source);
	return source;
}

void mw_source_free(struct mw_source *source)
{
	mw_vec_free(&source->tokens);
	free(source->text);
	free(source->path);
	free(source);
}
