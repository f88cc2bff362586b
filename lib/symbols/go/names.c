// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "symbols/go/names.h"

/* The top directories of the standard library. "go" also covers what the compiler makes. */
static const char *const standard_directories[] = {
	"archive",  "bufio",   "bytes",	  "cmp",      "compress", "container", "context", "crypto",
	"database", "debug",   "embed",	  "encoding", "errors",	  "expvar",    "flag",	  "fmt",
	"go",	    "hash",    "html",	  "image",    "index",	  "internal",  "io",	  "iter",
	"log",	    "maps",    "math",	  "mime",     "net",	  "os",	       "path",	  "plugin",
	"reflect",  "regexp",  "runtime", "slices",   "sort",	  "strconv",   "strings", "structs",
	"sync",	    "syscall", "testing", "text",     "time",	  "unicode",   "unique",  "unsafe",
	"vendor",   "weak",
};

/* A word is an identifier, with any import path in front of it. */
static size_t word_length(const char *text)
{
	const unsigned char *end = (const unsigned char *)text;

	while (isalnum(*end) || *end >= 0x80 ||
	       (*end && strchr(end == (const unsigned char *)text ? "_" : "_./-~%+", *end)))
		end++;
	return (const char *)end - text;
}

/* The linker escapes the dots in a path's last element, so the first dot after that ends the path. */
size_t mw_go_package_length(const char *name)
{
	size_t length = word_length(name);
	const char *last = memrchr(name, '/', length) ?: name;
	const char *dot = memchr(last, '.', name + length - last);

	return dot ? dot - name : 0;
}

bool mw_go_is_standard(const char *path)
{
	size_t length = strcspn(path, "/");

	if (mw_go_package_length(path))
		length = min(length, mw_go_package_length(path));
	for (size_t i = 0; i < ARRAY_SIZE(standard_directories); i++)
		if (strlen(standard_directories[i]) == length &&
		    !strncmp(path, standard_directories[i], length))
			return true;
	return false;
}

static const char *last_element(const char *path, const char *end)
{
	while (end > path && end[-1] != '/')
		end--;
	return end;
}

/* By convention it is the path's last element, less a version as in "rand/v2" or "yaml%2ev3". */
static void print_package(FILE *out, const char *path, const char *end)
{
	const char *name = last_element(path, end);

	if (name > path && name[0] == 'v' && name + 1 + strspn(name + 1, "0123456789") == end) {
		end = name - 1;
		name = last_element(path, end);
	}
	end = memchr(name, '%', end - name) ?: end;
	fprintf(out, "%.*s.", (int)(end - name), name);
}

static const char *skip_brackets(const char *text)
{
	for (size_t depth = 0; *text; text++) {
		depth += *text == '[';
		if (*text == ']' && !--depth)
			return text + 1;
	}
	return text;
}

static char *rewrite(const char *name, const char *home, bool with_arguments)
{
	size_t home_length = home ? mw_go_package_length(home) : 0, size;
	char *text = NULL;
	FILE *out = mw_must(open_memstream(&text, &size));

	while (*name) {
		size_t length = word_length(name), package = mw_go_package_length(name);
		const char *rest = package ? name + package + 1 : name;
		bool is_map = mw_text_starts_with(name, "map[");

		if (!length) {
			fputc(*name++, out);
			continue;
		}
		if (package && (package != home_length || strncmp(name, home, package) != 0))
			print_package(out, name, name + package);
		name += length;
		fprintf(out, "%.*s", (int)(name - rest), rest);
		if (*name == '[' && !is_map && !with_arguments) {
			fputs("[...]", out);
			name = skip_brackets(name);
		}
	}
	fclose(out);
	return mw_must(text);
}

char *mw_go_shorten(const char *name, const char *home)
{
	return rewrite(name, home, false);
}

char *mw_go_spell(const char *name, const char *home)
{
	/* Generic code knows only the shapes of its arguments. A type inside a function has a number. */
	if (strstr(name, "go.shape.") || strstr(name, "·") || strstr(name, "_Ctype_"))
		return NULL;
	return rewrite(name, home, true);
}
