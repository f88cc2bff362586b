// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>

#include "base/alloc.h"
#include "base/text.h"

static char *defuse(char *text, bool keeps_lines)
{
	for (char *at = text; at && *at;) {
		ucs4_t character;
		int length = u8_strmbtouc(&character, (const uint8_t *)at);

		if (keeps_lines && (*at == '\t' || at[*at == '\r'] == '\n')) {
			length = 1;
		} else if (length < 0 || uc_is_general_category(character, UC_CONTROL)) {
			*at = *at == '\t' ? ' ' : '?';
			length = 1;
		}
		at += length;
	}
	return text;
}

char *mw_text_defuse(char *text)
{
	return defuse(text, false);
}

char *mw_text_defuse_lines(char *text)
{
	return defuse(text, true);
}

char *mw_text_copy(const char *text)
{
	return mw_text_defuse(mw_strdup(text));
}

bool mw_text_equal(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

bool mw_text_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

const char *mw_path_name(const char *path)
{
	return basename(path);
}

bool mw_text_to_number(const char *text, const char *unit, double low, double high, double *number)
{
	char *end;

	*number = strtod(text, &end);
	return end != text && (!*end || !strcmp(end + (*end == ' '), unit)) && *number >= low &&
	       *number <= high;
}

bool mw_text_next_range(const char **list, unsigned long *first, unsigned long *last)
{
	char *end;

	if (!isdigit((unsigned char)**list))
		return false;
	*first = *last = strtoul(*list, &end, 10);
	if (*end == '-')
		*last = strtoul(end + 1, &end, 10);
	*list = end + (*end == ',' && isdigit((unsigned char)end[1]));
	return true;
}

const char *mw_text_of_bytes(char text[MW_SHORT_TEXT], uint64_t bytes)
{
	static const char *const units[] = { "bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	double amount = (double)bytes;
	size_t unit = 0;

	/* From here three digits round to 1000, which %g prints with an exponent. */
	while (amount >= 999.5) {
		amount /= 1024;
		unit++;
	}
	snprintf(text, MW_SHORT_TEXT, "%.3g %s", amount, bytes == 1 ? "byte" : units[unit]);
	return text;
}
