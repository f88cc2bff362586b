// SPDX-License-Identifier: GPL-2.0-only
/* gofmt lines up types, values and comments in columns, so an edit can move those of the lines around it. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "explain/patch/go.h"

#define MAX_CELLS 5

struct cell {
	const char *text;
	int length;
};

/**
 * struct row - one line of the edited text
 * @origin: the start of the line that it comes from, in the old text
 * @first: its first token, or NULL; @last likewise
 * @cells: all but the last are in columns, with the @widths that gofmt gives them
 */
struct row {
	const char *origin;
	const char *start;
	const char *end;
	bool is_edited;
	const struct mw_token *first;
	const struct mw_token *last;
	int indentation;
	struct cell cells[MAX_CELLS];
	int widths[MAX_CELLS];
	int nr_cells;
};

struct rows {
	MW_DECLARE_VEC(struct row) list;
};

static int in_text_order(const void *left, const void *right)
{
	const struct mw_edit *a = left, *b = right;

	return mw_compare(a->start, b->start)	  ?:
		       mw_compare(a->end, b->end) ?:
						    mw_compare(a->order, b->order);
}

static bool is_repeated(const struct mw_edit *edit, const struct mw_edit *first)
{
	for (const struct mw_edit *other = edit; other-- > first && other->start == edit->start;)
		if (other->source == edit->source && other->end == edit->end &&
		    !strcmp(other->text, edit->text))
			return true;
	return false;
}

/* Returns the new text, with a row for each of its lines; NULL if edits overlap or span lines. */
static char *apply_edits(const struct mw_patch *patch, const struct mw_source *source,
			 struct rows *rows)
{
	const struct mw_edit *edit = patch->edits.items, *end = edit + patch->edits.count;
	char *text = NULL;
	bool good = true;
	size_t size;
	FILE *out = mw_must(open_memstream(&text, &size));

	for (const char *line = source->text, *at = line; good && *line; line = at) {
		const char *line_end = strchrnul(line, '\n');
		struct row row = { line };

		for (; good && edit < end && edit->start <= (size_t)(line_end - source->text);
		     edit++) {
			if (edit->source != source || is_repeated(edit, patch->edits.items))
				continue;
			good = source->text + edit->start >= at &&
			       source->text + edit->end <= line_end;
			fwrite(at, 1, good ? source->text + edit->start - at : 0, out);
			fputs(edit->text, out);
			at = source->text + edit->end;
			row.is_edited = true;
			for (const char *more = edit->text; (more = strchr(more, '\n')); more++)
				*mw_vec_push(&rows->list) = row;
		}
		line_end += *line_end == '\n';
		fwrite(at, 1, good ? line_end - at : 0, out);
		at = line_end;
		*mw_vec_push(&rows->list) = row;
	}
	fclose(out);
	if (good)
		return mw_must(text);
	free(text);
	return NULL;
}

/* With @first after @last, the cell is empty. */
static void add_cell(struct row *row, const struct mw_token *first, const struct mw_token *last)
{
	row->cells[row->nr_cells++] =
		(struct cell){ first->text,
			       first > last ? 0 : (int)(last->text + last->length - first->text) };
}

static const struct mw_token *last_name(const struct row *row)
{
	const struct mw_token *name = row->first;

	while (name + 2 <= row->last && mw_tokens_match(name, "$ , $"))
		name += 2;
	return name;
}

static void cut_field(struct row *row, bool has_comment)
{
	const struct mw_token *name = last_name(row), *tag = row->last;
	bool has_tag = tag->kind == MW_TOKEN_LITERAL && tag > name;
	const struct mw_token *last = row->last - has_tag;
	bool is_embedded = !go_starts_with_name(name, last);

	add_cell(row, row->first, is_embedded ? last : name);
	if (!is_embedded)
		add_cell(row, name + 1, last);
	if (has_tag ? !is_embedded : is_embedded && has_comment)
		add_cell(row, tag, tag - 1);
	if (has_tag)
		add_cell(row, tag, tag);
}

static const struct mw_token *assignment_in(const struct row *row)
{
	const struct mw_token *assign = row->first ? go_last(row->first, "=") + 1 : NULL;

	return mw_token_is(assign, "=") && assign <= row->last ? assign : NULL;
}

/* Variables with values leave room for a type if any of them in a row has one. */
static bool keeps_type_column(const struct rows *rows, const struct row *row)
{
	for (int step = -1; step <= 1; step += 2)
		for (ptrdiff_t i = row - rows->list.items;
		     (size_t)i < rows->list.count && assignment_in(&rows->list.items[i]); i += step)
			if (assignment_in(&rows->list.items[i]) >
			    last_name(&rows->list.items[i]) + 1)
				return true;
	return false;
}

static void cut_variable(const struct rows *rows, struct row *row, bool has_comment)
{
	const struct mw_token *name = last_name(row), *assign = assignment_in(row);

	add_cell(row, row->first, name);
	if (!assign || keeps_type_column(rows, row))
		add_cell(row, name + 1, assign ? assign - 1 : row->last);
	if (assign)
		add_cell(row, assign, row->last);
	while (has_comment && row->nr_cells < MAX_CELLS - 1)
		add_cell(row, name, name - 1);
}

