// SPDX-License-Identifier: GPL-2.0-only
/* Turns edits into a unified diff that both patch and git take. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "explain/patch/patch.h"

#define CONTEXT_LINES 3
/* More is no longer a small fix that one reads before applying it. */
#define MAX_DIFF_BYTES 16384

/* The whole lines from @start up to @end become @text. */
struct change {
	const char *start;
	const char *end;
	const char *text;
};

/* @growth: the lines that earlier hunks have added. */
struct file_diff {
	const struct mw_source *source;
	MW_DECLARE_VEC(struct change) changes;
	long growth;
	FILE *out;
};

static int in_file_order(const void *left, const void *right)
{
	const struct mw_edit *a = left, *b = right;

	return strcmp(a->source->path, b->source->path) ?:
		       mw_compare(a->start, b->start)	?:
		       mw_compare(a->end, b->end)	?:
							  mw_compare(a->order, b->order);
}

static const char *line_start(const struct mw_source *source, const char *at)
{
	while (at > source->text && at[-1] != '\n')
		at--;
	return at;
}

static const char *next_line(const char *at)
{
	at = strchrnul(at, '\n');
	return at + (*at == '\n');
}

static long count_lines(const char *start, const char *end)
{
	long count = 0;

	for (; start < end; start = next_line(start))
		count++;
	return count;
}

static bool is_repeated(const struct mw_edit *first, const struct mw_edit *edit)
{
	for (const struct mw_edit *other = edit; other-- > first && other->start == edit->start;)
		if (other->end == edit->end && !strcmp(other->text, edit->text))
			return true;
	return false;
}

/* Takes the edits of one line, or of lines that they tie together. Gives the next edit, or NULL. */
static const struct mw_edit *add_change(struct mw_patch *patch, struct file_diff *diff,
					const struct mw_edit *first, const struct mw_edit *end)
{
	const char *text = diff->source->text,
		   *start = line_start(diff->source, text + first->start);
	const char *at = start, *changed = "";
	const struct mw_edit *edit;
	struct change *previous;
	bool ends_line;

	for (edit = first; edit < end; edit++) {
		if (is_repeated(first, edit))
			continue;
		if (text + edit->start < at || strlen(changed) > MAX_DIFF_BYTES)
			return NULL;
		if (line_start(diff->source, text + edit->start) > at)
			break;
		changed = mw_patch_format(patch, "%s%.*s%s", changed,
					  (int)(text + edit->start - at), at, edit->text);
		at = text + edit->end;
	}
	ends_line = at == line_start(diff->source, at) &&
		    (!*changed || changed[strlen(changed) - 1] == '\n');
	if (!ends_line) {
		changed = mw_patch_format(patch, "%s%.*s", changed, (int)(next_line(at) - at), at);
		at = next_line(at);
	}
	/* Neighbouring lines read best as one block of old lines and one of new. */
	previous = diff->changes.count ? &diff->changes.items[diff->changes.count - 1] : NULL;
	if (previous && previous->end == start && strlen(previous->text) <= MAX_DIFF_BYTES)
		*previous =
			(struct change){ previous->start, at,
					 mw_patch_format(patch, "%s%s", previous->text, changed) };
	else
		*mw_vec_push(&diff->changes) = (struct change){ start, at, changed };
	return edit;
}

static bool is_printable(const char *start, const char *end)
{
	char *copy = mw_text_defuse_lines(mw_must(strndup(start, end - start)));
	bool same = !memcmp(copy, start, end - start);

	free(copy);
	return same;
}

static void print_lines(FILE *out, char mark, const char *start, const char *end)
{
	for (const char *next; start < end; start = next) {
		next = next_line(start);
		fprintf(out, "%c%.*s%s", mark, (int)(next - start), start,
			next[-1] == '\n' ? "" : "\n\\ No newline at end of file\n");
	}
}

/* Less context on one side would tie the hunk to that end of the file, so both sides shrink alike. */
static bool find_context(const struct mw_source *source, const char **start, const char **end)
{
	int count = 0;

	for (; count < CONTEXT_LINES; count++) {
		const char *before = line_start(source, *start - (*start > source->text));

		if (!is_printable(before, *start) || !is_printable(*end, next_line(*end)))
			break;
		*start = before;
		*end = next_line(*end);
	}
	return count;
}

static bool print_hunk(struct file_diff *diff, const struct change *first,
		       const struct change *last)
{
	const char *start = first->start, *end = last->end, *at;
	long line, nr_old, nr_new;

	if (!find_context(diff->source, &start, &end))
		return false;
	line = count_lines(diff->source->text, start) + 1;
	nr_old = nr_new = count_lines(start, end);
	for (const struct change *change = first; change <= last; change++)
		nr_new += count_lines(change->text, strchr(change->text, '\0')) -
			  count_lines(change->start, change->end);
	fprintf(diff->out, "@@ -%ld,%ld +%ld,%ld @@\n", line, nr_old, line + diff->growth, nr_new);
	diff->growth += nr_new - nr_old;
	for (at = start; first <= last; at = first++->end) {
		print_lines(diff->out, ' ', at, first->start);
		print_lines(diff->out, '-', first->start, first->end);
		print_lines(diff->out, '+', first->text, strchr(first->text, '\0'));
	}
	print_lines(diff->out, ' ', at, end);
	return true;
}

static bool print_hunks(struct file_diff *diff)
{
	const struct change *first = diff->changes.items, *end = first + diff->changes.count;

	for (const struct change *last = first; last < end; last++) {
		if (last + 1 < end && count_lines(last->end, last[1].start) <= 2L * CONTEXT_LINES)
			continue;
		if (!print_hunk(diff, first, last))
			return false;
		first = last + 1;
	}
	return true;
}

static bool refuse_bytes(struct mw_patch *patch)
{
	return mw_patch_refuse(patch,
			       "the lines to change have control characters, or are not in UTF-8");
}

static bool print_file(struct mw_patch *patch, FILE *out, const char *folder,
		       const struct mw_edit *edit, const struct mw_edit *end)
{
	struct file_diff diff = { edit->source, .out = out };
	const char *name = edit->source->path + strlen(folder) + (folder[1] != '\0');
	/* Without a tab after it, patch ends a name at its first space. */
	const char *tab = strchr(name, ' ') ? "\t" : "";
	bool good;

	fprintf(out, "--- a/%s%s\n+++ b/%s%s\n", name, tab, name, tab);
	while (edit && edit < end)
		edit = add_change(patch, &diff, edit, end);
	if (!edit || strpbrk(name, "\t\n"))
		good = mw_patch_refuse(patch, "the changes to %s are too intricate", name);
	else
		good = print_hunks(&diff) || refuse_bytes(patch);
	mw_vec_free(&diff.changes);
	return good;
}

char *mw_patch_diff(struct mw_patch *patch, const char *folder)
{
	const struct mw_edit *first = patch->edits.items, *end = first + patch->edits.count;
	char *text = NULL;
	size_t length;
	FILE *out = mw_must(open_memstream(&text, &length));
	bool good = true;

	mw_vec_sort(&patch->edits, in_file_order);
	for (const struct mw_edit *last = first; good && last < end; last++) {
		if (last + 1 < end && last[1].source == first->source)
			continue;
		good = print_file(patch, out, folder, first, last + 1);
		first = last + 1;
	}
	fclose(out);
	if (good && length > MAX_DIFF_BYTES)
		good = mw_patch_refuse(patch, "too many lines would have to change");
	if (good && (is_printable(text, text + length) || refuse_bytes(patch)))
		return text;
	free(text);
	return NULL;
}
