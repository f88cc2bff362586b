// SPDX-License-Identifier: GPL-2.0-only
/* Fortran limits the length of a line, and in fixed form silently drops the rest. */
#include <ctype.h>
#include <string.h>

#include "explain/patch/fortran/fortran.h"

#define FIXED_WIDTH 72
#define FREE_WIDTH 132
#define BREAK_INDENTATION 6

void fortran_add_statement(struct mw_patch *patch, const struct mw_token *statement,
			   const struct mw_token *like, const char *text)
{
	int width, own_width;
	const char *indentation = mw_token_line_start(like, &width);
	const char *line = mw_token_line_start(statement, &own_width);
	bool in_capitals = like->length && isupper((unsigned char)like->text[like->length - 1]);
	char *cased = mw_strdup(text);

	for (char *at = cased; *at && in_capitals; at++)
		*at = (char)toupper((unsigned char)*at);
	text = mw_patch_format(patch, "%s", cased);
	free(cased);
	if (line + own_width == statement->text)
		mw_patch_edit(patch, statement->source, line, line, "%.*s%s\n",
			      max(width, own_width), width > own_width ? indentation : line, text);
	else
		mw_patch_before(patch, statement, "%s; ", text);
}

static int in_reading_order(const void *left, const void *right)
{
	const struct mw_edit *a = left, *b = right;

	return mw_compare(a->source, b->source)	      ?:
		       mw_compare(a->start, b->start) ?:
							mw_compare(a->order, b->order);
}

/* Where the code ends on the line that starts at @line, counting the mark that continues it. */
static size_t end_of_code(const struct mw_source *source, size_t line)
{
	char quote = 0;
	size_t end = line;

	for (size_t at = line; source->text[at] && source->text[at] != '\n'; at++) {
		char c = source->text[at];

		if (!quote && c == '!' && source->text[at + 1] != '$')
			break;
		if (c == quote)
			quote = 0;
		else if (!quote && (c == '"' || c == '\''))
			quote = c;
		end = strchr(" \t\r", c) ? end : at + 1;
	}
	return end;
}

static void add_break(struct mw_patch *patch, struct mw_edit *edit, bool fixed, bool after)
{
	const char *newline = strchr(edit->source->text, '\n');
	const char *mark = mw_patch_format(
		patch, "%s%s\n     &", fixed ? "" : "&",
		newline && newline > edit->source->text && newline[-1] == '\r' ? "\r" : "");
	char *text = mw_format("%s%s", after ? edit->text : mark, after ? mark : edit->text);

	free(edit->text);
	edit->text = text;
}

/* The edits from @first to before @end are those of the line that starts at @line. */
static bool wrap_line(struct mw_patch *patch, struct mw_edit *first, struct mw_edit *end,
		      size_t line)
{
	const struct mw_source *source = first->source;
	bool fixed = mw_path_has_suffix(source->path, ".f .F .for .FOR");
	size_t code_end = end_of_code(source, line);
	/* A program with longer lines than 72 columns has been compiled with an option for them. */
	size_t width = fixed && code_end - line <= FIXED_WIDTH ? FIXED_WIDTH : FREE_WIDTH;
	/* A tab at the start stands for the six columns before a statement. */
	size_t column = first->start - line + (fixed && source->text[line] == '\t' ? 5 : 0);
	/* A line that counts only with OpenMP would need its sentinel on the new line too. */
	bool may_break =
		source->text[line] != '#' && !memchr(source->text + line, '$', first->start - line);

	for (struct mw_edit *edit = first; edit < end; edit++) {
		size_t length = strlen(edit->text), room = width - !fixed;
		size_t rest = mw_since(edit + 1 < end ? edit[1].start : code_end, edit->end);

		if (column + length + rest > (edit + 1 < end ? room : width)) {
			bool after = column + length <= room;

			if (!may_break || column > room ||
			    BREAK_INDENTATION + (after ? 0 : length) + rest > room)
				return false;
			add_break(patch, edit, fixed, after);
			column = BREAK_INDENTATION;
			length = after ? 0 : length;
		}
		column += length + rest;
	}
	return true;
}

static size_t line_of(const struct mw_edit *edit)
{
	const char *newline = memrchr(edit->source->text, '\n', edit->start);

	return newline ? (size_t)(newline + 1 - edit->source->text) : 0;
}

/* Whole new lines are short, but for their indentation. */
static bool is_new_line(const struct mw_edit *edit)
{
	return edit->start == edit->end && strchr(edit->text, '\n') && edit->start == line_of(edit);
}

static bool new_lines_fit(const struct mw_edit *edit)
{
	size_t width = mw_path_has_suffix(edit->source->path, ".f .F .for .FOR") ? FIXED_WIDTH :
										   FREE_WIDTH;

	return strcspn(edit->text, "\r\n") <= width;
}

bool fortran_wrap_lines(struct mw_patch *patch)
{
	struct mw_edit *all_end = patch->edits.items + patch->edits.count;

	mw_vec_sort(&patch->edits, in_reading_order);
	for (struct mw_edit *first = patch->edits.items, *end; first < all_end; first = end) {
		size_t line = line_of(first);

		for (end = first + 1; end < all_end && !is_new_line(first) &&
				      end->source == first->source && line_of(end) == line;)
			end++;
		if (is_new_line(first) ? !new_lines_fit(first) :
					 !wrap_line(patch, first, end, line))
			return mw_patch_refuse(patch, "a line of %s would grow too long",
					       basename(first->source->path));
	}
	return true;
}
