/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_BASE_TEXT_H
#define MW_BASE_TEXT_H

#include "base/util.h"

/*
 * Makes a target's text safe for terminals and JSON, in place: control characters and bytes that
 * are not UTF-8 become '?', tabs become spaces. Returns @text, which may be NULL.
 */
char *mw_text_defuse(char *text);

/* The same for source code, whose tabs and line ends, LF or CRLF, must stay as they are. */
char *mw_text_defuse_lines(char *text);

/* A defused copy; NULL gives NULL. */
char *mw_text_copy(const char *text);

/* Either may be NULL. */
bool mw_text_equal(const char *a, const char *b);
bool mw_text_starts_with(const char *text, const char *prefix);
const char *mw_path_name(const char *path);

/* The whole of @text must be a number from @low to @high, which @unit may follow. */
bool mw_text_to_number(const char *text, const char *unit, double low, double high, double *number);
/* Takes the next range from a list such as "0-7,32". */
bool mw_text_next_range(const char **list, unsigned long *first, unsigned long *last);

/* Such as "1.5 MiB". */
#define MW_SHORT_TEXT 24
const char *mw_text_of_bytes(char text[MW_SHORT_TEXT], uint64_t bytes);

#endif