static void cut(const struct rows *rows, struct row *row)
{
	const struct mw_token *first = row->first, *last = row->last;
	const char *rest;
	bool starts_item, has_comment;

	if (!first || first->text != row->start + row->indentation)
		return;
	rest = last->text + last->length;
	if (rest > row->end)
		return;
	rest += strspn(rest, " \t");
	has_comment = rest < row->end;
	starts_item = first->parent && !first->partner && go_starts_statement(first);
	if (starts_item && mw_tokens_match(first->parent - 1, "struct {")) {
		cut_field(row, has_comment);
	} else if (starts_item && mw_tokens_match(first->parent - 1, "var (")) {
		cut_variable(rows, row, has_comment);
	} else if (mw_tokens_match(first, "$ :") && mw_token_is(last, ",") &&
		   go_last(first, ",") + 1 == last) {
		add_cell(row, first, first + 1);
		add_cell(row, first + 2, last);
	} else {
		add_cell(row, first, last);
	}
	if (has_comment)
		row->cells[row->nr_cells++] = (struct cell){ rest, (int)(row->end - rest) };
}

static void find_lines(struct rows *rows, const struct mw_source *source)
{
	const struct mw_token *token = source->first;
	const char *at = source->text;

	mw_vec_for_each(row, &rows->list) {
		const char *newline = strchrnul(at, '\n');

		row->start = at;
		row->end = newline - (newline > at && newline[-1] == '\r');
		row->indentation = (int)strspn(at, " \t");
		at = newline + (*newline == '\n');
		for (; token->kind != MW_TOKEN_END && token->text < at; token++) {
			row->first = row->first ?: token;
			row->last = token;
		}
	}
}

static int width_of(const struct cell *cell)
{
	int width = 0;

	for (int i = 0; i < cell->length; i++)
		width += (cell->text[i] & 0xc0) != 0x80;
	return width;
}

/* A column spans the consecutive rows that have a cell after it. One that is all empty takes no room. */
static void measure(struct row *first, struct row *end, int column)
{
	for (struct row *row = first, *next; row < end; row = max(next, row + 1)) {
		int width = 0;

		for (next = row; next < end && next->nr_cells > column + 1; next++)
			width = max(width, width_of(&next->cells[column]));
		for (struct row *each = row; each < next; each++)
			each->widths[column] = width ? width + 1 : 0;
	}
}

/* Only the runs of lines with columns that an edit touches are laid out anew. */
static void lay_out(struct rows *rows)
{
	struct row *all = rows->list.items, *end = all + rows->list.count;

	for (struct row *row = all; row < end; row++)
		cut(rows, row);
	for (struct row *row = all, *next; row < end; row = next) {
		bool is_touched = false;

		for (next = row + 1; next < end && row->nr_cells > 1 && next->nr_cells > 1 &&
				     next->indentation == row->indentation;)
			next++;
		for (const struct row *each = row; each < next; each++)
			is_touched |= each->is_edited;
		for (int column = 0; column < MAX_CELLS - 1; column++)
			measure(row, next, column);
		for (struct row *each = row; !is_touched && each < next; each++)
			each->nr_cells = 0;
	}
}

static void print_row(FILE *out, const struct row *row)
{
	fwrite(row->start, 1, row->nr_cells > 1 ? row->indentation : row->end - row->start, out);
	for (int i = 0; row->nr_cells > 1 && i < row->nr_cells; i++)
		fprintf(out, "%.*s%*s", row->cells[i].length, row->cells[i].text,
			max(row->widths[i] - width_of(&row->cells[i]), 0), "");
}

/* A line that only has others added after it stays out of the edit. */
static void note_change(struct mw_patch *patch, const struct mw_source *source, const char *start,
			const char *end, const char *text)
{
	const char *rest = strncmp(text, start, end - start) ? NULL : text + (end - start);
	const char *newline = strchr(end, '\n');

	if (rest && *rest == '\n' && newline)
		mw_patch_edit(patch, source, newline + 1, newline + 1, "%s\n", rest + 1);
	else if (!rest || *rest)
		mw_patch_edit(patch, source, start, end, "%s", text);
}

/* Notes an edit for each old line that has changed. */
static void note_edits(struct mw_patch *patch, const struct mw_source *source,
		       const struct rows *rows)
{
	const struct row *end = rows->list.items + rows->list.count;

	for (const struct row *row = rows->list.items, *next; row < end; row = next) {
		const char *old_end = strchrnul(row->origin, '\n');
		char *text = NULL;
		size_t size;
		FILE *out = mw_must(open_memstream(&text, &size));

		old_end -= old_end > row->origin && old_end[-1] == '\r';
		for (next = row; next < end && next->origin == row->origin; next++) {
			fputs(next > row ? "\n" : "", out);
			print_row(out, next);
		}
		fclose(out);
		note_change(patch, source, row->origin, old_end, mw_must(text));
		free(text);
	}
}

static bool tidy(const struct mw_patch *rough, struct mw_patch *patch,
		 const struct mw_source *source)
{
	struct rows rows = {};
	char *text = apply_edits(rough, source, &rows);
	struct mw_source *edited;

	if (text) {
		edited = mw_source_new(mw_strdup(source->path), text, MW_LANGUAGE_GO);
		find_lines(&rows, edited);
		lay_out(&rows);
		note_edits(patch, source, &rows);
		mw_source_free(edited);
	}
	mw_vec_free(&rows.list);
	return text ||
	       mw_patch_refuse(patch, "the edits to %s would overlap", mw_path_name(source->path));
}

bool go_tidy(struct mw_patch *patch)
{
	struct mw_patch rough = { .edits = patch->edits };
	struct mw_sources sources = {};
	bool good = true;

	memset(&patch->edits, 0, sizeof(patch->edits));
	mw_vec_sort(&rough.edits, in_text_order);
	mw_vec_for_each(edit, &rough.edits)
		if (mw_sources_add(&sources, edit->source))
			good = good && tidy(&rough, patch, edit->source);
	mw_vec_free(&sources.list);
	mw_patch_uninit(&rough);
	return good;
}
