// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

void *mw_must(void *allocated)
{
	if (!allocated) {
		fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
		exit(EXIT_FAILURE);
	}
	return allocated;
}

void *mw_zalloc(size_t size)
{
	return mw_must(calloc(1, max(size, 1)));
}

void *mw_memdup(const void *data, size_t size)
{
	void *copy = mw_zalloc(size);

	return size ? memcpy(copy, data, size) : copy;
}

char *mw_strdup(const char *text)
{
	return text ? mw_must(strdup(text)) : NULL;
}

char *mw_vformat(const char *format, va_list args)
{
	char *text;

	return mw_must(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *mw_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = mw_vformat(format, args);
	va_end(args);
	return text;
}
