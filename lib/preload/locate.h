/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_PRELOAD_LOCATE_H
#define MW_PRELOAD_LOCATE_H

#include "base/error.h"

/*
 * The path of one of our libraries, for the caller to free, or NULL. The single file carries them, and
 * has a function of this name in place of the one in locate.c.
 */
char *mw_preload_locate(const char *name, struct mw_error *why);

#endif
