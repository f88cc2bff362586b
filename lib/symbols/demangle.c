// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

/* sparse lacks this test. */
#ifndef __has_include
#define __has_include(...) 1
#endif
/* Debian keeps the header in a folder, and binutils' own packages do not. */
#if __has_include("libiberty/demangle.h")
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
/* It has one of its own. */
#undef ARRAY_SIZE

#include "symbols/demangle.h"

#define MAX_NAME_LENGTH 8192

typedef int (*demangler_fn)(const char *symbol, int options, demangle_callbackref emit, void *arg);

struct name_buffer {
	char text[MAX_NAME_LENGTH + 1];
	size_t length;
	bool overflowed;
	jmp_buf give_up;
};

static void append(const char *piece, size_t length, void *arg)
{
	struct name_buffer *buffer = arg;

	if (!buffer->overflowed && length <= MAX_NAME_LENGTH - buffer->length) {
		memcpy(buffer->text + buffer->length, piece, length);
		buffer->length += length;
		return;
	}
	buffer->overflowed = true;

	/*
	 * Back references let a short symbol expand exponentially, and libiberty cannot be told to
	 * stop. It holds heap memory only while it emits a Unicode identifier.
	 */
	for (size_t i = 0; i < length; i++)
		if (!isascii(piece[i]))
			return;
	longjmp(buffer->give_up, 1);
}

static bool run_demangler(demangler_fn demangler, const char *symbol, struct name_buffer *buffer)
{
	buffer->length = 0;
	buffer->overflowed = false;
	if (setjmp(buffer->give_up))
		return false;
	if (!demangler(symbol, DMGL_NO_OPTS, append, buffer) || buffer->overflowed)
		return false;
	buffer->text[buffer->length] = '\0';
	return buffer->length > 0;
}

static const char *skip_word(const char *text, const char *word)
{
	return strncmp(text, word, strlen(word)) ? text : text + strlen(word);
}

/* Skips the parameters of an enclosing function or a lambda, if @text starts with them. */
static const char *skip_parameters(const char *text)
{
	const char *end = text;
	int depth = 0;

	if (*text != '(' || skip_word(text, "(anonymous namespace)") != text)
		return text;
	do {
		depth += (*end == '(') - (*end == ')');
		end++;
	} while (depth && *end);

	end = skip_word(skip_word(end, " const"), " volatile");
	end = skip_word(skip_word(end, " &&"), " &");
	return *end == '#' || !strncmp(end, "::", 2) ? end : text;
}

static const char *skip_abi_tag(const char *text)
{
	const char *end = strncmp(text, "[abi:", 5) ? NULL : strchr(text, ']');

	return end ? end + 1 : text;
}

/* libiberty leaves out only the last parameter list of "f(int)::{lambda(int)#1}::operator()". */
static void simplify_cxx(char *name)
{
	const char *from = name;

	while (*from) {
		const char *next = skip_abi_tag(skip_parameters(from));

		if (next != from)
			from = next;
		else
			*name++ = *from++;
	}
	*name = '\0';
}

char *mw_demangle(const char *symbol, enum mw_language *language)
{
	struct name_buffer buffer;
	enum mw_language found;

	if (strncmp(symbol, "_Z", 2) != 0 && strncmp(symbol, "_R", 2) != 0)
		return NULL;

	/* Rust goes first, as its legacy symbols are also valid C++ ones. */
	if (run_demangler(rust_demangle_callback, symbol, &buffer)) {
		found = MW_LANGUAGE_RUST;
	} else if (run_demangler(cplus_demangle_v3_callback, symbol, &buffer)) {
		found = MW_LANGUAGE_CXX;
		simplify_cxx(buffer.text);
	} else {
		return NULL;
	}
	if (language)
		*language = found;
	return strdup(buffer.text);
}

/* Only known marks count, because other languages put dots inside names. */
static bool is_clone_mark(const char *text)
{
	static const char *const marks[] = {
		"__uniq",
		"_omp_cpyfn",
		"_omp_fn",
		"cold",
		"constprop",
		"isra",
		"llvm",
		"localalias",
		"lto_priv",
		"omp_outlined",
		"part",
		"specialized",
		"omp_outlined_debug__",
	};
	size_t length = strcspn(text, ".");

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (strlen(marks[i]) == length && !strncmp(text, marks[i], length))
			return true;
	return length && strspn(text, "0123456789") == length;
}

/* gfortran calls what a module declares "__module_MOD_name". */
static bool strip_fortran_module(char *name)
{
	const char *mark = strstr(name, "_MOD_");

	if (!mark || strncmp(name, "__", 2) != 0 || !islower((unsigned char)name[2]))
		return false;
	mark += strlen("_MOD_");
	if (!islower((unsigned char)*mark))
		return false;
	memmove(name, mark, strlen(mark) + 1);
	return true;
}

char *mw_readable_name(const char *symbol, enum mw_language *language)
{
	char *plain = mw_must(strndup(symbol, strcspn(symbol, "@")));
	char *demangled;

	if (language)
		*language = MW_LANGUAGE_UNKNOWN;
	demangled = mw_demangle(plain, language);
	if (demangled) {
		free(plain);
		return demangled;
	}
	for (char *dot = strchr(plain, '.'); dot; dot = strchr(dot + 1, '.')) {
		if (dot != plain && is_clone_mark(dot + 1)) {
			*dot = '\0';
			break;
		}
	}
	if ((strip_fortran_module(plain) || !strcmp(plain, "MAIN__")) && language)
		*language = MW_LANGUAGE_FORTRAN;
	return plain;
}
