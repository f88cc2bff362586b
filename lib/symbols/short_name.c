// SPDX-License-Identifier: GPL-2.0-only
/* It works on the text alone, so that the long names in an older report can be shortened to match. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "symbols/short_name.h"

/* A longer name loses its innermost template arguments, level by level, until it fits. */
#define MAX_LENGTH 60
/* A report names a field many times, and its type once. */
#define MAX_FIELD_LENGTH 40
#define MAX_LEVELS 4
#define ELLIPSIS "..."
#define ANONYMOUS "(anonymous namespace)::"

struct style {
	bool rust;
	unsigned int nr_levels;
};

/* The standard libraries' defaults. One that ends in '<' may have any arguments. */
static const char *const cxx_defaults[] = {
	"std::allocator<",
	"std::char_traits<",
	"std::default_delete<",
	"std::equal_to<",
	"std::hash<",
	"std::less<",
	"(__gnu_cxx::_Lock_policy)2",
	"__gnu_cxx::_S_atomic",
	NULL,
};

static const char *const rust_defaults[] = { "Global", "RandomState", NULL };
static const char *const inline_namespaces[] = { "__cxx11::", "__1::", "__ndk1::", "_V2::", NULL };
static const char *const rust_libraries[] = { "std::", "core::", "alloc::", NULL };
static const char *const control_blocks[] = { "std::_Sp_counted_base", "std::__shared_weak_count",
					      NULL };

static bool is_word_byte(char c)
{
	return isalnum((unsigned char)c) || c == '_' || !isascii(c);
}

static const char *skip_word(const char *at)
{
	while (is_word_byte(*at))
		at++;
	return at;
}

static size_t prefix_length(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (mw_text_starts_with(text, *prefixes))
			return strlen(*prefixes);
	return 0;
}

static bool is_among(const char *text, const char *const *names)
{
	size_t length = prefix_length(text, names);

	return length && (!text[length] || text[length - 1] == '<');
}

/* Takes an operator's symbol and an arrow whole, since their angle brackets enclose nothing. */
static const char *skip_token(const char *at)
{
	const char *end = skip_word(at);

	if (end == at)
		return at + (mw_text_starts_with(at, "->") ? 2 : 1);
	if (end - at == strlen("operator") && mw_text_starts_with(at, "operator"))
		end += strspn(end, "<>=-,");
	return end;
}

/* Gives the comma or bracket after the argument that starts @at, or the end of the text. */
static const char *skip_argument(const char *at)
{
	for (size_t depth = 0; *at && (depth || !strchr(",>", *at)); at = skip_token(at)) {
		if (strchr("<([{", *at))
			depth++;
		else if (depth && strchr(">)]}", *at))
			depth--;
	}
	return at;
}

/* From the opening bracket to the closing one. NULL if there is none. */
static const char *find_end_of_list(const char *at)
{
	do
		at = skip_argument(at + 1);
	while (*at == ',');
	return *at ? at : NULL;
}

/* Modules have names in lower case, unlike the types that may follow them. */
static const char *skip_rust_modules(const char *at)
{
	for (const char *end; islower((unsigned char)*at); at = end + 2) {
		end = skip_word(at);
		if (!mw_text_starts_with(end, "::") || !is_word_byte(end[2]))
			break;
	}
	return at;
}

static const char *skip_noise(const struct style *style, const char *name, const char *at,
			      unsigned int level)
{
	bool in_path = at > name && at[-1] == ':';

	if (style->rust)
		return !in_path && prefix_length(at, rust_libraries) ? skip_rust_modules(at) : at;
	if (level && mw_text_starts_with(at, ANONYMOUS))
		return at + strlen(ANONYMOUS);
	return in_path ? at + prefix_length(at, inline_namespaces) : at;
}

static char *shorten(const struct style *style, const char *name, unsigned int level);

static char *shorten_argument(const struct style *style, const char *start, const char *end,
			      unsigned int level)
{
	char *argument, *text;

	start += strspn(start, " ");
	while (end > start && end[-1] == ' ')
		end--;
	argument = mw_must(strndup(start, end - start));
	text = shorten(style, argument, level);
	free(argument);
	return text;
}

/* What is left to show between the brackets at @open and @close. */
static char *shorten_list(const struct style *style, const char *open, const char *close,
			  unsigned int level)
{
	size_t length, wanted = 0;
	char *list = NULL;
	FILE *out;

	if (level > MAX_LEVELS)
		return mw_strdup(ELLIPSIS);
	out = mw_must(open_memstream(&list, &length));
	for (const char *at = open, *end; at < close; at = end) {
		char *argument;

		end = skip_argument(at + 1);
		argument = shorten_argument(style, at + 1, end, level + 1);
		fprintf(out, "%s%s", at == open ? "" : ", ", argument);
		/* Only the last arguments can be left out, and the first is never an allocator. */
		if (!is_among(argument, style->rust ? rust_defaults : cxx_defaults) ||
		    (at == open && !strstr(argument, "__gnu_cxx::")))
			wanted = ftell(out);
		free(argument);
	}
	fclose(out);
	((char *)mw_must(list))[wanted] = '\0';
	if (level >= style->nr_levels && wanted > strlen(ELLIPSIS) && strcmp(list, "char") != 0)
		memcpy(list, ELLIPSIS, sizeof(ELLIPSIS));
	return list;
}

/* Prints the @token, and the list of template arguments after it if there is one. Returns what follows. */
static const char *print_token(FILE *out, const struct style *style, const char *token,
			       unsigned int level)
{
	const char *end = skip_token(token);
	bool takes_list = is_word_byte(*token) || strchr(style->rust ? "}:" : ")", *token);
	const char *close = takes_list && *end == '<' ? find_end_of_list(end) : NULL;
	char *list = close ? shorten_list(style, end, close, level) : NULL;

	if (list && !strcmp(list, "char") && mw_text_starts_with(token, "basic_")) {
		token += strlen("basic_");
		*list = '\0';
	}
	fwrite(token, 1, end - token, out);
	if (list && *list)
		fprintf(out, "<%s>", list);
	free(list);
	/* A list that never ends would be searched again from each bracket in it. */
	if (takes_list && *end == '<' && !close) {
		fputs(end, out);
		return end + strlen(end);
	}
	return close ? close + 1 : end;
}

static char *shorten(const struct style *style, const char *name, unsigned int level)
{
	char *text = NULL;
	size_t length;
	FILE *out = mw_must(open_memstream(&text, &length));

	for (const char *at = name, *next; *at; at = next) {
		next = skip_noise(style, name, at, level);
		if (next == at)
			next = print_token(out, style, at, level);
	}
	fclose(out);
	return mw_must(text);
}

static char *shorten_to(size_t most, const char *name, enum mw_language language)
{
	struct style style = { language == MW_LANGUAGE_RUST, MAX_LEVELS };
	char *text;

	if (!name || (language != MW_LANGUAGE_CXX && language != MW_LANGUAGE_RUST))
		return mw_strdup(name);
	text = shorten(&style, name, 0);
	while (strlen(text) > most && style.nr_levels--) {
		free(text);
		text = shorten(&style, name, 0);
	}
	if (!is_among(text, control_blocks))
		return text;
	free(text);
	return mw_strdup("shared_ptr's control block");
}

char *mw_short_name(const char *name, enum mw_language language)
{
	return shorten_to(MAX_LENGTH, name, language);
}

char *mw_short_field_name(const char *name, enum mw_language language)
{
	return shorten_to(MAX_FIELD_LENGTH, name, language);
}
