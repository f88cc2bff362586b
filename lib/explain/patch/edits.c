// SPDX-License-Identifier: GPL-2.0-only
/* What a patcher notes: edits, or the reason why there are none. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "explain/patch/patch.h"

#define MAX_NAMESAKES 32

#define FORMATTED(format)                             \
	({                                            \
		va_list args;                         \
		char *formatted;                      \
                                                      \
		va_start(args, format);               \
		formatted = mw_vformat(format, args); \
		va_end(args);                         \
		formatted;                            \
	})

bool mw_patch_refuse(struct mw_patch *patch, const char *format, ...)
{
	if (!patch->refusal)
		patch->refusal = mw_text_defuse(FORMATTED(format));
	return false;
}

bool mw_patch_refuse_changed(struct mw_patch *patch, const struct mw_source *source)
{
	return mw_patch_refuse(patch,
			       "%s has changed since the build, or a macro makes the declaration",
			       mw_path_name(source->path));
}

bool mw_patch_refuse_at(struct mw_patch *patch, const struct mw_token *token, const char *what)
{
	return mw_patch_refuse(patch, "%s at %s:%u", what, mw_path_name(token->source->path),
			       token->line);
}

void mw_patch_start_over(struct mw_patch *patch)
{
	mw_vec_for_each(edit, &patch->edits)
		free(edit->text);
	mw_vec_free(&patch->edits);
	free(patch->refusal);
	patch->refusal = NULL;
	patch->shown = NULL;
}

void mw_patch_uninit(struct mw_patch *patch)
{
	mw_patch_start_over(patch);
	mw_vec_for_each(source, &patch->sources)
		mw_source_free(*source);
	mw_vec_free(&patch->sources);
	mw_vec_for_each(scrap, &patch->scraps)
		free(*scrap);
	mw_vec_free(&patch->scraps);
}

static const char *keep(struct mw_patch *patch, char *text)
{
	*mw_vec_push(&patch->scraps) = text;
	return text;
}

const char *mw_patch_format(struct mw_patch *patch, const char *format, ...)
{
	return keep(patch, FORMATTED(format));
}

const char *mw_patch_quote(struct mw_patch *patch, const struct mw_token *first,
			   const struct mw_token *last)
{
	return keep(patch, mw_tokens_text(first, last));
}

const char *mw_patch_take(struct mw_patch *patch, const struct mw_token *first,
			  const struct mw_token *last)
{
	const char *text = first->source->text, *taken = "";
	size_t at = first->text - text, end = last->text + last->length - text;

	for (;;) {
		struct mw_edit *next = NULL;

		mw_vec_for_each(edit, &patch->edits)
			if (edit->source == first->source && edit->start >= at &&
			    edit->end <= end && (!next || edit->start < next->start))
				next = edit;
		if (!next)
			return mw_patch_format(patch, "%s%.*s", taken, (int)mw_since(end, at),
					       text + at);
		taken = mw_patch_format(patch, "%s%.*s%s", taken, (int)(next->start - at),
					text + at, keep(patch, next->text));
		at = next->end;
		mw_vec_remove(&patch->edits, next - patch->edits.items);
	}
}

/* A copy of @text with @line_end in the place of each line end. */
static char *with_line_ends(const char *text, const char *line_end)
{
	char *copy = NULL;
	size_t length;
	FILE *out = mw_must(open_memstream(&copy, &length));

	for (; *text; text++)
		if (*text == '\n')
			fputs(line_end, out);
		else if (*text != '\r' || text[1] != '\n')
			fputc(*text, out);
	fclose(out);
	return mw_must(copy);
}

void mw_patch_edit(struct mw_patch *patch, const struct mw_source *source, const char *start,
		   const char *end, const char *format, ...)
{
	const char *newline = strchr(start, '\n') ?: strchr(source->text, '\n');
	bool has_returns = newline && newline > source->text && newline[-1] == '\r';
	struct mw_edit edit = {
		source,
		start - source->text,
		end - source->text,
		with_line_ends(keep(patch, FORMATTED(format)), has_returns ? "\r\n" : "\n"),
		patch->nr_edits_noted++,
	};

	*mw_vec_push(&patch->edits) = edit;
}

/* @text with the indentation of the line of @token before each of its lines. */
static const char *indented(struct mw_patch *patch, const struct mw_token *token, const char *text)
{
	int width;
	const char *start = mw_token_line_start(token, &width);
	const char *line_end = mw_patch_format(patch, "\n%.*s", width, start);

	return mw_patch_format(patch, "%s%s", line_end + 1,
			       keep(patch, with_line_ends(text, line_end)));
}

