/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_BASE_ERROR_H
#define MW_BASE_ERROR_H

#include "base/util.h"

/* One line for the user: the cause, then the next step. */
struct mw_error {
	char text[512];
};

/* Fills @error and returns @code, a negative errno. */
__printf(3, 4) int mw_fail(struct mw_error *error, int code, const char *format, ...);

/* One line on standard error, behind the program's name. */
__printf(1, 2) void mw_log(const char *format, ...);

#endif
