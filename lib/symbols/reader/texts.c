// SPDX-License-Identifier: GPL-2.0-only
/* The files of text that a reader looks into. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistr.h>

#include "base/text.h"
#include "symbols/reader/protocol.h"

/* In characters, with the marks for what was cut. */
#define MAX_EXCERPT 100
#define CUT "..."
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r\f"
/* Debug info may name any file, so reading one has to end. */
#define MAX_SOURCE_BYTES (16 << 20)
#define MAX_JIT_LINE 1024
#define MAX_JIT_LINES (1 << 23)

struct cursor {
	int fd;
	off_t position;
};

static ssize_t read_on(void *context, char *bytes, size_t size)
{
	struct cursor *cursor = context;
	ssize_t got = pread(cursor->fd, bytes, size, cursor->position);

	cursor->position += max(got, 0);
	return got;
}

/* Other processes may share the descriptor's own position. */
static FILE *open_stream(struct cursor *cursor)
{
	return mw_must(fopencookie(cursor, "r", (cookie_io_functions_t){ .read = read_on }));
}

/* Empty if there is no such line. */
static char *read_line(int fd, uint64_t number)
{
	struct cursor cursor = { fd };
	FILE *source = open_stream(&cursor), *out;
	uint64_t line = 1;
	char *text = NULL;
	size_t length;
	int c;

	out = mw_must(open_memstream(&text, &length));
	while (line <= number && cursor.position < MAX_SOURCE_BYTES &&
	       (c = getc_unlocked(source)) != EOF) {
		if (c == '\n')
			line++;
		else if (line == number)
			putc_unlocked(c, out);
	}
	fclose(source);
	fclose(out);
	return mw_must(text);
}

static bool is_word_byte(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/* Case does not count, as in Fortran. Gives @text itself if the word is not in it. */
static const char *find_word(const char *text, const char *word)
{
	for (const char *at = text; word && *word && (at = strcasestr(at, word)); at++)
		if ((at == text || !is_word_byte(at[-1])) && !is_word_byte(at[strlen(word)]))
			return at;
	return text;
}

/* Stops at the end of the text. A byte that is not UTF-8 counts as one character. */
static const char *skip_characters(const char *at, size_t count)
{
	for (ucs4_t character; count && *at; count--)
		at += max(u8_strmbtouc(&character, (const uint8_t *)at), 1);
	return at;
}

static size_t count_characters(const char *at, const char *end)
{
	size_t count = 0;

	for (; *at && at < end; count++)
		at = skip_characters(at, 1);
	return count;
}

static char *cut_around(const char *text, const char *middle)
{
	size_t length = count_characters(text, text + strlen(text));
	size_t first = mw_since(count_characters(text, middle), MAX_EXCERPT / 2);
	size_t cut_before, cut_after;
	const char *start, *end;

	first = min(first, mw_since(length, MAX_EXCERPT));
	cut_before = first ? strlen(CUT) : 0;
	cut_after = first + MAX_EXCERPT < length ? strlen(CUT) : 0;
	start = skip_characters(text, first + cut_before);
	end = skip_characters(start, MAX_EXCERPT - cut_before - cut_after);
	return mw_format("%s%.*s%s", cut_before ? CUT : "", (int)(end - start), start,
			 cut_after ? CUT : "");
}

char *mw_read_source_line(int fd, uint64_t number, uint64_t column, const char *word)
{
	char *line = read_line(fd, number), *start = line, *end = line + strlen(line), *excerpt;
	const char *middle;

	if (mw_text_starts_with(start, BYTE_ORDER_MARK))
		start += strlen(BYTE_ORDER_MARK);
	middle = start + min(mw_since(column, 1), (uint64_t)(end - start));
	start += strspn(start, BLANKS);
	while (end > start && strchr(BLANKS, end[-1]))
		*--end = '\0';
	excerpt = *start ? cut_around(start, column ? middle : find_word(start, word)) : NULL;
	free(line);
	return excerpt;
}

/* Lines read "START SIZE NAME". A JIT reuses its memory, so the last one counts. */
char *mw_read_jit_map(int fd, uint64_t address)
{
	char line[MAX_JIT_LINE], found[MAX_JIT_LINE] = "";
	struct cursor cursor = { fd };
	FILE *map = open_stream(&cursor);

	for (long count = 0; count < MAX_JIT_LINES && fgets(line, sizeof(line), map); count++) {
		char *size, *name;
		uint64_t start = strtoull(line, &size, 16);

		if (address - start >= strtoull(size, &name, 16) || size == line)
			continue;
		name += strspn(name, " \t");
		snprintf(found, sizeof(found), "%.*s", (int)strcspn(name, "\r\n"), name);
	}
	fclose(map);
	return *found ? mw_strdup(found) : NULL;
}