void mw_patch_line_before(struct mw_patch *patch, const struct mw_token *token, const char *format,
			  ...)
{
	const char *text = keep(patch, FORMATTED(format));
	int width;
	const char *start = mw_token_line_start(token, &width);

	if (start + width == token->text)
		mw_patch_edit(patch, token->source, start, start, "%s\n",
			      indented(patch, token, text));
	else
		mw_patch_before(patch, token, "%s ", keep(patch, with_line_ends(text, " ")));
}

void mw_patch_line_after(struct mw_patch *patch, const struct mw_token *token, const char *format,
			 ...)
{
	const char *text = keep(patch, FORMATTED(format));
	const char *newline = strchrnul(token->text + token->length, '\n');
	const struct mw_token *next = token + 1 + (token[1].kind == MW_TOKEN_BREAK);
	const char *comment = memmem(token->text, newline - token->text, "/*", 2);

	/* The next line may lie inside a comment that starts on this one. */
	if (*newline && next->text > newline &&
	    (!comment || memmem(comment, newline - comment, "*/", 2)))
		mw_patch_edit(patch, token->source, newline + 1, newline + 1, "%s\n",
			      indented(patch, token, text));
	else
		mw_patch_after(patch, token, " %s", keep(patch, with_line_ends(text, " ")));
}

/* The start of the comment that ends with the line before @line, or @line if there is none. */
static const char *above_comment(const char *limit, const char *line)
{
	bool in_block = false;

	for (const char *at = line, *end = line - 1; at > limit; end = at - 1) {
		const char *text;

		for (at = end; at > limit && at[-1] != '\n';)
			at--;
		text = at + strspn(at, " \t");
		in_block |= (*text == '*' || mw_text_starts_with(text, "/*") ||
			     mw_text_starts_with(end - 2 - (end[-1] == '\r'), "*/")) &&
			    *text != '#';
		if (mw_text_starts_with(text, "//!") ||
		    (!in_block && !mw_text_starts_with(text, "//")))
			break;
		in_block &= !memmem(text, end - text, "/*", 2);
		if (!in_block && *text != '/')
			break;
		line = in_block ? line : at;
	}
	return line;
}

void mw_patch_above(struct mw_patch *patch, const struct mw_token *token, const char *format, ...)
{
	const char *text = keep(patch, FORMATTED(format));
	/* The first line may be a licence's, or start with a byte order mark. */
	const char *limit = strchrnul(
		token[-1].kind == MW_TOKEN_END ? token->source->text : token[-1].text, '\n');
	int width;
	const char *line = mw_token_line_start(token, &width);

	line = line + width == token->text && limit - token->source->text > 2 ?
		       above_comment(limit + 1, line) :
		       token->text;
	mw_patch_edit(patch, token->source, line, line, "%s\n", text);
}

void mw_patch_member_last(struct mw_patch *patch, const struct mw_token *body, const char *format,
			  ...)
{
	const char *text = keep(patch, FORMATTED(format));
	const struct mw_token *close = body->partner;
	int width;
	const char *line = mw_token_line_start(close, &width);

	if (line + width == close->text)
		mw_patch_edit(patch, close->source, line, line, "%s\n",
			      indented(patch, close - 1, text));
	else
		mw_patch_before(patch, close, "%s ", text);
}

const char *mw_patch_last_name(struct mw_patch *patch, const char *name)
{
	const char *start = name, *end = name;
	int depth = 0;

	for (const char *at = name; *at; at++) {
		depth += (*at == '<' || *at == '[' || *at == '(') - (*at == ']' || *at == ')') -
			 (*at == '>' && depth);
		if (depth || !(isalnum((unsigned char)*at) || *at == '_' || *at & 0x80))
			continue;
		start = at == end ? start : at;
		end = at + 1;
	}
	return mw_patch_format(patch, "%.*s", (int)(end - start), start);
}

static bool is_taken(const struct mw_patch *patch, const char *name)
{
	mw_vec_for_each(source, &patch->sources)
		mw_vec_for_each(token, &(*source)->tokens)
			if (mw_token_is(token, name))
				return true;
	return false;
}

const char *mw_patch_new_name(struct mw_patch *patch, const char *name)
{
	const char *numbered = name;

	for (int number = 2; number < MAX_NAMESAKES && is_taken(patch, numbered); number++)
		numbered = mw_patch_format(patch, "%s%d", name, number);
	return numbered;
}
